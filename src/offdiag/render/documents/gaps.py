"""What the gaps between slices say."""

from __future__ import annotations

from offdiag.render.blocks import Document, Grid, Paragraph
from offdiag.render.numbers import doubts, p_value, with_interval
from offdiag.results.gaps import Gaps
from offdiag.results.slices import slice_name


def document(gaps: Gaps, all_classes: bool) -> Document:
    rows = [
        [slice_name(key), with_interval(x, 3, signed=not gaps.ratio), p_value(x.p_value)] for key, x in gaps.items()
    ]
    lead = Paragraph([f"Real gaps in {gaps.metric}: {len(gaps.real) or 'none'}."], lead=True)
    return Document([lead], [Grid(None, ["slice", "gap", "p"], rows, (0, 1))], doubts(gaps.values()))
