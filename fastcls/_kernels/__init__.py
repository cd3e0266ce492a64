"""The parts of kernels that the search and the training share."""
