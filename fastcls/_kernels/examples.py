"""Training rows: read as they are stored, and turned into floats a block at a time."""

from typing import NamedTuple

from numpy import float64, int64, ndarray

from fastcls._runtime.jit import inline, jit
from fastcls._simd.cpu import LANES
from fastcls._simd.memory import load, load_padded, prefetch, store


class Examples(NamedTuple):
    rows: ndarray
    labels: ndarray
    weights: ndarray


class Frame(NamedTuple):
    """A model sees (row − centre) × scale, then one more feature: 1 for a bias, or else 0."""

    centre: ndarray  # padded to whole vectors, like the scale
    scale: ndarray


@jit
def stage(rows: ndarray, numbers: ndarray, frame: Frame, staged: ndarray) -> None:
    """Write the numbered rows as the model sees them."""
    (centre, scale), width = frame, rows.shape[1]
    for i in range(len(numbers)):
        row, out = rows[numbers[i]], staged[i]
        later = rows[numbers[min(i + 2, len(numbers) - 1)]].ctypes.data
        for j in range(0, width, LANES):
            prefetch(later + j * rows.itemsize)
            x = load_padded(row, j, LANES, centre.dtype) - load(centre, j, LANES, centre.dtype)
            store(out, j, x * load(scale, j, LANES, centre.dtype))
        out[width] = -centre[width]


@inline
def addresses(rows: ndarray, numbers: ndarray) -> tuple:
    """Where the numbered rows lie if they lie close together, or else an empty range."""
    start = end = int64(rows.ctypes.data)
    if len(numbers) and 0 <= numbers[-1] - numbers[0] < 2 * len(numbers):
        start, end = start + numbers[0] * rows.strides[0], end + numbers[-1] * rows.strides[0]
    return start, end


@jit
def add_moments(data: Examples, numbers: ndarray, origin: ndarray, sums: ndarray) -> None:
    """sums += Σ weight × (row − origin), and below it the same of the squares."""
    for number in numbers:
        row, weight = data.rows[number], data.weights[number]
        for j in range(0, len(row), LANES):
            x = load_padded(row, j, LANES, float64) - load(origin, j, LANES, float64)
            store(sums[0], j, load(sums[0], j, LANES, float64) + weight * x)
            store(sums[1], j, load(sums[1], j, LANES, float64) + weight * x * x)
