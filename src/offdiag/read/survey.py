"""Looks at all the rows before a role is guessed, so that their order cannot change the guess.

The group-by that shows the labels is kept, and is usually the very one that counting needs.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array, object_array
from offdiag.inputs.containers import as_numbers
from offdiag.read import cells
from offdiag.read.fields import spelt
from offdiag.read.labels import distinct_cells
from offdiag.read.source import HEAD_ROWS, Chunk, Column, Grouping, Source
from offdiag.tally.table import number_rows


@dataclass(frozen=True)
class Extremes:
    """The least and the greatest of a column's numbers beside each prediction."""

    values: Array
    # The prediction beside each value, as `spelt` gives it.
    said: Array


class Survey:
    def __init__(self, source: Source, keys: Sequence[str], amounts: Mapping[str, str]) -> None:
        """`keys` and `amounts` are what counting will need beside the labels."""
        self.source, self.keys, self.amounts = source, keys, amounts
        self._surveyed: list[Column] = []
        self._last: tuple[Grouping, Chunk] | None = None

    def groups(self, keys: Sequence[str]) -> Chunk:
        """The rows grouped by at least these keys."""
        wanted = Grouping(list(dict.fromkeys([*keys, *self.keys])), self.amounts)
        if self._last is None or self._last[0].amounts != wanted.amounts or set(wanted.keys) - {*self._last[0].keys}:
            self._last = wanted, self.source.grouped(wanted)
        return self._last[1]

    def labels(self, columns: Sequence[Column]) -> None:
        """Give each column its cell in every distinct row of them all."""
        fresh = [column for column in dict.fromkeys(columns) if column.surveyed is None and _may_hold_labels(column)]
        if not fresh:
            return
        self._surveyed += fresh
        aliases = [self.source.alias(column, "label") for column in self._surveyed]
        groups = self.groups(aliases)
        found = [distinct_cells(groups[alias]) for alias in aliases]
        _, examples = number_rows([codes for _, codes in found])
        for column, (distinct, codes) in zip(self._surveyed, found, strict=True):
            texts = object_array(list(map(cells.as_text, distinct)))
            column.surveyed = texts[codes[examples]].tolist()
            column.has_fractions = any((cells.number(text) or 0) % 1 for text in texts)

    def sees_more_than(self, column: Column) -> bool:
        """Whether there are rows beyond the column's head."""
        return self.source.remote or self.source.has_more_than(min(len(column.head), HEAD_ROWS))

    def extremes(self, columns: Sequence[Column], labels: Column) -> dict[Column, Extremes]:
        """Of each column that holds any number, beside each of the `labels`."""
        if not columns:
            return {}
        key, aliases = self.source.alias(labels, "label"), [self.source.alias(each, "guess") for each in columns]
        groups = self.source.grouped(Grouping([key], ranged=aliases))
        distinct, codes = distinct_cells(groups[key])
        said = object_array([spelt(cells.as_text(cell)) for cell in distinct])[codes]
        found = {}
        for column, alias in zip(columns, aliases, strict=True):
            low, high, fraction = (as_numbers(groups[f"{alias}_{end}"], alias) for end in ("low", "high", "fraction"))
            column.has_fractions = bool((fraction > 0).any())
            if (known := ~np.isnan(low)).any():
                found[column] = Extremes(np.append(low[known], high[known]), np.tile(said[known], 2))
        return found


def _may_hold_labels(column: Column) -> bool:
    """Grouping by scores or by free text would bring every row back."""
    if column.matrix is not None or any(value % 1 > 0 for value in column.numbers or ()):
        return False
    return len(column.head) < HEAD_ROWS // 20 or column.distinct_share < 0.9
