"""Columns of numbers: the SQL that reads their cells, and lists of scores in one cell."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, listed, quoted
from offdiag.files import cells
from offdiag.files.table import Column
from offdiag.files.workspace import literal

_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+")
_WRAPPING = (
    r"^[\s\x00\x{a0}\[]*((tensor|array|(np|numpy)\.\w+)\(\[?)?"
    r"|\]?(, ?(device|dtype|grad_fn)=.*)?\)$|[\s\x00\x{a0}\]]+$"
)
_MISSING = ", ".join(map(literal, cells.MISSING_NUMBERS))
# The plain cast settles nearly every cell, so the rest is rarely reached.
MACROS = f"""
CREATE MACRO bare(cell) AS lower(regexp_replace(cell, {literal(_WRAPPING)}, '', 'g'));
CREATE MACRO is_absent(cell) AS cell IS NULL OR bare(cell) IN ({_MISSING});
CREATE MACRO as_number(cell, point) AS coalesce(
    try_cast(cell AS DOUBLE),
    try_cast(replace(rtrim(bare(cell), '% '), ',', point) AS DOUBLE) / if(ends_with(bare(cell), '%'), 100, 1),
    CASE bare(cell) WHEN 'true' THEN 1 WHEN 'false' THEN 0 END
)"""


def number_sql(column: Column, cell: str) -> tuple[str, str]:
    """SQL for the cell's number, NULL if it has none; and for whether it holds something else."""
    if column.storage == "number":
        return cell, "false"
    # `1,234` is a decimal only where other cells show that the comma is the decimal mark.
    decimal_comma = any("," in text and not _THOUSANDS.fullmatch(text) for text in column.filled)
    value = f"as_number({cell}::VARCHAR, '{'.' if decimal_comma else ','}')"
    return value, f"({value} IS NULL AND NOT is_absent({cell}::VARCHAR))"


def vectors(column: Column, found: Array) -> Array | dict[str, Array]:
    """The matrix whose rows are these cells: lists of scores, or objects from classes to scores."""
    rows: list[Any] = list(found.tolist())
    keys: list[str] | None = None
    for at, row in enumerate(rows):
        if not isinstance(row, str):
            rows[at] = np.ma.filled(row, np.nan) if isinstance(row, np.ndarray) else None
            continue
        text = cells.plain(row)
        if cells.is_missing_number(text):
            rows[at] = None
        elif entries := cells.entries(text):
            keys = keys or list(entries)
            if entries.keys() != set(keys):
                raise InputError(
                    f"The cells of {quoted(column.name)} do not all name the same classes: one has "
                    f"{listed(keys)}, another {listed(entries)}. Each needs a score for every class."
                )
            rows[at] = _numbers(column, text, [entries[key] for key in keys])
        else:
            rows[at] = _numbers(column, text, cells.items(text) if cells.is_list(text) else [""])
    widths = {len(row) for row in rows if row is not None}
    if len(widths) > 1:
        raise InputError(f"The lists in {quoted(column.name)} differ in length: {listed(sorted(widths))}.")
    absent = np.full(max(widths, default=1), np.nan)
    matrix = np.array([absent if row is None else row for row in rows])
    return matrix if keys is None else dict(zip(keys, matrix.T, strict=True))


def _numbers(column: Column, cell: str, parts: list[str]) -> Array:
    try:
        return np.array(parts, np.float64)
    except ValueError:
        values = [np.nan if part and cells.is_missing_number(part) else cells.number(part) for part in parts]
    if None in values:
        cut = " NumPy shortens long arrays when it prints them: save them as .npy." if "..." in cell else ""
        raise InputError(f"{quoted(column.name)} holds {quoted(cell)}, which is not a list of numbers.{cut}")
    return np.array(values)
