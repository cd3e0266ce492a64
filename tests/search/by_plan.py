"""Runs a search by a given plan, and holds its answer to the reference."""

from unittest.mock import patch

import numpy as np
from numpy.testing import assert_array_equal

from fastcls import reference
from fastcls._input.checks import as_matrix
from fastcls._search import planner, sparse_engine
from fastcls._search.collectors.nearest import KNearest
from fastcls._search.collectors.radius import WithinRadius
from fastcls._search.engine import Engine
from fastcls._search.filters.chain import FilterChain
from fastcls._search.filters.floats import FloatFilter
from fastcls._search.filters.int8 import Int8Filter
from fastcls._search.filters.projection import Projection
from fastcls._search.index import Index

FLOAT_FILTER = "the float filter alone, which a plan only reaches by a hand-over"


def principal_filter(engine, _):
    """On 15 or 31 directions, as the width allows. Those beyond it are 0."""
    rows = engine.rows
    directions = np.zeros((rows.width, 15 if rows.width < 64 else 31))
    found = np.linalg.svd(rows.sample.rows - rows.sample.mean)[2][: directions.shape[1]]
    directions[:, : len(found)] = found.T
    return Int8Filter(rows, Projection(rows, directions))


def search(plan, queries, points, metric, collector, threads=1):
    """Equal rows are searched like any others, since they are the hardest ties."""
    if plan is planner.Plan.POSTINGS:
        with (
            patch.object(planner, "suits_postings", lambda *_: True),
            patch.object(sparse_engine, "repeats_often", lambda _: False),
        ):
            index = Index(as_matrix(points, "points"), metric)
            index.search(as_matrix(queries, "queries"), collector, threads)
        return collector
    index = Index(as_matrix(points, "points"), metric, leaf_size=7)
    engine = index._engine
    engine._distinct = None
    if plan is FLOAT_FILTER:
        floats = FloatFilter(engine.rows)
        engine._planned = lambda *_: FilterChain(engine.rows, floats, floats)
    with (
        patch.multiple(planner, choose=lambda _: (plan, "forced"), is_small_job=lambda _: False),
        patch.object(Engine, "_projection_filter", principal_filter),
    ):
        index.search(as_matrix(queries, "queries"), collector, threads)
    return collector


def check_nearest(plan, queries, points, k, metric, threads=1):
    found = search(plan, queries, points, metric, KNearest(queries.shape[0], k), threads)
    assert_array_equal(found.result(), reference.nearest_neighbors(queries, points, k, metric))


def check_radius(plan, queries, points, rank, metric, threads=1):
    """The radius is the first query's distance of that rank, and then the float just below it."""
    distances = reference.pairwise_distances(queries, points, metric)
    on_the_radius = np.sort(distances[0])[rank - 1]
    for radius in (
        on_the_radius,
        np.nextafter(on_the_radius, -np.inf if metric == "inner_product" else 0),
    ):
        collector = WithinRadius(queries.shape[0], radius)
        found = search(plan, queries, points, metric, collector, threads).result()
        is_within = distances <= radius
        assert_array_equal(np.diff(found.starts), is_within.sum(axis=1))
        assert_array_equal(found.indices, np.nonzero(is_within)[1])
        assert_array_equal(found.distances, distances[is_within])


def check(*arguments, **options):
    check_nearest(*arguments, **options)
    check_radius(*arguments, **options)
