"""`unversioned/` holds pickles from the last release that pickled its private attributes.

`version-2/` holds those of 1c32430. Its "hooks" are of a subclass with pickling hooks of its own.
"""

import copy
import json
import pickle
import pickletools
import threading
from pathlib import Path

import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.base import clone

import fastcls
from tests.store.test_files import MODELS, X, scores, y

pytestmark = pytest.mark.filterwarnings("ignore:The best reg")

UNVERSIONED = Path(__file__).with_name("unversioned")
VERSION_2 = Path(__file__).with_name("version-2")
EXPECTED = json.loads((UNVERSIONED / "expected.json").read_text())
EXPECTED_2 = json.loads((VERSION_2 / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_an_unversioned_pickle_opens_whole(name, tmp_path):
    model = pickle.loads((UNVERSIONED / f"{name}.pickle").read_bytes())
    assert repr(model) == EXPECTED[name]["repr"]
    assert model.classes_.tolist() == ["007", "=1+1", "NA"]
    fastcls.save(model, tmp_path / "model")
    for each in model, pickle.loads(pickle.dumps(model)), fastcls.load(tmp_path / "model"):
        assert_allclose(scores(each)(X[:3] + 0.3), EXPECTED[name]["scores"], atol=1e-12)


def test_pickles_that_name_moved_modules_open_in_a_new_process(python):
    """It imports nothing of fastcls first, as a program that only loads a model would not."""
    for path in UNVERSIONED / "KNeighborsClassifier.pickle", VERSION_2 / "hooks-sparse.pickle":
        assert b"fastcls._ops" in path.read_bytes()
    assert not list(Path(fastcls.__file__).parent.glob("_ops/**/*.py"))
    printed = python(f"""
        import json, pickle

        def predict(path):
            with open(path, "rb") as file:
                return pickle.load(file).predict_proba({(X.values[:3] + 0.3).tolist()}).tolist()

        first = predict({str(UNVERSIONED / "KNeighborsClassifier.pickle")!r})
        import fastcls

        class WithHooks(fastcls.KNeighborsClassifier):
            def __setstate__(self, state):
                vars(self).update(state)

        print(json.dumps([first, predict({str(VERSION_2 / "hooks-sparse.pickle")!r})]))
    """)
    first, second = json.loads(printed)
    assert_allclose(first, EXPECTED["KNeighborsClassifier"]["scores"], atol=1e-12)
    assert_allclose(second, EXPECTED_2["hooks-sparse"], atol=1e-12)


@pytest.mark.parametrize("name", EXPECTED_2)
def test_a_pickle_of_version_2_opens_whole(name, monkeypatch):
    monkeypatch.setattr("__main__.WithHooks", WithHooks, raising=False)
    model = pickle.loads((VERSION_2 / f"{name}.pickle").read_bytes())
    rows = X if hasattr(model, "feature_names_in_") else X.values
    assert model.classes_.tolist() == ["007", "=1+1", "NA"]
    for each in model, pickle.loads(pickle.dumps(model)):
        assert_allclose(scores(each)(rows[:3] + 0.3), EXPECTED_2[name], atol=1e-12)


def test_an_unversioned_pickle_that_was_not_fitted():
    model = pickle.loads((UNVERSIONED / "unfitted.pickle").read_bytes())
    assert vars(model) == vars(fastcls.SoftmaxClassifier(C=3))


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_a_pickle_holds_the_state_and_names_no_module_that_may_move(model):
    model = clone(model).fit(X, y)
    model.owner = "someone's own attribute"
    pickled = pickle.dumps(model)
    texts = {text for _, text, _ in pickletools.genops(pickled) if isinstance(text, str)}
    assert {text for text in texts if text.startswith("fastcls.")} == {"fastcls._unpickle"}
    for loaded in pickle.loads(pickled), copy.deepcopy(model):
        assert vars(loaded).keys() == vars(model).keys()
        assert_equal(loaded._state(), model._state())


class Custom(fastcls.KNeighborsClassifier):
    def __init__(self, k=1):
        super().__init__(k, weights=abs)
        self.k = k


def test_a_subclass_keeps_its_class_and_its_functions():
    model = Custom(2).fit(X, y)
    loaded = pickle.loads(pickle.dumps(model))
    assert (type(loaded), loaded.k) == (Custom, 2)
    assert_array_equal(loaded.predict(X + 1), model.predict(X + 1))


def test_a_parameter_that_a_pickle_lacks_takes_its_default_and_a_newer_pickle_is_refused():
    model = fastcls.SoftmaxClassifier()
    pickled = model.__getstate__()
    del pickled["attributes"]["tol"], model.tol
    model.__setstate__(pickled)
    assert model.tol == 1e-3
    with pytest.raises(ValueError, match=r"version is 7.*Upgrade"):
        model.__setstate__(pickled | {"fastcls version": 7})


class WithHooks(fastcls.KNeighborsClassifier):
    def __getstate__(self):
        return {name: value for name, value in super().__getstate__().items() if name != "lock"}

    def __setstate__(self, state):
        vars(self).update(state)


def test_a_subclass_with_hooks_of_its_own():
    model = WithHooks().fit(X, y)
    model.lock = threading.Lock()
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def test_a_model_that_its_user_has_pruned():
    model = fastcls.SoftmaxClassifier().fit(X.values, y)
    model.coef_, model.n_features_in_ = model.coef_[:, :1], 1
    assert_array_equal(copy.deepcopy(model).predict([[1], [5]]), model.predict([[1], [5]]))
