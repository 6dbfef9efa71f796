"""What a history and a learning curve share: each of their metrics is a kind of plot."""

from __future__ import annotations

import os
from typing import Any

from offdiag.results.base import Result


class Trend(Result):
    def plot(self, kind: str | None = None, ax: Any = None, **options: Any) -> Any:
        """Draw the metric that `kind` names, or else the first few, with interval bands. Returns the axes."""
        return super().plot(None, ax, **_with_metric(kind, options))

    def save(
        self, path: str | os.PathLike[str], *, kind: str | None = None, all_classes: bool = False, **plot: Any
    ) -> None:
        """Write a file in the format that its extension names. For an image, `kind` picks the metric."""
        super().save(path, all_classes=all_classes, **_with_metric(kind, plot))


def _with_metric(kind: str | None, options: dict[str, Any]) -> dict[str, Any]:
    return options if kind is None else dict(metric=kind, **options)
