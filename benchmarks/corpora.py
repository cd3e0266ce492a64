"""Texts with topics, from Debian's `fortunes` and `wordnet-base`."""

import re
from pathlib import Path

FORTUNES = Path("/usr/share/games/fortunes")
WORDNET = Path("/usr/share/wordnet")


def fortunes() -> list[tuple[str, str]]:
    if not FORTUNES.is_dir():
        raise SystemExit(f"There is no folder {FORTUNES}. Install Debian's fortunes.")
    topics = sorted(path for path in FORTUNES.iterdir() if path.is_file() and not path.suffix)
    return [
        (text, path.name)
        for path in topics
        for text in re.split(r"(?m)^%$", path.read_text("utf-8"))
        if text.strip()
    ]


def glosses() -> list[tuple[str, str]]:
    """WordNet's definitions. A line's second field is one of 45 topics."""
    files = [WORDNET / f"data.{kind}" for kind in ("noun", "verb", "adj", "adv")]
    lines = [line for file in files for line in file.read_text("latin-1").splitlines()]
    return [(line.split("|", 1)[1], line.split()[1]) for line in lines if not line.startswith(" ")]
