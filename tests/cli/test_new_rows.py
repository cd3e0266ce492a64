"""What the training rows showed decides how later ones are read, by the command and by Python."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastcls


def write(name, cells, delimiter="\t", labels=None):
    columns = {"c": cells, "other": "k"} | ({} if labels is None else {"label": labels})
    pd.DataFrame(columns).to_csv(name, sep=delimiter, index=False)


@pytest.fixture
def nearest(cli):
    """For new cells, the place of the nearest training cell; or the message."""

    def nearest(trained, new, flags="", fit_flags=""):
        trained, new = trained.split("|"), new.split("|")
        write("t.csv", trained, labels=range(len(trained)))
        assert cli(f"fit t.csv --model knn --set n_neighbors=1 -o m {fit_flags}")[0] == 0
        write("new.csv", new)
        status, out, err = cli(f"predict m new.csv {flags}")
        frame = pd.DataFrame({"c": new, "other": "k"})
        if status:
            with pytest.raises(ValueError, match="column 'c'"):
                fastcls.load("m").predict(frame)
            return err
        found = [int(line) for line in out.split()[1:]]
        assert flags or fastcls.load("m").predict(frame).tolist() == found
        return found

    return nearest


@pytest.mark.parametrize(
    ("trained", "new", "expected"),
    [
        ("100|1250|5000", "1.250|100|5.000", [1, 0, 2]),
        ("100|1250|5000", "1,250", [1]),
        ("0,5|1,25|1250", "1,250", [1]),
        ("0,5|1,25|1.250", "1.250", [2]),
        ("0.5|1.25|1,250", "1,250|1.250", [2, 1]),
        ("0.5|1.25|1250", "1.250", [1]),
        ("0.5|1.25|1250", "1,250|0,5", [1, 0]),
        ("0.5|1.25|9", "1,250", [1]),
        ("18|30|90", "30.125", [1]),
        ("5%|50%", "50 %|0.05", [1, 0]),
        ("5 kg|50 kg", "50|5kg", [1, 0]),
        ("$5|$50", "50", [1]),
        ("EU|NA|AS|", "na|NA||eu", [1, 1, 3, 0]),
        ("red||blue", "NULL|NA|Red", [1, 1, 0]),
    ],
)
def test_cells_are_read_as_in_training(nearest, trained, new, expected):
    assert nearest(trained, new) == expected


@pytest.mark.parametrize(
    ("trained", "new", "cause"),
    [
        ("0|1250|5000", "7|1.250", "row 3, column 'c' has '1.250', whose mark"),
        ("100.5|1250|5000", "1.250", "row 2, column 'c' has '1.250', whose mark"),
        ("0.5|1.25|1250", "0,5|1.250", "row 3, column 'c' has '1.250', whose mark"),
        ("5 kg|50 kg", "50 lb", "has '50 lb', but the training rows had the unit 'kg'"),
        ("5 kg|50 kg", "50000", "has 50000, but the training rows had the unit 'kg'"),
        ("5%|50%", "5", "has 5, but the training rows had the unit '%'"),
        ("5|50", "50%", "has '50%', but the training rows had no unit"),
        ("5|50", "|NULL", "column 'c' is empty in every row"),
        ("a|b", "|", "column 'c' is empty in every row"),
        ("yes|no|" * 3 + "no", "TRUE|FALSE", "no row has a category of the training rows"),
    ],
)
def test_what_cannot_be_read_so_is_refused(nearest, trained, new, cause):
    message = nearest(trained, new)
    assert "new.csv" in message
    assert cause in message


def test_options_settle_it(nearest):
    assert nearest("0|1250|5000", "1.250", "--decimal ,") == [1]
    assert nearest("0|1250|5000", "1.250", "--decimal .") == [0]
    assert nearest("0|-999|5", "-999|5", fit_flags="--missing -999") == [1, 2]
    assert nearest("0||5", "none?|5", "--missing none?") == [1, 2]


def test_a_few_rows_may_have_only_gaps_or_new_categories(nearest):
    assert nearest("1|3|5", "") == [1]
    assert nearest("1||5", "||") == [1] * 3
    assert "empty in every row" in nearest("1||5", "|" * 20)
    colours = "red|blue|green|" * 3 + "red"
    assert len(nearest(colours, "purple")) == 1
    assert "has 'purple', and no row" in nearest(colours, "purple|pink")


@pytest.mark.parametrize(
    ("trained", "new"),
    [
        ("0.1|0.2", "0,1|0,20"),
        ("0,1|0,2", "0.10000000149011612|.2"),
        ("1250|2500", "1.250|2,500"),
        ("007|8", "7.0|8"),
        (f"{2**60}|{2**60 + 1}", f"{2**60}|{2**60 + 1}"),
    ],
)
def test_a_category_goes_by_its_value(nearest, trained, new):
    assert nearest(trained, new, fit_flags="--categorical c") == [0, 1]


def test_codes_that_a_float_has_cut_are_refused(nearest):
    nearest(f"{2**60}|{2**60 + 1}", str(2**60))
    with pytest.raises(ValueError, match="a code that a float cannot hold"):
        fastcls.load("m").predict(pd.DataFrame({"c": [2.0**60], "other": "k"}))


def test_a_wide_file_is_read_so_too(cli, rng):
    table = pd.DataFrame(rng.integers(100, 5000, (12, 70))).add_prefix("g")
    table.assign(label=range(12)).to_csv("t.csv", index=False)
    cli("fit t.csv --model knn --set n_neighbors=1 -o m")
    table.map(lambda grams: f"{grams:,}".replace(",", ".")).to_csv("new.csv", index=False)
    assert cli("predict m new.csv")[1].split()[1:] == list(map(str, range(12)))


def test_words_that_pandas_takes_for_gaps(nearest):
    nearest("Low|None|High", "Low")
    assert fastcls.load("m").predict(pd.read_csv("t.csv", sep="\t")).tolist() == [0, 1, 2]
    nearest("EU|NA|", "EU")
    model = fastcls.load("m")
    with pytest.raises(ValueError, match=r"row 1, column 'c' is NaN.*keep_default_na=False"):
        model.predict(pd.read_csv("t.csv", sep="\t"))
    whole = pd.read_csv("t.csv", sep="\t", keep_default_na=False)
    assert model.predict(whole).tolist() == [0, 1, 2]


def test_predictions_carry_the_ids_that_were_left_out(cli):
    ids = [f"{7 * i:04}" for i in range(20)]
    table = pd.DataFrame(
        {"row": range(20), "plot_id": np.arange(20) // 2, "TreeId": ids, "x": np.arange(20) / 3}
    )
    table.assign(label=table.x > 3).to_csv("t.csv", index=False)
    cli("fit t.csv --model knn -o m")
    out = pd.read_csv(io.StringIO(cli("predict m t.csv")[1]), dtype=str)
    assert (out.columns.tolist(), out.TreeId.tolist()) == (["TreeId", "prediction"], ids)
    Path("new.csv").write_text(",x\n5,0.1\n")
    assert cli("predict m new.csv")[1] == "id,prediction\n5,False\n"


def test_a_thousand_among_categories_is_not_taken_for_one(nearest):
    flags = "--categorical c"
    assert nearest("1|1.000|0,5", "1000|1|0.5", fit_flags=flags) == [1, 0, 2]
    message = nearest("1|1000|2", "2|1.000", fit_flags=flags)
    assert "row 3, column 'c' has '1.000', whose mark" in message
    assert nearest("1|1000|2", "2|1.000", "--decimal ,", flags) == [2, 1]
    assert nearest("1|1000|2", "2|1.000", "--decimal .", flags) == [2, 0]
