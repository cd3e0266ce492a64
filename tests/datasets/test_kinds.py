"""What is made of each column: numbers, categories, or nothing."""

import numpy as np
import pandas as pd
import pytest

from fastcls import TableEncoder
from fastcls.datasets import load

N = 200
ROWS = np.arange(N)
SHUFFLED = np.random.default_rng(0).permutation(N)
SAMPLE = np.random.default_rng(0).permutation(3 * N)[:N]
DAYS = pd.Timestamp("2024-01-01") + pd.to_timedelta(ROWS // 4 * 9, "D")
COUNTS = "counts the rows"


@pytest.fixture
def table(tmp_path):
    """The labels follow the rows' order, unless others are given."""

    def table(cells, name="c", labels=None, **options):
        rows = np.arange(len(cells))
        labels = 2 * rows // len(cells) if labels is None else labels
        frame = pd.DataFrame({name: cells, "x": rows % 7, "label": labels})
        frame.to_csv(tmp_path / "t.csv", index=False)
        return load(tmp_path / "t.csv", **options)

    return table


KINDS = {
    "colours": ("c", ["red", "blue"] * 100, "category"),
    "months": ("c", ["may", "jun"] * 100, "category"),
    "counts with a top class": ("c", ["0", "1", "2", "3+"] * 50, "category"),
    "doors": ("c", ["2", "4", "5more", "4"] * 50, "category"),
    "places": ("c", ["1st", "2nd", "3rd", "4th"] * 50, "category"),
    "networks": ("c", ["3G", "4G"] * 100, "category"),
    "seats": ("c", [f"{i % 25 + 1}{'AB'[i % 2]}" for i in ROWS], "category"),
    "ranges": ("c", ["10-19", "20-29"] * 100, "category"),
    "long codes": ("c", 1234567890123456700 + ROWS % 4, "category"),
    "a few kinds": ("region_id", ["r1", "r2"] * 100, "category"),
    "members or not": ("member", ["yes", "no"] * 100, "category"),
    "sorted products": ("sku", [f"s{i // 5}" for i in ROWS], "category"),
    "a few animals": ("animal", [f"kind {'abcdefghijkl'[i % 12]}" for i in ROWS], "category"),
    "sorted ratings": ("c", [f"{'ABCDE'[i // 40]}{i // 8 % 5}" for i in ROWS], "category"),
    "mixtures": ("c", ["10-10-10", "5-10-10"] * 100, "category"),
    "ratios": ("c", ["1:10", "1:20"] * 100, "category"),
    "many long codes": ("c", 1234567890123456700 + ROWS % 40, "category"),
    "diagnoses": ("c", [f"E{i % 40}.9" for i in ROWS], "category"),
    "a household's size": ("household", SHUFFLED % 11 + 1, "number"),
    "bids": ("maxbid", SHUFFLED % 50, "number"),
    "an index with ties": ("Index", SHUFFLED**2 % 41, "number"),
    "spending": ("spend_to_date", 12_000.5 + SHUFFLED**2, "number"),
    "bytes": ("bytes_created", 12_000 + SHUFFLED**2, "number"),
    "pay of a date's size": ("c", 33_000 + SHUFFLED % 90 * 199, "number"),
    "truth values with gaps": ("c", ["TRUE", "false", "", "NA"] * 50, "number"),
    "hours": ("c", ROWS % 24, "number"),
    "minutes": ("minute", ROWS % 60, "number"),
    "years": ("year", 1800 + ROWS, "number"),
    "a dose that counts up": ("Dose (mg)", ROWS + 1, "number"),
    "sorted ages": ("age", 20 + ROWS // 5, "number"),
    "distinct amounts": ("c", SHUFFLED * 37, "number"),
    "how many items": ("num_item", SHUFFLED**2, "number"),
    "how many users": ("num_user", SHUFFLED % 30 * 37, "number"),
    "amounts paid": ("amount_paid", SHUFFLED**2, "number"),
    "prices that count up": ("c", [f"${i}" for i in ROWS], "number"),
    "rates near a month and a year": ("c", 1.195 + ROWS / 10**5, "number"),
    "revenues": ("revenue", 10**9 + SHUFFLED**3, "number"),
    "row numbers": ("c", ROWS + 1, COUNTS),
    "row numbers from 1000, downwards": ("c", 1000 - ROWS, COUNTS),
    "row numbers after deletions": ("c", ROWS * 3 // 2, COUNTS),
    "shuffled row numbers": ("c", SHUFFLED, COUNTS),
    "sampled row numbers": ("c", SAMPLE, COUNTS),
    "a sparse sample's index": ("index", SHUFFLED**3, COUNTS),
    "a bootstrap's index": ("Unnamed: 0.1", SHUFFLED // 2, COUNTS),
    "restarting row numbers": ("c", ROWS % 50 + 1, COUNTS),
    "a short restarting count": ("Trial No", ROWS % 10 + 1, COUNTS),
    "row numbers with two slips": ("c", [*range(99), 98, "", *range(101, N)], COUNTS),
    "row numbers in tens": ("line", ROWS * 10, COUNTS),
    "customer_id": ("customer_id", SHUFFLED * 37, "ids"),
    "PassengerId": ("PassengerId", SHUFFLED * 37, "ids"),
    "userid": ("userid", SHUFFLED % 30 * 37, "ids"),
    "few subjects": ("subject_id", ROWS % 5, "ids"),
    "numbered cases": ("case_no", SHUFFLED % 40 * 37, "ids"),
    "file names": ("c", [f"{i}.jpg" for i in SHUFFLED], "ids"),
    "patients": ("Patient", [f"P{i % 40}" for i in ROWS], "ids"),
    "runs of numbers": ("c", ROWS // 5 + 1, "ids"),
    "runs of codes": ("c", [f"K{i // 5}" for i in ROWS], "ids"),
    "hashes": ("c", [f"{i % 40 * 2**60 + 2**70:x}f" for i in range(N)], "ids"),
    "codes": ("c", [f"K{i}" for i in ROWS], "ids"),
    "tickets": ("c", [f"A {i}" if i % 4 == 0 else i for i in ROWS], "names or ids"),
    "remarks": ("c", [f"{i % 40} " + "blah " * 9 for i in ROWS], "text"),
    "serial days": ("order_date", 45000 + ROWS // 4, "dates"),
    "serial days without a name": ("c", 45000 + ROWS // 4, "dates"),
    "numbered days": ("date", 100 + ROWS // 4, "dates"),
    "rising times": ("timestamp", ROWS / 7, "dates"),
    "seconds since 1970": ("c", 1_700_000_000 + ROWS // 4 * 86400, "dates"),
    "dates or never": ("c", np.where(ROWS % 3, "never", DAYS.strftime("%F")), "dates"),
    "French dates": ("c", ["3 février 2024", "1er août 2024"] * 100, "dates"),
    "nothing": ("c", ["", "NA"] * 100, "empty"),
}
FORMS = (
    "%F|%d.%m.%Y|%m/%d/%y|%d.%m.%y|%Y/%m/%d|%d-%b-%y|%d %B %Y|%b %d, %Y|%A, %B %d, %Y|%d%b%Y|%b-%y|"
    "%m/%y|%y-%m|%m.%Y|"
    "%Y-%m|%B %Y|%G-W%V|%Y%m%d|%d%m%Y|%m%d%Y|%Y%m|%Y%m%d%H%M|%FT%T+01:00|%m/%d/%Y %I:%M %p|"
    "%a %b %d %T %Y|%a, %d %b %Y %T GMT|%d/%b/%Y:%T|%Y%m%dT%H%M|%Y年%m月%d日"
)
KINDS |= {form: ("c", [f"{day:{form}}" for day in DAYS], "dates") for form in FORMS.split("|")}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_column(table, tmp_path, kind):
    name, cells, verdict = KINDS[kind]
    data = table(cells, name)
    is_feature = verdict in ("number", "category", "text")
    assert data.columns[0][1:3] == ((verdict, "") if is_feature else ("unused", verdict))
    assert data.feature_names == ([name, "x"] if is_feature else ["x"])
    assert data.X_train.shape == (N, len(data.feature_names))
    frame = pd.read_csv(tmp_path / "t.csv")
    roles = TableEncoder().fit(frame, frame.label).roles_
    assert roles == {column.name: column.role for column in data.columns}


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("c", 2 * ROWS),
        ("c", ROWS**2),
        ("c", ROWS - 40),
        ("time", ROWS),
        ("Dosis", ROWS + 1),
        ("cycle", ROWS % 150 + 1),
        ("Stufe", ROWS // 5 + 1),
        ("c", 2020.5 + ROWS // 4 / 8),
        ("c", 19000 + ROWS // 4),
        ("c", 59000.5 + ROWS // 4),
        ("c", 45000.5 + ROWS // 9 * 9 - ROWS % 9),
        *(("c", DAYS.strftime(form).astype(int)) for form in ("%y%m%d", "%Y%j", "%Y%U")),
        ("c", np.sort(SAMPLE) // 20),
        ("c", 45000 + ROWS // 9 * 9 + 8 - ROWS % 9 // 3),
    ],
)
def test_a_doubtful_count_is_asked_about_if_the_labels_follow_it(table, name, cells):
    with pytest.raises(
        ValueError, match=rf"t\.csv: column '{name}' \({cells[0]}, .*--number.*drop"
    ):
        table(cells, name)
    assert table(cells, name, numbers=[name]).feature_names == [name, "x"]
    assert table(cells, name, drop=name).feature_names == ["x"]
    assert "x" in table(cells, name, labels=SHUFFLED % 2).feature_names


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([*SHUFFLED / 3, "tall"], "row 202, column 'c' has 'tall'.*--categorical"),
        ([*[0, 1] * 100, "O"], "row 202, column 'c' has 'O'"),
        ([i / 3 if i % 3 == 0 else "unknown" for i in ROWS], "row 3, column 'c' has 'unknown'"),
        ([f"{i} {'kg' if i % 9 else 'lb'}" for i in ROWS], "row 3.*'1 kg', but another.*'0 lb'"),
        (["$5", "€6"] * 100, "row 3, column 'c' has '€6'.*one unit"),
        (["50%", "0.5"] * 100, "row 3, column 'c' has '0.5'.*one unit"),
        ([f"{i}K" if i % 2 else i for i in ROWS], "row 4, column 'c' has '2'.*one unit"),
        ([f"{i + 1} {'mM'[i % 2]}W" for i in ROWS], "row 3, column 'c' has '2 MW'.*one unit"),
        ([f"{i},-" for i in SHUFFLED], "row 2, column 'c' has .*not a finite number"),
        ([f"about {i / 4}" for i in ROWS], "row 2, column 'c' has 'about 0.0'"),
        (["0.5", "1.5", "2,5"] * 50, "row 4, column 'c' has '2,5'.*one decimal mark"),
    ],
)
def test_numbers_with_words_are_refused_at_the_cell(table, cells, cause):
    with pytest.raises(ValueError, match=cause):
        table(cells)
    assert table(cells, categorical=["c"]).columns[0].role == "category"
    assert table(cells, drop=["C"]).feature_names == ["x"]


def test_every_spelling_of_a_gap(table):
    words = ["", "NA", "NaN", "n/a", "?", " N/A ", "nan", "NULL", "Null", "#N/A", "#DIV/0!", "None"]
    assert table(["1.5", *words, "2"]).X_train["c"].isna().tolist() == [0, *[1] * len(words), 0]


@pytest.mark.parametrize(
    ("cells", "categories"),
    [
        ("EU NA AS NULL", "AS EU NA"),
        ("Low None High #N/A", "High Low None"),
        ("red NA blue ?", "blue red"),
        ("red NA blue ", "NA blue red"),
        ("K Na Ca n/a", "Ca K Na"),
        ("7 07 7.0 x y", "7 x y"),
        ("1,2 red blue green", "1,2 blue green red"),
    ],
)
def test_words_among_categories(table, cells, categories):
    assert list(table(cells.split(" ") * 9).X_train["c"].cat.categories) == categories.split()


def test_the_users_words_for_a_gap_replace_the_usual_ones(table):
    data = table(["1.5", "-999.0", "unknown", "", "2"], missing=[-999, "UNKNOWN"])
    assert data.X_train["c"].isna().tolist() == [0, 1, 1, 1, 0]
    assert table(["?", "NULL", "a"], missing="").X_train["c"].tolist() == ["?", "NULL", "a"]


@pytest.mark.parametrize(
    ("cells", "counts"),
    [
        (["2"] * 256 + ["2", ""] * 128 + ["2", "many"] * 128, {"2": 512, "many": 128}),
        ([""] * 256 + ["NA"] * 256 + ["EU"] * 256, {"NA": 256, "EU": 256}),
        (["1"] * 256 + ["NA"] * 256 + ["EU", ""] * 128, {"1": 256, "NA": 256, "EU": 128}),
        ([2**60, ""] * 128 + [2**60 + 1] * 256, {str(2**60): 128, str(2**60 + 1): 256}),
    ],
)
def test_a_category_is_the_same_in_every_block(table, monkeypatch, cells, counts):
    monkeypatch.setattr("fastcls.datasets._tables.gather.BLOCK", 1)
    assert table(cells).X_train["c"].value_counts().to_dict() == counts


def test_a_count_serves_if_nothing_else_does_and_its_name_allows(table):
    assert table(ROWS, drop=["x"]).feature_names == ["c"]
    for name, cells in ("row", ROWS), ("c", [f"K{i}" for i in ROWS]):
        with pytest.raises(ValueError, match=f"no column of numbers, categories or text: '{name}'"):
            table(cells, name, drop=["x"])


def test_a_spectrum_of_large_numbers_has_no_dates(rng):
    frame = pd.DataFrame(rng.integers(40_000, 50_000, (50, 30))).add_prefix("band")
    assert set(TableEncoder().fit(frame).roles_.values()) == {"number"}


def test_a_count_that_does_not_stand_first_is_asked_about():
    frame = pd.DataFrame({"x": ROWS % 7, "c": ROWS})
    with pytest.raises(ValueError, match=r"'c' \(0, 1, 2.*numbers="):
        TableEncoder().fit(frame, ROWS // 100)
    assert TableEncoder().fit(frame, SHUFFLED % 2).roles_["c"] == "unused"
