"""Numbers as people write them, in training rows."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastcls._schema.spelling import read_number
from fastcls.datasets import load


@pytest.fixture
def column(tmp_path):
    def column(cells, delimiter="\t", beside="7", **options):
        rows = [["a", "b", "label"], *([cell, beside, "p"] for cell in cells.split("|"))]
        lines = (delimiter.join(f'"{cell}"' for cell in row) for row in rows)
        (tmp_path / "t.csv").write_text("\n".join(lines), "utf-8")
        return load(tmp_path / "t.csv", **options).X_train[:, 0].tolist()

    return column


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("3,095.25|1,200", [3095.25, 1200]),
        ("3.095,25|1.200", [3095.25, 1200]),
        ("1,234,567|76,705", [1234567, 76705]),
        ("12,34,567|1'200.5|1 200", [1234567, 1200.5, 1200]),
        ("$3,095.25|-$5|$-6|($7.50)|8", [3095.25, -5, -6, -7.5, 8]),
        ("1.200,50 €|€ 3", [1200.5, 3]),
        ("$4,032|$1,500", [4032, 1500]),
        ("7.5 L/100km|8 l/100km", [7.5, 8]),
        ("55kg|60kg", [55, 60]),
        ("CHF 12|CHF 13.5", [12, 13.5]),
        ("80.3%|7 %|0", [0.803, 0.07, 0]),
        ("71.5 kg|80kg|0", [71.5, 80, 0]),
        ("1 year|2 Years", [1, 2]),
        ("−3 °C|4,5 °C", [-3, 4.5]),
        ("980|1,250|2,300", [980, 1250, 2300]),
        ("1.250|2.300", [1.25, 2.3]),
        ("7|1.125|2.375", [7, 1.125, 2.375]),
    ],
)
def test_numbers_are_read(column, cells, values):
    assert column(cells) == values


def test_other_columns_show_the_mark(column):
    assert column("1.250|2.300", beside="0,5") == [1250, 2300]
    assert column("1,250|2,300", beside="0,5") == [1.25, 2.3]
    assert column("1,250|2,300", ",", beside="$0.50") == [1250, 2300]
    assert column("1.250|" * 200 + "2.300", beside="") == [1.25] * 200 + [2.3]


@pytest.mark.parametrize(
    ("cells", "delimiter", "beside"),
    [
        ("1,250|2,300", ",", "7"),
        ("1.250|2.300", ";", "7"),
        ("980|1.250", "\t", "7"),
        ("980|" * 200 + "1.250", "\t", "7"),
        ("980|1.250", ",", "0.38"),
        ("980|" * 200 + "1.250", ",", "0.38"),
        ("1.250 €|2.300 €", ",", "7"),
        ("500|1.000", "\t", "7"),
        ("1.250|2.300", ",", "1,2"),
    ],
    ids=range(9),
)
def test_two_ways_are_refused_until_the_mark_is_named(column, cells, delimiter, beside):
    with pytest.raises(ValueError, match=r"row \d+, column 'a' has '1[.,]\d+.*--decimal"):
        column(cells, delimiter, beside)
    low, high = sorted(column(cells, delimiter, beside, decimal=mark)[-1] for mark in ".,")
    assert high == 1000 * low


def test_a_late_cell_shows_what_the_earlier_ones_meant(column, monkeypatch):
    monkeypatch.setattr("fastcls.datasets._tables.gather.BLOCK", 1)
    assert column("1.250|" * 600 + "1.234.567") == [1250] * 600 + [1234567]


@given(
    st.decimals(-(10**12), 10**12, places=2),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "${}", "{} €", "EUR {}", "{} km/h"]),
)
def test_any_amount_in_any_notation(amount, marks, form):
    digits = f"{abs(amount):,.2f}".translate(str.maketrans(",.", marks))
    number = read_number("-" * (amount < 0) + form.format(digits))
    assert (Decimal(repr(number.value)), number.mark) == (amount, marks[1])


@pytest.mark.parametrize(
    "text", ["1,2,3", "1.2.3", "01.02.2024", "1,234.567,8", "--5", "5-", "A12", "Lot 12", "1e999"]
)
def test_what_is_no_number(text):
    assert read_number(text) is None
