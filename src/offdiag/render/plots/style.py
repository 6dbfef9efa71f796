"""The colours and lettering that every plot shares."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter

from offdiag.render.text import printable, shortened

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


def short(text: str, most: int = NAME_WIDTH) -> str:
    """A user's text, on one line and of bounded length."""
    return shortened(printable(text), most)


def short_names(names: Iterable[str], most: int = NAME_WIDTH) -> list[str]:
    """Like `short`, and numbered where the cut would make two names alike."""
    cut = [short(name, most) for name in names]
    uses = Counter(cut)
    return [name if uses[name] == 1 else f"{name} #{at + 1}" for at, name in enumerate(cut)]


def plain_numbers(axis: Axis, unit: str = "") -> None:
    """Write an axis's numbers in full. With the unit "%", they are shares."""
    scale = 100 if unit == "%" else 1
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value * scale:z,.10f}".rstrip("0").rstrip(".") + unit))
