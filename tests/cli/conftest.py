import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from fastcls.cli import main


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command line in tmp_path. Returns the status, standard output and standard error."""
    monkeypatch.chdir(tmp_path)
    return lambda line: (main(line.split()), *capsys.readouterr())


@pytest.fixture
def table(tmp_path, rng):
    """In t.csv `size` tells the class, and `noise` drowns it unless the columns are scaled."""
    rows = [
        f"{i:03},{i % 2 + rng.uniform(0, 0.1):.4f},{rng.uniform(0, 1e5):.1f},{label}"
        for i, label in enumerate(["=1+1", "$x$"] * 20)
    ]
    (tmp_path / "t.csv").write_text("\n".join(["key,size,noise,label", *rows]))
    (tmp_path / "new.csv").write_text("Noise,key,size\n500,=2+2,0.05\n90000,007,1.05\n")


@pytest.fixture
def photos(tmp_path):
    for name, level in ("dark", 0), ("light", 200):
        (tmp_path / "photos" / name).mkdir(parents=True)
        for i in range(4):
            image = Image.fromarray(np.full((4, 6, 3), level + i, np.uint8))
            image.save(tmp_path / "photos" / name / f"{i}.png")


@pytest.fixture
def report(cli):
    """The JSON of a command that must succeed."""

    def run(line):
        status, out, err = cli(f"{line} --json")
        assert status == 0, err
        return json.loads(out, parse_constant=pytest.fail)

    return run


@pytest.fixture
def messages(tmp_path, rng):
    """In m.csv a fifth are spam, which mostly speaks of a prize where the others speak of lunch."""
    is_spam = np.arange(200) % 5 == 0
    words = [f"{first}{second}" for first in "bdfgk" for second in ("ar", "en", "it", "ol")]
    telling = np.where(is_spam ^ (rng.random(200) < 0.05), "prize", "lunch")
    table = pd.DataFrame(
        {
            "message": [" ".join([*rng.choice(words, 5), word]) for word in telling],
            "hour": rng.normal(12, 3, 200).round(2),
            "label": np.where(is_spam, "spam", "ham"),
        }
    )
    table.to_csv(tmp_path / "m.csv", index=False)
    return table
