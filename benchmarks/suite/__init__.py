"""The asv suite: time and peak memory on seeded synthetic data, from commit to commit."""
