"""Times `datasets.load` against `pandas.read_csv`, on Fashion-MNIST as a table."""

import tempfile
from functools import partial
from pathlib import Path
from time import perf_counter

import pandas as pd

from benchmarks.race.__main__ import FASHION_MNIST
from fastcls import datasets

ROUNDS = 7


def main() -> None:
    data = datasets.load(FASHION_MNIST)
    pixels = pd.DataFrame(data.X_train.reshape(len(data.X_train), -1)).add_prefix("pixel")
    for name, table in ("whole numbers", pixels), ("fractions", (pixels / 255).round(4)):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "table.csv")
            table.assign(label=data.y_train).to_csv(path, index=False)
            readers = partial(datasets.load, path), partial(pd.read_csv, path)
            times = [[_seconds(read) for read in readers] for _ in range(ROUNDS)]
        ours, theirs = map(min, zip(*times))
        print(f"{name}: {ours:.2f} s, pandas {pd.__version__} {theirs:.2f} s, {ours / theirs:.2f}×")


def _seconds(job: partial) -> float:
    started = perf_counter()
    job()
    return perf_counter() - started


if __name__ == "__main__":
    main()
