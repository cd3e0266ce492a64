import io
import json
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import fastcls
from fastcls.cli._models import MODELS
from fastcls.cli._plots.answers import confusion


@pytest.fixture
def figures(monkeypatch):
    saved = {}
    drawn = []

    @contextmanager
    def note(path):
        yield
        saved[path.stem] = drawn.pop()

    monkeypatch.setattr(Figure, "savefig", lambda self, *_, **__: drawn.append(self))
    monkeypatch.setattr("fastcls.cli._plots.pictures.replacing", note)
    return saved


@pytest.mark.slow
def test_each_model_gets_its_pictures_and_no_more_progress(cli, photos, figures):
    status, _, err = cli("evaluate photos --plots p --set reg=1,0.1 --set hidden_size=2")
    assert (status, err.count("Searching")) == (0, 1)
    kinds = ["confusion", "weights", "loss", "validation"]
    assert figures.keys() == {
        *[f"{model}-{kind}" for model in MODELS for kind in ("roc", "precision-recall")],
        *["knn-confusion", "knn-neighbors", "knn-validation"],
        *[f"{model}-{kind}" for model in ("svm", "softmax") for kind in kinds],
        *[f"net-{kind}" for kind in kinds[:3]],
    }


def test_weights_do_not_depend_on_a_columns_unit(cli, rng, figures):
    X, charts = rng.normal(size=(40, 2)), []
    for unit in 1, 1024:
        np.savez("d.npz", X=X * [1, unit], y=X.sum(axis=1) > 0)
        cli("evaluate d.npz --model net --set hidden_size=3 --set max_iter=5 --plots p")
        charts.append(figures["net-weights"].axes[0].images[0].get_array().data)
    np.testing.assert_allclose(*charts, rtol=1e-4)


def test_odd_labels_are_drawn_with_one_warning(cli):
    """No font has the last of these characters."""
    rows = [f"{x}.5,{label}" for x, label in enumerate(["$\\nonsense$", "猫犬\U000e1000"] * 4)]
    Path("t.csv").write_text("\n".join(["x,label", *rows]), "utf-8")
    status, _, err = cli("evaluate t.csv --model knn --set n_neighbors=1 --plots new/p")
    assert (status, err.count("warning")) == (0, 1)
    assert Path("new/p/knn-confusion.png").read_bytes().startswith(b"\x89PNG")


def test_confusion_has_a_row_for_each_true_class():
    ax = confusion("knn", ["a", "b"], np.array([[0, 0, 0, 0, 1], [0, 1, 1, 1, 1]])).axes[0]
    assert ax.images[0].get_array().tolist() == [[0.25, 0.75], [0, 1]]
    cells = {text.get_position(): text.get_text() for text in ax.texts}
    assert cells == {(0, 0): "1", (1, 0): "3", (1, 1): "1"}
    assert ax.get_xticklabels()[0].get_rotation() == 0


def test_a_loaded_models_weights_are_the_commands(cli, rng, figures):
    table = pd.DataFrame(rng.normal(size=(200, 35)) / 1000).add_prefix("f")
    table["income"] = rng.normal(0, 1e5, 200)
    table.assign(label=table.income > 0).to_csv("t.csv", index=False)
    cli("evaluate t.csv --test t.csv --model softmax --set C=1 --plots p")
    cli("fit t.csv --model softmax --set C=1 -o m")
    model = fastcls.load("m")
    drawn, loaded = figures["softmax-weights"].axes[0], fastcls.plot.weights(model).axes[0]
    np.testing.assert_array_equal(drawn.images[0].get_array(), loaded.images[0].get_array())
    assert loaded.get_yticklabels()[-1].get_text() == "income"
    assert fastcls.plot.loss_curve(model).axes[0].get_title() == "SoftmaxClassifier"


def test_neighbours_bear_their_rows_numbers_in_the_file(cli, rng, figures):
    X = np.repeat(rng.normal(size=(20, 35)), 4, axis=0) + rng.normal(0, 1e-3, (80, 35))
    table = pd.DataFrame(X).add_prefix("f").assign(label=np.arange(80) // 40)
    Path("t.csv").write_text("A title\n\n" + table.to_csv(index=False))  # the rows start at 4
    cli("evaluate t.csv --model knn --set n_neighbors=1 --plots p")
    texts = [ax.texts[0].get_text() for ax in figures["knn-neighbors"].axes]
    numbers = np.array([int(text.removeprefix("row ")) for text in texts]).reshape(8, -1)
    assert (numbers[:, 0] // 4 == numbers[:, 1] // 4).all()
    assert (numbers[:, 0] != numbers[:, 1]).all()


def test_curves_of_each_fold_and_the_strongest_words(cli, messages, figures):
    _, out, _ = cli("evaluate m.csv --model softmax --set C=10 --folds 3 --json --plots p")
    folds = json.loads(out)["results"][0]["folds"]
    for kind, measure, key in (
        ("roc", "AUC", "roc_auc"),
        ("precision-recall", "average precision", "average_precision"),
    ):
        labels = [text.get_text() for text in figures[f"softmax-{kind}"].legends[0].texts]
        assert labels[:3] == [f"fold {i}: {measure} {f[key]:.3f}" for i, f in enumerate(folds, 1)]
    lists = {ax.get_title("left"): ax.texts for ax in figures["softmax-weights"].axes}
    assert lists["spam"][0].get_text() == " message: prize"
    assert lists["ham"][0].get_text() == " message: lunch"


def test_a_neighbours_caption_has_its_row_and_its_text(cli, messages, figures):
    cli("evaluate m.csv --model knn --set n_neighbors=1 --plots p")
    for ax in figures["knn-neighbors"].axes:
        name, *lines = ax.texts[0].get_text().splitlines()
        assert " ".join(lines) == messages.message[int(name.removeprefix("row ")) - 2]


def test_rows_that_are_drawn_as_lines_are_named_too(cli, table, figures):
    cli("evaluate t.csv --id key --model knn --set n_neighbors=1 --plots p")
    labels = pd.read_csv("t.csv").label
    for ax in figures["knn-neighbors"].axes[1:6]:
        row = int(ax.texts[0].get_text().removeprefix("row "))
        assert ax.get_title().splitlines()[0] == labels[row - 2]


def test_a_letter_that_the_font_lacks_is_taken_from_another():
    """matplotlib ships this one only in its fonts for mathematics."""
    figure = confusion(
        "knn", ["a", "\N{SCRIPT CAPITAL B}\N{CIRCLED LATIN CAPITAL LETTER A}"], np.eye(2, dtype=int)
    )
    figure.savefig(io.BytesIO())  # which would warn
    assert len(figure.axes[0].get_yticklabels()[1].get_fontfamily()) > 1
