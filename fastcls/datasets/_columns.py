"""Decides which columns of a table are the features, the labels and the ids."""

from collections import defaultdict
from typing import NamedTuple
from unicodedata import normalize

from fastcls.datasets._request import Request
from fastcls.datasets._rows import NUMBER, Layout


class Roles(NamedTuple):
    features: list[int]
    target: int | None
    id: int | None


def find_roles(layout: Layout, request: Request) -> Roles:
    path, names = layout.path, layout.names
    places = defaultdict(list)
    for at, name in enumerate(names):
        places[_key(name)].append(at)

    def find(name: str) -> int:
        alike = places[_key(name)]
        found = [at for at in alike if names[at] == name] or alike
        if len(found) > 1:
            raise ValueError(f"{path} has {len(found)} columns named {name!r}. Rename one.")
        if not found:
            shown = ", ".join(map(repr, names[:12])) + ", ..." * (len(names) > 12)
            raise ValueError(f"{path} has no column {name!r}. Row {layout.header} names {shown}.")
        return found[0]

    features = [] if request.columns is None else [find(name) for name in request.columns]
    if len(set(features)) < len(features):
        raise ValueError(f"{path} lacks a column: some of the features differ only in letter case.")
    target = None
    if request.target is not None and (request.needs_labels or places[_key(request.target)]):
        target = find(request.target)
    free = {at for at, name in enumerate(names) if name} - {*features, target}
    ids = find(request.id) if request.id is not None else min(free & {*places["id"]}, default=None)
    free -= {ids}
    if request.target is None and (request.needs_labels or request.columns is None):
        usual = [at for key in ("label", "class", "target") for at in places[key] if at in free]
        usual = usual or [at for at in places["y"] if at in free]  # y is often a coordinate
        if len(usual) > 1:
            options = " or ".join(repr(names[at]) for at in usual)
            raise ValueError(f"{path}: the labels could be {options}. Name one as the target.")
        target = usual[0] if usual else None
    if request.columns is None:
        _check_header(layout, [at for at in (target, ids) if at is not None])
    if target is None and request.needs_labels:
        target = max(free, default=None)
    if request.columns is None:
        features = [find(names[at]) for at in sorted(free - {target})]
    if not features or (target is None and request.needs_labels):
        raise ValueError(
            f"{path} needs a column of labels and at least one of features, "
            "separated by commas, semicolons or tabs."
        )
    for at in {target, ids} & {*features}:
        raise ValueError(f"{path}: {names[at or 0]!r} is a feature, so it cannot be labels or ids.")
    if ids is None and not names[0] and any(row[0] for row in layout.sample):
        ids = 0  # the index, as pandas and R write it
    return Roles(features, target, ids)


def _key(name: str) -> str:
    return " ".join(normalize("NFC", name).casefold().split())


def _check_header(layout: Layout, named: list[int]) -> None:
    """Refuse a first row that looks like data, unless a name that we sought shows it is not."""
    names, sample = layout.names, layout.sample
    if any(all(row[at : at + 1] != [names[at]] for row in sample) for at in named):
        return
    above = [name for name, cell in zip(names, sample[0]) if name and NUMBER.fullmatch(cell)]
    counted = len(above) > 3 and above == list(map(str, range(len(above))))  # pandas' default
    if 2 * sum(bool(NUMBER.fullmatch(name)) for name in above) > len(above) and not counted:
        raise ValueError(
            f"{layout.path}: row {layout.header} looks like data, not a header. Start with a row "
            "that names every column; if the names are numbers, name the target."
        )
