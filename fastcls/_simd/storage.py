"""Facts about memory that the layers above need too, without importing Numba."""

import numpy as np

CACHE_LINE = 64  # bytes
LINE_FLOATS = CACHE_LINE // 8  # in float64
# Numba has no float16 arrays. Viewed as this type they keep their bits, and load as float32.
HALF = np.dtype([("half", np.uint16)], align=True)
