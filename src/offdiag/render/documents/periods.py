"""What a report says of its periods."""

from __future__ import annotations

from typing import Any

from offdiag.render.blocks import Paragraph
from offdiag.results.slices import SliceResults, periods_in
from offdiag.results.worst import has_direction


def change_paragraphs(slices: SliceResults[Any] | None) -> list[Paragraph]:
    if slices is None or (periods := periods_in(slices)) is None:
        return []
    # A rise that has ended is no good news.
    better = periods.changes and all(change.end is None and has_direction(change.metric) for change in periods.changes)
    status = "worse" if any(change.worse for change in periods.changes) else "better" if better else ""
    return [Paragraph([periods.conclusion], lead=True, status=status)]
