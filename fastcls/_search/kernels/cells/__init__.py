"""The kernels of the search by cells."""
