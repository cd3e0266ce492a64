"""What is known of a table before its cells are read."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Header:
    path: Path
    names: list[str]
    row: int | None = None  # in which we found the names, unless the format states them
    sample: list[list[str]] = field(default_factory=list)  # the first rows below it
    notes: tuple[str, ...] = ()
    vectors: dict[str, range] = field(default_factory=dict)  # the columns that each one became
    unreadable: dict[int, str] = field(default_factory=dict)  # and what they hold
    categorical: list[int] = field(default_factory=list)  # the columns that the format calls so
    index: list[int] = field(default_factory=list)  # the columns that name the rows

    def fault(self, row: int, place: int, what: str) -> ValueError:
        column = repr(self.names[place]) if self.names[place] else place + 1
        return ValueError(f"{self.path}: row {row}, column {column} {what}.")
