"""Race fastcls against its peers. Exits 1 if an answer is wrong; a missed target is only noted."""

import argparse
import sys
from pathlib import Path

from benchmarks.race import (
    floats,
    graphs,
    harness,
    metrics,
    neighbors,
    search,
    small,
    tables,
    text,
    training,
)
from fastcls import datasets

RACES = search.RACES | floats.RACES | neighbors.RACES | tables.RACES | training.RACES
RACES |= graphs.RACES | metrics.RACES | small.RACES | text.RACES
FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.race", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {' '.join(RACES)}")
    parser.add_argument(
        "--data", type=Path, default=FASHION_MNIST, metavar="FOLDER", help="default: %(default)s"
    )
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="default: %(default)s")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in RACES]:
        parser.error(f"No race is named {unknown[0]!r}. Choose from {', '.join(RACES)}.")
    if args.repeats < 1:
        parser.error(f"--repeats must be at least 1, got {args.repeats}.")
    if not args.data.is_dir():
        parser.error(
            f"There is no folder {args.data}. Install Debian's dataset-fashion-mnist, "
            "or give --data a folder of IDX files."
        )
    try:
        data = datasets.load(args.data)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    if data.X_test is None:
        parser.error(f"{args.data} has no test images.")

    harness.set_up()
    right = [harness.run(name, RACES[name](data), args.repeats) for name in args.names or RACES]
    sys.exit(not all(right))


if __name__ == "__main__":
    main()
