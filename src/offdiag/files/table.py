"""What every reader returns: named columns, a sample of their cells, and SQL for all the rows."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from numpy.typing import NDArray

from offdiag.errors import InputError
from offdiag.files import cells
from offdiag.files.names import Name, parse_name
from offdiag.lazy import cached_property

SAMPLE_ROWS = 2_000
MAX_COLUMNS = 5_000
# What an .npz or JSON file calls its list of classes.
CLASS_LISTS = ("classes", "classes_", "class_names")


class RowError(InputError):
    """A fault that rows of bare separators, deep in a large text file, could also explain."""


@dataclass(frozen=True)
class Reading:
    """How to read files, where the user has said. None leaves it to be found."""

    truth_file: Any = None
    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    sheet: str | None = None
    label_separator: str | None = None
    ignore_case: bool = False
    row_order: bool = False
    # Metrics that the caller will ask for. If one needs scores, even a large file keeps them.
    metrics: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Column:
    # A column that the file does not name is called by its position, from 1.
    name: str
    sample: Sequence[str]
    named: bool = True
    storage: Literal["text", "number", "list"] = "text"
    # A 2-D array stays in NumPy, and SQL sees only the number of its row.
    matrix: NDArray[Any] | None = None
    # The list of classes that the file saves beside its columns, which orders a list of scores.
    classes: Sequence[str] = ()

    @cached_property
    def role(self) -> Name:
        return parse_name(self.name if self.named else "")

    @cached_property
    def filled(self) -> list[str]:
        """The sample's cells that hold something."""
        return [cell for cell in map(cells.plain, self.sample) if not cells.is_missing_number(cell)]

    @cached_property
    def numbers(self) -> list[float] | None:
        """The sample as numbers, NaN where there is none; None unless nearly every cell is one."""
        found = [cells.number(cell) for cell in self.sample]
        count = sum(value is not None for value in found)
        if not count or count < 0.6 * len(self.filled):
            return None
        return [float("nan") if value is None else value for value in found]


@dataclass(frozen=True)
class Scan:
    """A query whose columns are c0, c1 and so on. Files that share `before` and `after` are read as one."""

    before: str
    files: tuple[str, ...] = ()
    after: str = ""

    @property
    def sql(self) -> str:
        return f"{self.before}[{', '.join(self.files)}]{self.after}" if self.files else self.before


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    columns: Sequence[Column]
    scan: Scan
    # Where a row, counted from 0, stands in the file: "line 7 of a.csv".
    place: Callable[[int], str]
    # What a reader should know of how the file was read: its encoding, its sheet, skipped lines.
    details: tuple[str, ...] = ()
    encoding_guessed: bool = False
    # Set where DuckDB reads a text file as it lies: reads it again line by line, to mend or refuse it.
    mended: Callable[[], Table] | None = None
    # Those of `separator`, `header` and `sheet` that have a meaning for this file.
    flags: frozenset[str] = frozenset()

    def with_classes(self, saved: Mapping[str, Sequence[Any]]) -> Table:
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
