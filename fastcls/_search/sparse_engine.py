"""The search by posting lists: asks whether they pay, tries them, and keeps them."""

from typing import Any

import numpy as np

from fastcls._input.sparse import Matrix, SparseRows, sparse_rows, stored_share
from fastcls._runtime.log import log
from fastcls._runtime.once import lazy, once
from fastcls._search import planner, sizes
from fastcls._search.collectors.nearest import lone_batch
from fastcls._search.driver import Scanner
from fastcls._search.facts import Facts, History, Plan
from fastcls._search.kernels.metric import Metric
from fastcls._search.sample import draw
from fastcls._search.scanners.copies import Copies, CopiesScanner, repeats_often
from fastcls._search.scanners.postings import PostingScanner

_TRIAL_QUERIES = 6  # few, since with loose bounds each evaluates every point
_QUERIES_PER_TRIED = 10  # so that a trial costs a small part of the searches
_WARMING_QUERIES = 256  # of the points, which show how full a query will be


class SparseEngine:
    def __init__(self, points: Matrix, metric: Metric) -> None:
        self.points = points
        self.metric = metric
        self._history = History()
        self._made: dict[str, Any] = {}
        self._may_list = True

    def warm_up(self, k: int, threads: int) -> None:
        """List the points now, or never."""
        self._history = planner.long_run(len(self.points))
        if isinstance(self.points, SparseRows):
            self.scanner(self.points[draw(len(self.points), _WARMING_QUERIES)], k, threads)
        self._may_list = "lists" in self._made
        if "trial" in self._made:  # and try them no further
            self._made.setdefault("retrial", self._made["trial"])

    def scanner(self, queries: Matrix, n_results: int, threads: int) -> Scanner | None:
        """None if dense rows would be searched sooner."""
        if not (self._may_list and self._can_list(queries)):
            return None
        history = self._history.after(len(queries))
        self._history = history
        facts = Facts(self.metric, len(self.points), self.points.shape[1], n_results, history)
        shares = stored_share(queries), self._stored_share
        if not planner.suits_postings(facts, *shares):
            return None
        made = self._made
        once(made, "lists", lambda: self._listed(np.float32, threads))
        if history.n_queries >= _QUERIES_PER_TRIED * _TRIAL_QUERIES:
            some = queries[draw(len(queries), _TRIAL_QUERIES)]
            excess = once(made, "trial", lambda: self._excess(made["lists"], some, n_results))
            if planner.is_worth_listing_again(facts, self._stored_share, excess):
                excess = once(made, "retrial", lambda: self._widen(some, n_results, threads))
            if not planner.suits_postings(facts, *shares, excess):
                log.debug("search: the lists leave too many points → dense rows")
                return None
        log.debug("search: %s, since most cells are empty", Plan.POSTINGS.value)
        return made["lists"]

    def _can_list(self, queries: Matrix) -> bool:
        sparse_sides = [rows for rows in (queries, self.points) if isinstance(rows, SparseRows)]
        if not sparse_sides or any(rows.convert for rows in sparse_sides):  # which fills all cells
            return False
        return isinstance(self.points, SparseRows) or self.points.size <= sizes.SPARSE_COPY_VALUES

    @lazy
    def _stored_share(self) -> float:
        return stored_share(self.points)

    def _widen(self, queries: Matrix, k: int, threads: int) -> float:
        """Beside one column of large values, the differences in all others are lost to float32."""
        narrow_excess = self._made["trial"]
        wide = self._listed(np.float64, threads)
        excess = self._excess(wide, queries, k)
        if 2 * excess > narrow_excess:  # they were ties, which no precision parts
            return narrow_excess
        log.debug("search: %.0f evaluations are wasted → lists in float64", narrow_excess)
        self._made["lists"] = wide
        return excess

    def _excess(self, scanner: Scanner, queries: Any, k: int) -> float:
        """The evaluations that the mean query wastes."""
        batch = lone_batch(len(queries), k)
        scanner.scan(queries, slice(0, len(self.points)), batch)
        return max(batch.evaluated / len(queries) - k, 0)

    def _listed(self, dtype: Any, threads: int) -> Scanner:
        points = sparse_rows(self.points)
        if not repeats_often(points):
            return PostingScanner(points, self.metric, dtype, threads)
        copies = Copies(points)
        log.debug("search: rows repeat, so only the %d distinct ones are listed", len(copies))
        firsts = PostingScanner(points[copies.firsts], self.metric, dtype, threads)
        return CopiesScanner(copies, firsts)
