"""Training and validation scores against the number of training rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from offdiag.intervals.estimate import Estimate
from offdiag.results.base import SCHEMA, Record
from offdiag.results.readings import columns
from offdiag.results.trend import Trend


@dataclass(frozen=True, repr=False, eq=False)
class LearningCurve(Trend):
    """`od.learning_curve` makes these. `train` and `validation` hold each metric's estimate at each of `sizes`."""

    sizes: Sequence[int]
    train: Mapping[str, Sequence[Estimate]]
    validation: Mapping[str, Sequence[Estimate]]
    # On validation rows, the largest size minus the one before it, paired. Empty if there is one size.
    gain: Mapping[str, Estimate]
    folds: int
    level: float
    notes: Sequence[str] = ()

    view = "learning_curve"

    @property
    def splits(self) -> dict[str, Mapping[str, Sequence[Estimate]]]:
        return {"train": self.train, "validation": self.validation}

    def to_records(self) -> list[Record]:
        return [
            {"size": size, "split": split} | columns({name: line[at] for name, line in lines.items()})
            for at, size in enumerate(self.sizes)
            for split, lines in self.splits.items()
        ]

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema": SCHEMA,
            "folds": self.folds,
            "level": self.level,
            "sizes": list(self.sizes),
            **{
                split: {name: [x.to_dict() for x in line] for name, line in lines.items()}
                for split, lines in self.splits.items()
            },
            "gain": {name: x.to_dict() for name, x in self.gain.items()},
            "notes": list(self.notes),
        }
