"""What the engines share to which Narwhals can hand whole queries."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import narwhals as nw

from offdiag.inputs.containers import as_list
from offdiag.read import cells
from offdiag.read.engines.group_by import Frame, group_rows
from offdiag.read.source import Chunk, Column, Grouping, Source


class LazySource(Source):
    @abstractmethod
    def select(self, aliases: Sequence[str]) -> Any:
        """The engine's own frame of just these columns."""

    @abstractmethod
    def collect(self, frame: Frame) -> Chunk:
        """Run a query whose result is small."""

    def _frame(self, aliases: Sequence[str]) -> Frame:
        frame: Frame = nw.from_native(self.select(aliases))
        return frame

    def grouped(self, grouping: Grouping) -> Chunk:
        return self.collect(group_rows(self._frame(grouping.aliases), grouping))

    def head(self, aliases: Sequence[str], rows: int) -> Chunk:
        return self.collect(self._frame(aliases).head(rows))

    def first(self, column: Column) -> str:
        alias = self.alias(column, "shown")
        found = self.collect(self._frame([alias]).drop_nulls().head(1))[alias]
        return "".join(map(cells.as_text, as_list(found)))

    def has_more_than(self, rows: int) -> bool:
        first_rows = self._frame([self.alias(self.columns[0], "shown")]).head(rows + 1)
        return bool(as_list(self.collect(first_rows.select(rows=nw.len()))["rows"])[0] > rows)

    def faulty_ids(self, alias: str, most: int) -> Any:
        frame, ids = self._frame([alias]), nw.col(alias)
        absent = ids.is_null() | ids.is_nan() if frame.collect_schema()[alias].is_float() else ids.is_null()
        groups = group_rows(frame, Grouping([alias]))
        return self.collect(groups.filter(absent | (nw.col("rows") > 1)).head(most))[alias]
