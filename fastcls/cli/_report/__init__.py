"""What the command tells of its data and its results, to people and to programs."""
