import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

import fastcls
from fastcls import plot

X = np.arange(12.0)[:, None] * [1, -1]
y = np.repeat(["$x$", r"$\nonsense$"], 6)


def test_only_four_names():
    assert dir(plot) == plot.__all__ == ["loss_curve", "neighbors", "validation_curve", "weights"]


@pytest.mark.parametrize("shape", [(2, 3), (2, 3, 1), (2, 3, 3)])
def test_a_template_is_brightest_where_its_class_is(shape):
    images = np.zeros((2, *shape))
    images[0, 0, 2] = images[1, 1, 0] = 1
    figure = plot.weights(fastcls.SoftmaxClassifier().fit(images, ["a", "b"]))
    assert f"{'light' if shape == (2, 3, 3) else 'red'} is positive" in figure.texts[0].get_text()
    axes = figure.axes
    templates = {ax.get_title(): np.atleast_3d(ax.images[0].get_array())[..., 0] for ax in axes}
    assert {name: divmod(t.argmax(), 3) for name, t in templates.items()} == {
        "a": (0, 2),
        "b": (1, 0),
    }


def test_a_tables_weights_are_named_in_plain_text():
    model = fastcls.SoftmaxClassifier().fit(pd.DataFrame(X, columns=[r"$\no$", "b"]), y)
    figure = plot.weights(model)
    ax = figure.axes[0]
    assert ax.images[0].get_array().tolist() == [[-w / 2, w / 2] for w in model.coef_[0]]
    assert [label.get_text() for label in ax.get_yticklabels()] == [r"$\no$", "b"]
    assert figure._repr_png_().startswith(b"\x89PNG")  # as formulas, the names would not parse


def test_long_names_that_start_alike_stay_apart():
    labels = np.repeat(["Corn_(maize)___healthy", "Corn_(maize)___rust"], 6)
    ax = plot.weights(fastcls.SoftmaxClassifier().fit(X, labels)).axes[0]
    assert [t.get_text() for t in ax.get_xticklabels()] == ["Corn_(ma…healthy", "Corn_(ma…___rust"]


def test_long_names_of_templates_do_not_overlap():
    labels = ["Corn_(maize)___number0", "Corn_(maize)___number1"]
    figure = plot.weights(fastcls.SoftmaxClassifier().fit(np.eye(2, 6).reshape(2, 2, 3), labels))
    left, right = (ax.title.get_window_extent() for ax in figure.axes)
    assert left.x1 < right.x0


def test_five_neighbours_are_shown_even_if_one_votes():
    figure = plot.neighbors(fastcls.KNeighborsClassifier(1, p=1).fit(X, y), X[5:6])
    assert [ax.get_title().split("\n") for ax in figure.axes] == [
        [f"predicted: {y[0]}"],
        *([y[row], f"distance {d}"] for row, d in [(0, 0), (0, 2), (6, 2), (0, 4), (6, 4)]),
    ]
    assert [ax.title.get_color() for ax in figure.axes[2:4]] == ["black", "firebrick"]
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_validation_curve_is_sorted_and_shows_every_fold():
    model = fastcls.KNeighborsClassifierCV([7, 1], cv=3).fit(X, y)
    mean, folds, chosen = plot.validation_curve(model).axes[0].lines
    scores = model.cv_results_["mean_test_score"]
    assert mean.get_xydata().tolist() == [[1, scores[1]], [7, scores[0]]]
    assert len(folds.get_xdata()) == 6
    assert chosen.get_xdata()[0] == model.best_params_["n_neighbors"]


def test_loss_curve_of_a_net_that_held_rows_out():
    net = fastcls.TwoLayerNetClassifier(8, early_stopping=True, random_state=0).fit(X, y)
    curves = [list(line.get_ydata()) for ax in plot.loss_curve(net).axes for line in ax.lines]
    assert curves == [net.loss_curve_, net.training_scores_, net.validation_scores_]


@pytest.mark.parametrize("draw", [plot.weights, plot.loss_curve, plot.validation_curve])
def test_the_wrong_model_is_named(draw):
    with pytest.raises(NotFittedError):
        draw(fastcls.KNeighborsClassifier())
    with pytest.raises(ValueError, match="not a KNeighborsClassifier"):
        draw(fastcls.KNeighborsClassifier().fit(X, y))


@pytest.mark.parametrize("n_biases", [0, 1])
@pytest.mark.parametrize("shape", [(5, 6, 3), (3, 5, 6)])
def test_a_bare_w_with_the_channels_first_or_last(shape, n_biases):
    image = np.zeros((5, 6, 3))
    image[1, 4, 2] = 1
    column = (image if shape[2] == 3 else image.transpose(2, 0, 1)).ravel()
    W = np.vstack([np.column_stack([column, -column]), np.full((n_biases, 2), 99)])
    axes = plot.weights(W, shape=shape, class_names=["$a", "b"]).axes
    assert [ax.get_title() for ax in axes] == ["$a", "b"]
    assert axes[0].images[0].get_array().tolist() == (0.5 + image / 2).tolist()


def test_the_query_bears_its_true_class_and_flat_rows_take_a_shape():
    rows = np.eye(2, 12)
    model = fastcls.KNeighborsClassifier(1).fit(rows, [3, 7])
    axes = plot.neighbors(model, rows[:1], [7], shape=(3, 4), class_names=["cat", "dog"]).axes
    assert axes[0].get_title() == "true: dog\npredicted: cat"
    assert [ax.title.get_color() for ax in axes] == ["firebrick", "firebrick", "black"]
    assert axes[2].images[0].get_array().tolist() == rows[1].reshape(3, 4).tolist()


@pytest.mark.parametrize("shape", [(384,), (1, 384), (197, 768), (384, 1, 1), (7, 7, 64)])
def test_embeddings_are_not_drawn_as_pictures(rng, shape):
    rows = rng.normal(size=(3, *shape))
    axes = plot.neighbors(fastcls.KNeighborsClassifier(1).fit(rows, [0, 1, 1]), rows[2:]).axes
    assert not any(ax.images or ax.lines for ax in axes)
    assert axes[1].texts[0].get_text() == "row 2"


def test_a_hidden_unit_is_named_after_its_class():
    net = fastcls.TwoLayerNetClassifier(2, random_state=0).fit(
        np.eye(2, 6).reshape(2, 2, 3), [0, 1]
    )
    net.params_["W2"] = np.array([[0.0, 1], [1, 0]])
    titles = [ax.get_title() for ax in plot.weights(net, class_names=["cat", "dog"]).axes]
    assert titles == ["0: dog", "1: cat"]


def test_one_split_shows_no_spread():
    model = fastcls.KNeighborsClassifierCV([1, 3], cv="leave-one-out").fit(X, y)
    assert not plot.validation_curve(model).axes[0].collections


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"shape": (4, 4)}, r"shape \(4, 4\) has 16 values, but (W has|the model has) 12"),
        ({"shape": (12,)}, "is no image"),
        ({"shape": (-3, -4)}, "positive integers"),
        ({"class_names": ["a", "b", "c"]}, "3 names, but there are 2 classes"),
    ],
)
def test_a_wrong_shape_or_list_of_names(options, cause):
    rows = np.eye(2, 12)
    with pytest.raises(ValueError, match=cause):
        plot.weights(rows.T, **options)
    with pytest.raises(ValueError, match=cause):
        plot.neighbors(fastcls.KNeighborsClassifier(1).fit(rows, [0, 1]), rows, **options)
