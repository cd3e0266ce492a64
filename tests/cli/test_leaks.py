"""The labels are noise, so a score above the baseline's interval is a leak."""

import json

import numpy as np
import pandas as pd
import pytest

N = 600
ROWS = np.arange(N)
DAYS = pd.Timestamp("2024-01-01") + pd.to_timedelta(ROWS // 10, "D")


@pytest.fixture
def noise(rng):
    """In order of class."""
    return pd.DataFrame(rng.normal(size=(N, 3))).add_prefix("f").assign(label=ROWS // (N // 2))


@pytest.fixture
def visits(rng):
    """Five like rows of each patient, whose label is a coin's."""
    rows = np.repeat(rng.normal(size=(N // 5, 3)), 5, axis=0) + rng.normal(0, 0.01, (N, 3))
    labels = np.repeat(rng.permutation(N // 5) % 2, 5)
    return pd.DataFrame(rows).add_prefix("f").assign(label=labels)


def report_on(cli, table, flags=""):
    table.to_csv("t.csv", index=False)
    status, out, err = cli(f"evaluate t.csv --json --model knn {flags}")
    assert status == 0, err
    return json.loads(out)


def assert_no_leak(report):
    (result,) = report["results"]
    assert result["interval"][0] < report["baseline_interval"][1]
    assert max(tried["mean"] for tried in result["validation"]) < 0.7
    assert report["n_shared_rows"] == 0


def first(table, name, cells):
    return pd.concat([pd.DataFrame({name: cells}), table], axis=1)


LEAKS = {
    "shuffled row numbers": lambda t: first(t, "a", ROWS).sample(frac=1, random_state=0),
    "a sample's row numbers": lambda t: first(t, "a", ROWS).sample(200, random_state=0),
    "row numbers that restart": lambda t: first(t, "a", ROWS % 100).assign(label=ROWS % 100 // 50),
    "ids": lambda t: t.assign(customerid=ROWS**2),
    "dates": lambda t: t.assign(a=DAYS.strftime("%d-%b-%y")),
    "dates as numbers": lambda t: t.assign(a=DAYS.strftime("%Y%m%d")),
    "copies": lambda t: pd.concat([t, t]),
    "copies of small numbers": lambda t: pd.concat(
        [(2.5 * t[["f0", "f1"]]).round().assign(label=t.label)[::10]] * 6
    ),
    "copies with ids of their own": lambda t: pd.concat([t] * 5).assign(id=range(5 * N)),
    "copies with gaps, in another case": lambda t: pd.concat(
        [t.assign(c=word, f0=t.f0.mask(t.f0 < 0)) for word in ("red", "RED")]
    ),
}


@pytest.mark.parametrize("leak", LEAKS)
def test_rows(cli, noise, leak):
    assert_no_leak(report_on(cli, LEAKS[leak](noise)))


@pytest.mark.parametrize(
    ("name", "flags"),
    [("id", ""), ("patient_id", ""), ("who", ""), ("town", "--id town"), ("mrn", "--drop mrn")],
)
@pytest.mark.parametrize("form", ["{}", "P{}"])
def test_the_rows_of_one_id(cli, visits, name, flags, form):
    report = report_on(cli, first(visits, name, [form.format(i // 5) for i in ROWS]), flags)
    assert_no_leak(report)
    assert f"Every split keeps together the rows of one {name}." in report["notes"]


def test_one_validation_split_and_arrays(cli, noise, monkeypatch):
    monkeypatch.setattr("fastcls.cli._training._MANY_ROWS", 100)
    twice = pd.concat([noise, noise])
    np.savez("d.npz", X=twice.drop(columns="label"), y=twice.label)
    assert_no_leak(json.loads(cli("evaluate d.npz --json --model knn")[1]))
    assert "its own copy" in cli("fit d.npz --model knn --set cv=leave-one-out -o m")[2]


def test_of_two_crossing_ids_the_one_that_bears_on_the_labels_counts(cli, visits, rng):
    report = report_on(cli, visits.assign(order_id=ROWS // 5, user_id=rng.integers(0, 30, N)))
    assert_no_leak(report)
    assert "Every split keeps together the rows of one order_id." in report["notes"]


def test_two_crossing_ids_that_both_bear_on_the_labels_are_asked_about(cli, visits, rng):
    is_fond = rng.random(N) < np.where(visits.label, 0.9, 0.1)
    table = visits.assign(user_id=ROWS // 5, film_id=rng.integers(0, 15, N) + 15 * is_fond)
    table.to_csv("t.csv", index=False)
    status, _, err = cli("evaluate t.csv --model knn")
    assert status == 2
    assert "both 'user_id' and 'film_id'" in err
    for flags in "--id user_id", "--drop film_id":
        assert_no_leak(report_on(cli, table, flags))


def test_an_id_that_most_rows_have_does_not_part_the_others(cli, visits, rng):
    guests = pd.DataFrame(rng.normal(9, 1, (4 * N, 3))).add_prefix("f")
    guests = guests.assign(label=np.arange(4 * N) % 2, user_id=0)
    report = report_on(cli, pd.concat([visits.assign(user_id=1 + ROWS // 5), guests]))
    assert_no_leak(report)
    assert "Every split keeps together the rows of one user_id." in report["notes"]


@pytest.mark.parametrize("form", ["{:03}", "P{}"])
def test_ids_that_a_test_file_shares_are_counted(cli, visits, form):
    table = visits.assign(id=ROWS, patient=[form.format(i // 5) for i in ROWS])
    table[:402].to_csv("t.csv", index=False)
    for start, is_warned in (402, True), (405, False):
        table[start:].to_csv("new.csv", index=False)
        status, _, err = cli("evaluate t.csv --test new.csv --model knn")
        assert status == 0
        assert ("among the training rows" in err) == is_warned
        assert ("whose patient is among the training rows: 3 of 198" in err) == is_warned


@pytest.mark.parametrize("form", ["{}", "P{}"])
def test_shuffled_ids_under_any_name(cli, visits, rng, form):
    names = [form.format(number) for number in rng.permutation(10**5)[ROWS // 5]]
    table = visits.assign(paciente=names).sample(frac=1, random_state=0)
    assert_no_leak(report_on(cli, table))


def test_codes_that_decide_the_label_are_no_ids(cli, noise, rng):
    codes = rng.integers(0, 40, N)
    for cells in codes, [f"c{code}" for code in codes]:
        table = noise[["f0"]].assign(c=cells, label=codes > 19)
        assert "keeps together" not in str(report_on(cli, table)["notes"])


def test_equal_answers_do_not_chain_all_users_together(cli, rng):
    table = pd.DataFrame(rng.integers(1, 6, (N, 4))).add_prefix("q")
    report = report_on(cli, table.assign(user_id=ROWS // 5, label=ROWS // 5 % 2))
    assert report["n_test"] == N // 4


def test_an_id_of_the_class_is_left_out_and_joins_nothing(cli, noise):
    report = report_on(cli, noise.assign(species_id=ROWS % 12, label=ROWS % 12))
    assert report["n_test"] == N // 4
    assert_no_leak(report)


def test_rows_that_are_equal_of_necessity_are_no_copies(cli, rng):
    kinds = rng.integers(0, 6, (N, 2))
    labels = rng.integers(0, 2, (6, 6))[kinds[:, 0], kinds[:, 1]]
    table = pd.DataFrame(kinds, columns=["a", "b"]).assign(label=labels)
    assert report_on(cli, table)["results"][0]["accuracy"] == 1


@pytest.mark.parametrize(
    "cells",
    [
        lambda y, rng: y + rng.random(N) / 2,
        lambda y, rng: np.where(y, rng.choice(["a", "b"], N), "c"),
        lambda y, rng: np.where(y, rng.random(N), np.nan),
    ],
    ids=["numbers", "categories", "gaps"],
)
def test_a_column_that_gives_the_label_away_is_named_first(cli, noise, rng, cells):
    assert report_on(cli, noise)["giveaways"] == []
    assert report_on(cli, noise.assign(old=cells(noise.label, rng)))["giveaways"] == ["old"]
    for line in "evaluate t.csv --model knn", "fit t.csv --model knn -o m":
        assert cli(line)[1].startswith("old alone gives the label away.")


def test_copies_do_not_narrow_the_interval(cli, noise):
    once, thrice = (report_on(cli, pd.concat([noise] * n), "--set n_neighbors=1") for n in (1, 3))
    assert thrice["n_test"] == 3 * once["n_test"]
    assert thrice["baseline_interval"] == pytest.approx(once["baseline_interval"])
    assert thrice["results"][0]["interval"] == pytest.approx(once["results"][0]["interval"])
