"""The marks by which `ignore` names the cells of a multilabel truth that nobody knows."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from offdiag.arrays import Array, Label

# Stands for NaN and None in `ignore`, where NaN itself would not equal its own copy.
EMPTY_CELL = "(empty cell)"
# These pad sequences of tokens and mark void pixels, whose matrices look just like multilabel ones.
PADDING_MARKS = (-100, 255)


def marks_of(ignore: Sequence[Label]) -> tuple[float, ...]:
    """The numbers, NaN included, that `ignore` names. 0 and 1 are answers, so they mark nothing."""
    numbers = (_as_number(label) for label in ignore)
    return tuple(number for number in numbers if number is not None and number not in (0, 1))


def _as_number(label: Label) -> float | None:
    # On a command line, a mark is text.
    try:
        return math.nan if label in (EMPTY_CELL, "") else float(label)  # type: ignore[arg-type]
    except ValueError:
        return None


def marks_empty_cells(marks: Sequence[float]) -> bool:
    return any(map(math.isnan, marks))


def is_marked(values: Array, marks: Sequence[float]) -> Array:
    marked: Array = np.isin(values, marks)
    return marked | (values != values) if marks_empty_cells(marks) else marked
