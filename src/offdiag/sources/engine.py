"""What counting needs of an engine. Queries are written once, in Narwhals."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, ClassVar

import narwhals as nw

from offdiag.arrays import Label
from offdiag.inputs.batch import Batch
from offdiag.sources.naming import all_aliases, resolve
from offdiag.tally.state import Accumulator, State

# Columns by alias, each in a form that `count` reads.
Columns = dict[str, Any]
Counter = Callable[[Columns], State]
Frame = nw.LazyFrame[Any]


@dataclass(frozen=True)
class Grouping:
    """A group-by whose results on parts of the rows can themselves be grouped."""

    keys: Sequence[str]
    # Adds the columns to aggregate, and may replace "rows", which is 1 for each row.
    prepare: Callable[[Frame], Frame] | None = None
    sums: Sequence[str] = ("rows",)
    minima: Sequence[str] = ()

    def of_rows(self, frame: Frame) -> Frame:
        frame = frame.with_columns(rows=nw.lit(1, nw.Int64))
        return self.of_groups(self.prepare(frame) if self.prepare else frame)

    def of_groups(self, frame: Frame) -> Frame:
        sums, minima = [nw.col(x).sum() for x in self.sums], [nw.col(x).min() for x in self.minima]
        return frame.group_by(self.keys).agg(*sums, *minima)


class Engine(ABC):
    """The columns of one source that one call names, under their aliases."""

    name: ClassVar[str]

    def __init__(self, data: Any, columns: Batch) -> None:
        self.named = resolve(columns, self.column_names(data))
        self.native = self.select(data, all_aliases(self.named))

    def column_names(self, data: Any) -> list[Any]:
        return list(data.columns)

    @abstractmethod
    def select(self, data: Any, wanted: Sequence[str]) -> Any:
        """The engine's own frame of just these columns."""

    @property
    @abstractmethod
    def schema(self) -> nw.Schema: ...

    @abstractmethod
    def grouped(self, grouping: Grouping) -> Columns: ...

    @abstractmethod
    def first(self, column: str) -> Any:
        """The column cut down to its first value that is not null."""

    @abstractmethod
    def faulty_ids(self, column: str, most: int) -> Any:
        """A column of some of the values that repeat or are missing."""

    def order(self, column: str) -> tuple[Label, ...] | None:
        """A categorical column's own order, where the collected column cannot carry it."""
        return None

    @abstractmethod
    def fold(self, columns: Sequence[str], rows: int, counter: Counter) -> State:
        """Count the rows where they live, about so many at a time, and merge the states."""


class LazyEngine(Engine):
    """An engine that Narwhals can hand whole queries to."""

    @abstractmethod
    def collect(self, frame: Frame) -> Columns:
        """Run a query whose result is small."""

    @property
    def _frame(self) -> Frame:
        frame: Frame = nw.from_native(self.native)
        return frame

    @property
    def schema(self) -> nw.Schema:
        return self._frame.collect_schema()

    def grouped(self, grouping: Grouping) -> Columns:
        return self.collect(grouping.of_rows(self._frame))

    def first(self, column: str) -> Any:
        return self.collect(self._frame.select(column).drop_nulls().head(1))[column]

    def faulty_ids(self, column: str, most: int) -> Any:
        ids = nw.col(column)
        absent = ids.is_null() | ids.is_nan() if self.schema[column].is_float() else ids.is_null()
        groups = Grouping([column]).of_rows(self._frame)
        return self.collect(groups.filter(absent | (nw.col("rows") > 1)).head(most))[column]


class LocalEngine(LazyEngine):
    """An engine in this process. Only these hand over their rows."""

    @abstractmethod
    def chunks(self, columns: Sequence[str], rows: int) -> Generator[Columns]:
        """The rows in order, so many at a time."""

    def fold(self, columns: Sequence[str], rows: int, counter: Counter) -> State:
        with closing(self.chunks(columns, rows)) as chunks:
            return gathered(map(counter, chunks))

    def has_more_than(self, rows: int) -> bool:
        """Reads no further than it must, so the answer is as quick for any size past it."""
        return bool(self.collect(self._frame.head(rows + 1).select(rows=nw.len()))["rows"][0] > rows)


def gathered(states: Iterable[State]) -> State:
    total = Accumulator()
    for state in states:
        total.add(state)
    return total.state()
