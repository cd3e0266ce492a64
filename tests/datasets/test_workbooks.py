"""Sheets, merged cells, formulas, and the difference between a number and its text."""

import datetime
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from fastcls.datasets import load

TABLE = [["a", "b", "label"], [1.5, 2, "p"], [2.5, 4, "q"], [3.5, 6, "q"]]


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(rows=None, merged=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, its_rows in (sheets or {"only": rows}).items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "hidden" else "visible"
        for row in its_rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save("t.xlsx")
    return "t.xlsx"


def edit(old, new):
    """As a program that computes would have saved it."""
    with zipfile.ZipFile("t.xlsx") as book:
        members = {name: book.read(name) for name in book.namelist()}
    with zipfile.ZipFile("t.xlsx", "w") as book:
        for name, content in members.items():
            book.writestr(
                name,
                content.replace(b"<v />", b"<v/>").replace(b"<v></v>", b"<v/>").replace(old, new),
            )


def test_the_sheet_is_the_one_with_the_table():
    glossary = [["name", "label"], ["a", "length"], ["b", "width"]]
    save(notes=[["Please cite us"]], glossary=glossary, trees=TABLE, hidden=TABLE)
    assert load("t.xlsx").notes == ("Read the sheet 'trees'.",)
    assert load("t.xlsx", target="b").y_train.tolist() == [2, 4, 6]
    assert load("t.xlsx", sheet="Hidden").notes == ("Read the sheet 'hidden'.",)


def test_two_tables_need_a_name():
    save(first=TABLE, second=TABLE[:3])
    with pytest.raises(ValueError, match=r"2 sheets with data: 'first', 'second'.*--sheet"):
        load("t.xlsx")
    assert len(load("t.xlsx", sheet="second").y_train) == 2
    with pytest.raises(ValueError, match=r"no sheet 'third'\. It has 'first', 'second'"):
        load("t.xlsx", sheet="third")
    Path("t.csv").write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match="not a workbook"):
        load("t.csv", sheet="first")


def test_merged_cells_hold_their_value_but_a_title_is_still_one():
    rows = [["Trees"], ["kind", "size", None], [None, "a", "b"]]
    rows += [["oak", 1.5, None], [None, 2.5, 3], ["elm", 4, 5], [None, None, 6]]
    data = load(
        save(rows, ["A1:C1", "A2:A3", "B2:C2", "A4:A5", "B4:C4", "A6:A7", "B6:B7"]), target="kind"
    )
    assert data.X_train.tolist() == [[1.5, 1.5], [2.5, 3], [4, 5], [4, 6]]
    assert data.y_train.tolist() == ["oak", "oak", "elm", "elm"]


def test_pandas_merges_the_cells_of_an_index():
    table = pd.DataFrame({"region": list("nnss"), "site": list("abab"), "label": list("pqqp")})
    table.set_index(["region", "site"]).to_excel("t.xlsx")
    assert load("t.xlsx").X_train["region"].tolist() == list("nnss")


def test_formulas_need_their_values():
    save([TABLE[0], *([a, f"={a}*2", label] for a, _, label in TABLE[1:])])
    for old, new in (b"", b""), (b"<v/>", b"<v>0</v>"):  # as two libraries write them
        edit(old, new)
        with pytest.raises(ValueError, match="row 2, column 'b' has a formula"):
            load("t.xlsx")
    assert load("t.xlsx", drop=["b"]).feature_names == ["a"]
    edit(b"1.5*2</f><v>0", b"1.5*2</f><v>3")
    edit(b'<c r="B3"><f>2.5*2</f><v>0</v>', b'<c r="B3" t="str"><f>""</f><v/>')
    assert load("t.xlsx").X_train["b"].fillna(-1).tolist() == [3, -1, 0]


def test_numbers_are_not_read_by_the_marks_in_text():
    rows = [[1.125, "0,5", "1.250", datetime.date(2024, 1, day), "p"] for day in (1, 2)]
    data = load(save([["a", "b", "c", "when", "label"], *rows]))
    assert data.X_train.tolist() == [[1.125, 0.5, 1250]] * 2


def test_an_error_is_a_gap_and_no_class():
    with pytest.warns(UserWarning, match="Left out 1 row"):
        data = load(save([*TABLE, ["#DIV/0!", 1, "p"], [1, 1, "#N/A"]]))
    assert data.X_train["a"].isna().tolist() == [False, False, False, True]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (TABLE[0], "row 5 repeats the header"),
        ([7.5, 12, "Total"], "row 5, column 'label' has 'Total'"),
        ([1, 2, "p", "check this"], "row 5 has 'check this' beyond"),
        (["tall", 2, "p"], "row 5, column 'a' has 'tall'"),
    ],
)
def test_a_fault_is_named(row, cause):
    with pytest.raises(ValueError, match=f"t.xlsx: {cause}"):
        load(save([*TABLE, row]))


def test_limits(monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD100000"] = 1
    book.save("t.xlsx")
    with pytest.raises(ValueError, match="spans over 67,108,864 cells"):
        load("t.xlsx")
    monkeypatch.setattr("fastcls.datasets._tables.sheets.MOST_XML_BYTES", 1000)
    with pytest.raises(ValueError, match="would decode to"):
        load("t.xlsx")


def test_a_summary_beside_the_table_is_refused():
    rows = [[*TABLE[0], None, "mean"], [*TABLE[1], None, 2.5], *TABLE[2:]]
    with pytest.raises(ValueError, match=r"parts 'mean' from the labels.*--drop"):
        load(save(rows))
    assert load("t.xlsx", drop="mean").feature_names == ["a", "b"]
