"""Other columns for the same problem: the user's, shifted, and some of them rotated.

The bias takes up a shift, and a rotation keeps ΣW², so the optimum's value stays as it is.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import frozen
from fastcls._input.checks import check_memory
from fastcls._input.maps import derive, is_large_map
from fastcls._input.sparse import Matrix, SparseRows, as_sparse_rows, dense_columns
from fastcls._runtime.pool import blocks, checkpoint
from fastcls._training import sizes
from fastcls._training.kernels.compensated import centred_product

TERM_COST = 40  # of one term of an accurate product, in a tile's multiply-adds
_SPARSE_CELL_BYTES = 48  # a value and an index, in the few copies that SciPy makes on the way


class Basis(NamedTuple):
    """A row x becomes x − shift, and then its `rotated` columns are multiplied by `rotation`."""

    shift: ndarray  # for each feature
    rotated: ndarray  # their numbers, sorted
    rotation: ndarray  # orthogonal, but for columns of zeros where the rows have no spread

    @classmethod
    def identity(cls, width: int) -> "Basis":
        return cls(np.zeros(width), np.zeros(0, np.int64), np.zeros((0, 0)))

    @property
    def changed(self) -> ndarray:
        """The numbers of the columns that are not the user's."""
        return np.union1d(np.flatnonzero(self.shift), self.rotated)

    def shifted(self, shift: ndarray) -> "Basis":
        """This basis, and then a shift of its columns."""
        return self._replace(shift=self.shift + self.to_raw(shift[None])[0])

    def turned(self, columns: ndarray, rotation: ndarray) -> "Basis":
        """This basis, and then a rotation of some of its columns."""
        rotated = np.union1d(self.rotated, columns)
        earlier = np.searchsorted(rotated, self.rotated)
        later = np.searchsorted(rotated, columns)
        both = np.eye(len(rotated))
        both[np.ix_(earlier, earlier)] = self.rotation
        both[:, later] = both[:, later] @ rotation
        return Basis(self.shift, rotated, both)

    def to_raw(self, coef: ndarray) -> ndarray:
        """Weights of (outputs, features), from these columns to the user's."""
        raw = coef.copy()
        raw[:, self.rotated] = coef[:, self.rotated] @ self.rotation.T
        return raw

    def raw_sizes(self, sizes: ndarray) -> ndarray:
        """How large the user's shifted columns can be, if these have such sizes."""
        return self._replace(rotation=abs(self.rotation)).to_raw(sizes[None])[0]

    def from_raw(self, raw: ndarray) -> ndarray:
        """The inverse. It is refined once, as a large column's weight is a small difference."""
        coef = raw.copy()
        if len(self.rotated):
            wanted = raw[:, self.rotated]
            rough = wanted @ self.rotation
            subtract = np.vstack([np.eye(len(self.rotated)), -self.rotation.T])
            missing = accurate_product(np.hstack([wanted, rough]), subtract)
            coef[:, self.rotated] = rough + missing @ self.rotation
        return coef

    def rows(self, rows: Matrix) -> Matrix:
        """A float64 copy of the rows in this basis. That of a large map is on disk."""
        changed = self.changed
        if isinstance(rows, SparseRows):
            _check_room(_SPARSE_CELL_BYTES * (rows.size + len(rows) * len(changed)))
            return _with_columns(rows, changed, self._values(rows, changed))
        if not is_large_map(rows):
            _check_room(8 * rows.size)

        def make(span: slice) -> ndarray:
            block = rows[span].astype(np.float64)
            for some in blocks(len(block), sizes.STAGED_VALUES // len(changed)):
                block[some, changed] = self._values(block[some], changed)
            return block

        return frozen(derive(rows, len(rows), make))

    def _values(self, rows: Matrix, changed: ndarray) -> ndarray:
        cells = dense_columns(rows, slice(None), changed)
        values = cells - self.shift[changed]
        if len(self.rotated):
            places = np.searchsorted(changed, self.rotated)
            shift = self.shift[self.rotated]
            values[:, places] = accurate_product(cells[:, places], self.rotation, shift)
        return values


def accurate_product(rows: ndarray, matrix: ndarray, centre: ndarray | None = None) -> ndarray:
    """(rows − centre) @ matrix, right to its last bit unless over 16 digits cancel."""
    rows = frozen(rows, np.float64)
    matrix = frozen(matrix, np.float64)
    centre = frozen(np.zeros(len(matrix)) if centre is None else centre, np.float64)
    result = np.empty((len(rows), matrix.shape[1]))
    errors = np.empty(matrix.shape[1])
    for span in blocks(len(rows), sizes.CALL_WORK // (TERM_COST * matrix.size)):
        checkpoint()
        centred_product(rows[span], centre, matrix, errors, result[span])
    return result


def _check_room(n_bytes: int) -> None:
    check_memory(
        n_bytes,
        "Some columns are too large or too alike to fit as they are, and a copy of X without them",
        "Subtract each large column's mean, and replace one of two alike by their difference.",
    )


def _with_columns(rows: SparseRows, columns: ndarray, values: ndarray) -> SparseRows:
    from scipy import sparse

    kept: Any = rows.matrix.astype(np.float64, copy=True)
    kept.data[np.isin(kept.indices, columns)] = 0
    new = sparse.coo_array(values)
    placed = sparse.csr_array((new.data, (new.row, columns[new.col])), rows.shape)
    return as_sparse_rows(kept + placed, "X")  # a sum stores no zeros
