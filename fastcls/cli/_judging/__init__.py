"""Judges a model by its answers for test rows."""
