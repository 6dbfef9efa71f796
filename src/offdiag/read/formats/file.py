"""What every format gives: columns with their first cells, and SQL for all the rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from offdiag.arrays import Label
from offdiag.errors import InputError
from offdiag.read.source import Dataset

MAX_COLUMNS = 5_000
# What an .npz or JSON file calls its list of classes.
CLASS_LISTS = ("classes", "classes_", "class_names")


@dataclass(frozen=True)
class Scan:
    """A query whose columns are c0, c1 and so on. Files that share `before` and `after` are read as one."""

    before: str
    paths: tuple[str, ...] = ()
    after: str = ""

    @property
    def sql(self) -> str:
        return f"{self.before}[{', '.join(self.paths)}]{self.after}" if self.paths else self.before


@dataclass(frozen=True, eq=False)
class File(Dataset):
    scan: Scan
    # Where a row, counted from 0, stands in the file: "line 7 of a.csv".
    place: Callable[[int], str]
    # What the user should know of how the file was read: its encoding, its sheet, skipped lines.
    details: tuple[str, ...] = ()
    encoding_guessed: bool = False
    # Set where DuckDB reads a text file as it lies: gives a copy with its irregular rows mended, or refuses them.
    tidied: Callable[[], File] | None = None
    # Those of `separator`, `header` and `sheet` that have a meaning for this file.
    options: frozenset[str] = frozenset()
    # The orders in which the file stores a categorical column's values, given the column's name.
    orders: Callable[[str], Iterable[tuple[Label, ...]]] = lambda _: ()

    def with_classes(self, saved: Mapping[str, Sequence[Any]]) -> Self:
        """`saved` holds, by name, what the file has beside its columns."""
        classes = next((list(map(str, saved[key])) for key in CLASS_LISTS if key in saved), None)
        return replace(self, columns=[replace(c, classes=classes) for c in self.columns]) if classes else self


def by_row(name: str, unit: str = "row") -> Callable[[int], str]:
    return lambda row: f"{unit} {row + 1:,} of {name}"


def check_width(name: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{name} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Save wide scores as one list column or as a .npy matrix."
        )
