"""Vector operations and register tiles: the only code that emits LLVM IR."""
