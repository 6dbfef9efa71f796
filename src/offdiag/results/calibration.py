"""A fitted calibration as finished numbers, so that one loaded from a file shows all that a fresh one does."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from offdiag.arrays import Label
from offdiag.intervals.estimate import Estimate
from offdiag.maps import ScoreMap
from offdiag.results.base import SCHEMA, Record, Result
from offdiag.results.curves import Curve
from offdiag.results.fitted import AFTER, BEFORE, Fitted
from offdiag.results.lookup import obstacle

FORMAT, VERSION = "offdiag calibration", 1
METRICS = ("log_loss", "brier", "ece")


@dataclass(frozen=True, repr=False, eq=False)
class CalibrationResult(Result):
    """All of `od.Calibration` that needs no reader."""

    map: ScoreMap
    # What each of the map's classes is shown as.
    names: tuple[str, ...]
    # Whether a bare matrix may be taken to have its columns in the order of the classes.
    in_order: bool
    chosen: bool
    candidates: Mapping[str, float]
    n: int
    folds: int
    level: float
    # By metric. Scores that only rank have no `before`, and so no `change`.
    before: Mapping[str, Estimate]
    after: Mapping[str, Estimate]
    change: Mapping[str, Estimate]
    curves: Mapping[str, Curve]
    changed: int | None
    origin: str | None
    notes: tuple[str, ...]

    _view = "calibration"

    @classmethod
    def of(cls, fitted: Fitted) -> Self:
        """The result of what was `fitted`. `od.calibrate` calls this."""
        held_out = fitted.held_out
        sides = {side: report for side, report in held_out.reports.items() if not obstacle(report, "log_loss")}
        metrics = {side: {name: report[name] for name in METRICS} for side, report in sides.items()}
        names = held_out.reports[AFTER]._sample.classes.names
        return cls(
            map=fitted.map,
            names=tuple(names.get(label, str(label)) for label in fitted.map.classes),
            in_order=fitted.in_order or fitted.map.classes == tuple(range(len(fitted.map.classes))),
            chosen=fitted.chosen,
            candidates={method: float(loss) for method, loss in fitted.candidates.items()},
            n=held_out.n,
            folds=fitted.folds,
            level=held_out.level,
            before=metrics.get(BEFORE, {}),
            after=metrics[AFTER],
            change={name: held_out[AFTER][name] for name in metrics.get(BEFORE, {})},
            curves={side: report.curve("reliability") for side, report in sides.items()},
            changed=fitted.changed,
            origin=held_out.origin,
            notes=fitted.notes,
        )

    @property
    def method(self) -> str:
        """The method's name, such as "temperature". It is "none" where the scores are best left alone."""
        return self.map.method

    @property
    def classes(self) -> list[Label]:
        """The class of each score column, in the order that a bare array must have. Confidence has none."""
        return list(self.map.classes)

    def to_dict(self) -> dict[str, Any]:
        sides = {"before": self.before, "after": self.after, "change": self.change}
        return {
            "format": FORMAT,
            "version": VERSION,
            "schema": SCHEMA,
            "map": self.map.to_dict(),
            "names": list(self.names),
            "in_order": self.in_order,
            "chosen": self.chosen,
            "candidates": {method: _finite(loss) for method, loss in self.candidates.items()},
            "n": self.n,
            "folds": self.folds,
            "level": self.level,
            **{side: {name: x.to_dict() for name, x in found.items()} for side, found in sides.items()},
            "curves": {
                side: {name: list(map(_finite, column.tolist())) for name, column in curve.items()}
                for side, curve in self.curves.items()
            },
            "changed": self.changed,
            "origin": self.origin,
            "notes": list(self.notes),
        }

    def to_records(self) -> list[Record]:
        records = []
        for name in METRICS:
            record: Record = {"method": self.method, "metric": name}
            for side, found in (("before", self.before), ("after", self.after), ("change", self.change)):
                x = found.get(name, Estimate(math.nan))
                record |= {side: x.value, f"{side}_low": x.low, f"{side}_high": x.high}
            records.append(record)
        return records


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
