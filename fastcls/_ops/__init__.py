"""The public functions: they check arguments, allocate, and cut the work into blocks."""
