"""Ways to rule points out by a bound on their distance. `chain.py` is the way in."""
