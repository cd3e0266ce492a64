"""What a caller asks of a reader."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Request:
    target: str | None = None  # the label column or array, or the .npy file of labels
    id: str | None = None  # a column that is kept as text and is no feature
    header: bool = True
    encoding: str = "utf-8"
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    needs_labels: bool = True  # False at prediction

    # What a fitted model expects of new rows.
    columns: Sequence[str] | None = None  # exactly these features, in this order
    column_orders: Sequence[Sequence[str]] = ()  # the names that a table without a header may have
    allows_gaps: bool = True
    row_shape: tuple[int, ...] | None = None  # to which images and LIBSVM rows are brought
    first_index: int | None = None  # of LIBSVM's features

    def refuse_columns(self, path: Path, *, takes_target: bool = False) -> None:
        """Only a table has columns. Those that a fitted model names are not the user's mistake."""
        if not self.needs_labels:
            return
        named = [("id column", self.id), *(("column", name) for name in self.drop)]
        if self.columns is None:
            named += [("column", name) for name in self.categorical]
        if not takes_target:
            named.insert(0, ("target column", self.target))
        for role, name in named:
            if name is not None:
                raise ValueError(f"{path} is not a table, so it has no {role} {name!r}.")
