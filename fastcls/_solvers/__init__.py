"""Minimisers. They are handed an objective, and know nothing of its storage or its kernels."""
