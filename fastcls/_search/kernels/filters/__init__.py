"""The kernels of the filters, which bound the distances between dense rows."""
