"""The compiled search of some dense points: asks for a plan, and keeps what plans have prepared."""

from collections.abc import Callable
from typing import Any

from numpy import ndarray

from fastcls._input.arrays import frozen
from fastcls._runtime.log import log
from fastcls._runtime.once import lazy, once
from fastcls._search import planner, sizes
from fastcls._search.driver import Scanner
from fastcls._search.filters.chain import Filter, FilterChain
from fastcls._search.filters.floats import FloatFilter
from fastcls._search.filters.int8 import Int8Filter
from fastcls._search.filters.manhattan import ManhattanFilter
from fastcls._search.filters.projection import Projection
from fastcls._search.filters.spectrum import Spectrum
from fastcls._search.kernels.metric import Metric
from fastcls._search.planner import Facts, History, Plan, Trial
from fastcls._search.rows import Rows, byte_type
from fastcls._search.scanners.bits import BitScanner
from fastcls._search.scanners.bytes import ByteScanner
from fastcls._search.scanners.copies import Copies, CopiesScanner, repeats_often
from fastcls._search.scanners.direct import DirectScanner
from fastcls._search.scanners.tree import TreeScanner


class Engine:
    def __init__(
        self, points: ndarray, metric: Metric, algorithm: str = "auto", leaf_size: int = 30
    ) -> None:
        self.rows = Rows(points, metric)
        self.metric = metric
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self._history = History()
        self._trials: dict[int, Trial] = {}  # of the tree, for each number of results
        self._packings: dict[Any, dict[Any, Any]] = {}

    def scanner(self, queries: ndarray, n_results: int, threads: int) -> Scanner:
        points = self.rows
        points.threads = threads
        history = self._history.after(len(queries))
        self._history = history
        facts = Facts(self.metric, len(points), points.width, n_results, history, self.algorithm)
        if planner.is_small_job(facts):  # the other facts take passes over the rows
            return self._planned(facts)
        if self._distinct is not None:
            copies, engine = self._distinct
            log.debug("search: rows repeat, so only the %d distinct ones are searched", len(copies))
            n_results = min(n_results, len(engine.rows))
            return CopiesScanner(copies, engine.scanner(queries, n_results, threads))
        kind = byte_type(Rows(queries, self.metric, threads), points)
        facts = facts._replace(are_bytes=kind is not None, spreads=points.sample.spreads)
        if planner.is_worth_a_trial(facts):
            trial = once(self._trials, n_results, lambda: self._tree().trial(queries, n_results))
            log.debug("search: on trial, a tree visits %.0f points and evaluates %.0f", *trial)
            facts = facts._replace(trial=trial)
        if planner.is_worth_a_spectrum(facts):
            facts = facts._replace(exponents=self._spectrum.exponents)
        return self._planned(facts, kind)

    def _planned(self, facts: Facts, byte_kind: Any = None) -> Scanner:
        points = self.rows
        first: Filter
        plan, reason = planner.choose(facts)
        log.debug("search: %s, since %s", plan.value, reason)
        match plan:
            case Plan.DIRECT:
                return DirectScanner(points)
            case Plan.TREE:
                return self._tree()
            case Plan.BITS:
                return self._packed("bits", lambda: BitScanner(points))
            case Plan.BYTES:
                arguments = self.rows.values, self.metric, byte_kind, points.threads
                return self._packed(byte_kind, lambda: ByteScanner(*arguments))
            case Plan.INT8_FILTER:
                first = self._packed("int8", lambda: Int8Filter(points))
            case Plan.MANHATTAN_FILTER:
                first = self._packed("manhattan", lambda: ManhattanFilter(points))
            case Plan.PROJECTION_FILTER:
                first = self._packed("projection", lambda: self._projection_filter(facts))
        return FilterChain(points, first, self._float_filter)

    def _packed(self, kind: Any, make: Callable[[], Any]) -> Any:
        """The points in the form that a plan needs. Only the latest kind is kept."""
        slot = self._packings.setdefault(kind, {})
        for other in set(self._packings) - {kind}:
            self._packings.pop(other, None)
        return once(slot, kind, make)

    def _tree(self) -> TreeScanner:
        return self._packed("tree", lambda: TreeScanner(self.rows, self.leaf_size))

    def _projection_filter(self, facts: Facts) -> Filter:
        directions = self._spectrum.leading(planner.projected_width(facts) - 1)
        return Int8Filter(self.rows, Projection(self.rows, directions))

    @lazy
    def _float_filter(self) -> Filter:
        return FloatFilter(self.rows)

    @lazy
    def _spectrum(self) -> Spectrum:
        return Spectrum(self.rows)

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
