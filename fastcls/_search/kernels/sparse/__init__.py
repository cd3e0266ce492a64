"""The kernels for sparse rows: exact distances, and overlaps from posting lists."""
