"""Minimisers, one to a file. `path.py` is the way in; docs/solvers.md says which runs when."""
