"""Runs a search by a given plan, and holds its answer to the reference."""

from unittest.mock import patch

import numpy as np
from numpy.testing import assert_array_equal

from fastcls import reference
from fastcls._input.checks import as_matrix
from fastcls._search import costs, planner, sparse_engine
from fastcls._search.collectors.nearest import KNearest
from fastcls._search.collectors.radius import WithinRadius
from fastcls._search.engine import Engine
from fastcls._search.facts import Plan, Route
from fastcls._search.filters.chain import FilterChain
from fastcls._search.filters.floats import FloatFilter
from fastcls._search.filters.projection import Projection
from fastcls._search.index import Index

FLOAT_FILTER = "the float filter alone, which a plan only reaches by a hand-over"
PROJECTION = Route(Plan.INT8_FILTER, projected=1)  # the width is then up to `principal`
PROJECTED_CELLS = Route(Plan.CELLS, projected=1)
PROJECTED_PAIRS = Route(Plan.PAIRS, projected=1)


def principal(engine, _):
    """On 15 or 31 directions, as the width allows. Those beyond it are 0."""
    rows = engine.rows
    directions = np.zeros((rows.width, 15 if rows.width < 64 else 31))
    found = np.linalg.svd(rows.sample.rows - rows.sample.mean)[2][: directions.shape[1]]
    directions[:, : len(found)] = found.T
    return Projection(rows, directions)


def search(plan, queries, points, metric, collector, threads=1, guesses=False):
    """Equal rows are searched like any others, since they are the hardest ties."""
    if plan is Plan.POSTINGS:
        with (
            patch.object(planner, "suits_postings", lambda *_: True),
            patch.object(sparse_engine, "repeats_often", lambda _: False),
        ):
            index = Index(as_matrix(points, "points"), metric)
            index.search(as_matrix(queries, "queries"), collector, threads)
        return collector
    index = Index(as_matrix(points, "points"), metric, leaf_size=7)
    n_points = len(index.points)
    engine = index.parts[0].engine
    engine._distinct = None
    if plan is FLOAT_FILTER:
        floats = FloatFilter(engine.rows)
        engine._scanner_for = lambda *_: FilterChain(engine.rows, floats, floats)
    choice = planner.Choice(plan if isinstance(plan, Route) else Route(plan), "forced")
    never = lambda _: False  # noqa: E731
    with (
        patch.multiple(planner, choose=lambda _: choice, is_small_job=never, has_a_choice=never),
        patch.object(planner, "is_tiny_search", lambda *_: False),
        patch.object(costs, "is_worth_guessing", lambda f, *_: guesses and f.n_points == n_points),
        patch.object(Engine, "_projection", principal),
    ):
        index.search(as_matrix(queries, "queries"), collector, threads)
    return collector


def check_nearest(plan, queries, points, k, metric, threads=1, guesses=False):
    found = search(plan, queries, points, metric, KNearest(queries.shape[0], k), threads, guesses)
    assert_array_equal(found.result(), reference.nearest_neighbors(queries, points, k, metric))


def check_radius(plan, queries, points, rank, metric, threads=1):
    """Each query's radius is its distance of that rank, and then just below the first's."""
    distances = reference.pairwise_distances(queries, points, metric)
    for radius in (
        np.sort(distances)[:, rank - 1],
        np.nextafter(np.sort(distances[0])[rank - 1], -np.inf if metric == "inner_product" else 0),
    ):
        collector = WithinRadius(queries.shape[0], radius)
        found = search(plan, queries, points, metric, collector, threads).result()
        is_within = distances <= np.reshape(radius, (-1, 1))
        assert_array_equal(np.diff(found.starts), is_within.sum(axis=1))
        assert_array_equal(found.indices, np.nonzero(is_within)[1])
        assert_array_equal(found.distances, distances[is_within])


def check(*arguments, **options):
    check_nearest(*arguments, **options)
    check_radius(*arguments, **options)
