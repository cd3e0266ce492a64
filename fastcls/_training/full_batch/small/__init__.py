"""Quick ways to fit few rows, on which the general solvers' time would go to the interpreter."""
