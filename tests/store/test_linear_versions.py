"""`linear-1/` and `linear-2/` hold linear models of two and three classes, from those versions."""

import json
import pickle
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import fastcls
from tests.store.test_files import X


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("name", ["svm-2", "softmax-2", "svm-3", "softmax-3"])
def test_an_earlier_model_gives_the_answers_that_it_gave(version, name, tmp_path):
    folder = Path(__file__).with_name(f"linear-{version}")
    expected = json.loads((folder / "expected.json").read_text())[name]
    unpickled = pickle.loads((folder / f"{name}.pickle").read_bytes())
    fastcls.save(unpickled, tmp_path / "again")
    queries = X[:3] + 0.3
    for model in unpickled, fastcls.load(folder / f"{name}.npz"), fastcls.load(tmp_path / "again"):
        assert repr(model) == expected["repr"]
        assert model.coef_.shape == (1 if name.endswith("2") else 3, 2)
        assert model.predict(queries).tolist() == expected["predict"]
        scores = queries.to_numpy() @ model.coef_.T + model.intercept_
        assert_allclose(scores.squeeze(), expected["decision_function"], atol=1e-12)
        if "predict_proba" in expected:
            assert_allclose(model.predict_proba(queries), expected["predict_proba"], atol=1e-12)
