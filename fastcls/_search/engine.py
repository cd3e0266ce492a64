"""The compiled search of some dense points: asks for a plan, and keeps what plans have prepared."""

from collections.abc import Iterator
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import frozen
from fastcls._runtime.log import log
from fastcls._runtime.once import lazy, once
from fastcls._search import costs, planner, sizes
from fastcls._search.cells.scanner import CellScanner
from fastcls._search.cells.space import ProjectedSpace, Space
from fastcls._search.collectors.nearest import lone_batch
from fastcls._search.driver import Scanner
from fastcls._search.facts import Facts, History, Plan, Route, Trial
from fastcls._search.filters.chain import Filter, FilterChain
from fastcls._search.filters.floats import FloatFilter
from fastcls._search.filters.guess import Guesser
from fastcls._search.filters.int8 import Int8Filter
from fastcls._search.filters.manhattan import ManhattanFilter
from fastcls._search.filters.projection import Projection
from fastcls._search.filters.spectrum import Spectrum
from fastcls._search.kernels.metric import Metric
from fastcls._search.outline import Outline
from fastcls._search.planner import Choice
from fastcls._search.rows import Rows, byte_type
from fastcls._search.sample import draw
from fastcls._search.scanners.bits import BitScanner
from fastcls._search.scanners.bytes import ByteScanner
from fastcls._search.scanners.copies import Copies, CopiesScanner, repeats_often
from fastcls._search.scanners.direct import DirectScanner
from fastcls._search.scanners.tree import TreeScanner
from fastcls._search.self_search import PairScanner

# Few, since at worst each meets every point. In cells, queries differ more and that costs less.
_TRIAL_QUERIES = {Plan.TREE: 6, Plan.CELLS: 24}
_REPLANNING = 1.25  # times as many queries, after which a decision is made again
_LEAST_PROJECTION = 16  # features: one vector


class _Decision(NamedTuple):
    """It is kept, since making it takes longer than a single query may."""

    facts: Facts
    choice: Choice

    def holds_for(self, new: Facts) -> bool:
        old = self.facts
        if new.history.n_passes > _REPLANNING * old.history.n_passes:
            return False
        asked = attrgetter("n_results", "is_counted", "are_bytes", "is_self")
        return asked(new) == asked(old)


class Engine:
    def __init__(
        self, points: ndarray, metric: Metric, algorithm: str = "auto", leaf_size: int = 30
    ) -> None:
        self.rows = Rows(points, metric)
        self.metric = metric
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self._history = History()
        self._investigates = True
        self._outline: Outline | None = None
        self._spectra: dict[int, Spectrum] = {}  # by their greatest widths
        self._trials: dict[tuple[Plan, int], Trial] = {}  # for each number of results
        self._packings: dict[tuple[Route, Any], dict[Any, Any]] = {}
        self._latest: _Decision | None = None
        self._standing: dict[Any, _Decision] = {}  # of a warm-up, by the queries' 8-bit type

    def scanner(self, queries: ndarray, n_results: int, is_counted: bool, threads: int) -> Scanner:
        points = self.rows
        points.threads = threads
        history = self._history.after(len(queries))
        self._history = history
        shape = len(points), points.width
        facts = Facts(self.metric, *shape, n_results, history, self.algorithm, is_counted)
        if planner.is_tiny_search(facts, len(queries)):
            return self._scanner_for(Choice(Route(Plan.DIRECT), "it is so short"), facts, queries)
        if planner.is_small_job(facts):  # the other facts take passes over the rows
            return self._scanner_for(planner.choose(facts), facts, queries)
        if self._distinct is not None:
            copies, engine = self._distinct
            log.debug("search: rows repeat, so only the %d distinct ones are searched", len(copies))
            n_results = min(n_results, len(engine.rows))
            return CopiesScanner(copies, engine.scanner(queries, n_results, is_counted, threads))
        kind = byte_type(Rows(queries, self.metric, threads), points)
        facts = facts._replace(are_bytes=kind is not None, is_self=points.are(queries))
        if self._standing and not facts.is_self:
            kind = kind if kind in self._standing else None
            known, choice = self._standing[kind]
            known = known._replace(n_results=n_results, is_counted=is_counted)
            return self._scanner_for(choice, known, queries, kind)
        decision = self._latest
        if decision is None or not decision.holds_for(facts):
            decision = self._decide(facts, queries)
            self._latest = decision
        return self._scanner_for(decision.choice, decision.facts, queries, kind)

    def warm_up(self, k: int, threads: int) -> None:
        """Prepare for a long run of searches, and keep to that route, so that none has to wait."""
        points = self.rows
        points.threads = threads
        history = planner.long_run(len(points))
        self._history = history.restarted()
        if self._distinct is not None:
            engine = self._distinct[1]
            engine.warm_up(min(k, len(engine.rows)), threads)
            return
        self._float_filter.warm_up()
        facts = Facts(self.metric, len(points), points.width, k, history, self.algorithm)
        queries = points.values[draw(len(points), max(_TRIAL_QUERIES.values()))]
        for kind in None, byte_type(points, points):
            if kind not in self._standing:
                decision = self._decide(facts._replace(are_bytes=kind is not None), queries)
                self._scanner_for(decision.choice, decision.facts, queries, kind)
                self._standing = self._standing | {kind: decision}

    def every_scanner(self) -> Iterator[Scanner]:
        """One for each route that rows of this type could take. They must be whole, 0 to 127."""
        points = self.rows
        if self.metric.counts_bits:
            yield BitScanner(points)
            return
        yield DirectScanner(points)
        yield FilterChain(points, self._float_filter, self._float_filter)
        Outline(points, len(points))
        self._spectra[_LEAST_PROJECTION] = Spectrum(points, [_LEAST_PROJECTION])
        for route in planner.every_route(self.metric, _LEAST_PROJECTION):
            packed = self._pack(route, np.uint8)
            yield packed if isinstance(packed, Scanner) else FilterChain(points, packed, packed)

    def _decide(self, facts: Facts, queries: ndarray) -> _Decision:
        if self._investigates and planner.has_a_choice(facts):
            facts = self._investigated(facts, queries)
        return _Decision(facts, planner.choose(facts))

    def _investigated(self, facts: Facts, queries: ndarray) -> Facts:
        """With whatever else the planner thinks worth finding out."""
        facts = self._recalled(facts)._replace(drift=self.rows.sample.drift)
        if self.metric.sums_differences and self.algorithm == "auto":
            facts = facts._replace(n_boxed=costs.points_boxed(facts, self.rows.sample.spreads))
        if n_sampled := planner.rows_to_outline(facts):
            self._outline = Outline(self.rows, n_sampled)
            facts = self._recalled(facts)
        while True:  # a failed trial may make a projection worth a look after all
            if widths := planner.widths_to_judge(facts):
                once(self._spectra, max(widths), partial(Spectrum, self.rows, widths))
            elif route := planner.route_to_try(facts):
                try_it = partial(self._trial, route, queries, facts.n_results)
                once(self._trials, (route.plan, facts.n_results), try_it)
            else:
                return facts
            facts = self._recalled(facts)

    def _recalled(self, facts: Facts) -> Facts:
        """With what is known so far. Another thread may be adding to that."""
        trials = dict(self._trials)
        outline = self._outline
        return facts._replace(
            ready=next((route for route, _ in list(self._packings)), None),
            prospects=outline.prospects(facts.n_results / facts.n_points) if outline else None,
            exponents=self._spectrum.exponents if self._spectra else {},
            trials={plan: trial for (plan, k), trial in trials.items() if k == facts.n_results},
        )

    def _trial(self, route: Route, queries: ndarray, k: int) -> Trial:
        some = queries[draw(len(queries), _TRIAL_QUERIES[route.plan])]
        batch = lone_batch(len(some), min(k, len(self.rows)))
        self._packed(route).scan(some, slice(0, len(self.rows)), batch)
        trial = Trial(batch.visited / len(some), batch.evaluated / len(some))
        log.debug("search: a trial of %s visits %.0f points and evaluates %.0f", route, *trial)
        return trial

    def _scanner_for(
        self, choice: Choice, facts: Facts, queries: ndarray, byte_kind: Any = None
    ) -> Scanner:
        route, reason = choice
        log.debug("search: %s, since %s", route, reason)
        if route.plan is Plan.DIRECT:
            return DirectScanner(self.rows)
        packed = self._packed(route, byte_kind)
        if isinstance(packed, Scanner):
            return packed
        chain = FilterChain(self.rows, packed, self._float_filter)
        if not costs.is_worth_guessing(facts, route, len(queries)):
            return chain
        rank = costs.guess_rank(facts.n_results)
        log.debug("search: each limit is guessed, from rank %d in a sample", rank)
        sample = self._sample_engine
        of_sample = sample.scanner(queries, rank, True, self.rows.threads)
        return Guesser(chain, of_sample, len(sample.rows), rank)

    def _packed(self, route: Route, byte_kind: Any = None) -> Any:
        """The points in the form that a route needs. Only the latest is kept, and a warm-up's."""
        key = _form(route, byte_kind)
        slot = self._packings.setdefault(key, {})
        kept = {_form(each.choice.route, kind) for kind, each in self._standing.items()}
        for other in set(self._packings) - kept - {key}:
            self._packings.pop(other, None)
        return once(slot, key, lambda: self._pack(route, byte_kind))

    def _pack(self, route: Route, byte_kind: Any) -> Scanner | Filter:
        self._history = self._history.restarted()  # or two kinds of search could repack in turns
        self._latest = None
        points = self.rows
        projection = self._projection(route.projected) if route.projected else None
        match route.plan:
            case Plan.TREE:
                return TreeScanner(points, self.leaf_size)
            case Plan.BITS:
                return BitScanner(points)
            case Plan.BYTES:
                return ByteScanner(points.values, self.metric, byte_kind, points.threads)
            case Plan.CELLS:
                space = ProjectedSpace(points, projection) if projection else Space(points)
                return CellScanner(space, self._float_filter)
            case Plan.PAIRS:
                return PairScanner(points, projection)
            case Plan.MANHATTAN_FILTER:
                return ManhattanFilter(points)
        return Int8Filter(points, projection)

    def _projection(self, width: int) -> Projection:
        return Projection(self.rows, self._spectrum.leading(width - 1))

    @property
    def _spectrum(self) -> Spectrum:
        """The widest so far."""
        return self._spectra[max(self._spectra)]

    @lazy
    def _sample_engine(self) -> "Engine":
        chosen = draw(len(self.rows), costs.guess_sample(len(self.rows)))
        engine = Engine(frozen(self.rows.values[chosen]), self.metric, "brute")
        engine._investigates = False  # its searches are too small a part to repay that
        return engine

    @lazy
    def _float_filter(self) -> FloatFilter:
        return FloatFilter(self.rows)

    @lazy
    def _distinct(self) -> "tuple[Copies, Engine] | None":
        """If many rows repeat: the copies, and an engine for one row from each group."""
        if not repeats_often(self.rows.values):
            return None
        copies = Copies(self.rows.values)
        if len(copies) * self.rows.values[0].nbytes > sizes.MOST_DISTINCT_BYTES:
            return None
        engine = Engine(
            frozen(self.rows.values[copies.firsts]), self.metric, self.algorithm, self.leaf_size
        )
        engine._distinct = None  # so that its rows are not grouped again
        return copies, engine


def _form(route: Route, byte_kind: Any) -> tuple[Route, Any]:
    """What the packed points depend on."""
    return route, byte_kind if route.plan is Plan.BYTES else None
