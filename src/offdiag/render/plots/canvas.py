"""Where a plot is drawn. It styles each artist, so that Matplotlib's global settings stay as they are."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator
from matplotlib.transforms import ScaledTranslation

from offdiag.render.plots.fonts import make_literal
from offdiag.render.plots.style import CHARACTER, FAINT, GREY, SMALL, TEXT, TITLE, short
from offdiag.render.text import width

POINTS = 72
# In inches.
MARGIN = 0.18
# In characters.
LONGEST_TITLE = 200


class Canvas:
    """A plot calls `axes` once, and draws. On leaving, its text is made literal and a new figure fitted to it."""

    ax: Axes
    figure: Figure

    def __init__(self, ax: Axes | None, *, shown: bool, title: str | None = None) -> None:
        """A new figure belongs to pyplot if it is to be `shown`. The result's `title` goes above the plot's own."""
        self._given, self._shown, self._title = ax, shown, title
        self._users_text = set() if ax is None else {(text, text.get_text()) for text in _texts(ax)}

    def axes(self, wide: float = 5.6, high: float = 3.8, *, grid: str | None = "both") -> Axes:
        """The user's axes, or new ones with so many inches for the data. `grid` is "x", "y", "both" or None."""
        if self._given is not None:
            ax = self._given
        else:
            settings: dict[str, Any] = {"figsize": (wide, high), "layout": "none"}
            if self._shown:
                from matplotlib import pyplot

                self.figure = pyplot.figure(**settings)
            else:
                self.figure = FigureCanvasAgg(Figure(**settings)).figure
            self.figure.subplots_adjust(0, 0, 1, 1)
            ax = self.figure.add_subplot()
        ax.spines[["top", "right"]].set_visible(False)
        ax.spines[:].set(color=GREY, linewidth=0.7)
        ax.tick_params(color=GREY, labelsize=TEXT, width=0.7)
        ax.xaxis.label.set_fontsize(TEXT)
        ax.yaxis.label.set_fontsize(TEXT)
        ax.set_axisbelow(True)
        ax.grid(False)
        for name, axis in (("x", ax.xaxis), ("y", ax.yaxis)):
            if grid in (name, "both"):
                axis.grid(True, color=FAINT, linewidth=0.7)
        self.ax = ax
        return ax

    @property
    def room(self) -> tuple[float, float]:
        """The width and height of the axes, in points."""
        scale = POINTS / self.ax.figure.dpi
        return self.ax.bbox.width * scale, self.ax.bbox.height * scale

    def heading(self, title: str, *notes: str | None) -> None:
        """The title, and under it the sentences that say how to read the plot. Empty ones are skipped."""
        # Prose is narrower than names and digits.
        columns = max(30, int(self.room[0] / (SMALL * CHARACTER * 0.88)))
        lines = _wrapped(" ".join(filter(None, notes)), columns)
        self.ax.annotate(
            "\n".join(lines),
            (0.5, 1),
            (0, 7),
            xycoords="axes fraction",
            textcoords="offset points",
            ha="center",
            va="bottom",
            fontsize=SMALL,
            color=GREY,
        )
        # Matplotlib keeps a title above any inset, so an empty one keeps the user's own title off the notes too.
        corner = self.ax.figure.dpi_scale_trans + ScaledTranslation(0, 1, self.ax.transAxes)  # type: ignore[arg-type]
        self.ax.inset_axes((0, 0, 0.01, (7 + 1.25 * SMALL * len(lines)) / POINTS), transform=corner).set_axis_off()
        self.ax.set_title("\n".join(textwrap.wrap(title, int(columns * SMALL / TITLE))), loc="center", fontsize=TITLE)
        if self._title is not None:
            self.ax.annotate(
                "\n".join(_wrapped(short(self._title, LONGEST_TITLE), int(columns * SMALL / TITLE * 0.9))),
                (0.5, 1),
                (0, 5),
                xycoords=self.ax.title,
                textcoords="offset points",
                ha="center",
                va="bottom",
                fontsize=TITLE,
                fontweight="bold",
            )

    def legend(self, entries: Iterable[tuple[str, Artist]]) -> None:
        """Under a new figure, where it hides nothing; within the user's axes, whose surroundings are theirs."""
        names, handles = zip(*entries, strict=True)
        # Matplotlib would skip a name that starts with an underscore, so the names go in afterwards.
        blanks = [" "] * len(names)
        if self._given is not None:
            legend = self.ax.legend(handles, blanks, fontsize=SMALL, loc="best", edgecolor="none")
        else:
            entry = (max(map(width, names)) * CHARACTER * 0.9 + 4) * SMALL
            legend = self.ax.legend(
                handles,
                blanks,
                fontsize=SMALL,
                frameon=False,
                ncols=max(1, int(self.room[0] / entry)),
                loc="upper left",
                borderaxespad=0,
                borderpad=0,
                bbox_to_anchor=(0, 0),
                bbox_transform=self.ax.transAxes + ScaledTranslation(0, -0.6, self.figure.dpi_scale_trans),
            )
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set_text(name)

    def __enter__(self) -> None:
        pass

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error is None:
            if make_literal([text for text in _texts(self.ax) if (text, text.get_text()) not in self._users_text]):
                # An axis writes its ticks afresh at each drawing.
                for axis in _named_axes(self.ax):
                    axis.set_ticklabels([tick.label1.get_text() for tick in axis.get_major_ticks()])
            if self._given is None:
                self._fit()
        elif self._shown and hasattr(self, "figure"):
            from matplotlib import pyplot

            pyplot.close(self.figure)

    def _fit(self) -> None:
        """Grow the figure around the axes until every label is inside."""
        figure = self.figure
        data_wide, data_high = figure.get_size_inches()
        whole = figure.get_tightbbox().padded(MARGIN)
        wide, high = whole.width, whole.height
        figure.set_size_inches(wide, high)
        left, bottom = -whole.x0 / wide, -whole.y0 / high
        figure.subplots_adjust(left, bottom, left + data_wide / wide, bottom + data_high / high)


def _wrapped(text: str, columns: int) -> list[str]:
    """A wide character takes two columns."""
    return textwrap.wrap(text, columns * len(text) // max(1, width(text))) if text else []


def _texts(ax: Axes) -> Iterator[Text]:
    """All that may hold a user's words. The numbers that Matplotlib writes along an axis do not."""
    yield from (ax.title, ax.xaxis.label, ax.yaxis.label, *ax.texts)
    if legend := ax.get_legend():
        yield from legend.get_texts()
    yield from (tick.label1 for axis in _named_axes(ax) for tick in axis.get_major_ticks())


def _named_axes(ax: Axes) -> list[Axis]:
    return [axis for axis in (ax.xaxis, ax.yaxis) if isinstance(axis.get_major_locator(), FixedLocator)]
