"""Exact nearest neighbours: `index` chooses a method, and `driver` runs it on threads."""
