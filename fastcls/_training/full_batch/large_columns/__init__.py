"""Remedies for columns such as timestamps, for which float64 has too few digits."""
