"""A table's labels: their type, their gaps, and classes that are spelled in several ways."""

import pandas as pd
import pytest

from fastcls.datasets import load


@pytest.fixture
def labels(tmp_path):
    def labels(text, **options):
        rows = [f"r{i};{i / 4};{label}" for i, label in enumerate(text.split("|"))]
        (tmp_path / "t.csv").write_text("\n".join(["id;x;label", *rows]), "utf-8")
        return load(tmp_path / "t.csv", **options)

    return labels


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1|0|10", [1, 0, 10]),
        ("+1|-1|1.0|1,0", [1, -1, 1, 1]),
        ("1.000000000000000000e+01|0.000000000000000000e+00", [10, 0]),
        ("TRUE|True|false", [True, True, False]),
        ("007|7", ["007", "7"]),
        ("0.5|1.0", ["0.5", "1.0"]),
        (f"{10**20}|1", [str(10**20), "1"]),
        ("cat|Cat|cat|CAT.|ｃａｔ|dog", ["cat"] * 5 + ["dog"]),
        ("big_cat|big cat|big cat|A+|A-", ["big cat"] * 3 + ["A+", "A-"]),
        ("y|Y|y|N", ["y", "y", "y", "N"]),
        ("yes|no|no|No", ["yes", "no", "no", "no"]),
        ("a|A|b|B", ["a", "A", "b", "B"]),
        ("NA|EU|APAC", ["NA", "EU", "APAC"]),
        ("NA|Europe", ["NA", "Europe"]),
        ("-|0|+", ["-", "0", "+"]),
        ("None|Mild", ["None", "Mild"]),
        ("a|!|?", ["a", "!", "?"]),
    ],
)
def test_type_and_spelling(labels, text, expected):
    found = labels(text).y_train.tolist()
    assert (found, type(found[0])) == (expected, type(expected[0]))


@pytest.mark.parametrize(
    "text",
    [
        "AA|Aa|aa",
        "yes|Y|no",
        "Male|M|Female",
        "1.1|1.10",
        "1|true|0",
        "benign|malignant|B|M",
        "pos|neg|1|0",
        "a|b|a|b|-",
    ],
)
def test_spellings_that_may_be_one_class_or_two_are_asked_about(labels, text):
    with pytest.raises(ValueError, match=r"row \d, column 'label' has .*--categorical"):
        labels(text)
    assert labels(text, categorical=["label"]).y_train.tolist() == text.split("|")


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("a||b|NA", ["a", "b"]),
        ("1|?|0|None", [1, 0]),
        ("EU|NULL|NA|#N/A", ["EU", "NA"]),
        ("YES|NA|NO|#REF!", ["YES", "NO"]),
        ("POS|NA|NEG|#SPILL!", ["POS", "NEG"]),
    ],
)
def test_rows_without_a_label_are_left_out_aloud(labels, text, kept):
    with pytest.warns(UserWarning, match="Left out 2 rows") as caught:
        data = labels(text)
    assert caught[0].filename == __file__
    assert data.y_train.tolist() == kept
    assert data.X_train.ravel().tolist() == [0, 0.5]
    assert data.ids_train.tolist() == ["r0", "r2"]


def test_with_no_words_for_a_gap_each_is_a_class(labels):
    assert labels("NA|null|a", missing=[]).y_train.tolist() == ["NA", "null", "a"]


def test_parquets_text_stays_text(tmp_path):
    pd.DataFrame({"x": [0.5, 1], "label": ["1", "2"]}).to_parquet(tmp_path / "t.parquet")
    assert load(tmp_path / "t.parquet").y_train.tolist() == ["1", "2"]


def test_a_last_column_of_a_few_notes_is_not_taken_for_the_labels(tmp_path):
    (tmp_path / "t.csv").write_text("x,kind,notes\n1,a,\n2,b,odd\n3,a,\n")
    with pytest.raises(ValueError, match=r"'notes' is the last, but most of it is empty.*--target"):
        load(tmp_path / "t.csv")
