"""Parses blocks of a text table's rows, on a few threads."""

import io
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any

import numpy as np

from fastcls._runtime.pool import thread_count
from fastcls._schema.cells import EXACT_INTEGERS, as_texts
from fastcls.datasets._tables.gather import Block, block_rows, check_unnamed, narrowed, read_block
from fastcls.datasets._tables.layout import Layout, parse
from fastcls.datasets._tables.parsing import Parsing
from fastcls.datasets._tables.roles import Roles
from fastcls.datasets._tables.rows import Row

_MOST_THREADS = 4  # each holds a block, and about a quarter of the work needs the GIL
_GRID_BLOCK = 600_000  # cells. With fewer, pandas spends its time on getting new memory
_WIDE = 64  # features, from which pandas spends as long on a block's columns as on its cells


class BlockParser:
    def __init__(self, layout: Layout, roles: Roles, parsing: Parsing) -> None:
        import pandas

        self.layout = layout
        self.roles = roles
        self.parsing = parsing
        self.texts = [*roles.aside, *roles.unnamed, *parsing.as_typed]
        self.parsed = [place for place in roles.features if place not in parsing.as_typed]
        self.gap_words = {is_blank: parsing.gap_words(is_blank) for is_blank in (False, True)}
        self.number_options: dict[str, Any] = {"decimal": parsing.mark}
        # Later versions round correctly unasked, and warn if asked.
        if tuple(map(int, pandas.__version__.split(".")[:2])) < (3, 1):
            self.number_options["float_precision"] = "round_trip"
        first = roles.features[0]
        count = len(roles.features)
        is_one_run = self.parsed == list(range(first, first + count))
        self.may_be_a_grid = is_one_run and count >= _WIDE and not roles.unnamed

    def blocks(self) -> Iterator[Block]:
        threads = min(thread_count(None), _MOST_THREADS)
        body = self.layout.body()
        with ThreadPoolExecutor(threads) as pool:
            running = deque[Future[Block]]()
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

    def _parse(self, rows: list[Row]) -> Block:
        if self.may_be_a_grid:
            if block := self._parse_grid(rows):
                return block
            self.may_be_a_grid = False
        frame = parse(
            rows,
            self.layout.delimiter,
            usecols=sorted({*self.parsed, *self.texts}),
            dtype=dict.fromkeys(self.texts, object),
            na_values={place: self.gap_words[place in self.parsing.blank] for place in self.parsed},
            **self.number_options,
        )
        dtypes = frame.dtypes
        if again := [
            at for at in self.parsed if dtypes[at].kind not in "iu" and self._lost(frame[at])
        ]:
            frame[again] = parse(rows, self.layout.delimiter, usecols=again, dtype=object)[again]
        check_unnamed(self.layout.header, self.roles, frame)
        return read_block(frame, self.roles)

    def _lost(self, column: Any) -> bool:
        """Whether parsing may have lost something of its cells: digits, or what a mark means."""
        if column.dtype.kind != "f":
            return column.dtype.kind == "b" or column.dtype == object  # not all of it is text
        values = column.to_numpy()
        return (abs(values) >= EXACT_INTEGERS).any() or self.parsing.doubts(column.name, values)

    def _parse_grid(self, rows: list[Row]) -> Block | None:
        """Parse a run of many numbers in each row as one long column. None if that fails."""
        import pandas

        delimiter = self.layout.delimiter
        features = self.roles.features
        n_after = len(self.layout.header.names) - 1 - features[-1]
        runs = []
        texts: dict[int, list[str]] = {place: [] for place in self.roles.aside}
        for row in rows:
            if '"' in row.text:
                return None
            *before, rest = row.text.split(delimiter, features[0])
            run, *after = rest.rsplit(delimiter, n_after)
            runs.append(run)
            for place, column in texts.items():
                cell = before[place] if place < features[0] else after[place - features[-1] - 1]
                column.append(cell)
        try:
            values = pandas.read_csv(
                io.BytesIO(delimiter.join(["number", *runs, ""]).encode()),
                lineterminator=delimiter,
                sep="\0",  # which no row has
                dtype=np.float64,
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=self.gap_words[bool(self.parsing.blank)],
                **self.number_options,
            )
            numbers = values.to_numpy().reshape(len(rows), len(features))
        except ValueError:
            return None
        if max(-np.fmin.reduce(numbers, None), np.fmax.reduce(numbers, None)) >= EXACT_INTEGERS:
            return None
        may_doubt = self.parsing.notations and any(self.parsing.mark in run for run in runs)
        if may_doubt and any(map(self.parsing.doubts, features, numbers.T)):
            return None
        row_numbers = np.array([row.number for row in rows])
        typed = {
            place: as_texts(pandas.Series(cells, dtype=object)) for place, cells in texts.items()
        }
        return Block(row_numbers, narrowed(numbers), {}, typed)
