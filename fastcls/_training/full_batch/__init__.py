"""Solvers that see all rows in each step, and prove their gap. `path.py` is the way in."""
