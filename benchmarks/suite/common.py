"""What the benchmarks share."""

from collections.abc import Callable
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np
from numpy import ndarray
from scipy.sparse import csr_array

import fastcls


class _Call:
    """The time and peak memory of the call that `prepare` returns. asv lists no private class."""

    def prepare(self, *values: Any) -> Callable[[], Any]:
        raise NotImplementedError

    def setup(self, *values: Any) -> None:
        self.call = self.prepare(*values)
        self.call()  # to load its kernels

    def time_call(self, *_: object) -> None:
        self.call()

    def peakmem_call(self, *_: object) -> None:
        self.call()


def feature(name: str) -> Any:
    """A public name of fastcls. On a commit that lacks it, asv skips the benchmark."""
    try:
        return getattr(fastcls, name)
    except (AttributeError, ImportError) as error:
        raise NotImplementedError(f"This commit has no fastcls.{name}.") from error


def clusters(
    length: int, width: int, dtype: str, seed: int = 0, spread: float = 32
) -> tuple[ndarray, ndarray]:
    """Rows around ten centres, which are the same for every seed, and their labels."""
    rng = np.random.default_rng(seed)
    centres = np.random.default_rng(0).uniform(128 - spread, 128 + spread, (10, width))
    X = np.empty((length, width), dtype)
    y = rng.integers(10, size=length)
    for start in range(0, length, 500):  # a whole float64 copy would set the peak of memory
        means = centres[y[start : start + 500]]
        X[start : start + 500] = means + rng.uniform(-96, 96, means.shape)
    return X, y


def documents(length: int, width: int, words: int, n_classes: int) -> tuple[Any, ndarray]:
    """Sparse unit rows of distinct words, some far commoner than others, and noisy labels."""
    rng = np.random.default_rng(0)
    columns = np.empty((length, words), np.int32)
    band = width // words
    for word in range(words):  # one from each band of the columns
        columns[:, word] = word * band + band * rng.random(length) ** 4
    starts = np.arange(0, columns.size + 1, words, dtype=np.int32)
    values = np.full(columns.size, words**-0.5, np.float32)
    X = csr_array((values, columns.ravel(), starts), (length, width))
    scores = X @ rng.standard_normal((width, n_classes), np.float32)
    scores -= scores.mean(axis=0)
    return X, (3 * scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def fill_disk_cache(*suites: Any) -> None:
    """For `setup_cache`, which has its own process: the compiler's memory then sets no peak."""
    for suite in suites:
        for values in product(*suite.params):
            with suppress(NotImplementedError):
                suite().setup(*values)
