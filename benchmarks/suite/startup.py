"""What a new process waits for: the import, and a first call with the disk cache warm or empty."""

import os
import subprocess
import sys
import tempfile

from .common import feature

CALLS = {
    "nearest_neighbors": "(X, X, 3)",
    "pairwise_distances": "(X)",
    "KNeighborsClassifier": "().fit(X, y).predict(X)",
    "LinearSVMClassifier": "().fit(X, y).predict(X)",
    "SoftmaxClassifier": "().fit(X, y).predict(X)",
    "TwoLayerNetClassifier": "().fit(X, y).predict(X)",
}
PROGRAM = """
import numpy as np, fastcls
X = np.random.default_rng(0).random((1000, 32), np.float32)
y = X[:, :3].argmax(axis=1)
fastcls.{}{}
"""


def timeraw_import() -> str:
    return "import fastcls"


class FirstCall:
    """The whole life of the process, from the interpreter's start."""

    param_names = ("name", "cache")
    params = (list(CALLS), ["warm", "empty"])
    number = 1
    repeat = 3
    rounds = 1
    warmup_time = 0
    timeout = 300

    def setup(self, name: str, cache: str) -> None:
        feature(name)
        self.folder = tempfile.TemporaryDirectory()
        self.variables = (
            os.environ | {"NUMBA_CACHE_DIR": self.folder.name} if cache == "empty" else None
        )
        if cache == "warm":
            self.time_process(name)

    def teardown(self, *_: object) -> None:
        self.folder.cleanup()

    def time_process(self, name: str, *_: object) -> None:
        command = [sys.executable, "-c", PROGRAM.format(name, CALLS[name])]
        subprocess.run(command, env=self.variables, check=True)
