"""The search that skips whole cells of points. `scanner.py` is the way in."""
