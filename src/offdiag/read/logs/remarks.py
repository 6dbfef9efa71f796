"""What a result says about the items that have no score, and about rows that are only part of an item."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from offdiag.errors import InputError, option
from offdiag.read.logs.items import Item, Scored
from offdiag.read.logs.pairing import Key
from offdiag.read.logs.table import Row, has_partial_credit
from offdiag.read.reading import Request

# A score on a remnant of the items says little about the model.
FEWEST_SCORED = 0.5


def on_gaps(
    models: Mapping[str, Sequence[Scored]], items: Mapping[Key, Sequence[Item]], request: Request, *, own_marks: bool
) -> list[str]:
    notes, missing = [], request.options.missing
    for name, own in models.items():
        marks = [attempt.mark for each in own for item in each.items for attempt in item.attempts]
        if None in marks:
            whose = f" of {name}" if len(models) > 1 else ""
            notes.append(f"No score for {marks.count(None):,} of the {len(marks):,} samples{whose}, as after an error.")
    if not notes:
        return []
    if missing == "wrong":
        return [f"{' '.join(notes)} They count as misses, which the tool's own score does not do."]
    # Runs are averaged on the same items, so there an item needs all its epochs.
    as_runs = request.given.run == "epoch"
    kept = sum(all(item.is_whole if as_runs else item.marks for item in records) for records in items.values())
    if not kept or (missing == "error" and (as_runs or kept < FEWEST_SCORED * len(items))):
        dropping = f", or {option('missing', 'drop')} to leave them out" if kept else ""
        raise InputError(
            f"{' '.join(notes)} That leaves {kept:,} of {len(items):,} items. "
            f"Pass {option('missing', 'wrong')} to count them as misses{dropping}."
        )
    fate = "They are left out, as in the tool's own score." if own_marks else "They are left out."
    if (len(models) > 1 or as_runs) and kept < len(items):
        fate = f"Only the {kept:,} of {len(items):,} items that all have a score for are counted."
    return [f"{' '.join(notes)} {fate} To count them as misses, pass {option('missing', 'wrong')}."]


def on_rows(rows: Sequence[Row]) -> list[str]:
    notes = []
    if has_partial_credit(rows):
        notes.append(
            "Some answers have partial credit, so accuracy is the mean score. Such an answer is a right row and a "
            "wrong row, weighted by its credit."
        )
    if any(part.attempt.epoch > 1 for row in rows for part in row.parts):
        notes.append("An item has a row for each epoch, and every item weighs the same.")
    return notes
