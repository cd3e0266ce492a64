"""--folds, --group, --time, --test-size and --seed."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastcls import KNeighborsClassifierCV
from fastcls._schema.cells import CellError, as_texts
from fastcls._schema.notation import Marks
from fastcls.cli._splits import by_time, stratified
from fastcls.datasets._tables.times import in_order

KNN = "--model knn --set n_neighbors=1"
ROWS = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 15)), min_size=2, max_size=60)


@pytest.fixture
def sites(cli, rng):
    """In t.csv the rows of a site are alike, and have one label, which is noise."""
    site = rng.permutation(np.repeat(np.arange(100), 6))
    X = rng.normal(size=(100, 5))[site] + rng.normal(0, 0.01, (600, 5))
    table = pd.DataFrame(X).add_prefix("f").assign(label=site % 2)
    table["site"] = [f"{'sS'[row % 2]}{number}" for row, number in enumerate(site)]
    table["day"] = 2.5 * site
    table.to_csv("t.csv", index=False)
    return table


@pytest.fixture
def folds_seen(monkeypatch):
    """The training rows and the folds with which k was last chosen."""
    seen = {}
    fit = KNeighborsClassifierCV.fit

    def noting(self, X, y):
        seen.update(X=X, cv=self.cv)
        return fit(self, X, y)

    monkeypatch.setattr(KNeighborsClassifierCV, "fit", noting)
    return seen


@given(ROWS, st.integers(2, 6), st.integers(0, 9))
def test_folds_test_every_row_once(rows, count, seed):
    y, groups = np.array(rows).T
    splits = stratified.folds_of_all(y, count, groups, seed)
    assert len(splits) == min(count, len(set(groups)))
    assert sorted(np.concatenate([held for _, held in splits])) == list(range(len(y)))
    assert all(set(groups[train]).isdisjoint(groups[held]) for train, held in splits)


@given(ROWS, st.integers(2, 6), st.booleans())
def test_every_held_row_is_later_than_every_training_row(rows, count, has_groups):
    times, groups = np.array(rows).T
    groups = groups if has_groups else None
    folds = by_time.folds(times, count, groups)
    if not has_groups:
        assert len(folds) == min(count, len(set(times)) - 1)
    for train, held in [*folds, *by_time.hold_out(times, 0.25, groups)]:
        assert times[train].max() < times[held].min()
        assert groups is None or set(groups[train]).isdisjoint(groups[held])


def test_a_large_share_leaves_each_class_a_training_row():
    y = np.repeat([0, 1, 2], [96, 2, 2])
    train, held = stratified.hold_out(y, 0.9)
    assert set(y[train]) == {0, 1, 2}
    assert 88 <= len(held) <= 90


@pytest.mark.parametrize("flags", ["--group site", "--group site --folds 5", "--time day"])
def test_noise_falls_to_the_baseline(report, sites, flags):
    assert report(f"evaluate t.csv {KNN} --drop site --drop day")["results"][0]["accuracy"] > 0.95
    other = "site" if "day" in flags else "day"
    found = report(f"evaluate t.csv {KNN} {flags} --drop {other}")
    assert found["results"][0]["accuracy"] < 0.7
    role, name = flags.removeprefix("--").split()[:2]
    assert {"name": name, "role": role} in found["columns"]
    assert found["n_features"] == 5


@pytest.mark.parametrize("line", ["evaluate t.csv", "fit t.csv -o m"])
@pytest.mark.parametrize("rule", ["--group site --drop day", "--time day --drop site"])
def test_validation_follows_the_same_rule(cli, sites, folds_seen, line, rule):
    assert cli(f"{line} --model knn --set standardize=false {rule}")[0] == 0
    days = sites.day.to_numpy()[abs(folds_seen["X"][:, :1] - sites.f0.to_numpy()).argmin(axis=1)]
    assert len(folds_seen["cv"]) == 5
    for train, held in folds_seen["cv"]:
        assert set(days[train]).isdisjoint(days[held])
        assert "--time" not in rule or days[train].max() < days[held].min()


def test_folds_report_each_and_their_spread(cli, report, messages):
    found = report("evaluate m.csv --model softmax --folds 4")
    (result,) = found["results"]
    assert (found["n_test"], [fold["n_test"] for fold in result["folds"]]) == (200, [50] * 4)
    assert found["split"] == "every row once, in 4 stratified folds, with seed 0"
    for key in "accuracy", "roc_auc", "log_loss":
        each = [fold[key] for fold in result["folds"]]
        assert result[key] == pytest.approx(np.mean(each))
        assert result["spread"][key] == pytest.approx(np.std(each, ddof=1))
    assert "±" in cli("evaluate m.csv --model softmax --folds 4")[1].split("\n\n")[1]


def test_the_size_and_the_seed(report, messages):
    def run(flags):
        found = report(f"evaluate m.csv --model softmax --set C=1 {flags}")
        return found["n_test"], found["results"][0]["log_loss"]

    assert [run(f"--test-size {share}")[0] for share in (0.29, 0.8)] == [58, 160]
    assert run("") == run("--seed 0") != run("--seed 1") == run("--seed 1")


def test_an_arffs_dates_and_rows_without_a_group(report, cli):
    head = '@relation r\n@attribute d date "yyyy-MM-dd"\n@attribute g {a,b}\n@attribute x real\n'
    rows = [f"2024-01-{28 - i:02},{'ab??'[i % 4]},{i / 7},{'pq'[i % 2]}" for i in range(28)]
    Path("t.arff").write_text(head + "@attribute class {p,q}\n@data\n" + "\n".join(rows))
    found = report(f"evaluate t.arff {KNN} --time d --group g")
    assert found["split"].startswith("the latest rows of new groups by time, from 2024-01-22")
    assert "Rows with a gap for g each stand alone: 14 of them." in found["notes"]


def test_the_latest_rows_with_their_ties(report, sites):
    found = report(f"evaluate t.csv {KNN} --time day --drop site --test-size 0.101")
    assert (found["n_test"], found["split"]) == (60, "the latest rows by time, from 225.0")


MOMENTS = pd.date_range("2023-11-20 09:30", periods=40, freq="85h")
FORMS = (
    "%F|%FT%T+01:00|%d.%m.%Y|%d/%m/%Y %H:%M|%m/%d/%y|%m/%d/%Y %I:%M %p|%d-%b-%y|%b %d, %Y|%Y%m%d|"
    "%d%m%Y|%m%d%Y|%Y/%m/%d|%a, %d %b %Y %T GMT|%a %d/%m/%Y|%H:%M %d/%m/%Y|"
    "%d/%m/%Y-%H:%M|%d%m%Y%H%M|%d/%m/%y|%d.%m.%y %H:%M|%F %T"
)
TIMES = {form: list(MOMENTS.strftime(form)) for form in FORMS.split("|")} | {
    "numbers": ["-3", "2", "9,5", "10", "1.200,5"],
    "months": ["11.2023", "12.2023", "01.2024"],
    "packed months": ["112023", "122023", "12024"],
    "quarters": ["2023Q4", "2024Q1"],
    "offsets": ["2024-01-01T12:00+05:00", "2024-01-01T09:00Z"],
    "either way": ["01/02/2023", "01/03/2023", "01/01/2024"],
    "across 2000": ["31.12.99", "01.01.00"],
}


def ranks(cells):
    return in_order(
        as_texts(pd.Series(cells, dtype=object)), Marks(None, set(), ",")
    ).codes.tolist()


@pytest.mark.parametrize("form", TIMES)
def test_times_are_ordered_by_what_they_mean(form):
    assert ranks(TIMES[form][::-1]) == list(range(len(TIMES[form])))[::-1]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["01/02/2024", "02/01/2024"], "no cell shows which part is the day"),
        (MOMENTS.strftime("%y/%m/%d"), "no cell shows which part is the day"),
        (MOMENTS.strftime("%d%m%y"), "no cell shows which part is the day"),
        (["13/01/2024", "01/13/2024"], "fit no one order"),
        (["2024-01-05", "soon"], "'soon', which is no full date"),
        (["2024-01-05", "2024-02-30"], "'2024-02-30', which is no full date"),
        (["2024-01-05", "2024-13-01"], "'2024-13-01', which is no full date"),
        (["Dec-23", "Jan-24"], "no full date"),
        (["2024-01-05 09:00 EST", "2024-01-05 10:00 CET"], "Write"),
        (["23:30", "00:15"], "no full date"),
        (["1", "2", "3", "later"], "'later'"),
    ],
)
def test_times_that_cannot_be_ordered(cells, cause):
    with pytest.raises(CellError) as caught:
        ranks(cells)
    assert cause in caught.value.what


@pytest.mark.parametrize(
    ("change", "flags", "cause"),
    [
        ({}, "--group site --folds 101", "--folds 101 is more than the 100 groups"),
        ({}, "--time day --folds 100", "--folds 100 is more than the 99 times after the first"),
        ({"day": [1, 2, None] * 200}, "--time day", "row 4, column 'day' has no time"),
        ({"day": 5}, "--time day", "they all have one time"),
        (
            {"day": range(600), "site": [1, 2, 3] * 200},
            "--time day --group site",
            "earlier row's group",
        ),
        ({"label": lambda t: t.day > 240}, "--time day", "leaves only the class 'False'"),
        ({"site": None}, "--group site", "column 'site' is empty"),
        ({}, "--group label --target label", "cannot be both the labels and the groups"),
        ({}, "--time day --number day", "splits the rows, so it cannot be a feature"),
        ({}, "--folds 3 --test-size 0.2", "not allowed with"),
        ({}, "--folds 1", "2 or more"),
        ({}, "--test-size 20", "between 0 and 1"),
        ({}, "--seed -1", "from 0 to"),
    ],
)
def test_a_split_that_cannot_be_made_is_named(cli, sites, change, flags, cause):
    sites.assign(**change).to_csv("t.csv", index=False)
    status, _, err = cli(f"evaluate t.csv {KNN} {flags}")
    assert status == 2
    assert cause in err
