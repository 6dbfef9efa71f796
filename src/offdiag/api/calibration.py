"""The calibration that users hold. It lies above the other results, because it reads new scores."""

from __future__ import annotations

import os
from typing import Any, Self

from offdiag.api.types import Labels, PerRow
from offdiag.results.calibration import CalibrationResult
from offdiag.results.saved_calibration import saved_fields


class Calibration(CalibrationResult):
    """A fitted map from a model's scores to better probabilities. `od.calibrate` makes these.

    `before`, `after` and `change` give "log_loss", "brier" and "ece" on held-out rows, and `curves` the reliability
    curves. `changed` counts the rows whose prediction changes. `candidates` has each method's cross-validated log
    loss. `save("fit.json")` keeps all of it.

    >>> fit = od.calibrate([1, 1, 1, 0] * 100 + [0, 0, 0, 1] * 100, proba=[0.99] * 400 + [0.01] * 400)
    >>> fit.method, fit.apply([0.99, 0.01]).round(2).tolist()
    ('temperature', [0.75, 0.25])
    """

    def apply(
        self, scores: PerRow | str | os.PathLike[str], *, columns: Any = None, labels: Labels | None = None
    ) -> Any:
        """Probabilities for new `scores`, which must be of the kind that was fitted on.

        An array, a list, a tensor or the path of a file gives an array. A series gives a series. A frame or a dict
        gives a copy in which only the scores are replaced.

        An array's columns are in the order of `labels`, by default `classes`. A fit of named columns needs `labels`
        before it takes an array, unless the classes are 0, 1, 2...

        Named columns are matched to the classes in any order, with any prefix or suffix. Where that is unclear,
        `columns` names them: a name, a pattern such as "prob_*", a list, or a dict from each class to its column.
        """
        from offdiag.read.new_scores import applied
        from offdiag.read.new_scores.matching import Wanted

        return applied(scores, Wanted.of(self, labels), columns)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """The calibration that `save` wrote as JSON to `path`. Nothing in the file is run."""
        return cls(**saved_fields(path))
