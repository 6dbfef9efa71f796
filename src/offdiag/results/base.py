"""What every result can do. Rendering lies above results, so it is imported only when asked for."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Container, Iterable
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypedDict, Unpack

from offdiag.arrays import Label
from offdiag.errors import InputError
from offdiag.results.heading import Heading

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SCHEMA = 1
Record = dict[str, Any]
Library = Literal["pandas", "polars"]


class PlotOptions(TypedDict, total=False):
    """Each kind of plot takes some of these."""

    metric: str | None
    metrics: str | Iterable[str] | None
    label: Label
    labels: Label | Iterable[Label]
    models: str | Iterable[str] | None
    most: int
    bins: int
    normalize: Literal["true", "pred", "all"] | None
    errors_only: bool
    log: bool | None
    order: Literal["labels", "confusion"] | None


class Displayed:
    """A result, or a part of one, that shows itself as tables in a terminal and in a notebook."""

    # The name of its module in render.documents and, if it has plots, in render.plots.
    _view: ClassVar[str]

    def __repr__(self) -> str:
        from offdiag.render.formats import text

        return text(self)

    def _repr_html_(self) -> str:
        from offdiag.render.formats import notebook

        return notebook(self)


class Result(Displayed, ABC):
    """What a report, a comparison, a verdict, a threshold choice, a history and a learning curve share."""

    _heading = Heading()

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Plain data, exactly as in the JSON, which adds only any title."""

    @abstractmethod
    def to_records(self) -> list[Record]:
        """Flat dicts, one for each row of the CSV and of the data frame."""

    def to_frame(self, library: Library = "pandas") -> Any:
        """The records as a data frame. `library` is "pandas" or "polars"."""
        return data_frame(library, self.to_records())

    def render(self, format: str = "text", *, all_classes: bool = False) -> str:
        """The result as a string.

        `format` is "text", "markdown", "json", "csv" or "html", or for a verdict "junit".
        `all_classes` lists every class and slice, where a long table would otherwise show only the worst.
        """
        from offdiag.render.formats import render

        return render(self, format, all_classes=all_classes)

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        kind: str | None = None,
        all_classes: bool = False,
        **options: Unpack[PlotOptions],
    ) -> None:
        """Write the file `path`: .txt, .md, .json, .csv, .html or .xml; or a plot as .png, .svg or .pdf.

        `all_classes` is as in `render`. `kind` and `options` are as in `plot`.
        """
        from offdiag.render.formats import save

        save(self, path, kind=kind, all_classes=all_classes, **options)

    def plot(self, kind: str | None = None, ax: Axes | None = None, **options: Unpack[PlotOptions]) -> Axes:
        """Draw with Matplotlib, on `ax` or else in a new figure, and return the axes.

        `kind` picks the plot, such as "confusion", "classes" or "roc"; for a history or a learning curve, the metric.
        `options`, such as most=10, depend on the kind. An unknown kind or option is an error that lists the choices.
        """
        from offdiag.render.plots import draw

        return draw(self, kind, ax, **options)


def view_of(result: Displayed) -> str:
    return result._view


def heading_of(result: Displayed) -> Heading:
    return result._heading if isinstance(result, Result) else Heading()


def conclusion_of(report: Result) -> list[str]:
    """The sentences that open the printed report."""
    from offdiag.render.formats import conclusion

    return conclusion(report)


def unused_name(name: str, taken: Container[str]) -> str:
    """A column's name, with underscores added until it overwrites no other."""
    while name in taken:
        name += "_"
    return name


def data_frame(library: str, data: Any) -> Any:
    """`data` is a list of records, or a dict of columns."""
    if library not in ("pandas", "polars"):
        raise InputError(f"library is {library!r}. It must be 'pandas' or 'polars'.")
    try:
        module = import_module(library)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"to_frame needs {library}: pip install {library}") from error
    # Polars would guess each column's type from the first records alone.
    return module.DataFrame(data, infer_schema_length=None) if library == "polars" else module.DataFrame(data)
