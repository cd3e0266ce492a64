"""Rows in the layouts that the kernels read, for searches and matrices alike."""
