"""Joins a table's blocks of rows, so that only a few are ever held as pandas holds them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._schema.cells import ColumnCells, read_column, spell
from fastcls.datasets._checks import check_size
from fastcls.datasets._tables.header import Header
from fastcls.datasets._tables.roles import Roles

BLOCK = 2**20  # cells, which take pandas about 30 MB to parse
_FEWEST_BLOCK_ROWS = 256  # or the cost for each column would outweigh that for its cells


@dataclass(frozen=True)
class Cells:
    """Of a table, or of one block of its rows."""

    rows: ndarray  # each row's number in the file
    numbers: ndarray  # (rows, features). uint8 if all fit it, as pixels do; NaN for no number
    words: dict[int, ndarray]  # of the features that have any
    texts: dict[int, list[str]]  # the labels and the ids, by their columns' places
    mark: str  # of decimals

    def column(self, feature: int) -> ColumnCells:
        return ColumnCells(self.numbers[:, feature], self.words.get(feature))


def block_rows(header: Header) -> int:
    return max(BLOCK // len(header.names), _FEWEST_BLOCK_ROWS)


def gather(header: Header, roles: Roles, blocks: Iterable[Cells], mark: str) -> Cells:
    numbers = np.zeros((0, len(roles.features)), np.uint8)
    rows = []
    found_words = []
    texts: dict[int, list[str]] = {place: [] for place in roles.texts}
    for block in blocks:
        span = slice(len(numbers), len(numbers) + len(block.rows))
        check_size(header.path, 8 * span.stop * len(roles.features))
        numbers = numbers.astype(np.result_type(numbers, block.numbers), copy=False)
        numbers.resize((span.stop, len(roles.features)), refcheck=False)  # which seldom copies
        numbers[span] = block.numbers
        found_words += [(feature, span, some) for feature, some in block.words.items()]
        rows.append(block.rows)
        for place, column in texts.items():
            column += block.texts[place]
    if not rows:
        raise ValueError(f"{header.path} has no data: it has no rows.")
    words = {feature: np.full(len(numbers), None) for feature in {f for f, _, _ in found_words}}
    for feature, span, some in found_words:
        words[feature][span] = some
    return Cells(np.concatenate(rows), numbers, words, texts, mark)


def read_block(frame: Any, roles: Roles, mark: str) -> Cells:
    """From a DataFrame with columns by place, and the rows' numbers for its index."""
    texts = {place: _as_texts(frame[place]) for place in roles.texts}
    numbers, words = _read_features(frame[roles.features], mark)
    return Cells(frame.index.to_numpy(), narrowed(numbers), words, texts, mark)


def _read_features(frame: Any, mark: str) -> tuple[ndarray, dict[int, ndarray]]:
    """Only the columns that are not yet finite numbers are read one by one."""
    is_parsed = np.array([dtype.kind in "iuf" for dtype in frame.dtypes])
    if is_parsed.all():
        values = frame.to_numpy()
    else:
        values = np.zeros(frame.shape)
        values[:, is_parsed] = frame.loc[:, is_parsed].to_numpy(np.float64)
    if values.dtype.kind == "f" and np.isinf(values).any():
        is_parsed &= ~np.isinf(values).any(axis=0)
        values = values.copy()  # pandas may have lent its own
    words = {}
    for feature in np.flatnonzero(~is_parsed).tolist():
        cells = read_column(frame.iloc[:, feature], mark)
        values[:, feature] = cells.numbers
        if cells.words is not None:
            words[feature] = cells.words
    return values, words


def narrowed(numbers: ndarray) -> ndarray:
    """As bytes if they fit. Embeddings that were stored in single precision stay in it."""
    if numbers.min() >= 0 and numbers.max() <= np.iinfo(np.uint8).max:
        as_bytes = numbers.astype(np.uint8)
        if (as_bytes == numbers).all():
            return as_bytes
    is_single = numbers.dtype in (np.float16, np.float32)
    return numbers.astype(np.float32 if is_single else np.float64, copy=False)


def _as_texts(column: Any) -> list[str]:
    codes, distinct = column.factorize()
    texts = [*(spell(cell).strip() for cell in distinct.tolist()), ""]  # a missing one has code −1
    return np.array(texts, object)[codes].tolist()
