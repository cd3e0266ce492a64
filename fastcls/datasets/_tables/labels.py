"""A table's labels: text, as typed."""

import re
import warnings
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
from numpy import ndarray

from fastcls._schema.cells import is_missing, read_cell
from fastcls.datasets._checks import as_strings
from fastcls.datasets._dataset import Dataset
from fastcls.datasets._tables.header import Header


class Labels(NamedTuple):
    values: ndarray  # of the rows that have one
    is_labelled: ndarray
    notes: list[str]


def read_labels(header: Header, place: int, texts: list[str]) -> Labels:
    """Among numbers, `NA` or `?` is a missing label. Among words it may be a name, and stays."""
    composed = {text: normalize("NFC", text) for text in set(texts)}  # é, however it is encoded
    counts = Counter(composed[text] for text in texts)
    markers = [label for label in counts if is_missing(label)]
    are_numbers = not any(isinstance(read_cell(label), str) for label in counts)
    absent = set(markers) if are_numbers else {""}
    is_labelled = np.array([text not in absent for text in texts])
    if not is_labelled.any():
        raise ValueError(f"{header.path}: column {header.names[place]!r} has no labels.")
    notes = [
        f"The label {label!r} counts as a class. If its {counts[label]:,} rows have none, empty it."
        for label in markers
        if label not in absent
    ]
    values = as_strings([composed[text] for text in texts if text not in absent])
    return Labels(values, is_labelled, notes)


def warn_of_twins(path: Path, data: Dataset) -> None:
    """Cat and cat, or 1 and 1.0, are probably one class, but only the user can tell."""
    seen: dict[str, str] = {}
    for label in dict.fromkeys(data.y_train.tolist()):
        key = re.sub(r"\.0*$", "", normalize("NFKC", label).casefold())
        twin = seen.setdefault(key, label)
        if twin != label and len(twin + label) > 2:  # a and A are classes of handwriting
            warnings.warn(
                f"{path}: column {data.target!r} has both {twin!r} and {label!r}, "
                "which count as two classes. If they are one, spell them alike.",
                stacklevel=4,  # the caller of load
            )
            return
