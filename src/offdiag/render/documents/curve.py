"""What a curve says: a few of its points, from end to end."""

from __future__ import annotations

from offdiag.render.blocks import Document, Grid, Paragraph
from offdiag.render.documents.grids import MOST_LISTED, spread
from offdiag.render.numbers import amount
from offdiag.results.curves import Curve
from offdiag.results.notes import counted

DIGITS, MOST_DIGITS = 4, 17


def document(curve: Curve, all_classes: bool) -> Document:
    size = len(next(iter(curve.values())))
    shown = spread(size, MOST_LISTED)
    lead = f"Curve: {counted(size, 'point')}."
    if len(shown) < size:
        lead += f" These are {len(shown)} of them; to_frame() lists all."
    columns = [_written(column[shown].tolist(), name == "threshold") for name, column in curve.items()]
    return Document([Paragraph([lead], lead=True)], [Grid(None, list(curve), list(zip(*columns, strict=True)), ())])


def _written(values: list[float], are_thresholds: bool) -> list[str]:
    if all(value % 1 == 0 for value in values):
        return list(map(amount, values))
    digits = _digits_apart({*values, 1.0}) if are_thresholds else DIGITS
    return [_rounded(value, digits) for value in values]


def _digits_apart(values: set[float]) -> int:
    """The fewest digits that tell the values apart. Saturated probabilities differ only in their last."""
    enough = (x for x in range(DIGITS, MOST_DIGITS) if len({_rounded(value, x) for value in values}) == len(values))
    return next(enough, MOST_DIGITS)


def _rounded(value: float, digits: int) -> str:
    return f"{value:.{digits - 3}e}" if 0 < abs(value) < 1e-4 else f"{value:,.{digits}f}"
