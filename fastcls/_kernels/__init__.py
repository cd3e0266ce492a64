"""Serial loops over one block. They allocate nothing and check no bounds."""
