"""What a curve says: a few of its points, from end to end."""

from __future__ import annotations

from offdiag.render.blocks import Document, Grid, Paragraph
from offdiag.render.documents.grids import MOST_LISTED, spread
from offdiag.render.numbers import amount
from offdiag.results.curves import Curve
from offdiag.results.notes import counted


def document(curve: Curve, all_classes: bool) -> Document:
    size = len(next(iter(curve.values())))
    shown = spread(size, MOST_LISTED)
    lead = f"Curve: {counted(size, 'point')}."
    if len(shown) < size:
        lead += f" These are {len(shown)} of them; to_frame() lists all."
    columns = [_written(column[shown].tolist()) for column in curve.values()]
    return Document([Paragraph([lead], lead=True)], [Grid(None, list(curve), list(zip(*columns, strict=True)), ())])


def _written(values: list[float]) -> list[str]:
    if all(value % 1 == 0 for value in values):
        return list(map(amount, values))
    return [f"{value:.1e}" if 0 < abs(value) < 1e-4 else f"{value:,.4f}" for value in values]
