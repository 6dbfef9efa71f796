"""The colours and lettering that every plot shares."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter

from offdiag.render.text import one_among, printable, told_apart

# Okabe and Ito's colours, which stay distinct in the common forms of colour blindness.
BLUE, ORANGE, RED = "#0072B2", "#E69F00", "#D55E00"
COLOURS = (BLUE, ORANGE, "#009E73", RED, "#CC79A7", "#56B4E9")
GREY = "#6E6E6E"
FAINT = "#88888830"
MARKERS = ("o", "s", "D", "^", "v", "P", "X")
DASHES = ("solid", (0, (4, 1.5)), (0, (1, 1.2)))

# In points.
TEXT, SMALL, TITLE = 9.5, 8.5, 12.0
# The width of a character as a share of the font's size, on the generous side.
CHARACTER = 0.62
NAME_WIDTH = 36


def line_style(at: int) -> dict[str, Any]:
    """For the nth of several lines. Once the colours run out, dashes tell them apart."""
    return {
        "color": COLOURS[at % len(COLOURS)],
        "linestyle": DASHES[at // len(COLOURS) % len(DASHES)],
        "linewidth": 1.7,
    }


def short(text: str, most: int = NAME_WIDTH, *, among: Iterable[str] = ()) -> str:
    """A user's text, on one line and shortened. It stays unlike the names that it is `among`."""
    return one_among(printable(text), map(printable, among), most)


def short_names(names: Iterable[str], most: int = NAME_WIDTH) -> list[str]:
    """Like `short`, for names that stand together."""
    return told_apart(map(printable, names), most)


def short_by_name(names: Iterable[str], most: int = NAME_WIDTH) -> dict[str, str]:
    whole = list(names)
    return dict(zip(whole, short_names(whole, most), strict=True))


def plain_numbers(axis: Axis, unit: str = "") -> None:
    """Write an axis's numbers in full. With the unit "%", they are shares."""
    scale = 100 if unit == "%" else 1
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value * scale:z,.10f}".rstrip("0").rstrip(".") + unit))
