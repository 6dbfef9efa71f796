"""The capped samples of rows that a page carries."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from offdiag.errors import InputError, worded
from offdiag.render.html.paths import without_folders
from offdiag.render.html.tables import shown
from offdiag.results.base import Record
from offdiag.results.facts import require_rows_at_hand
from offdiag.results.report import Report

MOST_A_LIST = 5000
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
        return {"why": shown(without_folders(str(error)), TEXT_WIDTH)}
    first = next((records[0] for records in lists.values() if records), {})
    columns = {title: key for title, key in _columns(list(first)).items() if title not in hidden}
    kept: dict[str, list[list[str]]] = {}
    # Every list gets its first row before any gets a second.
    for rank in range(MOST_A_LIST):
        lists = {key: records for key, records in lists.items() if len(records) > rank}
        if room <= 0 or not lists:
            break
        for key, records in lists.items():
            row = [_text(title, records[rank][own]) for title, own in columns.items()]
            room -= len("".join(row).encode()) + 3 * len(row) + 2
            if room > 0:
                kept.setdefault(key, []).append(row)
    ranked = not first.keys().isdisjoint(["confidence", "score", "baseline_confidence", "baseline_score"])
    titles = [shown(title) for title in columns]
    return {"columns": titles, "lists": kept, "ranked": ranked, "caller": worded("python", "command")}


def rows_a_list(room: int, sizes: Sequence[float]) -> int:
    """How many rows to read for each list, so that not far more are read than can be kept."""
    rows = np.maximum(sizes, 1)
    limits = range(1, MOST_A_LIST + 1)
    return max(1, bisect_right(limits, 2 * room, key=lambda limit: rows.clip(max=limit).sum() * SMALLEST_ROW))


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
