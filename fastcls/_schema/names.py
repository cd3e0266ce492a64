"""Looks a table's columns up by name, whatever the letter case and spacing."""

from collections import defaultdict
from collections.abc import Sequence

from fastcls._schema.cells import folded

_MOST_SHOWN = 12  # names in a message


class ColumnFinder:
    """`source` names the table in messages. `listing` leads up to its names, `advice` follows."""

    def __init__(
        self, source: object, names: Sequence[str], listing: str = "It has", advice: str = ""
    ) -> None:
        self.source = source
        self.names = names
        self.listing = listing
        self.advice = advice
        self.places = defaultdict[str, list[int]](list)
        for place, name in enumerate(names):
            self.places[_key(name)].append(place)

    def alike(self, *names: str) -> list[int]:
        return [place for name in names for place in self.places[_key(name)]]

    def find(self, name: str) -> int:
        """The column that is spelled exactly so, or else the one that is spelled alike."""
        found = [place for place in self.alike(name) if self.names[place] == name]
        found = found or self.alike(name)
        if len(found) > 1:
            raise ValueError(f"{self.source} has {len(found)} columns named {name!r}. Rename one.")
        if not found:
            shown = ", ".join(map(repr, self.names[:_MOST_SHOWN]))
            if len(self.names) > _MOST_SHOWN:
                shown += ", ..."
            raise ValueError(
                f"{self.source} has no column {name!r}. {self.listing} {shown}.{self.advice}"
            )
        return found[0]

    def places_of(self, names: Sequence[str], vectors: dict[str, range]) -> set[int]:
        """The name of a column of vectors stands for all of its entries."""
        return {place for name in names for place in vectors.get(name) or [self.find(name)]}

    def find_all(self, names: Sequence[str]) -> list[int]:
        places = [self.find(name) for name in names]
        if len(set(places)) < len(places):
            raise ValueError(
                f"{self.source} lacks a column: some of the features differ only in letter case."
            )
        return places


def names_by_position(source: object, width: int, orders: Sequence[Sequence[str]]) -> list[str]:
    """Names for columns that have none: the first of the known orders that is as wide."""
    for order in orders:
        if len(order) == width:
            return list(order)
    widths = " or ".join(map(str, sorted({len(order) for order in orders})))
    raise ValueError(f"{source} has {width} columns without names, where {widths} are expected.")


def _key(name: str) -> str:
    return folded(name).removeprefix("# ")  # np.savetxt starts its header so


def vector_names(name: str, length: int) -> list[str]:
    """A column of vectors counts as one column for each entry."""
    return [f"{name}[{entry}]" for entry in range(length)]
