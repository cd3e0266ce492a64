"""Minimisers, one to a file. `linear.py` is the way in; docs/solvers.md says which runs when."""
