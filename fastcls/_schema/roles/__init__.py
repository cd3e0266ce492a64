"""Decides what a column holds: a feature, or ids, row numbers or dates."""
