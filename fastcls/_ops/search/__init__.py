"""Kept for old pickles alone."""
