"""`python -m fastcls`."""

from fastcls.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
