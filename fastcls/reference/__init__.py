"""The functions of fastcls in plain NumPy and float64: slow, and readable as the formulas."""

from fastcls.reference.neighbors import knn_vote, nearest_neighbors, pairwise_distances

__all__ = ["knn_vote", "nearest_neighbors", "pairwise_distances"]
