"""The margins of some pairs of a row and a wrong class, as linear functions of the weights.

The pairs are grouped by their two classes a > b. Each has a column z of its own: its row, negated
if a is the right class. So a group is a problem of two classes, with the margins

    (w_a − w_b)·z + delta.
"""

from typing import NamedTuple

from numpy import ndarray

from fastcls._runtime.jit import compact_jit, inline, part
from fastcls._simd.cpu import LANES
from fastcls._training.kernels import cholesky
from fastcls._training.kernels.outer import couple, group_of
from fastcls._training.kernels.small.gram import gram
from fastcls._training.kernels.vectors import add_scaled, add_scaled_rows, clear, dot_rows


class Pairs(NamedTuple):
    """Each group is padded to whole vectors, by copies of its last pair that have no share."""

    starts: ndarray  # of the groups, and where the last one ends
    row_ids: ndarray
    wrong: ndarray  # classes
    signs: ndarray
    shares: ndarray  # of the weight


class Margins(NamedTuple):
    """The pairs' columns, and room to work on one group."""

    n_classes: int
    size: int  # features + 1
    starts: ndarray
    columns: ndarray
    difference: ndarray  # w_a − w_b, or the gradient by it
    block: ndarray  # the Hessian by it
    scratch: ndarray  # of `gram`


@compact_jit
def list_pairs(
    is_chosen: ndarray, labels: ndarray, shares: ndarray, ends: ndarray, pairs: Pairs
) -> None:
    """Sort the chosen of (rows, classes) by counting. `ends` has a 0 for each group."""
    for row in range(len(labels)):
        for wrong in range(is_chosen.shape[1]):
            if is_chosen[row, wrong] and wrong != labels[row]:
                ends[group_of(labels[row], wrong)] += 1
    for group in range(len(ends)):
        n_vectors = (ends[group] + LANES - 1) // LANES
        pairs.starts[group + 1] = pairs.starts[group] + n_vectors * LANES
        ends[group] = pairs.starts[group]
    for row in range(len(labels)):
        for wrong in range(is_chosen.shape[1]):
            if is_chosen[row, wrong] and wrong != labels[row]:
                group = group_of(labels[row], wrong)
                at = ends[group]
                pairs.row_ids[at] = row
                pairs.wrong[at] = wrong
                pairs.signs[at] = 1.0 if wrong > labels[row] else -1.0
                pairs.shares[at] = shares[row]
                ends[group] += 1
    for group in range(len(ends)):
        for at in range(ends[group], pairs.starts[group + 1]):
            pairs.row_ids[at] = pairs.row_ids[at - 1]
            pairs.wrong[at] = pairs.wrong[at - 1]
            pairs.signs[at] = pairs.signs[at - 1]


@part
def find_changes(margins: Margins, weights: ndarray, out: ndarray) -> None:
    """Each pair's margin, less delta. Here, as below, the weights have a row for each class."""
    difference = margins.difference[::1]  # typed as in `cholesky.py`, so that one product serves
    clear(out)
    for a in range(1, margins.n_classes):
        for b in range(a):
            start, stop = _span(margins, a, b)
            if start < stop:
                for j in range(margins.size):
                    difference[j] = weights[a, j] - weights[b, j]
                add_scaled_rows(
                    out[start:stop], difference, margins.columns[: margins.size, start:]
                )


@part
def add_gradient(margins: Margins, terms: ndarray, out: ndarray) -> None:
    """That of Σ term × margin."""
    difference = margins.difference
    for a in range(1, margins.n_classes):
        for b in range(a):
            start, stop = _span(margins, a, b)
            if start < stop:
                dot_rows(terms[start:stop], margins.columns[: margins.size, start:], difference)
                add_scaled(out[a], 1.0, difference)
                add_scaled(out[b], -1.0, difference)


@inline
def add_hessian(margins: Margins, factors: ndarray, hessian: ndarray) -> None:
    """That of Σ factor × margin² / 2, by the weights of all classes but the first."""
    size = margins.size
    for a in range(1, margins.n_classes):
        for b in range(a):
            start, stop = _span(margins, a, b)
            if start < stop:
                columns = margins.columns[:, start:]
                gram(columns, factors[start:stop], size, margins.scratch, margins.block)
                cholesky.mirror(margins.block, 0, size, size)
                couple(margins.block, size, a, b, hessian)


@inline
def _span(margins: Margins, a: int, b: int) -> tuple[int, int]:
    group = group_of(a, b)
    return margins.starts[group], margins.starts[group + 1]
