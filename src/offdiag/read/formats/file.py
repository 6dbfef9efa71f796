"""What every format gives: columns with their first cells, and SQL for all the rows."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from offdiag.arrays import Label
from offdiag.errors import InputError
from offdiag.inputs.coding import Unranked, order_of
from offdiag.inputs.options import Options
from offdiag.read import cells
from offdiag.read.reading import Reading
from offdiag.read.source import Dataset

MAX_COLUMNS = 5_000
# What an .npz or JSON file calls its list of classes.
CLASS_LISTS = ("classes", "classes_", "class_names")


@dataclass(frozen=True)
class Asked:
    """What the user said, as far as it bears on how a file is laid out."""

    reading: Reading
    options: Options
    # The column names that they gave, which help to find the header.
    names: Collection[str]
    # False where they named the predictions or scores, or gave the truth in another file.
    may_be_matrix: bool
    # Whether no other file is paired with this one.
    alone: bool


@dataclass(frozen=True)
class Scan:
    """A query whose columns are c0, c1 and so on. Files that share `before` and `after` are read as one."""

    before: str
    paths: tuple[str, ...] = ()
    after: str = ""

    @property
    def sql(self) -> str:
        return f"{self.before}[{', '.join(self.paths)}]{self.after}" if self.paths else self.before


@dataclass(frozen=True)
class Layout:
    """Of UTF-8 text whose first line is a header beyond doubt."""

    header_line: str
    separator: str
    suffix: str
    gzipped: bool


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
    # The options of `Reading` that have a meaning for this file, among those that suit only some formats.
    options: frozenset[str] = frozenset()
    # The orders in which the file stores a categorical column's values, given the column's name.
    orders: Callable[[str], Iterable[tuple[Label, ...]]] = lambda _: ()
    # Whether it is a saved confusion matrix. Its rows are then the cells: the truth, the prediction and the amount.
    is_matrix: bool = False
    # Set where the next shards, if they start with the same line, may be read in the same way.
    layout: Layout | None = None

    def taking(self, *options: str) -> Self:
        return replace(self, options=self.options.union(options))

    def noting(self, *details: str) -> Self:
        return replace(self, details=(*details, *self.details))

    def with_classes(self, saved: Mapping[str, Sequence[Any]]) -> Self:
        """`saved` holds, by name, what the file has beside its columns."""
        classes = next((list(map(str, saved[key])) for key in CLASS_LISTS if key in saved), None)
        return replace(self, columns=[replace(c, classes=classes) for c in self.columns]) if classes else self


def declared_order(classes: Sequence[str]) -> tuple[Label, ...]:
    """Classes as a file lists them. Numbers keep their own order, since tools sort them as text or not at all."""
    numbers = {each: cells.number(each) for each in classes}
    if None in numbers.values():
        return order_of(classes, ranked=False)
    return Unranked(sorted(classes, key=lambda each: numbers[each] or 0))


def by_row(name: str, unit: str = "row") -> Callable[[int], str]:
    return lambda row: f"{unit} {row + 1:,} of {name}"


def check_width(name: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{name} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Save wide scores as one list column or as a .npy matrix."
        )
