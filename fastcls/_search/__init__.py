"""Exact search, and the distance matrices that share its tiles. `index.py` is the way in.

    rows  →  filters that bound distances  →  exact distance  →  collector

`planner.py` chooses the steps, `engine.py` prepares them, and `driver.py` runs them on threads.
"""
