"""What a search keeps: the k nearest points, or those within a radius."""
