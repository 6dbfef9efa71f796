"""Decides which rows count: not the ignored, the weightless, or, if the user says so, the incomplete."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, RowError, option, quoted
from offdiag.inputs.coding import MISSING, Coded, vocabulary
from offdiag.inputs.label_sets import SetColumn
from offdiag.inputs.options import Options

MISSING_VALUE = "is missing (None or NaN)"


def absent_rows(column: Coded | SetColumn) -> Array | None:
    """The rows with no value, if there are any."""
    if isinstance(column, SetColumn):
        return column.missing if column.missing.any() else None
    return column.codes == MISSING if column.codes.min(initial=0) < 0 else None


def screen(
    columns: Mapping[str, Coded | SetColumn | None],
    unscored: Mapping[str, Array],
    amounts: Mapping[str, Array],
    options: Options,
) -> tuple[Array | None, dict[str, int]]:
    """The positions of the rows to keep (None for all), and how many were dropped for each reason."""
    reasons: dict[str, Array] = {}
    for amount in ("count", "weight"):
        if amount in amounts and not amounts[amount].all():
            reasons["weightless"] = amounts[amount] == 0
    truth = columns["y_true"]
    if options.ignore and isinstance(truth, Coded):
        reasons["ignored"] = np.append(_ignored(truth.values, options), False)[truth.codes]
    if isinstance(truth, SetColumn) and truth.sets.unknown is not None:
        reasons["unknown"] = truth.sets.unknown.sizes == truth.width
    gone = np.logical_or.reduce(list(reasons.values())) if reasons else np.False_
    gaps = {what: rows for what, column in columns.items() if column and (rows := absent_rows(column)) is not None}
    for what, rows in (gaps | dict(unscored)).items():
        if options.missing == "drop":
            reasons["missing"] = rows | reasons.get("missing", False)
        elif not (options.missing == "wrong" and what.startswith("y_pred")) and (rows := rows & ~gone).any():
            in_matrix = what == "y_true" and isinstance(truth, SetColumn) and truth.is_matrix
            raise _missing(what, rows, in_matrix=in_matrix)
    dropped, gone = {}, np.False_
    for reason, rows in reasons.items():
        fresh = rows & ~gone
        gone = gone | rows
        if total := int(amounts["count"][fresh].sum() if "count" in amounts else fresh.sum()):
            dropped[reason] = total
    return (np.flatnonzero(~gone) if np.any(gone) else None), dropped


def _missing(what: str, rows: Array, *, in_matrix: bool) -> RowError:
    wrong = f", or {option('missing', 'wrong')} to count them as misses" if what.startswith("y_pred") else ""
    cells = f", or if multilabel {option('ignore', 'nan')} for only the empty cells" if in_matrix else ""
    remedy = f". Pass {option('missing', 'drop')} to leave such rows out{wrong}{cells}."
    more = f", and in {rows.sum() - 1:,} more" if rows.sum() > 1 else ""
    return RowError(what, MISSING_VALUE, int(rows.argmax()), remedy, f", counting from 0{more}")


def _ignored(values: Array, options: Options) -> Array:
    ignored = vocabulary([*options.ignore, *values[:1].tolist()], "y_true, taken with ignore,")[: len(options.ignore)]
    if values.dtype != object and ignored.dtype != object:
        return np.isin(values, ignored)
    labels, named = values.tolist(), set(options.ignore)
    unmatched = {str(label).casefold().strip(): label for label in named - set(labels)}
    for label in labels if unmatched and options.labels is None else ():
        if label not in named and (meant := unmatched.get(str(label).casefold().strip())):
            raise InputError(
                f"ignore names {quoted(meant)}, but y_true spells it {quoted(label)}. Correct it, or pass "
                f"{option('labels')} if these are two classes."
            )
    return np.array([label in named for label in labels], bool)
