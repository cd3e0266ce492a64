"""How much of a pass over the rows is done at once. Work is counted in multiply-adds.

These set the order of the float sums, so a change here may change a fit's last bits. No order
depends on the number of threads. What chooses a solver's steps is in `full_batch/costs.py`.
"""

# A block is the rows that stay in the second-level cache between a forward and a backward product.
LINEAR_ROWS = 64  # at most, for a linear model: a whole number of panels on every CPU
LINEAR_BYTES = 3 * 2**17  # wide rows come in fewer, to keep within this
CLASSES_BEYOND_CACHE = 32  # but with so many, it saves more to pass over the weights less often
PACKED_CLASSES = 96  # from so many on, packing each block into panels pays
NET_ROWS = 128  # more than for a linear model, since its threads wait after each block
OUTER_ROWS = 128  # that are added to a block of the Hessian; with 784 features they still fit
SPARSE_SCORES = 2**16  # of a block of sparse rows
SPARSE_CELLS = 2**17  # that it stores
STAGED_VALUES = 2**21  # of a block that NumPy works on: beyond the cache, but only a few megabytes
SCORE_ARRAYS = 16  # of the scores' size, that NumPy makes for such a block on the way
READ_WORK = 6  # of one value of X that is read, centred and stored

# A run is the rows that one thread sums, into a result of its own.
CALL_WORK = 2**31  # the most in one call of a kernel, which Ctrl-C waits for
SHORTEST_RUN = 2**22  # work that is worth a call
FEWEST_RUNS = 8  # so that the threads can share the work evenly
AMPLE_ROWS = 2048  # a run with more rows than this,
AMPLE_WORK = 2**24  # and more work than this, gains nothing unless its result is large
RESULT_BYTES_PER_ROW = 2048  # which take less time to add up than the row takes
CELLS_PER_FEATURE = 8  # in a run of sparse rows, whose result has an entry for every feature
FEWEST_CELLS = 2**16  # in such a run

# A share is the hidden units that one thread of the net works on.
MOST_SHARES = 4  # each repeats the staging and the second layer, so more gain little
LEAST_SHARE = 2**13  # weights, which are enough work between two waits
