"""What every result can do. Rendering lies above results, so it is imported only when asked for."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from importlib import import_module
from typing import Any, ClassVar

from offdiag.errors import InputError

SCHEMA = 1
Record = dict[str, Any]


class Result(ABC):
    # The name of this result's module in render.documents and in render.plots.
    view: ClassVar[str]

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Plain data, exactly as in the JSON."""

    @abstractmethod
    def to_records(self) -> list[Record]:
        """One flat dict for each number, as in the CSV and the data frame."""

    def to_frame(self, library: str = "pandas") -> Any:
        """The records as a "pandas" or "polars" data frame."""
        if library not in ("pandas", "polars"):
            raise InputError(f"library is {library!r}. It must be 'pandas' or 'polars'.")
        try:
            module = import_module(library)
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError(f"to_frame needs {library}: pip install {library}") from error
        return module.DataFrame(self.to_records(), **({"infer_schema_length": None} if library == "polars" else {}))

    def render(self, format: str = "text", *, all_classes: bool = False) -> str:
        """As "text", "markdown", "json", "csv" or "html"; a verdict also as "junit"."""
        from offdiag.render.formats import render

        return render(self, format, all_classes=all_classes)

    def save(
        self, path: str | os.PathLike[str], *, kind: str | None = None, all_classes: bool = False, **plot: Any
    ) -> None:
        """Write a file in the format that its extension names. For an image, `kind` picks the plot."""
        from offdiag.render.formats import save

        save(self, path, kind=kind, all_classes=all_classes, **plot)

    def plot(self, kind: str | None = None, ax: Any = None, **options: Any) -> Any:
        """Draw with Matplotlib, on `ax` if given, and return the axes."""
        from offdiag.render.formats import plot

        return plot(self, kind, ax, **options)

    def __str__(self) -> str:
        return self.render()

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        from offdiag.render.formats import notebook

        return notebook(self)
