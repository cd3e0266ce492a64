import bz2
import gzip
import lzma
import os
import re
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastcls
from fastcls._schema.schema import Schema
from fastcls.datasets import load
from fastcls.datasets._read import read
from fastcls.datasets._request import Request
from fastcls.datasets._tables.rows import read_lines

CLEAN = """\
id,length,width,label
0012,5.1,3,None
0013,4.9,-3.25,Na
0014,6.25,1200,007
0015,7,0.5,Zoë
"""
X = [[5.1, 3], [4.9, -3.25], [6.25, 1200], [7, 0.5]]
SEMICOLONS = CLEAN.replace(",", ";")
GERMAN = SEMICOLONS.replace(".", ",")
MODEL = {"schema": Schema(features=["length", "width"]), "needs_labels": False}


def quoted(text, delimiter):
    return "".join('"' + line.replace(delimiter, '","') + '"\n' for line in text.splitlines())


@pytest.fixture
def table(tmp_path):
    def table(text, **request):
        (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read(tmp_path / "t.csv", Request(**request))

    return table


SAME = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "decimal commas": GERMAN,
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "quotes": quoted(CLEAN, ","),
    "quoted decimal commas": quoted(GERMAN, ";"),
    "BOM": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": CLEAN.replace("\n", '\n\n \n,,,\n"","","",""\n'),
    "title": "Flowers, measured\n\n" + CLEAN,
    "padded title": "Flowers;;;\n;;;\n" + GERMAN,
    "sep line": "sep=;\n" + GERMAN,
    "spaces": CLEAN.replace(",", " , "),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "one trailing delimiter": CLEAN.replace("Na", "Na,,"),
    "empty column": CLEAN.replace(",", ",,"),
    "typographic minus": CLEAN.replace("-", "−"),
    "exponent": GERMAN.replace("1200", "1,2E+03"),
    "space after a quote": quoted(CLEAN, ",").replace('",', '" ,'),
    "thousands": CLEAN.replace("1200", '"1,200"'),
    "German thousands": GERMAN.replace("1200", "1.200"),
    "thousands after a space": GERMAN.replace("1200", "1\u202f200,0"),
    "runs of spaces": CLEAN.replace(",", "   "),
    "spaces and decimal commas": GERMAN.replace(";", " "),
    "spaces under a title": "Flowers that we have measured\n" + CLEAN.replace(",", " "),
    "spaces and quotes": quoted(CLEAN, ",").replace('","', '" "'),
    "a doubled tab": CLEAN.replace(",", "\t").replace("\t7", "\t\t7"),
    "tabs that line up": CLEAN.replace(",", "\t").replace("\tw", "\t\tw").replace("\t7", "\t\t\t7"),
    "write.table": CLEAN.replace("id,", "").replace(",", " "),
    "write.table with commas": CLEAN.replace("id,", ""),
    "separate accent": CLEAN.replace("ë", "e\u0308"),
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_clean_result(table, form):
    data = table(SAME[form])
    assert data.X_train.tolist() == X
    assert data.y_train.tolist() == ["None", "Na", "007", "Zoë"]
    assert data.ids_train.tolist() == ["0012", "0013", "0014", "0015"]
    assert (data.feature_names, data.target, data.X_test) == (["length", "width"], "label", None)


@pytest.mark.parametrize("name", ["t.tsv", "T.CSV"])
def test_load_takes_a_target_in_any_case(tmp_path, name):
    (tmp_path / name).write_text("Kind\ta\nx\t1\nz\t2\n")
    data = load(str(tmp_path / name), target="KIND")
    assert (data.target, data.y_train.tolist()) == ("Kind", ["x", "z"])


@pytest.mark.parametrize(
    ("header", "target", "features", "ids"),
    [
        ("a,b,c", "c", ["a", "b"], None),
        ("CLASS,b,c", "CLASS", ["b", "c"], None),
        ("y,x1,x2", "y", ["x1", "x2"], None),
        ("a,x,y", "y", ["a", "x"], None),
        ("label,x,y", "label", ["x", "y"], None),
        ("a,b,ID", "b", ["a"], ["3", "6"]),
        (",b,c", "c", ["b"], ["1", "4"]),
        ("Unnamed: 0,b,c", "c", ["b"], ["1", "4"]),
        ("400,410,label", "label", ["400", "410"], None),
    ],
)
def test_roles_are_found_by_name(table, header, target, features, ids):
    data = table(f"{header}\n1,2,3\n4,5,6\n")
    assert (data.target, data.feature_names) == (target, features)
    assert np.array_equal(data.ids_train, ids)


def test_columns_are_matched_by_name(table):
    data = table("WIDTH,note,Key,Length \n3,,01,5.1\n4,odd,02,6\n", id="key", **MODEL)
    assert data.X_train.tolist() == [[5.1, 3], [6, 4]]
    assert (data.ids_train.tolist(), data.y_train) == (["01", "02"], None)


def test_rows_to_predict_need_no_labels_or_ids(table):
    data = table("length,width,label\n1,2,\n", id="key", **MODEL)
    assert (data.X_train.tolist(), data.y_train, data.ids_train) == ([[1, 2]], None, None)
    assert table("a,label,b\n1,,2\n", needs_labels=False).X_train.tolist() == [[1, 2]]
    assert table("a\n1\n2\n", needs_labels=False).X_train.tolist() == [[1], [2]]


def test_a_row_of_totals_is_not_predicted(table):
    with pytest.raises(ValueError, match="row 4, column 'name' has 'Total'"):
        table("name,length,width\np,1,2\nq,3,4\nTotal,4,6\n", **MODEL)


def test_quoted_text_does_not_shift_the_columns(table):
    data = table('label,a\n"x,\t""y""\nz",1\nt\tab,2\n')
    assert data.y_train.tolist() == ['x,\t"y"\nz', "t\tab"]
    assert data.X_train.tolist() == [[1], [2]]


def test_floats_are_exact_and_booleans_are_numbers(table, rng):
    values = rng.standard_normal(50) * 10.0 ** rng.integers(-30, 30, 50)
    rows = "".join(f"{value!r},{value > 0},{10**30},c\n" for value in values.tolist())
    assert table("a,b,c,label\n" + rows).X_train.tolist() == [[v, v > 0, 1e30] for v in values]


@pytest.mark.parametrize(("last", "dtype"), [(255, "u1"), (256, "f8"), (-1, "f8"), (0.5, "f8")])
def test_pixels_stay_bytes_unless_a_later_block_does_not_fit(table, monkeypatch, last, dtype):
    monkeypatch.setattr("fastcls.datasets._tables.gather.BLOCK", 1)
    values = [*range(256), *range(256), last]
    data = table("a,label\n" + "".join(f"{value},c\n" for value in values))
    assert (data.X_train.dtype, data.X_train.ravel().tolist()) == (dtype, values)


@pytest.mark.parametrize(
    "text", ["a,y\n1.234,c\n", "a;y\n1,234;c\n", "a;y\n1.234;c\n0.5;c\n", "a\ty\n1,234\tc\n0,5\tc"]
)
def test_three_decimals_are_read_where_the_mark_is_known(table, text):
    assert table(text).X_train[0, 0] == 1.234


BAD = {
    "row 7, column 'width' has 'x'": "Title\n\n" + CLEAN.replace("0.5", "x"),
    "row 3, column 'length' has 'tall'": CLEAN.replace("4.9", "tall"),
    "row 3, column 'length' has '-inf'": CLEAN.replace("4.9", "-inf"),
    "row 3, column 'length' has '1e999'": CLEAN.replace("4.9", "1e999"),
    "row 3, column 'length' has '4_9'": CLEAN.replace("4.9", "4_9"),
    "row 6 repeats the header": CLEAN + CLEAN,
    "row 3 has 3 cells": CLEAN.replace("4.9,", ""),
    "row 3 has 5 cells": CLEAN.replace("4.9", "4,9"),
    "row 6 has 1 cell,": CLEAN + "Source: a survey\n",
    "row 6, column 'label' has 'Total'": CLEAN + ",23.25,1200.25,Total\n",
    "row 4, column 'id' has 'Sum'": "id,a,label\np,1,1\nq,2,1\nSum,3,2\n",
    "row 2, column 3 has a value.*no name": CLEAN.replace("width", ""),
    "row 2 has 4 cells.*row 1 names 3": CLEAN.replace(",label", ""),
    "row 3 has a stray or unclosed quote": CLEAN.replace("Na", '"Na'),
    "row 1 looks like data": CLEAN.split("\n", 1)[1],
    "row 1 looks like data.*--no-header": "red,big,yes\nred,big,no\nblue,big,yes\n",
    "column 'label' has no labels": "a,label\n1,\n2,\n",
    "2 columns named 'length'": CLEAN.replace("width", "length"),
    "could be 'class' or 'label'": CLEAN.replace("width", "class"),
    "could be 'y' or 'kind'": "x,y,kind\n1,2,0\n3,4,1\n",
    "needs a column of labels": "label\na\nb\n",
    "has no data": "a,label\n",
    "has no data: it needs a header": "",
    "is not UTF-8.*--encoding cp1252": CLEAN.encode("cp1252"),
    "is not UTF-8.*--encoding utf-16": CLEAN.encode("utf-16"),
    "line 1 has a NUL.*--encoding utf-16": CLEAN.replace("ë", "e").encode("utf-16-le"),
    "row 1 looks like data, n": "0,1,2,3,a\n5,6,7,8,a\n1,2,3,5,b\n",
    "row 1 looks like data, not": "Ann,Lee,red,y\nBo,Kim,red,n\nCy,Fox,blue,y\n",
    "row 1 looks like data, not a": "Ann,?,NULL,rare\nBo,1,2,b\nCy,3,4,b\n",
    "row 1 looks like data, not a header": "p7,$5,2024-01-01,rare\np8,$6,2024-01-02,b\n",
    "row 202, column 'z' has 'z', so row 1 looks like data": "s,z\n" + "t,a\nu,b\n" * 100 + "t,z",
    "line 3 has a NUL": CLEAN.replace("Na", "Na\0"),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_fault_is_named(table, cause):
    with pytest.raises(ValueError, match=rf"t\.csv.*{cause}"):
        table(BAD[cause])


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"target": "kind"}, "no column 'kind'. Row 1 names 'id', 'length'"),
        ({"id": "key"}, "no column 'key'"),
        (
            {"schema": Schema(features=["length", "mass"]), "needs_labels": False},
            "no column 'mass'",
        ),
        ({"schema": Schema(features=["width", "WIDTH"])}, "differ only in letter case"),
        ({"schema": Schema(features=["width"]), "target": "width"}, "'width' is a feature"),
        ({"target": "label", "id": "label"}, "'label' cannot be both"),
    ],
)
def test_a_request_that_cannot_be_met_is_named(table, asked, cause):
    with pytest.raises(ValueError, match=rf"t\.csv.*{cause}"):
        table(CLEAN, **asked)


def test_size_limit_comes_before_the_array(table, monkeypatch):
    table(CLEAN)  # imports pandas
    monkeypatch.setattr("fastcls.datasets._checks.MAX_BYTES", 2**22)
    text = "".join(f"x{i}," for i in range(99)) + "y\n" + (".5," * 99 + "c\n") * 6000
    content = text.encode()
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"t\.csv would decode to.*limit"):
            table(content)
        assert tracemalloc.get_traced_memory()[1] < 2**21
    finally:
        tracemalloc.stop()


def test_a_missing_extra_is_named(table, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match=r't\.csv needs pandas.*pip install "\.\[tables\]"'):
        table(CLEAN)


def test_the_header_that_savetxt_writes(tmp_path):
    np.savetxt(tmp_path / "t.csv", [[1, 5, 6], [0, 7, 8]], "%d", ",", header="label,a,b")
    data = load(tmp_path / "t.csv")
    assert (data.y_train.tolist(), data.feature_names) == ([1, 0], ["a", "b"])


def test_a_quoted_cell_may_be_long(table):
    label = "word, " * 30_000 + "end"
    assert table(f'a,label\n1,"{label}"\n2,b\n').y_train.tolist() == [label, "b"]


def test_a_tail_of_zero_bytes_is_refused_without_being_read(table, tmp_path):
    table(CLEAN)
    os.truncate(tmp_path / "t.csv", 3 * 10**9)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="line 6 has a NUL"):
            load(tmp_path / "t.csv")
        assert tracemalloc.get_traced_memory()[1] < 2e8
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("row", [1, 256, 257, 600])
@pytest.mark.parametrize("cells", ["1,c", "1,2,c,,9", '"1",c'])
def test_a_ragged_row_is_refused_in_any_block(table, monkeypatch, row, cells):
    monkeypatch.setattr("fastcls.datasets._tables.gather.BLOCK", 1)
    rows = ["1,2,c"] * 600
    rows[row - 1] = cells
    with pytest.raises(ValueError, match=f"row {row + 1} has [25] cells"):
        table("\n".join(["a,b,label", *rows]))


def test_the_decimal_mark_may_show_only_after_the_sample(table):
    assert table("a;y\n" + "1;c\n" * 300 + "0.5;c\n").X_train[-1] == 0.5


def test_a_clean_file_is_passed_over_once(table, monkeypatch):
    lines = []

    def counting(*arguments):
        for line in read_lines(*arguments):
            lines.append(line)
            yield line

    monkeypatch.setattr("fastcls.datasets._tables.delimited.read_lines", counting)
    assert len(table("a,b,label\n" + "1,red,c\n,,d\n" * 5000).X_train) == 10_000
    assert len(lines) < 11_000


def test_no_header_and_another_encoding(tmp_path):
    (tmp_path / "t.data").write_text("A title\n1, 2.5, é\n3, 4, ü\n", "cp1252")
    data = load(tmp_path / "t.data", header=False, encoding="cp1252")
    assert (data.feature_names, data.target) == (["1", "2"], "3")
    assert (data.X_train.tolist(), data.y_train.tolist()) == ([[1, 2.5], [3, 4]], ["é", "ü"])
    with pytest.raises(ValueError, match="'klingon' is not a text encoding"):
        load(tmp_path / "t.data", encoding="klingon")


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize(
    ("cell", "is_grid"),
    [("7", True), ("", True), ("NA", True), ("-1e-30", True), ('"7"', False), ("−7", False)],
)
def test_a_wide_table_is_read_as_a_narrow_one_is(table, monkeypatch, rng, delimiter, cell, is_grid):
    cells = rng.integers(0, 256, (30, 70)).astype(str).astype(object)
    cells[0, 0] = cells[-1, -1] = cell
    rows = [["id", *(f"p{j}" for j in range(70)), "label"]]
    rows += [[f"00{i}", *row, [" None", "b"][i % 2]] for i, row in enumerate(cells)]
    text = "\n".join(map(delimiter.join, rows))
    with monkeypatch.context() as patch:
        if is_grid:
            patch.delattr("fastcls.datasets._tables.blocks.parse")
        wide = table(text)
    monkeypatch.setattr("fastcls.datasets._tables.blocks._WIDE", 99)
    narrow = table(text)
    for name in "X_train", "y_train", "ids_train":
        assert_array_equal(
            *(np.asarray(getattr(data, name)) for data in (wide, narrow)), strict=True
        )


@pytest.mark.parametrize(
    "text",
    [
        "length,spam\n1,spam\n2,ham\n",
        "0,1,2,3\n0,1,0,1\n1,1,2,0\n",
        "0,1,2,3\n0.5,1,0,3\n1.5,1,2,0\n",
        "Na,K,kind\n1.5,2,a\n2.5,3,b\n",
        "colour,label\nred,yes\nblue,no\n",
    ],
)
def test_a_header_is_not_taken_for_data(table, text):
    assert len(table(text).y_train) == 2


@pytest.mark.parametrize("text", ["0,1,2,3\n0,1,1,3\n1,1,2,0\n", "green,maybe\nred,yes\nblue,no\n"])
def test_a_first_row_that_may_be_either_is_asked_about(table, text):
    with pytest.raises(ValueError, match=r"row 1 looks like data.*--no-header"):
        table(text)
    assert len(table(text, header=False).y_train) == 3


def test_new_words_above_recurring_ones_are_a_header(table):
    assert table("colour,edible\n" + "red,yes\nblue,no\n" * 2).target == "edible"


@pytest.mark.parametrize("n_rows", [2, 6])
def test_a_summary_beside_the_table_is_refused(table, n_rows):
    rows = [f"{i / 3:.2f},{'pq'[i % 2]}" for i in range(4)] + [","] * 2
    beside = [f"s{i},{i / 7:.2f}" for i in range(n_rows)] + [","] * (6 - n_rows)
    text = "\n".join(["a,label,,statistic,value", *map(",,".join, zip(rows, beside))])
    with pytest.raises(ValueError, match=f"'statistic', 'value'.*row {n_rows + 1}, not 5.*--drop"):
        table(text)
    assert table(text, drop=("statistic", "value")).feature_names == ["a"]


def test_an_empty_column_within_a_table_parts_nothing(table):
    assert table("a,b,,label\n1,2,,p\n3,,,q\n").feature_names == ["a", "b"]


def test_a_first_row_of_gaps_is_no_title(table):
    assert table("a,,\nb,1,2\na,3,4\n", header=False, target="1").y_train.tolist() == list("aba")


def test_spaces_in_cells_do_not_part_columns(table):
    assert table("when,n,y\n2024-01-01 10:00,5,0\n2024-01-01 11:00,6,1\n").feature_names == ["n"]
    one = Schema(features=["body mass"])
    data = table("body mass\n1 200\n3 400\n", schema=one, needs_labels=False)
    assert data.X_train.tolist() == [[1200], [3400]]


def test_an_empty_cell_between_tabs_is_a_gap_and_a_late_extra_tab_is_not(table):
    data = table("a\tb\ty\n1\t\tp\n" + "2\t3\tq\n" * 200 + "4\t\t5\tp\n")
    assert_array_equal(data.X_train.iloc[[0, -1]], [[1, np.nan], [4, 5]])


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_a_compressed_table(tmp_path, monkeypatch, suffix, module):
    path = tmp_path / f"t.CSV.{suffix}"
    path.write_bytes(module.compress(GERMAN.encode()))
    assert load(path).X_train.tolist() == X
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match=f"{suffix} is damaged"):
        load(path)
    path.write_bytes(module.compress(CLEAN.encode() + b"\n" * 10**5))
    monkeypatch.setattr("fastcls.datasets._checks.MAX_BYTES", 10**4)
    with pytest.raises(ValueError, match="limit"):
        load(path)


def test_no_pattern_has_a_possessive_group():
    """Python 3.11.0 to 3.11.4 match those wrongly."""
    for source in Path(fastcls.__file__).parent.rglob("*.py"):
        assert not re.search(r"\)([*+?]|\{[\d,]+\})\+", source.read_text("utf-8")), source
