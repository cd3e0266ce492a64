import json
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.slow

NOTEBOOK = Path(__file__).parents[1] / "examples" / "cifar10.ipynb"


def test_the_notebook_runs_without_a_warning(tmp_path, monkeypatch, rng):
    patterns = rng.integers(0, 200, (10, 3, 4, 4)).repeat(8, axis=2).repeat(8, axis=3)
    labels = np.arange(30) % 10
    for name in [*(f"data_batch_{i}" for i in range(1, 6)), "test_batch"]:
        pixels = patterns[labels].reshape(30, -1) + rng.integers(0, 20, (30, 3072))
        np.column_stack([labels, pixels]).astype(np.uint8).tofile(tmp_path / f"{name}.bin")
    (tmp_path / "batches.meta.txt").write_text("\n".join("abcdefghij"))
    monkeypatch.setenv("CIFAR10", str(tmp_path))

    variables = {}
    for cell in json.loads(NOTEBOOK.read_text("utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            assert (cell["outputs"], cell["execution_count"]) == ([], None)
            exec("".join(cell["source"]), variables)

    assert list(variables["accuracies"].values()) == [1] * 6
    errors = variables["errors"]
    assert errors.pop("forgetful") > 1e-3
    assert max(errors.values()) < 1e-5
