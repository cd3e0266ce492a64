"""The serial Numba loops of the training. They allocate nothing and check nothing."""
