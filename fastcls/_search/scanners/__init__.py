"""Ways to search that give exact distances at once, with no filter before them."""
