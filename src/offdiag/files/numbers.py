"""Columns of numbers: the SQL that reads their cells, and lists of scores in one cell."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from duckdb.func import SPECIAL
from duckdb.sqltypes import VARCHAR

from offdiag.arrays import Array
from offdiag.errors import InputError, listed, quoted
from offdiag.files import cells
from offdiag.files.table import Column
from offdiag.files.workspace import Workspace

_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+")


def teach_numbers(space: Workspace) -> None:
    """Give the connection the function that `number_sql` calls."""
    space.connection.create_function("odd_number", _odd_number, [VARCHAR], VARCHAR, null_handling=SPECIAL)


def _odd_number(cell: str | None) -> str | None:
    """The number as text, since DuckDB would turn a Python NaN into NULL."""
    text = cells.plain(cell or "")
    if cells.is_missing_number(text):
        return "nan"
    value = None if _THOUSANDS.fullmatch(text) else cells.BOOLEANS.get(text.lower(), cells.number(text))
    return None if value is None else repr(value)


def number_sql(column: Column, cell: str) -> str:
    """SQL for the cell's number: NULL if it holds junk. A missing one is NaN, or NULL in a typed column."""
    if column.storage == "number":
        return cell
    text = usual = f"{cell}::VARCHAR"
    # `1,234` is a decimal only where other cells show that the comma is the decimal mark.
    if any("," in each and not _THOUSANDS.fullmatch(each) for each in column.filled):
        usual = f"replace({text}, ',', '.')"
    elif any(each.lower() in cells.BOOLEANS for each in column.filled[:1]):
        usual = f"CASE lower({text}) WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE {text} END"
    # The cast settles nearly every cell, so Python is rarely reached.
    return f"coalesce(try_cast({usual} AS DOUBLE), odd_number({text})::DOUBLE)"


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
