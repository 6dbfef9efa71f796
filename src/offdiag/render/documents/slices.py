"""What the slices of a report, a difference or a comparison say."""

from __future__ import annotations

from typing import Any

from offdiag.errors import option
from offdiag.render.blocks import Document, Paragraph
from offdiag.render.documents.grids import slice_grid
from offdiag.results.notes import counted
from offdiag.results.slices import SliceResults, each_model


def document(slices: SliceResults[Any], all_classes: bool) -> Document:
    if not slices:
        return Document([Paragraph([f"There are no slices. Pass {option('by')} to make some."], lead=True)])
    lead = f"{counted(len(slices), 'slice')}. Really worse: {len(slices.worse) or 'none'}."
    grids, doubts = zip(
        *(slice_grid(own, all_classes, "to_frame() lists all") for _, own in each_model(slices)), strict=True
    )
    return Document([Paragraph([lead], lead=True)], grids, next(filter(None, doubts), []))
