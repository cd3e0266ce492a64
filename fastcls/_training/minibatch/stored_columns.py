"""A stream of sparse rows learns on the columns that it has stored so far, and skips the others.

Hashed text has a million columns, of which a few in a hundred ever hold a value.
"""

import numpy as np
from numpy import ndarray
from scipy.sparse import csr_array

from fastcls._input.sparse import Matrix, SparseRows
from fastcls._training.minibatch.spread import Spread
from fastcls._training.minibatch.stream import Stream

_FIRST_COLUMN = np.zeros(1, np.int64)  # so that even empty rows have one


def narrowed(stream: Stream, rows: Matrix) -> tuple[Stream, Matrix]:
    """The stream with room for the rows' columns, and the rows with just the stream's."""
    is_new = stream.is_measured and not stream.n_rows
    earlier = _FIRST_COLUMN if is_new else stream.columns
    if earlier is None:
        return stream, rows
    width = rows.shape[1]
    if not isinstance(rows, SparseRows):
        return _widened(stream, earlier, width)._replace(columns=None), rows
    matrix = rows.matrix
    is_used = np.zeros(width, bool)
    is_used[earlier] = True
    is_used[matrix.indices] = True
    columns = np.flatnonzero(is_used)
    places = np.empty(width, np.int64)
    places[columns] = np.arange(len(columns))
    cells = matrix.data, places[matrix.indices], matrix.indptr.astype(np.int64)
    narrow = SparseRows(csr_array(cells, (len(rows), len(columns))))
    return _widened(stream, places[earlier], len(columns))._replace(columns=columns), narrow


def _widened(stream: Stream, places: ndarray, width: int) -> Stream:
    """Its columns go to these places, among others that have held only zeros."""
    if not (stream.spread and stream.averages) or len(places) == width:
        return stream
    moments = np.zeros((2, width))
    moments[:, places] = stream.spread[1:]
    (earlier,) = stream.averages
    velocity = np.zeros((len(earlier), width + 1))
    velocity[:, np.append(places, width)] = earlier  # the bias is last
    return stream._replace(spread=Spread(stream.spread.weight, *moments), averages=[velocity])
