"""Plots of results.

Each kind of result has a module here. Its `KINDS` is a table of functions that each take
`(result, canvas, *, options)`. The first is the default, unless the module has `default_kind(result)`.
"""

from __future__ import annotations

import inspect
import io
import threading
from importlib import import_module
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes

from offdiag.errors import InputError, listed, quoted
from offdiag.render.plots.canvas import Canvas
from offdiag.results.base import Result, heading_of, view_of
from offdiag.results.history import History
from offdiag.results.learning_curve import LearningCurve
from offdiag.results.verdict import Verdict

DPI = 150
# Without a date, the same result gives the same bytes.
_METADATA: dict[str, dict[str, None]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
# Matplotlib takes these only from its global settings. Overlapping changes would not be undone.
_SVG_SETTINGS: Any = {"svg.fonttype": "none", "svg.hashsalt": "offdiag"}
_changing_settings = threading.Lock()


def draw(result: Result, kind: str | None, ax: Axes | None, **options: Any) -> Axes:
    """Draw on `ax`, or else in a new pyplot figure."""
    if ax is not None and not isinstance(ax, Axes):
        raise InputError(f"ax is {quoted(ax)}. It must be one Matplotlib Axes, or None for a new figure.")
    return _paint(result, kind, Canvas(ax, shown=True, title=_title(result)), options).ax


def image(result: Result, kind: str | None, format: str, **options: Any) -> bytes:
    """The plot as a "png", "svg" or "pdf" file."""
    if format not in _METADATA:
        raise InputError(f"There is no image format {quoted(format)}. The formats are {listed(_METADATA)}.")
    canvas = Canvas(None, shown=False, title=_title(result))
    figure, file = _paint(result, kind, canvas, options).figure, io.BytesIO()
    with _changing_settings, mpl.rc_context(_SVG_SETTINGS):
        figure.savefig(file, format=format, dpi=DPI, metadata=_METADATA[format])
    return file.getvalue()


def _title(result: Result) -> str | None:
    return heading_of(result).title or (_title(result.result) if isinstance(result, Verdict) else None)


def _paint(result: Result, kind: str | None, canvas: Canvas, options: dict[str, Any]) -> Canvas:
    if isinstance(result, Verdict):
        result = result.result
    if isinstance(result, History | LearningCurve) and kind is not None:
        # These have one plot, and `kind` names its metric.
        kind, options = None, dict(metric=kind, **options)
    module = import_module(f"{__name__}.{view_of(result)}")
    if kind is None:
        kind = module.default_kind(result) if hasattr(module, "default_kind") else next(iter(module.KINDS))
    if not isinstance(kind, str) or kind not in module.KINDS:
        raise InputError(f"There is no plot {quoted(kind)}. The plots are {listed(module.KINDS, 20)}.")
    plot = module.KINDS[kind]
    known = list(inspect.signature(plot).parameters)[2:]
    if unknown := [name for name in options if name not in known]:
        choices = f"Its options are {listed(known, 20)}." if known else "It has none."
        raise InputError(f"The {kind} plot has no option {listed(unknown)}. {choices}")
    with canvas:
        plot(result, canvas, **options)
    return canvas
