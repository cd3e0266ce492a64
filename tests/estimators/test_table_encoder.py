"""TableEncoder on its own. tests/cli has it beside the command."""

import pickle
import pickletools

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import fastcls
from fastcls import TableEncoder


@pytest.fixture
def frame(rng):
    frame = pd.DataFrame(
        {
            "customer_id": rng.permutation(120) * 7,
            "when": pd.date_range("2024-01-01", periods=120),
            "mass": np.where(np.arange(120) % 9, rng.normal(50, 9, 120), np.nan),
            "zone": pd.Categorical(rng.choice([10, 200], 120)),
            "colour": rng.choice(["red", "blue", None], 120),
            "ok": rng.random(120) < 0.5,
            "v": list(rng.normal(size=(120, 2))),
            "photo": [{"bytes": b"x"}] * 120,
        }
    )
    return frame.assign(label=(frame.colour == "red").to_numpy(int, na_value=0))


def test_roles_and_names(frame):
    encoder = TableEncoder().fit(frame, frame.label)
    roles = "unused unused number category category number number unused target"
    assert encoder.roles_ == dict(zip(frame, roles.split()))
    assert encoder.get_feature_names_out().tolist() == [
        *["mass", "ok", "v[0]", "v[1]", "mass is missing", "zone = 10", "zone = 200"],
        *["colour is missing", "colour = blue", "colour = red"],
    ]
    assert_allclose(encoder.transform(frame)[:, :4].std(axis=0), 1)


@pytest.mark.parametrize(
    "convert",
    [
        pa.Table.from_pandas,
        lambda frame: frame.convert_dtypes(),
        lambda frame: pa.Table.from_pandas(frame).to_pandas(types_mapper=pd.ArrowDtype),
        lambda frame: frame.astype(object).astype({"zone": "category"}),
        lambda frame: frame.set_axis([3] * 120),
    ],
)
def test_each_kind_of_table_gives_the_same(frame, convert):
    fitted = TableEncoder(categorical=["zone"]).fit(frame, frame.label)
    expected = fitted.transform(frame)
    assert_array_equal(fitted.transform(convert(frame.iloc[:, ::-1])), expected)
    again = TableEncoder(categorical=["zone"]).fit_transform(convert(frame), frame.label.tolist())
    assert_array_equal(again, expected)


def test_it_is_cross_validated_and_leaves_its_input_alone(frame):
    before = frame.copy()
    model = make_pipeline(TableEncoder(missing=["blue"]), fastcls.SoftmaxClassifier())
    assert cross_val_score(model, frame, frame.label).tolist() == [1] * 5
    pd.testing.assert_frame_equal(frame, before)


def test_the_named_columns(frame):
    encoder = TableEncoder(numbers=["Customer_ID"], categorical="ok", drop=["v", "mass", "label"])
    used = [name for name, role in encoder.fit(frame).roles_.items() if role != "unused"]
    assert used == ["customer_id", "zone", "colour", "ok"]
    assert encoder.set_params(remainder="drop").fit_transform(frame).shape == (120, 3)


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"drop": ["lable"]}, "no column 'lable'"),
        ({"numbers": ["colour"]}, "row [0-9], column 'colour' has"),
        ({"numbers": ["ok"], "categorical": ["ok"]}, "'ok' cannot hold both"),
        ({"numbers": ["ok"], "drop": ["ok"]}, "'ok' is dropped"),
        ({"numbers": ["photo"]}, "'photo' holds neither"),
        ({"remainder": "drop"}, "no column that could be a feature"),
        ({"standardize": "yes"}, "standardize"),
    ],
)
def test_mistakes(frame, params, cause):
    encoder = TableEncoder(**params)
    with pytest.raises(ValueError, match=cause):
        encoder.fit(frame)
    with pytest.raises(NotFittedError):
        encoder.transform(frame)


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_a_pipeline_is_saved_whole(frame, tmp_path, capsys, output):
    encoder = TableEncoder(categorical=frame.columns[3:4], missing=["blue"], standardize=False)
    model = Pipeline([("read", encoder), ("knn", fastcls.KNeighborsClassifier())])
    model.set_output(transform=output).fit(frame, frame.label)
    fastcls.save(model, tmp_path / "m")
    for loaded in fastcls.load(tmp_path / "m"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(loaded.predict_proba(frame), model.predict_proba(frame))
        assert loaded["read"].roles_ == encoder.roles_
        assert (list(loaded[0].categorical), loaded[0].remainder) == (["zone"], "auto")
    texts = {text for _, text, _ in pickletools.genops(pickle.dumps(encoder))}
    assert {text for text in texts if str(text).startswith("fastcls.")} == {"fastcls._unpickle"}


def test_other_pipelines_are_not(tmp_path):
    model = make_pipeline(StandardScaler(), fastcls.KNeighborsClassifier(1)).fit([[0], [1]], [0, 1])
    with pytest.raises(TypeError, match=r"StandardScaler, KNeighborsClassifier\. Use pickle"):
        fastcls.save(model, tmp_path / "m")
    assert not list(tmp_path.iterdir())
