"""What is made of each column: numbers, categories, or nothing."""

import numpy as np
import pandas as pd
import pytest

from fastcls.datasets import load
from fastcls.datasets._read import read
from fastcls.datasets._request import Request

N = 200
SHUFFLED = np.random.default_rng(0).permutation(N)


@pytest.fixture
def table(tmp_path):
    def table(cells, name="c", **request):
        frame = pd.DataFrame({name: cells, "x": np.arange(len(cells)) % 7, "label": "a"})
        frame.to_csv(tmp_path / "t.csv", index=False)
        return read(tmp_path / "t.csv", Request(**request))

    return table


KINDS = {
    "colours": (["red", "blue"] * 100, "category", ""),
    "counts with a top class": (["0", "1", "2", "3+"] * 50, "category", ""),
    "ranges": (["10-19", "20-29"] * 100, "category", ""),
    "truth values with gaps": (["TRUE", "false", "", "NA"] * 50, "number", ""),
    "row numbers": (np.arange(N) + 1, "unused", "counts the rows"),
    "row numbers from 1000, downwards": (1000 - np.arange(N), "unused", "counts the rows"),
    "row numbers after deletions": (np.arange(N) * 3 // 2, "unused", "counts the rows"),
    "shuffled row numbers": (SHUFFLED, "unused", "counts the rows"),
    "row numbers with two slips": (
        [*range(99), 98, "", *range(101, N)],
        "unused",
        "counts the rows",
    ),
    "row numbers in tens": (np.arange(N) * 10, "unused", "counts the rows"),
    "hours": (np.arange(N) % 24, "number", ""),
    "distinct amounts": (SHUFFLED * 37, "number", ""),
    "sorted amounts": (
        np.arange(N) ** 2,
        "number",
        "follows the rows' order: drop it if it only counts them",
    ),
    "codes": ([f"K{i}" for i in range(N)], "unused", "free text or ids"),
    "tickets": ([f"A/{i}" if i % 4 == 0 else i for i in range(N)], "unused", "free text or ids"),
    "remarks": ([f"{i % 40} " + "blah " * 9 for i in range(N)], "unused", "free text or ids"),
    "dates": (["2024-01-02", "2024-03-04"] * 100, "unused", "dates"),
    "German dates": (["02.01.2024", "04.03.2024"] * 100, "unused", "dates"),
    "nothing": (["", "NA"] * 100, "unused", "empty"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_column(table, kind):
    cells, role, remark = KINDS[kind]
    data = table(cells)
    assert data.columns[0][:3] == ("c", role, remark)
    assert data.feature_names == (["x"] if role == "unused" else ["c", "x"])
    assert data.X_train.shape == (N, len(data.feature_names))


@pytest.mark.parametrize("name", ["customer_id", "PassengerId"])
def test_distinct_whole_numbers_named_like_ids(table, name):
    assert table(SHUFFLED * 37, name).feature_names == ["x"]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([*SHUFFLED / 3, "tall"], "row 202, column 'c' has 'tall'.*--categorical"),
        ([1, 2, 3, "NULL"] * 50, "row 5, column 'c' has 'NULL'"),
        ([*[0, 1] * 100, "O"], "row 202, column 'c' has 'O'"),
        ([i / 3 if i % 3 == 0 else "unknown" for i in range(N)], "row 3, column 'c' has 'unknown'"),
        ([f"${i % 9},200.50" for i in range(N)], "row 2.*units or thousands"),
        ([f"{i % 9}%" for i in range(N)], "row 2.*units or thousands"),
        ([f"{i % 9 + 1},200,300" for i in range(N)], "row 2.*units or thousands"),
    ],
)
def test_numbers_with_words_are_refused_at_the_cell(table, cells, cause):
    with pytest.raises(ValueError, match=cause):
        table(cells)
    assert table(cells, categorical=("c",)).columns[0].role == "category"
    assert table(cells, drop=("C",)).feature_names == ["x"]


def test_every_spelling_of_a_gap(table):
    X = table(["1.5", "", "NA", "NaN", "n/a", "?", " N/A ", "nan", "2"]).X_train
    assert X["c"].isna().tolist() == [False, *[True] * 7, False]


def test_a_category_is_the_same_in_every_block(table, monkeypatch):
    monkeypatch.setattr("fastcls.datasets._tables.gather.BLOCK", 1)
    X = table(["2"] * 256 + ["2", ""] * 128 + ["2", "many"] * 128).X_train
    assert X["c"].value_counts().to_dict() == {"2": 512, "many": 128}


def test_row_numbers_serve_if_nothing_else_does(table):
    data = table(np.arange(N), drop=("x",))
    assert data.feature_names == ["c"]
    assert "look like row numbers" in data.notes[0]
    with pytest.raises(ValueError, match="no column of numbers or of categories: 'c'"):
        table([f"K{i}" for i in range(N)], drop=("x",))


@pytest.mark.parametrize(
    ("labels", "kept"), [("a,,b,NA", ["a", "b", "NA"]), ("1,?,0,NA", ["1", "0"])]
)
def test_rows_without_a_label_are_left_out_aloud(tmp_path, labels, kept):
    rows = [f"r{i},{i},{label}" for i, label in enumerate(labels.split(","))]
    (tmp_path / "t.csv").write_text("\n".join(["id,x,label", *rows]))
    with pytest.warns(UserWarning, match=f"Left out {4 - len(kept)} row"):
        data = load(tmp_path / "t.csv")
    assert data.y_train.tolist() == kept
    assert data.X_train.ravel().tolist() == [0, 2, 3][: len(kept)]
    assert data.ids_train.tolist() == ["r0", "r2", "r3"][: len(kept)]
