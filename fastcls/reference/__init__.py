"""The functions of fastcls in plain NumPy and float64: slow, and readable as the formulas."""

from fastcls.reference.losses import hinge_loss, softmax_loss, two_layer_loss
from fastcls.reference.neighbors import knn_vote, nearest_neighbors, pairwise_distances

__all__ = [
    "hinge_loss",
    "knn_vote",
    "nearest_neighbors",
    "pairwise_distances",
    "softmax_loss",
    "two_layer_loss",
]
