"""Columns in which each cell holds a score for every class."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.errors import InputError, listed, quoted
from offdiag.inputs.containers import as_array, as_list, as_numbers, is_row, unwrap
from offdiag.read import cells


def vector_width(text: str) -> int:
    """How many scores a cell holds."""
    return max(len(cells.entries(text) or cells.items(text)), 1) if cells.is_list(text) else 1


@dataclass(frozen=True)
class VectorReader:
    """Turns a column's cells into a matrix, with NaN for a missing cell; or into columns by class."""

    column_name: str
    width: int
    # Cells that name their classes are read through their text too, whatever their type.
    is_text: bool
    # The keys of cells such as `{'cat': 0.9, 'dog': 0.1}`, or the classes that the file lists.
    classes: Sequence[Label] = ()

    def __call__(self, column: Any) -> Any:
        rows: Any = list(map(self._parsed, as_list(column))) if self.is_text else as_array(unwrap(column, "scores"))
        matrix = rows if getattr(rows, "ndim", 1) > 1 else self._stacked(rows)
        return dict(zip(self.classes, matrix.T, strict=True)) if self.classes else matrix

    def _stacked(self, rows: Sequence[Any]) -> Array:
        blank = np.full(self.width, np.nan, np.float32)
        filled = [row if is_row(row) else blank for row in rows]
        if odd := set(map(len, filled)) - {self.width}:
            raise InputError(
                f"Some rows have {self.width} scores and others {min(odd)}, in {quoted(self.column_name)}. Each "
                "needs one for every class."
            )
        return as_numbers(filled, "The list of scores").reshape(-1, self.width)

    def _parsed(self, cell: Any) -> Array | None:
        text = cells.plain(cells.as_text(cell))
        if cells.is_missing_number(text):
            return None
        parts = cells.items(text) if cells.is_list(text) and text[0] != "{" else [""]
        if entries := cells.entries(text):
            if entries.keys() != set(self.classes):
                raise InputError(
                    f"The cells of {quoted(self.column_name)} do not all name the same classes: one has "
                    f"{listed(self.classes)}, another {listed(entries)}. Each needs a score for every class."
                )
            parts = [entries[str(key)] for key in self.classes]
        try:
            return np.array(parts, np.float64)
        except ValueError:
            values = [np.nan if part and cells.is_missing_number(part) else cells.number(part) for part in parts]
        if None in values:
            cut = " NumPy shortens long arrays when it prints them: save them as .npy." if "..." in text else ""
            raise InputError(f"{quoted(self.column_name)} holds {quoted(text)}, which is not a list of numbers.{cut}")
        return np.array(values)
