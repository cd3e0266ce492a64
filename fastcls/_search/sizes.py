"""How much of a search is done at once.

Each size serves a cache, a bound on memory, or the wait for Ctrl-C. None changes a neighbour,
though those of a matrix may change its last bits. The figures that choose a `Plan` are in
`costs.py`, and a kernel's own block sizes follow from its tile.
"""

# Work that is read several times, and so should stay in or near the second-level cache.
CACHED_VALUES = 2**17  # over which NumPy makes several passes
DIFFERENCE_VALUES = 2**15  # in float64, which meet each row of the other side in turn
PACKED_BYTES = 2**19  # that are encoded, and then interleaved
ENCODED_VALUES = 2**19  # that are rounded to codes, and then projected
ENCODED_ROWS = 2**14  # at most, since each also has its scale, square and slack
FLOAT_BLOCK_VALUES = 2**16  # of the points, for each row of the float filter's tile
RECHECKED_VALUES = 2**15  # so few points are checked for NaN at every search: some 10 µs
SEGMENT_POINTS = 2**15  # of sparse rows, whose totals take 128 KB. Their ids have 16 bits
SUBTREE_POINTS = 2**13  # that are split down to the leaves in one go
CACHED_TREE_BYTES = 2**19  # of leaves, with fewer of which the order of the queries is no matter
MIRROR_ROWS = 128  # of a block of a symmetric matrix, which is read and written transposed
MIRROR_COLUMNS = 256

# One thread's task, which must be worth handing over.
TASK_VALUES = 2**21  # in a single pass
LOCATED_QUERIES = 2**14  # whose places in a tree are found
SPECTRUM_TASK_ROWS = 512  # in a product with the directions

# One call of a kernel, which Ctrl-C waits for. Each takes from some to some tens of milliseconds.
DIRECT_WORK = 2**26  # differences in float64
TILE_WORK = 2**29  # products on a tile
INT8_WORK = 2**32  # products on the 8-bit filter's tile
CENTRE_WORK = 2**26  # products with the centres of the clusters
TREE_WORK = 2**30  # differences, should every point be evaluated
LIST_WORK = 2**26  # cells of posting lists
SPARSE_MATRIX_ENTRIES = 2**21
HEAP_WIDTH = 512  # features: narrower rows count as this wide, to allow for the heap's work
MATRIX_CALL_VALUES = 2**20  # of Y
MATRIX_CALL_WIDTH = 256  # narrower rows count as this wide, to allow for writing the entries
OFFERED_COPIES = 2**20  # after which a radius search also checks its memory

# Memory, beside the input and the result.
RESULTS_IN_FLIGHT = 2**19  # in the heaps and shortlists of all the driver's threads
LEAST_RESULTS = 100  # a shortlist's spare room takes about as much memory as so many
SORTED_PAIRS = 2**20  # of a radius search
VOTE_TOTALS = 2**21  # in float64: 16 MB
SPARSE_COPY_VALUES = 2**21  # of queries or of dense points, that are copied as sparse rows
SEGMENT_CELLS = 2**19  # that one thread turns into lists, through several copies
DENSE_VALUES = 2**24  # of sparse points, and as many of sparse queries, that are made dense
MOST_DISTINCT_BYTES = 2**26  # for a copy of the distinct rows. With more, no copy is made
MATRIX_BLOCK_VALUES = 2**22  # of X, that one thread encodes
STRIP_VALUES = 2**23  # of Y, that are packed for all threads
LEAST_PACKED_WIDTH = 64  # a narrower row's packed form is mostly the numbers beside its codes

# A batch is the queries that one thread takes past the points together. A larger one reads the
# points less often, but must itself stay in cache.
_BYTE_BATCH_BYTES = 2**18  # half of the second-level cache; the panels pass through the rest
_FEWEST_BYTE_QUERIES = 24  # a multiple of every byte tile's rows
_INT8_BATCH_VALUES = 2**21  # 2 MB of codes, which pass by points that stay in cache
_FLOAT_BATCH_VALUES = 2**20  # fewer, since a float takes more room than a code
POSTING_BATCH = 2048  # queries share nothing but the cached lists, and the cost of some calls


def encoded_rows(width: int) -> int:
    return min(ENCODED_VALUES // width, ENCODED_ROWS)


def direct_batch(width: int) -> int:
    return _batch(DIFFERENCE_VALUES, width, fewest=1, most=256)


def tree_batch(width: int) -> int:
    """Queries share little of their walks, so a batch only spreads the cost of a call."""
    return _batch(CACHED_VALUES, width, fewest=1, most=4096)


def byte_batch(row_bytes: int) -> int:
    return _batch(_BYTE_BATCH_BYTES, row_bytes, fewest=_FEWEST_BYTE_QUERIES, most=1024)


def sparse_queries(n_queries: int, n_cells: int) -> int:
    """How many of them are in flight on all threads together."""
    return SPARSE_COPY_VALUES * n_queries // (1 + n_cells)


def bit_batch(width: int) -> int:
    return byte_batch(1 + width // 4)


def manhattan_batch(width: int) -> int:
    """Fewer than for bytes, since each query also has a shortlist."""
    return _batch(_BYTE_BATCH_BYTES, width, fewest=_FEWEST_BYTE_QUERIES, most=512)


def int8_batch(width: int) -> int:
    """Beyond the cache: the queries are the panels here, and it is the points that stay in it."""
    return _batch(_INT8_BATCH_VALUES, width, fewest=1, most=2048)


def cell_batch(width: int) -> int:
    """The more there are, the more of them share each visit to a cell."""
    return _batch(_FLOAT_BATCH_VALUES, width, fewest=1, most=1024)


def float_batch(width: int) -> int:
    """The queries are the panels here too."""
    return _batch(_FLOAT_BATCH_VALUES, width, fewest=1, most=512)


def _batch(room: int, row_size: int, fewest: int, most: int) -> int:
    return min(max(room // row_size, fewest), most)
