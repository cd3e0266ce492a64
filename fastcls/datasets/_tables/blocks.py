"""Parses blocks of a text table's rows, on a few threads."""

import io
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any

import numpy as np

from fastcls._runtime.pool import thread_count
from fastcls._schema.cells import MISSING
from fastcls.datasets._tables.gather import Cells, block_rows, narrowed, read_block
from fastcls.datasets._tables.layout import Layout, parse
from fastcls.datasets._tables.roles import Roles
from fastcls.datasets._tables.rows import Row

_MOST_THREADS = 4  # each holds a block, and about a quarter of the work needs the GIL
_GRID_BLOCK = 600_000  # cells. With fewer, pandas spends its time on getting new memory
_WIDE = 64  # features, from which pandas spends as long on a block's columns as on its cells


class BlockParser:
    """The columns in `as_typed` are not parsed by pandas. Those in `empty` must have no values."""

    def __init__(
        self, layout: Layout, roles: Roles, mark: str, as_typed: Sequence[int], empty: Sequence[int]
    ) -> None:
        import pandas

        self.layout = layout
        self.roles = roles
        self.mark = mark
        self.empty = empty
        self.texts = [*roles.texts, *empty, *as_typed]
        self.number_options: dict[str, Any] = {"decimal": mark}
        # Later versions round correctly unasked, and warn if asked.
        if tuple(map(int, pandas.__version__.split(".")[:2])) < (3, 1):
            self.number_options["float_precision"] = "round_trip"
        first = roles.features[0]
        count = len(roles.features)
        is_one_run = roles.features == list(range(first, first + count))
        self.may_be_a_grid = is_one_run and count >= _WIDE and not empty and not as_typed

    def blocks(self) -> Iterator[Cells]:
        threads = min(thread_count(None), _MOST_THREADS)
        body = self.layout.body()
        with ThreadPoolExecutor(threads) as pool:
            running = deque[Future[Cells]]()
            while rows := list(islice(body, self._block_rows())):
                running.append(pool.submit(self._parse, rows))
                self.last_row = rows[-1]
                if len(running) > threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()

    def _block_rows(self) -> int:
        if self.may_be_a_grid:
            return max(1, _GRID_BLOCK // len(self.roles.features))
        return block_rows(self.layout.header)

    def _parse(self, rows: list[Row]) -> Cells:
        if self.may_be_a_grid:
            if cells := self._parse_grid(rows):
                return cells
            self.may_be_a_grid = False
        frame = parse(
            rows,
            self.layout.delimiter,
            usecols=sorted({*self.roles.features, *self.texts}),
            dtype=dict.fromkeys(self.texts, object),
            na_values=dict.fromkeys(self.roles.features, MISSING),
            **self.number_options,
        )
        for place in self.empty:
            is_filled = frame[place].str.strip() != ""
            if is_filled.any():
                what = "has a value, but the column has no name"
                raise self.layout.header.fault(is_filled.idxmax(), place, what)
        return read_block(frame, self.roles, self.mark)

    def _parse_grid(self, rows: list[Row]) -> Cells | None:
        """Parse a run of many numbers in each row as one long column. None if that fails."""
        import pandas

        delimiter = self.layout.delimiter
        features = self.roles.features
        n_after = len(self.layout.header.names) - 1 - features[-1]
        runs = []
        texts: dict[int, list[str]] = {place: [] for place in self.roles.texts}
        for row in rows:
            if '"' in row.text:
                return None
            *before, rest = row.text.split(delimiter, features[0])
            run, *after = rest.rsplit(delimiter, n_after)
            runs.append(run)
            for place, column in texts.items():
                cell = before[place] if place < features[0] else after[place - features[-1] - 1]
                column.append(cell.strip())
        try:
            values = pandas.read_csv(
                io.BytesIO(delimiter.join(["number", *runs, ""]).encode()),
                lineterminator=delimiter,
                sep="\0",  # which no row has
                dtype=np.float64,
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=MISSING,
                **self.number_options,
            )
            numbers = values.to_numpy().reshape(len(rows), len(features))
        except ValueError:
            return None
        if np.isinf(numbers).any():
            return None
        row_numbers = np.array([row.number for row in rows])
        return Cells(row_numbers, narrowed(numbers), {}, texts, self.mark)
