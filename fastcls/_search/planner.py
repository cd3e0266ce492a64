"""Chooses how to search, and what is worth finding out first.

Every route gives the same answer, so only time is at stake. Each is charged for its preparation and
for all the queries since the last one. So nothing is prepared until it would have paid, and a model
that is asked again and again comes to the route that one large search would take.
"""

from collections.abc import Iterator
from typing import NamedTuple

from fastcls._search import costs
from fastcls._search.facts import Facts, History, Plan, Route
from fastcls._search.kernels.cells.rounding import MOST_FEATURES
from fastcls._search.kernels.metric import Metric

FEWEST_QUERIES = 8  # in fewer, a tile is nearly all padding, and packing costs more than it saves
QUERIES_TO_GATHER = 16  # with fewer, copying a subset of the points takes longer than their search
_LEAST_WORK = 2**23  # differences, about a millisecond's: below it, preparing takes longer
_TINY_WORK = 2**17  # differences, which take as long as encoding a few queries
_POINTS_PER_RESULT = 4  # with fewer, a filter has too little to rule out
_NARROW = 64  # features. In cells, a projection of so few adds more survivors than it saves
_MARGIN = 1.1  # by which another route must promise to beat the plain one
_LONG_RUN = 10**5  # queries, at least: an hour's for a busy service

_SHARE_TO_OUTLINE = 1 / 40  # of a search's time
_FEWEST_OUTLINED = 64  # rows
_MOST_OUTLINED = 8192
_POINTS_PER_OUTLINED = 16  # at least, which shows clusters of some dozens
_OUTLINE_GROWTH = 4  # of the rows, for which it is worth drawing again
_SHARE_TO_TRY = 1 / 32  # of the time, that may go to cells which the outline speaks against

_PROJECTED_WIDTHS = 16, 32, 48, 64, 96, 128, 160, 192, 224, 256, 320, 384, 512  # whole vectors
_USUALLY_ENOUGH = 128  # directions, but for very wide rows
_WIDTH_PER_DIMENSION = 1.5  # that the rows fill. A narrower projection rules out too little
_SHARE_TO_JUDGE = 1 / 4  # of what a perfect projection would save, that may go to finding one
_GROWTH = 1.5  # of the directions, for which they are worth finding again


class Choice(NamedTuple):
    route: Route
    reason: str


def choose(facts: Facts) -> Choice:
    if facts.metric.counts_bits:
        return Choice(Route(Plan.BITS), "packing them takes no longer than one plain pass")
    if _wants_a_tree(facts):
        return Choice(Route(Plan.TREE), "it was asked for")
    if is_small_job(facts):
        return Choice(Route(Plan.DIRECT), "the queries so far are too little work to prepare for")
    plain = _plain(facts)
    best = _fastest(facts)
    if best == plain.route:
        return plain
    saving = costs.total(facts, plain.route) / costs.total(facts, best)
    return Choice(best, f"it should be {saving:.1f} times as fast as {plain.route}")


def has_a_choice(facts: Facts) -> bool:
    return not (facts.metric.counts_bits or _wants_a_tree(facts))


def _wants_a_tree(facts: Facts) -> bool:
    return facts.metric.sums_differences and facts.algorithm not in ("auto", "brute")


def is_small_job(facts: Facts) -> bool:
    work = facts.history.n_queries * facts.n_points * max(facts.width, costs.LEAST_WIDTH)
    return facts.history.n_queries < FEWEST_QUERIES or work < _LEAST_WORK


def is_tiny_search(facts: Facts, n_queries: int) -> bool:
    """Whether evaluating every pair ends before even a prepared route has begun."""
    work = n_queries * facts.n_points * max(facts.width, costs.LEAST_WIDTH)
    return work < _TINY_WORK and has_a_choice(facts)


def _plain(facts: Facts) -> Choice:
    """The way to meet every pair."""
    if facts.are_bytes:
        return Choice(Route(Plan.BYTES), "the queries and the points fit one 8-bit type")
    if facts.n_points < _POINTS_PER_RESULT * facts.n_results:
        reason = "so many of the points are wanted that few could be ruled out"
        return Choice(Route(Plan.DIRECT), reason)
    plan = Plan.INT8_FILTER if facts.metric.power == 2 else Plan.MANHATTAN_FILTER
    return Choice(Route(plan), "the rows are not bytes, and nothing would pay that skips pairs")


def routes(facts: Facts) -> Iterator[Route]:
    """All that could serve, the plain one first."""
    yield _plain(facts).route
    if facts.n_boxed < facts.n_points:
        yield Route(Plan.TREE)
    if not facts.metric.is_euclidean or facts.n_points < _POINTS_PER_RESULT * facts.n_results:
        return
    for projected in 0, *facts.exponents:
        if projected or (facts.are_bytes and facts.prospects):  # which would show many ties
            yield Route(Plan.INT8_FILTER, projected)
        if facts.is_self:
            yield Route(Plan.PAIRS, projected)
        if facts.prospects and _suits_cells(facts.width, projected):
            yield Route(Plan.CELLS, projected)


def every_route(metric: Metric, projected: int) -> Iterator[Route]:
    """That `routes` can give under a metric that counts no bits, but for the direct one."""
    if metric.sums_differences:
        yield from map(Route, [Plan.BYTES, Plan.TREE])
    if metric.is_euclidean:
        for width in 0, projected:
            yield from (Route(plan, width) for plan in [Plan.INT8_FILTER, Plan.PAIRS, Plan.CELLS])
    else:
        yield Route(Plan.INT8_FILTER if metric.power == 2 else Plan.MANHATTAN_FILTER)


def long_run(n_points: int) -> History:
    """The searches that a warm-up prepares for."""
    return History().after(max(n_points, _LONG_RUN))


def _suits_cells(width: int, projected: int) -> bool:
    return width > _NARROW if projected else width <= MOST_FEATURES


def _fastest(facts: Facts) -> Route:
    plain, *shortcuts = routes(facts)
    if not shortcuts:
        return plain
    times = {plain: costs.total(facts, plain)}
    times |= {route: _MARGIN * costs.total(facts, route) for route in shortcuts}
    return min(times, key=times.__getitem__)


# What to find out


def rows_to_outline(facts: Facts) -> int:
    """To be sampled for an outline, or 0. More show smaller clusters."""
    if not facts.metric.is_euclidean:
        return 0
    route = _fastest(facts)
    time = costs.total(facts, route)
    if route.plan is Plan.TREE and time < costs.preparation(facts, Route(Plan.CELLS)):
        return 0
    affordable = _SHARE_TO_OUTLINE * time
    wanted = min(_FEWEST_OUTLINED + facts.n_points // _POINTS_PER_OUTLINED, _MOST_OUTLINED)
    count = min(costs.rows_outlined(facts.width, affordable), facts.n_points, wanted)
    fewest = _OUTLINE_GROWTH * facts.prospects.n_sampled if facts.prospects else _FEWEST_OUTLINED
    return count if count >= fewest else 0


def widths_to_judge(facts: Facts) -> list[int]:
    """Of projections. The longer the search, the more directions it can afford to find."""
    if not facts.prospects or facts.n_points < costs.SPECTRUM_ROWS:
        return []
    route = _fastest(facts)
    judged = max(facts.exponents, default=0)
    if 0 < route.projected < judged:  # wider ones are no better
        return []
    least = _WIDTH_PER_DIMENSION * facts.prospects.n_dimensions
    most = min(2 * facts.width // 3, max(_USUALLY_ENOUGH, facts.width // 16, _GROWTH * least))
    perfect = facts._replace(exponents={max(int(least), _PROJECTED_WIDTHS[0]): 1.0})
    saving = costs.total(facts, route) - costs.total(perfect, _fastest(perfect))
    widths = [
        width
        for width in _PROJECTED_WIDTHS
        if width <= most and costs.spectrum_time(facts, width) < _SHARE_TO_JUDGE * saving
    ]
    return widths if widths and widths[-1] >= max(least, _GROWTH * judged) else []


def route_to_try(facts: Facts) -> Route | None:
    """Only a trial shows how much a tree or cells rule out: a flag, say, can be cut just once."""
    route = _fastest(facts)
    if route.plan in (Plan.TREE, Plan.CELLS):
        return None if route.plan in facts.trials else route
    cells = Route(Plan.CELLS, route.projected)
    if Plan.CELLS in facts.trials or cells not in routes(facts):
        return None
    is_cheap = costs.preparation(facts, cells) < _SHARE_TO_TRY * costs.total(facts, route)
    return cells if is_cheap else None


# Posting lists


def suits_postings(facts: Facts, query_share: float, point_share: float, excess: float = 0) -> bool:
    """If a side is sparse. A share is that of a side's cells which are not 0.

    `excess` is the evaluations that a query wastes, if the lists have been tried.
    """
    work = facts.history.n_queries * facts.n_points * facts.width
    if facts.width <= costs.TREE_FEATURES or work < _LEAST_WORK:
        return False
    by_lists = costs.postings_time(facts, query_share, point_share)
    return by_lists + costs.wasted_time(facts, excess) < costs.widening_time(facts)


def is_worth_listing_again(facts: Facts, point_share: float, excess: float) -> bool:
    """Whether the queries so far have wasted more time on evaluations than that would take."""
    return costs.wasted_time(facts, excess) > costs.listing_time(facts, point_share)
