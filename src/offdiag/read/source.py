"""A source is rows wherever they live: it has columns, and gives grouped counts and chunks of rows."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, TypeVar

from offdiag.arrays import Array, Label
from offdiag.errors import InputError, RowError
from offdiag.inputs.batch import Batch
from offdiag.inputs.containers import as_list
from offdiag.lazy import cached_property
from offdiag.read import cells
from offdiag.read.names import Name, parse_name
from offdiag.tally.state import Accumulator, State

HEAD_ROWS = 2_000
# A list can be long, so fewer are looked at.
HEAD_LISTS = 100

# "text" has no type yet, so its cells are parsed. "typed" is any other single value, a string included.
Storage = Literal["text", "number", "list", "typed"]
# What a column is read as. A "guess" is a number, where a cell that is none is no error.
# A column to "cut" into bins may differ in every row, so its distinct values are never gathered.
Use = Literal["label", "number", "guess", "vector", "slice", "cut", "id", "shown"]
# Columns' values by alias, each in a form that `count` reads.
Chunk = dict[str, Any]
# What is counted from some rows, such as a state.
Count = TypeVar("Count")
Merger = Callable[[Iterable[Count]], Count]


@dataclass(eq=False)
class Column:
    # As the source has it, which in a frame need not be text. An unnamed column goes by its position, from 1.
    key: Any
    # Its first cells as text, or a function that fetches them.
    first_cells: Sequence[str] | Callable[[], Sequence[str]]
    named: bool = True
    storage: Storage = "text"
    # A 2-D array in a file stays in NumPy, and SQL sees only the number of its row.
    matrix: Array | None = None
    # The list of classes that a file saves beside its columns, which orders a list of scores.
    classes: Sequence[str] = ()
    # Whether JSON has its cells in quotes: the one trace of a type in a text file.
    in_quotes: bool = False
    # What a survey of all the rows has shown: its cell in each distinct row of labels, and whether any is a fraction.
    surveyed: Sequence[str] | None = None
    has_fractions: bool = False

    @property
    def name(self) -> str:
        return str(self.key)

    @cached_property
    def role(self) -> Name:
        return parse_name(self.name if self.named else "")

    @cached_property
    def head(self) -> Sequence[str]:
        return self.first_cells() if callable(self.first_cells) else self.first_cells

    @cached_property
    def filled(self) -> list[str]:
        """The head's cells that hold something."""
        return [cell for cell in map(cells.plain, self.head) if not cells.is_missing_number(cell)]

    @cached_property
    def numbers(self) -> list[float] | None:
        """The head as numbers, NaN where there is none; None unless most cells are numbers."""
        if self.storage == "list":
            return None
        known = {cell: cells.number(cell) for cell in set(self.head)}
        found = [known[cell] for cell in self.head]
        count = sum(value is not None for value in found)
        if not count or count < 0.6 * len(self.filled):
            return None
        return [float("nan") if value is None else value for value in found]

    @property
    def distinct_share(self) -> float:
        return len(set(self.head)) / max(len(self.head), 1)


@dataclass(frozen=True, eq=False)
class Dataset:
    """The columns of one file or frame."""

    name: str
    columns: Sequence[Column]


@dataclass(frozen=True)
class Grouping:
    """A group-by. Its result has the keys, "rows", and "weight" and "square" if there are weights."""

    keys: Sequence[str]
    # The aliases of "counts" and "sample_weight", where given.
    amounts: Mapping[str, str] = field(default_factory=dict)
    # Each of these also gets its least and greatest value in each group, and its greatest fractional part.
    ranged: Sequence[str] = ()

    @property
    def aliases(self) -> list[str]:
        return list(dict.fromkeys([*self.keys, *self.amounts.values(), *self.ranged]))


def position(alias: str) -> int:
    return int(alias.partition("_")[2])


class Source(ABC):
    """Columns are asked for by aliases made from their positions, so that no user's text enters a query."""

    engine: ClassVar[str]
    # Whether the rows are on a cluster, where exact scores cannot be gathered.
    remote: ClassVar[bool] = False
    # Whether a row can be pointed to, as a line of a file can.
    has_places: ClassVar[bool] = False

    def __init__(self, datasets: Sequence[Dataset]) -> None:
        self.datasets = datasets
        self.columns = [column for dataset in datasets for column in dataset.columns]
        self._positions = {column: at for at, column in enumerate(self.columns)}

    def alias(self, column: Column, use: Use) -> str:
        return f"{use}_{self._positions[column]}"

    def column(self, alias: str) -> Column:
        return self.columns[position(alias)]

    def dataset_of(self, column: Column) -> Dataset:
        return next(dataset for dataset in self.datasets if column in dataset.columns)

    @abstractmethod
    def grouped(self, grouping: Grouping) -> Chunk:
        """The groups, in any order. One group may come in several parts."""

    @abstractmethod
    def chunks(self, aliases: Sequence[str], rows: int | None) -> Generator[Chunk]:
        """The rows in order, about so many at a time, or all at once."""

    def fold(
        self, aliases: Sequence[str], rows: int | None, counter: Callable[[Chunk], Count], merged: Merger[Count]
    ) -> Count:
        """Count the rows where they live, and merge the counts."""
        with closing(self.chunks(aliases, rows)) as chunks:
            return merged(map(counter, chunks))

    def head(self, aliases: Sequence[str], rows: int) -> Chunk:
        with closing(self.chunks(aliases, rows)) as chunks:
            return next(chunks, {alias: [] for alias in aliases})

    def first(self, column: Column) -> str:
        """The column's first cell that holds something, as text."""
        alias = self.alias(column, "shown")
        with closing(self.chunks([alias], HEAD_LISTS)) as chunks:
            texts = (cells.as_text(value) for chunk in chunks for value in as_list(chunk[alias]))
            return next(filter(None, texts), "")

    @abstractmethod
    def has_more_than(self, rows: int) -> bool:
        """Reads no further than it must, so the answer is as quick for any size past it."""

    def faulty_ids(self, alias: str, most: int) -> Any:
        """Some of the values that repeat or are missing; None if that is left to counting."""
        return None

    def orders(self, column: Column) -> Iterable[tuple[Label, ...]]:
        """A categorical column's own order, where its values arrive without it."""
        return ()

    def check(self, batch: Batch, outputs: Sequence[Column]) -> None:  # noqa: B027 - only files have such faults
        """Refuse what is wrong with how the source holds the columns of this plan."""

    def reordered(self) -> Dataset | None:
        """A dataset whose rows were moved, to pair by id with those of the first."""
        return None

    def origin(self, roles: Sequence[str]) -> str:
        """The line that says which columns were taken for what, and how the source was read."""
        return f"Columns: {'; '.join(roles)}"

    @property
    def encoding_guessed(self) -> bool:
        return False

    def placed(self, error: RowError, columns: Sequence[Column], row: int) -> InputError:
        """The error for a fault in one of these columns, at this row of the whole source."""
        return error.unplaced()


class FrameSource(Source):
    """One frame of typed columns, whose first rows are fetched only if a role has to be guessed."""

    def __init__(self, storages: Iterable[tuple[Any, Storage]]) -> None:
        columns = []
        for key, storage in storages:
            # pandas gives these names to an index that went through a file.
            column = Column(key, (), not str(key).startswith(("Unnamed: ", "__index_level_")), storage)
            column.first_cells = lambda column=column: self._head_of(column)
            columns.append(column)
        super().__init__([Dataset("the data", columns)])

    def _head_of(self, column: Column) -> list[str]:
        alias = self.alias(column, "shown")
        chunk = self.head([alias], HEAD_LISTS) if column.storage == "list" else self._single_values
        return list(map(cells.as_text, as_list(chunk[alias])))

    @cached_property
    def _single_values(self) -> Chunk:
        return self.head([self.alias(each, "shown") for each in self.columns if each.storage != "list"], HEAD_ROWS)


@dataclass(frozen=True)
class Inputs:
    """A source, and where in it each model's outputs and the truth are."""

    source: Source
    models: Mapping[str, Dataset]
    # Set if the truth is in a file of its own.
    truth: Dataset | None = None
    # Each dataset's column of ids, if the user named one or files are paired by them.
    ids: Sequence[Column] = ()
    # Set for a saved confusion matrix, whose rows are its cells: the name of the column in each role.
    matrix: Batch | None = None


def gathered(states: Iterable[State]) -> State:
    total = Accumulator()
    for state in states:
        total.add(state)
    return total.state()
