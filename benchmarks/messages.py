"""The command on CSV files of text and topic, beside a script of TF-IDF and `LinearSVC`.

Each is a whole process, from the files to the accuracy. It needs Linux, for the peak memory.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np

from benchmarks import corpora

Rows = list[tuple[str, str]]

PEER = """
import json, sys
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

train, test = map(pd.read_csv, sys.argv[1:])
model = make_pipeline(TfidfVectorizer(), LinearSVC()).fit(train.text, train.label)
print(json.dumps({"results": [{"accuracy": model.score(test.text, test.label)}]}))
"""
WORDS = 6  # of each half of a made message
LAST_TOPIC = "20"  # of one of two classes, which leaves the other about a fifth of the rows


def made_messages(count: int) -> Rows:
    """Each has the start of one gloss and the end of another, and the class of the first."""
    glosses = [(text.split(), topic <= LAST_TOPIC) for text, topic in corpora.glosses()]
    pairs = np.random.default_rng(0).integers(len(glosses), size=(count, 2))
    return [
        (" ".join(glosses[i][0][:WORDS] + glosses[j][0][-WORDS:]), "ab"[glosses[i][1]])
        for i, j in pairs.tolist()
    ]


def measure(*arguments: object) -> str:
    started = perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        (result,) = json.load(process.stdout)["results"]
        _, _, usage = os.wait4(process.pid, 0)
    seconds = perf_counter() - started
    return f"{result['accuracy']:.1%}, {seconds:.1f} s, {usage.ru_maxrss / 1024:,.0f} MB"


def write(make_rows: Callable[[], Rows], train: Path, test: Path) -> int:
    import pandas as pd
    from sklearn.model_selection import train_test_split

    table = pd.DataFrame(make_rows(), columns=["text", "label"]).drop_duplicates("text")
    for part, path in zip(train_test_split(table, random_state=0), (train, test)):
        part.to_csv(path, index=False)
    return len(table)


def compare(name: str, make_rows: Callable[[], Rows]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        train, test = Path(folder, "train.csv"), Path(folder, "test.csv")
        with ProcessPoolExecutor(1) as apart:  # a child's peak starts from its parent's
            n_rows = apart.submit(write, make_rows, train, test).result()
        print(f"{name}, {n_rows:,} rows\n  scikit-learn: {measure('-c', PEER, train, test)}")
        ours = "-m", "fastcls", "evaluate", train, "--test", test, "--json"
        for flags in "svm", "softmax", f"svm --set reg={2 / n_rows:.2g}":
            print(f"  {flags}: {measure(*ours, '--model', *flags.split())}", flush=True)


if __name__ == "__main__":
    compare("fortunes", corpora.fortunes)
    compare("glosses", corpora.glosses)
    for count in 250_000, 1_000_000:
        compare("made messages", partial(made_messages, count))
