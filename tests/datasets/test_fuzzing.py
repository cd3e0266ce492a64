"""Damaged files give a ValueError or an OSError, and nothing else.

Set FUZZ_SECONDS to go on for so long with each form.
"""

import gzip
import io
import os
import pickle
import random
import struct
import time
import zipfile
from contextlib import suppress
from itertools import count

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save as to_safetensors

from fastcls._schema.schema import Schema
from fastcls.datasets._read import read
from fastcls.datasets._request import Request

ROUNDS = 150
TABLE = pd.DataFrame(
    {
        "id": range(12),
        "size": [1.5, None, 1200, -3] * 3,
        "colour": ["red", 'a,"b"\nc', None] * 4,
        "label": ["x", "y"] * 6,
    }
)
TOKENS = [*b'" "" , ; | . - 0 9 : # ? NA inf 1e999 1,200 Total label id True \0 \xff'.split(b" ")]
TOKENS += [b" ", b"\t", b"\n", b"\r", b"\n\n", "\ufeff".encode(), "٣".encode(), b"9" * 5000]
REQUESTS = [
    Request(),
    Request(header=False),
    Request(target="size", categorical=("id",)),
    Request(needs_labels=False),
    Request(numbers=("id",), drop=("size",)),
    Request(needs_labels=False, schema=Schema(features=["size"])),
]


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


def idx(*shape):
    return struct.pack(f">4B{len(shape)}I", 0, 0, 8, len(shape), *shape) + bytes(np.prod(shape))


BATCH = pickle.dumps({b"data": np.zeros((1, 3072), np.uint8), b"fine_labels": [3]}, 2)
IDX = {
    f"{part}-{kind}-ubyte": idx(*shape)
    for part in ("train", "t10k")
    for kind, shape in [("images-idx3", (2, 2, 2)), ("labels-idx1", (2,))]
}
ARFF = b"""@relation r
@attribute size numeric
@attribute 'id' {'a b', c}
@attribute label {x, y}
@data
1.5,'a b',x
?,c,y
"""
FORMS = {
    "csv": {"t.csv": TABLE.to_csv(index=False).encode()},
    "semicolons": {"t.csv": b"Title\n" + TABLE.to_csv(sep=";", decimal=",").encode()},
    "wide": {"t.csv": pd.DataFrame(np.eye(3, 70) / 2).assign(label=1).to_csv().encode()},
    "spaces": {"t.txt": TABLE.drop(columns="colour").to_csv(sep=" ", na_rep="NA").encode()},
    "gzip": {"t.csv.gz": gzip.compress(TABLE.to_csv().encode(), mtime=0)},
    "arff": {"t.arff": ARFF},
    "workbook": {"t.xlsx": written(TABLE.to_excel)},
    "parquet": {"t.parquet": TABLE.assign(v=[[1.0, 2.0]] * 12).to_parquet(compression=None)},
    "libsvm": {"rows": b"+1 1:0.5 3:2\n-1 2:1 # note\n"},
    "npz": {"d.npz": written(lambda file: np.savez(file, X=np.eye(3), y=["a", "b", "a"]))},
    "safetensors": {"d.safetensors": to_safetensors({"x": np.eye(3), "y": np.arange(3)})},
    "idx": IDX,
    "cifar pickle": {"train": BATCH, "test": BATCH},
}


def mutated(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(content) + 1)
        if len(content) > 3000 and rng.random() < 0.7:  # the structure is at the ends
            start = rng.randrange(-200, 200) % len(content)
        source = rng.randrange(len(content) + 1)
        insert = rng.choice([rng.choice(TOKENS), rng.randbytes(1), content[source:][:20], b""])
        content[start : start + rng.choice([0, 1, len(insert), 20])] = insert
    return bytes(content)


def mutated_within(content, rng):
    """A member of a zip file, with a checksum that passes."""
    with zipfile.ZipFile(io.BytesIO(content)) as old:
        members = {name: old.read(name) for name in old.namelist()}
    name = rng.choice([name for name in members if "sheet" in name or "npy" in name])
    members[name] = mutated(members[name], rng)
    with zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        for name, member in members.items():
            new.writestr(name, member)
    return file.getvalue()


@pytest.mark.parametrize("form", FORMS)
def test_damage_is_refused_or_read(tmp_path, form):
    files, rng = FORMS[form], random.Random(0)
    path = tmp_path if len(files) > 1 else tmp_path / next(iter(files))
    deadline = time.monotonic() + float(os.environ.get("FUZZ_SECONDS", 0))
    for round_ in count():
        damaged = rng.choice(list(files)) if round_ else None
        for name, content in files.items():
            if name == damaged:
                is_within = content.startswith(b"PK") and rng.random() < 0.8
                content = (mutated_within if is_within else mutated)(content, rng)
            (tmp_path / name).write_bytes(content)
        if damaged is None:
            assert read(path, Request()).y_train.size
        with suppress(ValueError, OSError):
            data = read(path, rng.choice(REQUESTS))
            assert data.y_train is None or len(data.y_train) == data.X_train.shape[0]
        if round_ >= ROUNDS and time.monotonic() > deadline:
            break
