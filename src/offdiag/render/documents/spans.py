"""What a report says of the errors among its spans."""

from __future__ import annotations

from offdiag.render.blocks import Grid
from offdiag.render.numbers import amount
from offdiag.results.span_errors import SpanErrors

MEANINGS = {
    "wrong_type": "the right start and end, but another type",
    "wrong_boundary": "overlaps a true span, but starts or ends elsewhere",
    "missed": "a true span with no prediction left for it",
    "spurious": "a prediction with no true span left for it",
}
MATRIX_KEY = (
    "A wrong boundary stands both in the column and in the row (boundary). (none) holds the missed and spurious."
)


def error_grid(sides: dict[str, SpanErrors]) -> Grid:
    """With a column for each of `sides`."""
    rows = [
        [kind.replace("_", " "), *(amount(getattr(own, kind)) for own in sides.values()), meaning]
        for kind, meaning in MEANINGS.items()
    ]
    return Grid(None, ["error", *sides, ""], rows, (0, len(sides) + 1))
