import json
import pickle
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.model_selection import KFold, RepeatedKFold

import fastcls

pytestmark = pytest.mark.filterwarnings("ignore:The best reg")

X = pd.DataFrame({"größe": np.arange(24) % 3 * 2 + np.sin(np.arange(24)), "b": np.arange(24.0)})
y = np.array(["007", "NA", "=1+1"], object)[np.arange(24) % 3]
MODELS = [
    fastcls.KNeighborsClassifier(3, weights="distance", class_weight={"NA": 2}),
    fastcls.KNeighborsClassifierCV((1, 3), cv=KFold(2), standardize=True),
    fastcls.LinearSVMClassifier(0.01),
    fastcls.SoftmaxClassifier(C=10),
    fastcls.LinearSVMClassifierCV(2, cv=RepeatedKFold(n_splits=2, n_repeats=1, random_state=0)),
    fastcls.SoftmaxClassifierCV([0.1, 1], cv=2),
    fastcls.TwoLayerNetClassifier(5, random_state=0),
]
ALL_MODELS = [*MODELS, fastcls.LogisticRegression(C=10)]  # with those that version 1 lacked
VERSION_1 = Path(__file__).with_name("version-1")


def scores(model):
    return getattr(model, "predict_proba", None) or model.decision_function


def rewrite(path, change):
    with np.load(path) as file:
        arrays = dict(file)
    header = json.loads(arrays["header"].tobytes())
    change(header, arrays)
    np.savez(path, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})


@pytest.fixture
def path(tmp_path):
    fastcls.save(MODELS[0].fit(X, y), tmp_path / "model.npz")
    return tmp_path / "model.npz"


@pytest.mark.slow
def test_every_model_opens_whole_in_a_new_process(python, tmp_path):
    for number, model in enumerate(ALL_MODELS):
        fastcls.save(model.fit(X, y), tmp_path / str(number))
    python(f"""
        import os, pickle, fastcls
        os.chdir({str(tmp_path)!r})
        with open("models", "wb") as file:
            pickle.dump([fastcls.load(str(n)) for n in range({len(ALL_MODELS)})], file)
    """)
    for model, loaded in zip(ALL_MODELS, pickle.loads((tmp_path / "models").read_bytes())):
        assert repr(loaded) == repr(model)
        assert_equal(loaded._state(), model._state())
        assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
        assert_array_equal(scores(loaded)(X + 0.3), scores(model)(X + 0.3))


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_version_1_files_still_open(model):
    name = type(model).__name__
    loaded = fastcls.load(VERSION_1 / f"{name}.npz")
    assert repr(loaded) == repr(model)
    assert loaded.classes_.tolist() == ["007", "=1+1", "NA"]
    expected = json.loads((VERSION_1 / "scores.json").read_text())[name]
    assert_allclose(scores(loaded)(X[:3] + 0.3), expected, atol=1e-12)


@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f4", "U3"])
def test_labels_keep_their_type(path, dtype):
    labels = (np.arange(24) % 2).astype(dtype)
    fastcls.save(fastcls.KNeighborsClassifier(1).fit(X, labels), path)
    assert_array_equal(fastcls.load(path).predict(X), labels, strict=True)


def test_code_is_not_saved(path):
    with pytest.raises(TypeError, match="weights"):
        fastcls.save(fastcls.KNeighborsClassifier(weights=np.ones_like).fit(X, y), path)
    with pytest.warns(UserWarning, match="scoring is saved as None"):
        fastcls.save(fastcls.KNeighborsClassifierCV(scoring=lambda *_: 1).fit(X, y), path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, _: header.update(version=7), "version is 7.*Upgrade"),
        (lambda header, _: header.update(format="other"), "no fastcls header"),
        (lambda header, _: header.update({"class": "Pipeline"}), "Pipeline"),
        (lambda header, _: header["state"].pop("rows"), "lacks 'rows'"),
        (lambda h, arrays: arrays[h["state"]["codes"]["array"]].fill(3), "class code 3"),
        (lambda h, arrays: arrays.update({h["state"]["rows"]["array"]: np.eye(24)}), "match"),
    ],
)
def test_a_foreign_or_newer_file_is_named(path, change, message):
    rewrite(path, change)
    with pytest.raises(ValueError, match=f"model.npz.*{message}"):
        fastcls.load(path)


def test_a_damaged_file_is_named(path):
    whole = path.read_bytes()
    for damaged in (b"", b"a,b\n1,2\n", whole[:-30], whole[:400] + b"junk" + whole[404:]):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"model\.npz"):
            fastcls.load(path)


def test_a_file_that_expands_too_far_is_refused(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("header.npy", bytes(10**7))
    with pytest.raises(ValueError, match="expand"):
        fastcls.load(path)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
@pytest.mark.parametrize("on_limit", ["SIG_IGN", "SIG_DFL"], ids=["disk full", "killed"])
def test_a_failed_write_leaves_the_earlier_file(path, on_limit):
    whole = path.read_bytes()
    program = f"""if True:
        import resource, signal, numpy, fastcls
        model = fastcls.KNeighborsClassifier().fit(numpy.eye(99), [0, 1, 2] * 33)
        save = fastcls.save
        signal.signal(signal.SIGXFSZ, signal.{on_limit})
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999))
        save(model, {str(path)!r})
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode < 0 if on_limit == "SIG_DFL" else "model.npz" in done.stderr
    assert path.read_bytes() == whole
    assert len(list(path.parent.iterdir())) == 1 + (on_limit == "SIG_DFL")


def test_a_flip_in_the_length_of_an_arrays_header_is_caught(rng, path):
    fastcls.save(fastcls.KNeighborsClassifier().fit(rng.random((999, 7)), np.arange(999) % 2), path)
    whole = bytearray(path.read_bytes())
    whole[whole.rindex(b"NUMPY", 0, whole.index(b"(999, 7)")) + 7] ^= 16
    path.write_bytes(whole)
    with pytest.raises(ValueError, match="damaged"):
        fastcls.load(path)


@pytest.mark.slow
def test_any_flipped_bit_is_refused_or_harmless(rng, path):
    whole, state = path.read_bytes(), fastcls.load(path)._state()
    for place in range(len(whole)):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << rng.integers(8)
        path.write_bytes(damaged)
        with suppress(ValueError):
            assert_equal(fastcls.load(path)._state(), state)
