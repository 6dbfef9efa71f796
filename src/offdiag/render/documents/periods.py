"""What a report says of its periods."""

from __future__ import annotations

from typing import Any

from offdiag.render.blocks import Paragraph
from offdiag.results.slices import SliceResults, periods_in


def change_paragraphs(slices: SliceResults[Any] | None) -> list[Paragraph]:
    if slices is None or (periods := periods_in(slices)) is None:
        return []
    status = "" if periods.change is None else "worse" if periods.change.worse else "better"
    return [Paragraph([periods.conclusion], lead=True, status=status)]
