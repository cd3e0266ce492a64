"""Linear fits on workloads drawn at random: how fast they are, and how near the optimum."""
