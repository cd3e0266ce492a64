"""Joins a table's blocks of rows, so that only a few are ever held as pandas holds them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._schema.cells import Texts, as_texts
from fastcls._schema.table import read_frame
from fastcls.datasets._checks import check_size
from fastcls.datasets._tables.header import Header
from fastcls.datasets._tables.roles import Roles

BLOCK = 2**20  # cells, which take pandas about 30 MB to parse
_FEWEST_BLOCK_ROWS = 256  # or the cost for each column would outweigh that for its cells


@dataclass(frozen=True)
class Block:
    """Some of a table's rows, or all of them."""

    rows: ndarray  # each row's number in the file
    numbers: ndarray  # (rows, features). uint8 if all fit it, as pixels do; NaN for no number
    words: dict[int, Texts]  # of the features that have any
    texts: dict[int, Texts]  # the labels and the ids, by their columns' places


def block_rows(header: Header) -> int:
    return max(BLOCK // len(header.names), _FEWEST_BLOCK_ROWS)


def gather(header: Header, roles: Roles, blocks: Iterable[Block]) -> Block:
    numbers = np.zeros((0, len(roles.features)), np.uint8)
    rows = []
    words = defaultdict[int, list[tuple[slice, Texts]]](list)
    texts = defaultdict[int, list[tuple[slice, Texts]]](list)
    for block in blocks:
        span = slice(len(numbers), len(numbers) + len(block.rows))
        check_size(header.path, 8 * span.stop * len(roles.features))
        numbers = numbers.astype(np.result_type(numbers, block.numbers), copy=False)
        numbers.resize((span.stop, len(roles.features)), refcheck=False)  # which seldom copies
        numbers[span] = block.numbers
        rows.append(block.rows)
        for feature, some in block.words.items():
            words[feature].append((span, some))
        for place, some in block.texts.items():
            texts[place].append((span, some))
    if not rows:
        raise ValueError(f"{header.path} has no data: it has no rows.")
    return Block(
        np.concatenate(rows),
        numbers,
        {feature: _joined(words.pop(feature), len(numbers)) for feature in list(words)},
        {place: _joined(texts.pop(place), len(numbers)) for place in list(texts)},
    )


def _joined(parts: list[tuple[slice, Texts]], n_rows: int) -> Texts:
    import pandas

    every = np.array([text for _, part in parts for text in part.distinct], object)
    places, distinct = pandas.factorize(every)
    codes = np.full(n_rows, -1, np.int32)
    start = 0
    for span, part in parts:
        codes[span] = part.spread(places[start : start + len(part.distinct)], -1)
        start += len(part.distinct)
    return Texts(codes, distinct.tolist())


def read_block(frame: Any, roles: Roles) -> Block:
    """From a DataFrame with columns by place, and the rows' numbers for its index."""
    texts = {place: as_texts(frame[place]) for place in roles.aside}
    numbers, words = read_frame(frame[roles.features])
    return Block(frame.index.to_numpy(), narrowed(numbers), words, texts)


def check_unnamed(header: Header, roles: Roles, frame: Any) -> None:
    for place in roles.unnamed:
        texts = as_texts(frame[place])
        if filled := [at for at, text in enumerate(texts.distinct) if text]:
            row = frame.index[texts.first_row(filled)]
            raise header.fault(row, place, "has a value, but the column has no name. Name it")


def narrowed(numbers: ndarray) -> ndarray:
    """As bytes if they fit. Embeddings that were stored in single precision stay in it."""
    if numbers.min() >= 0 and numbers.max() <= np.iinfo(np.uint8).max:
        as_bytes = numbers.astype(np.uint8)
        if (as_bytes == numbers).all():
            return as_bytes
    is_single = numbers.dtype in (np.float16, np.float32)
    return numbers.astype(np.float32 if is_single else np.float64, copy=False)
