"""A chosen threshold, and what to expect of it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from offdiag.arrays import Label
from offdiag.errors import InputError, option, quoted, suggestion
from offdiag.intervals.estimate import Estimate
from offdiag.metrics import main_name
from offdiag.results.base import SCHEMA, Record, Result
from offdiag.results.confusion import Confusion
from offdiag.results.readings import as_named_in
from offdiag.results.report import Report


@dataclass(frozen=True)
class Assurance:
    """The `chance` that a `rule` holds on new data. If it is `guaranteed`, that is at least the level given here.

    `guaranteed_form` is how to write a plain rule so that it is guaranteed, where it can be. If these rows
    cannot prove that form at any threshold, the `chance` of a `ThresholdChoice` is unknown, and so NaN.
    """

    rule: str
    guaranteed: bool
    chance: float
    guaranteed_form: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"chance": None if math.isnan(self.chance) else self.chance}


@dataclass(frozen=True)
class Cut:
    """The `threshold` for the class `label`, with each metric as `measured` here and as `expected` on new data.

    `rules` says of each rule how likely it is to hold there.
    """

    label: Label
    name: str
    threshold: float
    measured: Mapping[str, Estimate]
    expected: Mapping[str, Estimate]
    rules: tuple[Assurance, ...] = ()


@dataclass(frozen=True, repr=False, eq=False)
class ThresholdChoice(Result):
    """The threshold that is best for `goal`, `subject_to` some rules. `od.choose_threshold` makes these.

    `cuts` has one `Cut` for a binary task, and one for each label if multilabel. `report` is the full report at the
    chosen threshold, on the rows that it was tuned on. `constrained` names the metrics of the rules.

    >>> choice = od.choose_threshold([0, 0, 1, 1], proba=[0.1, 0.2, 0.4, 0.9], goal="f1")
    >>> choice.threshold, choice.report["f1"].value
    (0.3, 1.0)
    """

    goal: str
    subject_to: tuple[str, ...]
    cuts: tuple[Cut, ...]
    report: Report
    notes: tuple[str, ...] = ()
    constrained: tuple[str, ...] = ()

    _view = "threshold"

    @property
    def threshold(self) -> Any:
        """What to pass as `threshold=`: a float, or if multilabel a dict with one for each label."""
        if self.report._sample.task.decides_each_label:
            return {cut.label: cut.threshold for cut in self.cuts}
        return self.cuts[0].threshold

    @property
    def confusion(self) -> Confusion:
        """The confusion matrix at the chosen threshold."""
        return self.report.confusion

    def expected(self, metric: str, label: Label = None) -> Estimate:
        """`metric` on new data, corrected for having tuned on these rows. Name the `label` if multilabel."""
        if label is None and len(self.cuts) > 1:
            raise InputError(
                f"Each label has its own threshold. Name one, as in expected({metric!r}, {self.cuts[0].label!r})."
            )
        classes = self.report._sample.classes
        wanted = self.cuts[0].label if label is None else classes.label(classes.find(label))
        known = next((cut.expected for cut in self.cuts if cut.label == wanted), None)
        if known is None:
            raise InputError(f"The threshold is for class {quoted(self.cuts[0].label)}, not {quoted(label)}.")
        metric = as_named_in(known, metric)
        if metric not in known:
            hint = suggestion(metric, known)
            raise InputError(f"{quoted(metric)} was not estimated; name it in {option('metrics')}. {hint}")
        return known[metric]

    def to_dict(self) -> dict[str, Any]:
        cuts = [
            {"label": cut.label, "name": cut.name, "threshold": cut.threshold if math.isfinite(cut.threshold) else None}
            | {side: {name: x.to_dict() for name, x in getattr(cut, side).items()} for side in ("measured", "expected")}
            | {"rules": [rule.to_dict() for rule in cut.rules]}
            for cut in self.cuts
        ]
        single = None if isinstance(self.threshold, dict) else cuts[0]["threshold"]
        head = {"schema": SCHEMA, "goal": self.goal, "subject_to": list(self.subject_to), "threshold": single}
        return head | {"cuts": cuts, "report": self.report.to_dict(), "notes": list(self.notes)}

    def to_records(self) -> list[Record]:
        return [
            {"class": cut.name, "threshold": cut.threshold, "metric": name, "measured": cut.measured[name].value}
            | {"expected": estimate.value, "low": estimate.low, "high": estimate.high}
            for cut in self.cuts
            for name, estimate in cut.expected.items()
        ]


def label_metrics(choice: ThresholdChoice) -> list[str]:
    """The columns of the table of each label's threshold."""
    chosen = map(main_name, choice.report._sample.options.metrics or ())
    return list(dict.fromkeys([choice.goal, *choice.constrained, "precision", "recall", *chosen]))
