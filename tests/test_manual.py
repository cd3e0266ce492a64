"""Runs the manual's code, and follows the pages' links."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fastcls.cli import main

DOCS = Path(__file__).parents[1] / "docs"
README = DOCS.parent / "README.md"

# On data this easy every reg scores alike, so the first of them wins.
pytestmark = pytest.mark.filterwarnings("ignore:The best reg")


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def undrawn(monkeypatch):
    """tests/test_plot.py renders; doing so here would take seconds."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)


def follow(heading):
    """Run a section's blocks in order, and return the variables that they set."""
    section = (DOCS / "manual.md").read_text("utf-8").split(f"\n## {heading}\n")[1]
    variables = {}
    for language, code in re.findall(r"```(\w*)\n(.*?)```", section.split("\n## ")[0], re.S):
        if language == "python":
            exec(code, variables)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            program, *arguments = shlex.split(line)
            assert (program, main(arguments)) == ("fastcls", 0)
    return variables


@pytest.mark.slow
def test_cifar(rng, monkeypatch):
    drawn = set()  # tests/test_plot.py renders; doing so here would take seconds
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, to, **__: drawn.add(str(to)))
    folder, patterns = Path("cifar-10-batches-bin"), rng.integers(0, 200, (2, 3072))
    folder.mkdir()
    for name in [*(f"data_batch_{i}" for i in range(1, 6)), "test_batch"]:
        labels = np.arange(4) % 2
        records = np.column_stack([labels, patterns[labels] + rng.integers(0, 50, (4, 3072))])
        records.astype(np.uint8).tofile(folder / f"{name}.bin")
    done = follow("Work through CIFAR-10")
    test = done["data"].X_test, done["data"].y_test
    assert [model.score(*test) for model in done["models"].values()] == [1, 1, 1, 1]
    assert done["error"] < 1e-3
    assert len(drawn) == 22 + 4


def test_embeddings(rng, capsys):
    y = np.arange(360) % 6
    X = (np.eye(8)[y] + rng.normal(0, 0.05, (360, 8))).astype(np.float32)
    np.savez("embeddings.npz", x_train=X[:300], y_train=y[:300], x_test=X[300:], y_test=y[300:])
    follow("Score a set of embeddings")
    knn, probe, report = capsys.readouterr().out.split("\n", 2)
    assert (knn, probe) == ("KNeighborsClassifier 1.0", "SoftmaxClassifierCV 1.0")
    assert [result["accuracy"] for result in json.loads(report)["results"]] == [1, 1]
    keys = set(re.findall(r'"(\w+)":', report)) - {"n_neighbors", "metric", "weights", "reg"}
    assert {
        key for key in keys if f"`{key}`" not in (DOCS / "command.md").read_text("utf-8")
    } == set()


def test_text(undrawn):
    teams = {"cats": "purr", "dogs": "bark", "owls": "hoot"}
    rows = [f"they {word} at night {i}x,{team}" for team, word in teams.items() for i in range(12)]
    Path("tickets.csv").write_text("\n".join(["message,team", *rows]))
    done = follow("Classify text")
    assert done["by_pairs"].score(done["rows"], done["tickets"].team) == 1
    assert [words[0] for words in done["telling"].values()] == [
        f"message: {w}" for w in teams.values()
    ]


def test_a_rare_class(rng, undrawn):
    is_fraud = np.arange(900) % 15 == 0
    days = pd.date_range("2024-01-01", periods=900, freq="3h").strftime("%d.%m.%Y")
    table = pd.DataFrame({"day": days, "amount": rng.normal(3 * is_fraud), "fraud": 1 * is_fraud})
    table[:700].to_csv("payments.csv", index=False)
    table[700:].to_csv("later.csv", index=False)
    table[700:].drop(columns="fraud").to_csv("today.csv", index=False)
    follow("Find a rare class")
    alarms = pd.read_csv("alarms.csv")
    assert alarms.prediction.tolist() == (alarms.proba_1 >= 0.1).tolist()
    assert alarms.prediction[is_fraud[700:]].mean() > 0.7
    assert Path("pictures/softmax-precision-recall.png").exists()


def test_table():
    rows = [f"c{i},{20 + i},{i % 2 * 900 + i},{['free', 'paid'][i % 2]}" for i in range(24)]
    Path("customers.csv").write_text("\n".join(["customer,age,spent,plan", *rows]))
    Path("new.csv").write_text("spent,age,customer\n950,30,0012\n3,30,0013\n")
    assert follow("Get a baseline for a table")["model"].classes_.tolist() == ["free", "paid"]
    lines = Path("predictions.csv").read_text().splitlines()
    assert lines[0] == "customer,prediction,proba_free,proba_paid"
    assert [line.split(",")[:2] for line in lines[1:]] == [["0012", "paid"], ["0013", "free"]]


def test_checking_a_data_set(rng):
    y = np.arange(120) % 3
    X = 9.0 * y[:, None] + rng.normal(0, 0.1, (120, 4))
    X[30], X[101], y[7] = X[3], X[8], 0
    np.savez("rows.npz", x_train=X[:99], y_train=y[:99], x_test=X[99:], y_test=y[99:])
    done = follow("Check a data set")
    assert (done["duplicates"], done["shared"], list(done["suspects"])) == ([(3, 30)], [2], [7])
    assert done["estimates"] == pytest.approx(X[99:, 0], abs=0.5)
    assert done["clusters"].tolist() == [0, 1, 2] * 33


@pytest.mark.slow
def test_a_service(capsys):
    done = {}
    for code in re.findall(r"```python\n(.*?)```", (DOCS / "service.md").read_text("utf-8"), re.S):
        exec(code, done)
    assert done["model"].n_samples_fit_ == len(done["X"])
    assert (done["indices"] % 20 == 7).all()
    assert all(set(some) <= set(near) for some, near in zip(done["indices"], done["as_near"]))
    assert capsys.readouterr().out == "[('even', 'is 0')]\n"
    assert done["stream"].score(done["X"], done["y"]) > 0.9


def test_the_example_of_a_kernel(python):
    page = (DOCS / "contributing.md").read_text("utf-8")
    blocks = re.findall(r"```python\n(.*?)```", page, re.S)
    assert python("\n".join([*blocks, "print(width)"])) == "100"


def test_the_readme_example(capsys):
    (code,) = re.findall(r"```python\n(.*?)```", README.read_text("utf-8"), re.S)
    exec(code, {})
    assert float(capsys.readouterr().out) > 0.9


@pytest.mark.parametrize("page", [README, *sorted(DOCS.glob("*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (name or page.name)
        assert target.exists()
        if not anchor:
            continue
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
        assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
