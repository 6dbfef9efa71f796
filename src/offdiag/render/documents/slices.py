"""What the slices of a report, a difference or a comparison say."""

from __future__ import annotations

from typing import Any

from offdiag.errors import option
from offdiag.render.blocks import Document, Paragraph
from offdiag.render.documents.grids import slice_grids
from offdiag.render.documents.periods import change_paragraphs
from offdiag.results.difference import Difference, slice_metric
from offdiag.results.facts import Facts
from offdiag.results.notes import counted
from offdiag.results.slices import SliceResults, each_model, is_tested, shortfalls
from offdiag.results.tables import chosen_metric


def document(slices: SliceResults[Any], all_classes: bool) -> Document:
    if not slices:
        return Document([Paragraph([f"There are no slices. Pass {option('by')} to make some."], lead=True)])
    lead = f"{counted(len(slices), 'slice')}. {_finding(slices)}"
    grids, doubts = zip(
        *(slice_grids(own, all_classes, "to_frame() lists all") for _, own in each_model(slices)), strict=True
    )
    return Document(
        [Paragraph([lead], lead=True), *change_paragraphs(slices)],
        [grid for own in grids for grid in own],
        next(filter(None, doubts), []),
    )


def _finding(slices: SliceResults[Any]) -> str:
    parts = [next(iter(own.values())) for _, own in each_model(slices)]
    metrics = " or ".join(dict.fromkeys(slice_metric(part) for part in parts if isinstance(part, Difference)))
    worse = len(slices.worse) or "none"
    if metrics and is_tested(slices):
        classes = " or the recall of a class" * any(x.of_class is not None for x in shortfalls(slices).values())
        return f"Really worse than the baseline on {metrics}{classes}: {worse}."
    if metrics:
        return f"None was tested for being worse: their differences in {metrics} have no p-value."
    chosen = chosen_metric(parts[0])
    if is_tested(slices):
        return f"Really worse than the other rows on {chosen or 'accuracy or the recall of a class'}: {worse}."
    if chosen and Facts(parts[0]).interval is None:
        return f"None was tested for being worse: without intervals, gaps in {chosen} have no p-value."
    return f"None was tested for lower accuracy, since these scores only rank. Pass {option('threshold')} to test."
