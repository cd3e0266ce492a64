"""What a caller asks of a reader."""

from dataclasses import dataclass, field
from pathlib import Path

from fastcls._schema.features import Reading
from fastcls._schema.gaps import Gaps
from fastcls._schema.schema import Schema


@dataclass(frozen=True)
class Request:
    target: str | None = None  # the label column or array, or the .npy file of labels
    id: str | None = None  # a column that is kept as text and is no feature
    header: bool = True
    encoding: str = "utf-8"
    sheet: str | None = None
    reading: Reading = field(default_factory=Reading)
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    group: str | None = None  # a column whose rows belong together
    time: str | None = None  # a column that puts the rows in order
    needs_labels: bool = True  # False at prediction

    # What a fitted model expects of new rows.
    schema: Schema | None = None
    row_shape: tuple[int, ...] | None = None  # to which images and LIBSVM rows are brought

    @property
    def features(self) -> list[str] | None:
        """Exactly these columns, in this order."""
        return self.schema.features if self.schema else None

    @property
    def gaps(self) -> Gaps:
        return (self.schema or Schema()).gaps(self.reading.missing)

    @property
    def first_index(self) -> int | None:
        """Of LIBSVM's features."""
        return self.schema.first_index if self.schema else None

    def refuse_columns(self, path: Path, *, takes_target: bool = False) -> None:
        """Only a table has columns. Those that a fitted model names are not the user's mistake."""
        if not self.needs_labels:
            return
        columns = *self.drop, *self.categorical, *self.numbers, *self.text, self.group, self.time
        named = [("id column", self.id), *(("column", name) for name in columns)]
        if not takes_target:
            named.insert(0, ("target column", self.target))
        for role, name in named:
            if name is not None:
                raise ValueError(f"{path} is not a table, so it has no {role} {name!r}.")
