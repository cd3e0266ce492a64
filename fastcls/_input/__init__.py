"""The edge that searches and fits share: checks of the input, labels, arrays and memory maps."""
