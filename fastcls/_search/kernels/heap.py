"""The k nearest points so far, as a max-heap ordered by (distance, index): the worst is first."""

from numpy import ndarray, uint64

from fastcls._runtime.jit import inline, jit


@inline
def offer(distances: ndarray, indices: ndarray, distance: float, index: int) -> None:
    """Put a point in place of the worst one, if it is better."""
    if _is_after(distances[0], indices[0], distance, index):
        _replace_worst(distances, indices, len(distances), distance, index)


@jit
def sort_heaps(distances: ndarray, indices: ndarray) -> None:
    """Turn the heap in each row into a list, nearest first."""
    for i in range(len(distances)):
        for last in range(distances.shape[1] - 1, 0, -1):
            distance = distances[i, last]
            index = indices[i, last]
            distances[i, last] = distances[i, 0]
            indices[i, last] = indices[i, 0]
            _replace_worst(distances[i], indices[i], last, distance, index)


@inline
def _is_after(distance: float, index: int, other_distance: float, other_index: int) -> bool:
    return (distance > other_distance) | ((distance == other_distance) & (index > other_index))


@inline
def _replace_worst(keys: ndarray, indices: ndarray, size: int, key: float, index: int) -> None:
    one = uint64(1)  # an unsigned index is not checked for counting from the end
    hole = uint64(0)
    child = one
    while child < uint64(size):
        sibling = min(child + one, uint64(size) - one)
        child += uint64(_is_after(keys[sibling], indices[sibling], keys[child], indices[child]))
        if not _is_after(keys[child], indices[child], key, index):
            break
        keys[hole] = keys[child]
        indices[hole] = indices[child]
        hole = child
        child += child + one
    keys[hole] = key
    indices[hole] = index
