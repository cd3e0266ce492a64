import json
import logging
import subprocess
import sys

import numpy as np
import pytest

from fastcls import KNeighborsClassifier
from fastcls.cli import main


@pytest.fixture
def run(capsys):
    return lambda *args: (main(["evaluate", "--model=knn", *map(str, args)]), *capsys.readouterr())


@pytest.fixture
def cifar(tmp_path):
    """Dark images are class 0 and bright ones class 1, but for the last test image."""
    batches = {f"data_batch_{i}": [(0, 0), (0, 9), (1, 250)] for i in range(1, 6)}
    batches["test_batch"] = [(0, 5), (1, 240), (1, 255), (1, 3)]
    for name, records in batches.items():
        np.repeat(np.uint8(records), [1, 3072], axis=1).tofile(tmp_path / f"{name}.bin")
    return tmp_path


def test_table_on_stdout_and_progress_on_stderr(run, cifar):
    status, out, err = run(cifar, "--set", "n_neighbors=1")
    _, scores, _, fits = out.split("\n\n")
    baseline, knn = map(str.split, scores.splitlines()[1:])
    assert status == 0
    assert baseline[:3] == ["baseline", "25.00%", "1/4"]  # the majority of the training rows
    assert [*knn[:3], fits.split()[-1]] == ["knn", "75.00%", "3/4", "n_neighbors=1"]
    assert "Searching" in err
    assert "Choosing" not in err


def test_json(run, cifar):
    settings = ["--set=n_neighbors=3", "--set=metric=l1", "--set=verbose=false"]
    report = json.loads(run(cifar, "--json", *settings)[1])
    (result,) = report["results"]
    assert (report["baseline_accuracy"], result["model"], result["accuracy"]) == (0.25, "knn", 0.75)
    assert result["params"] == {"n_neighbors": 3, "metric": "l1", "verbose": False}
    assert min(result["fit_seconds"], result["predict_seconds"]) > 0


def test_a_list_is_chosen_from(run, cifar):
    out = run(cifar, "--json", "--set", "n_neighbors=11,3")[1]
    assert json.loads(out)["results"][0]["params"] == {"n_neighbors": 3}


def test_digits_give_the_same_result_every_time(run):
    first, second = (json.loads(run("--json")[1])["results"][0] for _ in range(2))
    assert first["accuracy"] == second["accuracy"] > 0.97
    assert first["params"].keys() == {"n_neighbors"}


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--model=forest", "forest"),
        ("--set=n_neighbors", "NAME=VALUE"),
        ("--set=k=3", "n_neighbors"),
        ("--set=n_neighbors=0", "n_neighbors"),
        ("--set=n_neighbors=many", "many"),
        ("--set=n_neighbors=1,2.5", "n_neighbors"),
        ("--set=n_neighbors=99", "99"),
        ("--set=metric=dice", "dice"),
        ("--set=metric=hamming", "hamming needs rows of 0 and 1"),
    ],
)
def test_a_wrong_option_exits_2(run, cifar, option, cause):
    status, out, err = run(cifar, option)
    assert (status, out) == (2, "")
    assert cause in err.splitlines()[-1]


@pytest.mark.parametrize("spoil", [lambda path: path.unlink(), lambda path: path.write_text("x")])
def test_a_bad_file_gets_one_line(run, cifar, spoil):
    spoil(cifar / "data_batch_3.bin")
    status, out, err = run(cifar)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert "data_batch_3.bin" in err


def test_compiling_is_said_once_and_ctrl_c_is_quiet(run, cifar, monkeypatch):
    def fit(*_):
        for kernel in "ab":
            logging.getLogger("fastcls").info("Compiling %s", kernel)
        raise KeyboardInterrupt

    monkeypatch.setattr(KNeighborsClassifier, "fit", fit)
    status, out, err = run(cifar, "--set", "n_neighbors=1")
    assert (status, out) == (130, "")
    assert err == "knn:\nCompiling kernels for this CPU (first use only) ...\n"


@pytest.mark.parametrize("args", [["--version"], ["evaluate", "--help"]])
def test_help_loads_no_scikit_learn(args):
    command = [sys.executable, "-X", "importtime", "-m", "fastcls", *args]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "fastcls" in done.stdout
    assert "sklearn" not in done.stderr
