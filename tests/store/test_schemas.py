"""Files that `fastcls fit t.csv --id key --model softmax --set C=1` wrote in each version."""

import io
import json
import pickle
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fastcls
from fastcls.cli import main
from tests.store.test_files import rewrite

HERE = Path(__file__).parent
NEW = "width,key,colour,length\n1,007,red,5\n9,008,blue,2\n"
SHARES_OF_B = {
    1: [0.978947248815624, 0.024459723981374214],
    2: [0.8699019908516084, 0.10821791338113328],
    4: [0.8596655680714888, 0.07607877992407296],
}


@pytest.mark.parametrize("version", SHARES_OF_B)
def test_the_command_and_python_read_new_rows_by_name(version, tmp_path, capsys):
    model, new = HERE / f"version-{version}" / "table.npz", tmp_path / "new.csv"
    new.write_text(NEW)
    fastcls.save(pickle.loads(model.with_suffix(".pickle").read_bytes()), tmp_path / "again")
    for path in model, tmp_path / "again":
        assert main(["predict", str(path), str(new)]) == 0
        assert capsys.readouterr().out == "key,prediction\n007,b\n008,a\n"
        shares = fastcls.load(path).predict_proba(pd.read_csv(new))
        assert_allclose(shares[:, 1], SHARES_OF_B[version], atol=1e-12)


def test_a_schema_that_does_not_fit_its_estimator_is_refused(tmp_path):
    path = tmp_path / "model.npz"
    path.write_bytes((HERE / "version-1" / "table.npz").read_bytes())
    rewrite(path, lambda header, _: header["state"]["notes"]["dict"][1][1].pop())
    with pytest.raises(ValueError, match="schema does not match"):
        fastcls.load(path)


def test_an_earlier_model_reads_words_and_long_codes_as_it_did():
    """Its rows are these, with the labels 1 to 4. To it, NULL was a category and NA a gap."""
    codes = [1234567890123456700] * 3 + [2234567890123456711]
    model = fastcls.load(HERE / "version-2" / "words.npz")
    for gap in "NA", "?", None:
        frame = pd.DataFrame({"cover": ["NULL", gap, "None", "None"], "code": codes})
        assert model.predict(frame).tolist() == ["1", "2", "3", "4"]
    assert model[0].roles_ == {"cover": "category", "code": "category", "label": "target"}


@pytest.mark.parametrize("version", [1, 2])
def test_an_earlier_pickle_stays_an_estimator_that_reads_tables(version):
    model = pickle.loads((HERE / f"version-{version}" / "table.pickle").read_bytes())
    shares = model.predict_proba(pd.read_csv(io.StringIO(NEW)))
    assert_allclose(shares[:, 1], SHARES_OF_B[version], atol=1e-12)
    assert model.coef_.shape[0] == 1


def test_a_model_of_version_4_is_scored_and_takes_a_threshold(tmp_path, capsys):
    """It has neither a positive class nor the counts of its classes."""
    model, new = str(HERE / "version-4" / "table.npz"), tmp_path / "new.csv"
    pd.read_csv(io.StringIO(NEW)).assign(label=["b", "a"]).to_csv(new, index=False)
    assert main(["score", model, str(new), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["results"][0]["n_right"] == 2
    assert main(["predict", model, str(new), "--threshold", "0", "--positive", "a"]) == 0
    assert capsys.readouterr().out == "key,prediction\n7,a\n8,a\n"
