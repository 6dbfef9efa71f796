"""Training and validation scores against the number of training rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from offdiag.intervals.estimate import Estimate
from offdiag.metrics import main_name
from offdiag.results.base import SCHEMA, Record, Result
from offdiag.results.readings import columns


@dataclass(frozen=True, repr=False, eq=False)
class LearningCurve(Result):
    """`od.learning_curve` makes these. `train` and `validation` hold each metric's estimate at each of `sizes`.

    `gain` is the change on validation rows from the second largest size to the largest, paired; empty with one size.
    `folds` counts the folds, and `level` is that of the intervals.
    """

    sizes: Sequence[int]
    train: Mapping[str, Sequence[Estimate]]
    validation: Mapping[str, Sequence[Estimate]]
    gain: Mapping[str, Estimate]
    folds: int
    level: float
    notes: Sequence[str] = ()

    _view = "learning_curve"

    @property
    def splits(self) -> dict[str, Mapping[str, Sequence[Estimate]]]:
        """`train` and `validation`, by name."""
        return {"train": self.train, "validation": self.validation}

    def to_records(self) -> list[Record]:
        return [
            {"size": size, "split": split} | columns({name: series[at] for name, series in metrics.items()})
            for at, size in enumerate(self.sizes)
            for split, metrics in self.splits.items()
        ]

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema": SCHEMA,
            "folds": self.folds,
            "level": self.level,
            "sizes": list(self.sizes),
            **{
                split: {name: [x.to_dict() for x in series] for name, series in metrics.items()}
                for split, metrics in self.splits.items()
            },
            "gain": {name: x.to_dict() for name, x in self.gain.items()},
            "notes": list(self.notes),
        }


def own_name(curve: LearningCurve, metric: str) -> str:
    """The curve's name for a metric, which it keeps as the user typed it."""
    if metric in curve.validation or not isinstance(metric, str):
        return metric
    return next((name for name in curve.validation if main_name(name) == main_name(metric)), metric)
