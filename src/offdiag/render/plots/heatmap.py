"""Paints a grid of numbers, with as much lettering as there is room for."""

from __future__ import annotations

import math
from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.axis import Axis
from matplotlib.colors import Colormap, ListedColormap, LogNorm, Normalize
from matplotlib.image import AxesImage
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from offdiag.arrays import Array, largest
from offdiag.render.numbers import UNDEFINED, amount
from offdiag.render.plots.canvas import POINTS, Canvas
from offdiag.render.plots.style import CHARACTER, FAINT, GREY, SMALL, TEXT, plain_numbers
from offdiag.render.text import width

MOST_WRITTEN = 40
MOST_WITH_ZEROS = 12
MOST_NAMED = 101
# In points.
SMALLEST_TEXT, SMALLEST_NAME, SMALLEST_CELL = 5.0, 7.0, 2.2
MOST_ENLARGED = 20_000
LEFT_OUT = "#E4E4E4"


def heatmap(
    canvas: Canvas,
    values: Array,
    names: tuple[Sequence[str], Sequence[str]],
    *,
    square: bool,
    scale: str,
    shares: bool,
    log: bool,
    hidden: Array,
    uncoloured: Array,
    interest: tuple[Array, Array],
) -> bool:
    """`names` and `interest` are for the rows and the columns. Returns whether every name had room.

    `hidden` cells are grey and blank, and `uncoloured` ones only written. `scale` says what the colour means.
    """
    high, wide = values.shape
    cells = _lettering(values, shares) if wide <= MOST_WRITTEN and values.size <= MOST_WRITTEN**2 else None
    widest = 0 if cells is None else max(len(cell) + cell.count("%") / 2 for cell in cells[~hidden].tolist() or [""])
    if square:
        side = _side(wide, widest)
        ax = canvas.axes(side, side * high / wide, grid=None)
    else:
        ax = canvas.axes(wide * max(1.25, widest * CHARACTER * TEXT / POINTS + 0.2), max(1.6, 0.34 * high), grid=None)
    coloured = np.ma.masked_array(values, hidden | uncoloured | ~(values > 0))
    picture = ax.imshow(
        coloured,
        cmap=_colours(log),
        norm=_norm(coloured, log, shares),
        interpolation="nearest",
        aspect="equal" if square else "auto",
    )
    ax.apply_aspect()
    cell_wide, cell_high = canvas.room[0] / wide, canvas.room[1] / high
    if (hidden | uncoloured).any():
        grey = np.ma.masked_array(np.ones(values.shape), ~(hidden | uncoloured))
        ax.imshow(grey, cmap=ListedColormap([LEFT_OUT]), interpolation="nearest", aspect=ax.get_aspect())
    if cell_wide < SMALLEST_CELL:
        _enlarge(canvas, picture, coloured)
    elif cell_wide > 7:
        ax.hlines(np.arange(high - 1) + 0.5, -0.5, wide - 0.5, FAINT, linewidth=0.6)
        ax.vlines(np.arange(wide - 1) + 0.5, -0.5, high - 0.5, FAINT, linewidth=0.6)
    size = min(12.0, cell_high * 0.5, cell_wide / (widest * CHARACTER + 0.6))
    if cells is not None and size >= SMALLEST_TEXT:
        _write(canvas, picture, cells, ~hidden & ((values > 0) | (wide <= MOST_WITH_ZEROS)), size)
    ax.set(xlim=(-0.5, wide - 0.5), ylim=(high - 0.5, -0.5))
    ax.spines[:].set_visible(True)
    _colour_bar(canvas, picture, scale, shares)
    all_rows = _name(ax.yaxis, names[0], interest[0], cell_high)
    all_columns = _name(ax.xaxis, names[1], interest[1], cell_wide)
    if (max(map(width, names[1])) + 0.7) * CHARACTER * TEXT > cell_wide:
        for label in ax.get_xticklabels():
            label.set(rotation=45 if cell_wide > 15 else 90, ha="right", va="center", rotation_mode="anchor")
    return all_rows and all_columns


def _side(cells: int, widest: float) -> float:
    """The inches that a square matrix needs for its numbers, or else for its names."""
    if cells > MOST_NAMED:
        return 8.5
    if not widest:
        return max(7.5, cells * SMALLEST_NAME * 1.15 / POINTS)
    return min(11, max(3.2 + 0.2 * cells, cells * (widest * CHARACTER + 0.6) * SMALL / POINTS))


def _lettering(values: Array, shares: bool) -> Array:
    digits = 1 if values.shape[1] <= MOST_WITH_ZEROS else 0

    def written(value: float) -> str:
        if math.isnan(value):
            return UNDEFINED
        if not value:
            return "0"
        if not shares:
            return amount(round(value) if value >= 100 else value)
        # A few errors must not be rounded to none.
        finest = 10.0 ** -(digits + 2)
        if value < finest:
            return f"<{finest:.{digits}%}"
        return f">{1 - finest:.{digits}%}" if 1 - finest < value < 1 - 1e-12 else f"{value:.{digits}%}"

    return np.array([[written(value) for value in row] for row in values.tolist()], object)


def _colours(log: bool) -> Colormap:
    """White is kept for empty cells. On a log scale the rarest error is meant to be seen."""
    return ListedColormap(mpl.colormaps["Blues"](np.linspace(0.25 if log else 0.06, 1, 256))).with_extremes(bad="white")


def _norm(coloured: np.ma.MaskedArray, log: bool, shares: bool) -> Normalize:
    filled = coloured.compressed()
    low, high = (float(filled.min()), float(filled.max())) if len(filled) else (1.0, 1.0)
    if not log:
        return Normalize(0, high)
    return LogNorm(low, high) if high > low else LogNorm(low / 2, low) if shares else LogNorm(low, 2 * low)


def _enlarge(canvas: Canvas, picture: AxesImage, coloured: np.ma.MaskedArray) -> None:
    """Cells near the size of a pixel would vanish, so the commonest errors are drawn again, larger."""
    rows, columns = (~np.ma.getmaskarray(coloured) & ~np.eye(*coloured.shape, dtype=np.bool)).nonzero()
    values = coloured.data[rows, columns]
    top = largest(values, MOST_ENLARGED)[::-1]
    sides = SMALLEST_CELL * (0.7 + 1.3 * np.asarray(picture.norm(values[top])))
    canvas.ax.scatter(
        columns[top], rows[top], sides**2, picture.to_rgba(values[top]), marker="s", linewidths=0, rasterized=True
    )


def _write(canvas: Canvas, picture: AxesImage, cells: Array, shown: Array, size: float) -> None:
    backgrounds = picture.to_rgba(np.ma.asarray(picture.get_array()))[..., :3]
    # Above this luminance, black has more contrast than white.
    light = backgrounds**2.2 @ (0.2126, 0.7152, 0.0722) > 0.18
    for row, column in np.argwhere(shown).tolist():
        text = cells[row, column]
        colour = GREY if text in ("0", UNDEFINED) else "black" if light[row, column] else "white"
        canvas.ax.text(
            column, row, text, ha="center", va="center_baseline", fontsize=size, color=colour, in_layout=False
        )


def _colour_bar(canvas: Canvas, picture: AxesImage, scale: str, shares: bool) -> None:
    gap, thickness = 10 / canvas.room[0], 9 / canvas.room[0]
    bar = canvas.ax.figure.colorbar(picture, cax=canvas.ax.inset_axes((1 + gap, 0, thickness, 1)))
    low, high = picture.get_clim()
    if isinstance(picture.norm, LogNorm):
        bar.locator = LogLocator(subs=(1, 2, 5) if high / low < 1000 else (1,))
        bar.minorlocator = NullLocator()
        scale += ", log scale"
    else:
        bar.locator = MaxNLocator(6, steps=[1, 2, 5, 10], integer=not shares)
    plain_numbers(bar.ax.yaxis, "%" if shares else "")
    bar.set_label(scale, fontsize=SMALL)
    bar.ax.tick_params(labelsize=SMALL, color=GREY)
    bar.ax.spines[:].set_visible(False)


def _name(axis: Axis, names: Sequence[str], interest: Array, cell: float) -> bool:
    """Name every row or column if they fit, or else the most interesting that leave each other room."""
    fits = cell >= SMALLEST_NAME * 1.1
    ticks = list(range(len(names)))
    if not fits:
        apart, free, ticks = math.ceil(SMALLEST_NAME * 1.35 / cell), np.ones(len(names), bool), []
        for at in largest(interest, len(names)).tolist():
            if free[at]:
                ticks.append(at)
                free[max(0, at - apart + 1) : at + apart] = False
        ticks.sort()
    axis.set_ticks(ticks, [names[at] for at in ticks], fontsize=min(TEXT, max(SMALLEST_NAME, cell * 0.7)))
    axis.set_tick_params(length=0 if fits else 3, pad=5 if fits else 2)
    return fits
