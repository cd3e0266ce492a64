"""Runs each block of docs/recipes.md against the real library, if that is installed."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors._base import NeighborsBase

import fastcls

PAGE = Path(__file__).parents[1] / "docs" / "recipes.md"

# The libraries' warnings are not ours to mend. Those that the page names are asserted.
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]


def follow(heading):
    """Run a section's block, and return the variables that it sets."""
    section = PAGE.read_text("utf-8").split(f"\n## {heading}\n")[1].split("\n## ")[0]
    (code,) = re.findall(r"```python\n(.*?)```", section, re.S)
    variables = {}
    exec(code, variables)
    return variables


def forbid_other_searches(patch):
    """scikit-learn may only read a finished graph, as cleanlab's DBSCAN does."""
    fit = NeighborsBase._fit

    def guarded(self, *args, **kwargs):
        if self.metric != "precomputed":
            pytest.fail("The library ran its own search.")  # cleanlab would catch an assertion
        return fit(self, *args, **kwargs)

    patch.setattr(NeighborsBase, "_fit", guarded)


def test_scanpy(monkeypatch):
    sc = pytest.importorskip("scanpy")
    with monkeypatch.context() as patch:
        forbid_other_searches(patch)
        ours = follow("scanpy")["adata"]
    graph = fastcls.KNeighborsTransformer(n_neighbors=15).fit_transform(ours.obsm["X_pca"])
    assert (ours.obsp["distances"] != graph).nnz == 0

    theirs = sc.datasets.pbmc68k_reduced()
    sc.pp.neighbors(theirs, n_neighbors=15, transformer="sklearn")
    sc.tl.umap(theirs)  # as the recipe does, since it zeroes the weakest links in place
    assert abs(ours.obsp["connectivities"] - theirs.obsp["connectivities"]).max() < 1e-4
    assert [set(np.diff(a.obsp["distances"].indptr)) for a in (ours, theirs)] == [{16}, {14}]


def test_umap():
    umap = pytest.importorskip("umap")
    with pytest.warns(UserWarning, match="transform will be unavailable"):
        done = follow("UMAP")
    X, ours = done["X"], done["reducer"]
    assert ours._knn_indices is done["indices"]
    assert not ours._small_data  # or it would have measured every pair itself
    assert (
        fastcls.KNeighborsClassifier().fit(done["embedding"], done["y"]).score(None, done["y"])
        > 0.95
    )
    with pytest.raises(NotImplementedError, match="No search index"):
        ours.transform(X[:5] + 1)

    theirs = umap.UMAP(n_neighbors=15, transform_mode="graph").fit(X)  # exact, at this size
    assert theirs._small_data
    differing = (abs(ours.graph_ - theirs.graph_) > 1e-3).nnz
    assert differing < 0.01 * theirs.graph_.nnz  # some digits tie for the last place


def test_imbalanced_learn(monkeypatch):
    over_sampling = pytest.importorskip("imblearn.over_sampling")
    with monkeypatch.context() as patch:
        forbid_other_searches(patch)
        done = follow("imbalanced-learn")
    X, y, model = done["X"], done["y"], done["model"]
    assert isinstance(model[0].nn_k_, fastcls.NearestNeighbors)
    assert model[0].nn_k_.n_samples_fit_ == np.bincount(y[:400]).min()
    assert model.score(X[400:], y[400:]) > 0.9

    theirs, _ = over_sampling.SMOTE(k_neighbors=5, random_state=0).fit_resample(X, y)
    assert len(theirs) > len(X)
    assert_array_equal(done["smote"].fit_resample(X, y)[0], theirs)


def test_cleanlab(monkeypatch):
    cleanlab = pytest.importorskip("cleanlab")
    pytest.importorskip("datasets")  # which Datalab needs
    with monkeypatch.context() as patch:
        forbid_other_searches(patch)
        done = follow("cleanlab")
    ours = done["issues"]
    assert ours.is_label_issue[100]
    assert ours.is_label_issue.mean() < 0.02
    assert ours.is_near_duplicate_issue[[5, 200]].all()

    lab = cleanlab.Datalab({"label": done["y"]}, label_name="label")
    lab.find_issues(features=done["X"], issue_types={"outlier": {}, "near_duplicate": {}})
    theirs = lab.get_issues()
    for kind in "outlier", "near_duplicate":
        assert_array_equal(ours[f"is_{kind}_issue"], theirs[f"is_{kind}_issue"])
        assert_allclose(ours[f"{kind}_score"], theirs[f"{kind}_score"], atol=1e-6)
