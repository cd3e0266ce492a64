"""The serial Numba loops of the search. They allocate nothing and check nothing."""
