"""The `fastcls` command. scikit-learn is imported within functions, so that --help is quick."""

from fastcls.cli._main import main

__all__ = ["main"]
