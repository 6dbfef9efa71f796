"""The capped samples of rows that a page carries."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from itertools import pairwise
from typing import Any

from offdiag.errors import InputError
from offdiag.render.html.tables import shown
from offdiag.results.base import Record
from offdiag.results.facts import require_rows_at_hand
from offdiag.results.report import Report

MOST_A_LIST = 50
TEXT_WIDTH = 400
# About what a row with no shown columns takes.
SMALLEST_ROW = 30


def sampled(
    report: Report, read: Callable[[], Mapping[str, list[Record]]], room: int, hidden: Collection[str] = ()
) -> dict[str, Any]:
    """Lists of rows by key, within about `room` bytes, or why there are none. `hidden` columns go without saying."""
    try:
        require_rows_at_hand(report)
        lists = read()
    except InputError as error:
        return {"why": shown(str(error), TEXT_WIDTH)}
    first = next((records[0] for records in lists.values() if records), {})
    columns = {title: key for title, key in _columns(list(first)).items() if title not in hidden}
    kept: dict[str, list[list[str]]] = {}
    # Every list gets its first row before any gets a second.
    for rank in range(MOST_A_LIST):
        lists = {key: records for key, records in lists.items() if len(records) > rank}
        for key, records in lists.items() if room > 0 else ():
            row = [_text(title, records[rank][own]) for title, own in columns.items()]
            room -= len("".join(row).encode()) + 3 * len(row) + 2
            if room > 0:
                kept.setdefault(key, []).append(row)
    ranked = not first.keys().isdisjoint(["confidence", "score", "baseline_confidence", "baseline_score"])
    return {"columns": [shown(title) for title in columns], "lists": kept, "ranked": ranked}


def rows_a_list(room: int, sizes: list[float]) -> int:
    """How many rows to read for each list, so that not far more are read than can be kept."""
    fits = (n for n in range(MOST_A_LIST, 1, -4) if sum(min(n, max(x, 1)) for x in sizes) * SMALLEST_ROW <= 2 * room)
    return next(fits, 1)


def _columns(keys: list[str]) -> dict[str, str]:
    """Each title with the key that fills it. An id stands in for the row number, and a name for a label."""
    columns = {key: key for key in keys}
    # A shown column may have any of these names, but never this early.
    if keys[1:2] == ["id"]:
        del columns["row"]
    if ("predicted_span", "true_context") in pairwise(keys):
        # The brackets already show where the spans lie, and the words need the room.
        del columns["true_span"], columns["predicted_span"]
    if ("true", "true_name") in pairwise(keys):
        for side in ["true", *["baseline"] * (("true_name", "baseline") in pairwise(keys)), "predicted"]:
            columns[side] = columns.pop(f"{side}_name")
    return columns


def _text(column: str, value: Any) -> str:
    if isinstance(value, list):
        value = ", ".join(map(str, value)) or "(none)"
    elif isinstance(value, float) and column in ("confidence", "baseline_confidence"):
        value = f"{value:.3f}" if value < 0.9995 or value == 1 else f"{value:.7g}"
    return "" if value is None else shown(str(value), TEXT_WIDTH)
