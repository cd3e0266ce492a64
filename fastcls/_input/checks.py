"""The public edge. Kernels check no bounds, so every argument is checked here first."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import frozen
from fastcls._input.maps import derive
from fastcls._input.sparse import Matrix, SparseRows, as_sparse_rows, is_sparse
from fastcls._runtime import memory
from fastcls._runtime.pool import blocks, parallel_map

LARGEST = 1e150  # sums of squares stay within float64
_MOST_BITS = 2**31 - 1  # in a row, which are counted in 32 bits
_CHECKED_BYTES = 2**20  # at once, so that the second pass over them finds them in cache
_ALWAYS_AFFORDABLE = 2**26  # bytes, below which the system is not asked


def as_count(value: Any, name: str) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < 1:
        raise ValueError(f"{name} must be an integer of at least 1, got {value!r}.")
    return int(value)


def as_non_negative(value: Any, name: str) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number that is not negative, got {value!r}.")
    return float(value)


def _is_plain(values: Any) -> bool:
    """The commonest input. Asking it what else it might be would show in a small job."""
    return type(values) is ndarray and values.dtype.kind in "iuf" and values.itemsize <= 8


def as_numbers(values: Any, name: str) -> ndarray:
    """An array of real numbers, in their own type where a kernel can read it."""
    if _is_plain(values):
        return values
    if hasattr(values, "toarray") or getattr(values, "is_sparse", False) is True:
        raise TypeError(f"{name} is sparse, but dense data is required: pass {name}.toarray().")
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values: fill them first.")
    if hasattr(type(values), "detach"):  # a tensor, which may track gradients; NumPy has no bfloat
        values = values.detach().float() if "bfloat" in str(values.dtype) else values.detach()
    array = np.asarray(values)
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must hold real numbers.")
    if array.dtype.kind not in "biufO":
        raise ValueError(f"{name} must hold numbers, not strings or dates (dtype {array.dtype}).")
    if array.dtype.kind == "O" or array.itemsize > 8:
        try:
            return array.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{name} must hold numbers, none missing: {error}") from None
    return array.view(np.uint8) if array.dtype == bool else array


def as_values(values: Any, name: str) -> Any:
    """An array of numbers in its own shape, or else a sparse matrix as it is."""
    if _is_plain(values) or is_sparse(values) or isinstance(values, SparseRows):
        return values
    if _is_sparse_frame(values):
        return _frame_as_csc(values, name)
    return as_numbers(values, name)


def _is_sparse_frame(values: Any) -> bool:
    """Whether most of a DataFrame's columns are. If not, an array at most doubles its size."""
    if not (hasattr(values, "iloc") and hasattr(values, "columns")):
        return False
    return 2 * sum(hasattr(dtype, "fill_value") for dtype in values.dtypes) > values.shape[1]


def _frame_as_csc(frame: Any, name: str) -> Any:
    """pandas' own `to_coo` takes no dense column, and reads any fill value as 0."""
    from scipy.sparse import csc_array

    cells = []
    row_ids = []
    for label, column in frame.items():
        fill = getattr(column.dtype, "fill_value", None)
        if isinstance(fill, float) and math.isnan(fill) and column.array.density < 1:
            raise ValueError(
                f"{name} contains NaN: it is the fill value of the sparse column {label!r}. "
                f"If 0 is meant, pass {name}.fillna(0)."
            )
        if isinstance(fill, Real | np.bool_) and fill == 0:
            cells.append(as_numbers(column.array.sp_values, name))
            row_ids.append(column.array.sp_index.indices)
        else:
            values = as_numbers(column, name)
            row_ids.append(np.flatnonzero(values))
            cells.append(values[row_ids[-1]])
    data = np.concatenate(cells)
    if data.dtype == np.float16:  # which SciPy does not hold
        data = data.astype(np.float32)
    starts = np.cumsum([0, *map(len, cells)], dtype=np.int64)
    return csc_array((data, np.concatenate(row_ids), starts), frame.shape)


def as_matrix(values: Any, name: str) -> Matrix:
    """Rows that may be sparse."""
    if _is_plain(values):
        return as_rows(values, name)
    if isinstance(values, SparseRows):
        return values
    if _is_sparse_frame(values):
        values = _frame_as_csc(values, name)
    if not is_sparse(values):
        return as_rows(values, name)
    if len(values.shape) > 2:
        raise ValueError(f"{name} is sparse, so it must be 2D, got shape {values.shape}.")
    check_shape(values.shape, name)
    if values.dtype.kind not in "biuf":
        as_numbers(np.empty(0, values.dtype), name)  # raises the usual error for this type
        raise ValueError(f"{name} is sparse, so it must hold numbers, not objects.")
    return as_sparse_rows(values, name)


def check_shape(shape: tuple[int, ...], name: str) -> None:
    if len(shape) < 2:
        raise ValueError(
            f"{name} must be a 2D array, got shape {shape}. Reshape your data with "
            "reshape(-1, 1) if it has one feature, or reshape(1, -1) if it is one row."
        )
    if 0 in shape:
        what = "feature" if shape[0] else "sample"
        raise ValueError(
            f"{name} is empty: it has 0 {what}(s) (shape={shape}) while a minimum of 1 is required."
        )


def as_rows(values: Any, name: str) -> ndarray:
    """A read-only matrix in C order, copied only if need be. A stack of images is flattened."""
    array = as_numbers(values, name)
    check_shape(array.shape, name)
    rows = array
    if not (array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative):
        native = array.dtype.newbyteorder("=")
        rows = derive(array, len(array), lambda span: frozen(array[span], native))
    return frozen(rows).reshape(len(rows), -1)


def check_widths(rows: Matrix, name: str, others: Matrix, other_name: str) -> None:
    if rows.shape[1] != others.shape[1]:
        raise ValueError(
            f"The widths differ: {name} has {rows.shape[1]} features, "
            f"and {other_name} has {others.shape[1]}."
        )


def check_finite(rows: Matrix, name: str, threads: int = 1, first_row: int = 0) -> float:
    """Refuse NaN, infinity and values too large to square. Returns a bound on the magnitudes."""
    array = rows.matrix.data if isinstance(rows, SparseRows) else rows
    if array.dtype.kind != "f":
        return 2.0 ** (8 * array.itemsize)

    def check(span: slice) -> float:
        part = array[span]
        if part.dtype == np.float16:  # its bits sort as its magnitudes do, and far faster
            largest = float((part.view(np.uint16) & 0x7FFF).max().view(np.float16))
        else:
            largest = float(max(part.max(), -part.min()))
        if largest <= LARGEST:
            return largest
        is_bad = ~(np.abs(part, dtype=np.float64) <= LARGEST)
        row = _row_of(rows, span.start + np.argwhere(is_bad)[0][0])
        if math.isnan(largest):
            fault = "NaN"
        elif math.isinf(largest):
            fault = "infinity"
        else:
            fault = f"{largest:.3g}, a value beyond the limit of {LARGEST:g}"
        raise ValueError(f"{name} contains {fault} (the first bad row is {first_row + row}).")

    if 0 < array.nbytes <= _CHECKED_BYTES:
        return check(slice(0, None))
    return max(parallel_map(check, _checked_spans(array), threads), default=0.0)


def check_bits(rows: Matrix, name: str, metric: str, threads: int = 1, first_row: int = 0) -> None:
    if rows.shape[1] > _MOST_BITS:
        raise ValueError(f"{name} has {rows.shape[1]:,} columns; the limit is {_MOST_BITS:,}.")
    array = rows.matrix.data if isinstance(rows, SparseRows) else rows

    def check(span: slice) -> None:
        part = array[span]
        if part.dtype.kind != "f" and part.view(f"u{part.itemsize}").max() <= 1:
            return
        is_other = (part != 0) & (part != 1)
        if is_other.any():
            check_finite(rows, name, first_row=first_row)  # a gap needs other advice
            row = first_row + _row_of(rows, span.start + np.argwhere(is_other)[0][0])
            raise ValueError(
                f"{name} contains {part[is_other][0]} (the first bad row is {row}), but {metric} "
                "needs rows of 0 and 1, or of booleans. Turn each feature into flags or, if the "
                "bits are packed, unpack them."
            )

    parallel_map(check, _checked_spans(array), threads)


def _checked_spans(array: ndarray) -> list[slice]:
    return blocks(len(array), _CHECKED_BYTES * len(array) // max(array.nbytes, 1))


def _row_of(rows: Matrix, place: int) -> int:
    """From a place along the first axis of the values that are stored."""
    if isinstance(rows, SparseRows):
        return int(np.searchsorted(rows.matrix.indptr, place, "right")) - 1
    return place


def check_learned(weights: list[ndarray]) -> None:
    """No model keeps a NaN or an infinite weight."""
    if not all(np.isfinite(each).all() for each in weights):
        raise ValueError(
            "The fit's weights overflowed float64. Scale the features and the sample weights, "
            "or raise reg."
        )


def check_memory(n_bytes: int, job: str, advice: str) -> None:
    """Refuse at once what would have the process killed later."""
    if n_bytes > _ALWAYS_AFFORDABLE and n_bytes > (free := memory.available()):
        raise MemoryError(
            f"{job} needs about {n_bytes / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is free. {advice}"
        )


def as_codes(labels: Any, n_classes: int, name: str) -> ndarray:
    """Class codes, each from 0 to n_classes − 1."""
    codes = np.asarray(labels)
    if codes.size == 0:
        raise ValueError(f"{name} is empty (shape={codes.shape}).")
    if codes.dtype.kind not in "biu":
        raise ValueError(f"{name} must hold integer class codes, got dtype {codes.dtype}.")
    if codes.min() < 0 or codes.max() >= n_classes:
        outlier = codes.min() if codes.min() < 0 else codes.max()
        raise ValueError(
            f"{name} holds the class code {outlier}, which is out of range: "
            f"{n_classes} classes have the codes 0 to {n_classes - 1}."
        )
    return frozen(codes, np.int64)


def as_weights(values: Any, shape: tuple[int, ...], name: str, first_row: int = 0) -> ndarray:
    weights = frozen(as_numbers(values, name), np.float64)
    if weights.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, got {weights.shape}.")
    check_finite(weights, name, first_row=first_row)
    if weights.min() < 0:
        raise ValueError(f"{name} must not be negative, got {weights.min():g}.")
    return weights


def as_sample_weights(values: Any, length: int) -> ndarray:
    weights = as_batch_weights(values, length)
    if values is not None:
        check_some_weight(weights)
    return weights


def as_batch_weights(values: Any, length: int) -> ndarray:
    """Of a part of the rows, so all may be 0."""
    if values is None:
        return np.ones(length)
    values = np.full(length, values) if isinstance(values, Real) else values
    return as_weights(values, (length,), "sample_weight")


def check_some_weight(weights: ndarray) -> None:
    if not weights.any():
        raise ValueError("The sample weights sum to zero: give some row a weight above zero.")


def as_parameter(values: Any, name: str, shape: tuple[int | None, ...], reason: str) -> ndarray:
    """Finite float32 or float64 weights of a given shape, in which None is any length but 0."""
    array = as_numbers(values, name)
    fits = array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape))
    if not fits or array.size == 0:
        wanted = str(shape).replace("None", "any")
        raise ValueError(f"{name} must have shape {wanted} to match {reason}, got {array.shape}.")
    is_single = array.dtype.kind == "f" and array.itemsize <= 4
    array = array.astype(np.float32 if is_single else np.float64, copy=False)
    check_finite(array, name)
    return array
