"""Ways to fill a matrix of distances. `pairwise.py` chooses one."""
