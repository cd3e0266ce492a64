"""Kernels that each run the whole loop of a small fit: in float64, on one thread.

Their rows are stored as *columns*, an array of (features + 1, rows), so that a vector holds one
feature of several rows, and a narrow table wastes no lanes. The last feature is the bias's.
"""
