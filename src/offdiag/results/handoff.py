"""The confidence at which a model answers, and what becomes of the rows on each side of it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.inputs.layout import of_model
from offdiag.inputs.options import Options
from offdiag.intervals.analysis import Analysis
from offdiag.intervals.estimate import Estimate
from offdiag.lazy import cached_property
from offdiag.metrics import lookup
from offdiag.results.base import SCHEMA, Record, Result
from offdiag.results.curves import Curve
from offdiag.results.facts import summary
from offdiag.results.lookup import answer
from offdiag.results.report import Report
from offdiag.results.slice_names import slice_name, slice_values
from offdiag.results.threshold import Assurance
from offdiag.tally.classes import Classes
from offdiag.tally.slices import Slices
from offdiag.tally.table import Table

COVERAGE = "coverage"
NEEDS_DOUBLE_PRECISION = 0.9999


class Question(NamedTuple):
    """A metric, and the position of the class that it is about, if any."""

    metric: str
    class_index: int | None


class Policy(Protocol):
    """An `od.HandoffPolicy`. It is made in a later layer, because it reads new scores."""

    @property
    def threshold(self) -> float: ...
    def apply(self, scores: Any, *, y_pred: Any, columns: Any, labels: Any) -> Any: ...
    def _entry(self) -> dict[str, Any]: ...


@dataclass(frozen=True)
class Promise(Assurance):
    """How far a rule on the answered rows can be relied on for new data.

    Where its `guaranteed_form` is not `provable` from these rows, the rule is near the best that they can show, the
    search may have found a lucky cut, and `chance` is only a ceiling.
    """

    provable: bool = True


@dataclass(frozen=True)
class HandedOffClass:
    """Of the `rows` whose true class is `label`, shown as `name`, the `share` that is handed off."""

    label: Label
    name: str
    rows: int
    share: Estimate


class Split:
    """Some rows, parted into those that the model answers and those that it hands off.

    `n` counts them all, and `n_answered` those that it answers.
    """

    def __init__(self, whole: Report, cells: Table, questions: Sequence[Question]) -> None:
        # The keys of `cells` are "truth" and "pred", as positions, "answered", and any cluster and slice.
        self._whole, self._cells, self._questions = whole, cells, questions
        self._is_answered = cells.keys["answered"] > 0
        self.n, self.n_answered = cells.total, int(cells.count[self._is_answered].sum())

    def __repr__(self) -> str:
        return f"Split(coverage={self.coverage}, accuracy={self.accuracy})"

    @cached_property
    def coverage(self) -> Estimate:
        """The share of the rows that the model answers."""
        return self._answering.estimate(lookup("accuracy"))

    @property
    def accuracy(self) -> Estimate:
        """The accuracy on the rows that the model answers."""
        return self.answered["accuracy"]

    @cached_property
    def answered(self) -> dict[str, Estimate]:
        """On the rows that the model answers: accuracy, the metrics of the rules, and any in `metrics`."""
        return self._estimates(self._is_answered, "no row is answered")

    @cached_property
    def handed_off(self) -> dict[str, Estimate]:
        """The same metrics, as the model would have scored on the rows that it hands off."""
        return self._estimates(~self._is_answered, "no row is handed off")

    @cached_property
    def classes(self) -> list[HandedOffClass]:
        """The share of each true class that is handed off. The highest lower limit comes first."""
        classes = self._whole._sample.classes
        rows = np.bincount(self._cells.keys["truth"], self._cells.count, len(classes))
        present = rows[: classes.real].nonzero()[0].tolist()
        shares = self._answering.class_estimates(lookup("fnr"), present) if present else []
        found = [
            HandedOffClass(classes.label(at), classes.name(at), int(rows[at]), share)
            for at, share in zip(present, shares, strict=True)
        ]
        return sorted(found, key=lambda x: (not x.share.value, -(x.share.low if x.share.method else x.share.value)))

    @cached_property
    def _answering(self) -> Analysis:
        """With each answered row right, and each other row given to an extra class, accuracy is the coverage."""
        sample, keys = self._whole._sample, self._cells.keys
        extra = len(sample.classes)
        cells = Table({**keys, "pred": np.where(self._is_answered, keys["truth"], extra)}, self._cells.values)
        classes = Classes(np.arange(extra + 1), "multiclass", None, {}, np.ones(extra + 1, bool), None)
        return self._analysis(cells, classes, Options.of(interval=sample.options.interval, level=sample.options.level))

    def _analysis(self, cells: Table, classes: Classes, options: Options) -> Analysis:
        keys = {name: cells.keys[name] for name in ("cluster", "image", "truth") if name in cells.keys}
        table = Table({**keys, of_model("pred", 0): cells.keys["pred"]}, cells.values).grouped()
        return Analysis(replace(self._whole._sample.as_counted(table), classes=classes, options=options))

    def _estimates(self, side: Array, why_empty: str) -> dict[str, Estimate]:
        sample = self._whole._sample
        labels = [None if at is None else sample.classes.label(at) for _, at in self._questions]
        names = [
            metric if at in (None, sample.classes.positive) else f"{metric}[{sample.classes.name(at or 0)}]"
            for metric, at in self._questions
        ]
        if not side.any():
            return dict.fromkeys(names, Estimate(math.nan, reason=why_empty))
        # The weights already hold any prevalence, which is that of all the rows and not of one side.
        analysis = self._analysis(self._cells.take(side), sample.classes, replace(sample.options, prevalence=None))
        asked = zip(names, self._questions, labels, strict=True)
        return {name: answer(analysis, question.metric, label) for name, question, label in asked}

    def _entry(self) -> dict[str, Any]:
        return {
            "n": self.n,
            "n_answered": self.n_answered,
            "coverage": self.coverage.to_dict(),
            "answered": {name: x.to_dict() for name, x in self.answered.items()},
            "handed_off": {name: x.to_dict() for name, x in self.handed_off.items()},
            "classes": [vars(each) | {"share": each.share.to_dict()} for each in self.classes],
        }

    def _records(self, threshold: float, part: str | None) -> list[Record]:
        def record(rows: str, metric: str, x: Estimate, support: int, name: str | None = None) -> Record:
            place = {"threshold": threshold, "slice": part, "rows": rows, "class": name, "metric": metric}
            return place | {"value": x.value, "low": x.low, "high": x.high, "support": support}

        return [
            record("all", COVERAGE, self.coverage, self.n),
            *(record("answered", name, x, self.n_answered) for name, x in self.answered.items()),
            *(record("handed off", name, x, self.n - self.n_answered) for name, x in self.handed_off.items()),
            *(record("all", "share_handed_off", each.share, each.rows, each.name) for each in self.classes),
        ]


class Handoff(Result, Split):
    """When the model should answer, and when a person should. `od.choose_threshold(goal="coverage")` makes these.

    The model answers where its confidence in its prediction is at least `threshold`. That is not the `threshold=`
    of `od.evaluate`. `rules` says how far each rule can be relied on, and `curve` holds the share `kept` and
    its `accuracy` at each `threshold` that was tried. `n` counts the rows, and `n_answered` those that are answered.

    >>> right, sure = [True] * 90 + [False] * 10, [0.9] * 80 + [0.5] * 20
    >>> handoff = od.choose_threshold(correct=right, confidence=sure, goal="coverage", subject_to="accuracy.low >= 0.9")
    >>> handoff.threshold, handoff.coverage.value, handoff.accuracy.value
    (0.7, 0.8, 1.0)
    >>> handoff.apply([0.95, 0.6]).tolist()
    [True, False]
    """

    _view = "handoff"
    goal = COVERAGE

    def __init__(
        self,
        whole: Report,
        cells: Table,
        questions: Sequence[Question],
        policy: Policy,
        rules: tuple[Promise, ...],
        curve: Mapping[str, Array],
    ) -> None:
        Split.__init__(self, whole, cells, questions)
        self._policy, self.threshold, self.rules, self.curve = policy, policy.threshold, rules, Curve(**curve)
        self.level, self.origin = whole.level, whole.origin

    def __reduce__(self) -> tuple[Any, ...]:
        return Handoff, (self._whole, self._cells, self._questions, self._policy, self.rules, dict(self.curve))

    def apply(self, scores: Any, *, y_pred: Any = None, columns: Any = None, labels: Any = None) -> Any:
        """Whether the model answers each row of new `scores`, which must be of the kind that this was chosen on.

        An array, a list, a tensor or the path of a file gives an array of True and False, and a series gives a
        series. A frame or a dict gives a copy with one more column, "answered".

        `y_pred` holds the predictions, or names their column where that is unclear. Without any, the likeliest class
        is taken. `columns` names the scores, and `labels` gives the class of each column of a bare matrix.
        """
        return self._policy.apply(scores, y_pred=y_pred, columns=columns, labels=labels)

    @property
    def subject_to(self) -> tuple[str, ...]:
        """The rules, as they were written."""
        return tuple(promise.rule for promise in self.rules)

    @cached_property
    def slices(self) -> dict[Any, Split]:
        """The coverage, accuracy and classes of each slice of `by`, at the one threshold. Empty without `by`."""
        states = Slices(replace(self._whole._sample.state, tables={"cells": self._cells}))
        return {key: Split(self._whole, state.tables["cells"], self._questions) for key, state in states.items()}

    @property
    def notes(self) -> list[str]:
        """What a careful colleague would point out, as sentences."""
        notes = self._whole._reading_notes
        if any(promise.guaranteed for promise in self.rules) and self.coverage.method:
            notes.append("A proof guards one side and an interval two, so an interval may reach just past its rule.")
        if self.threshold > NEEDS_DOUBLE_PRECISION and self._whole._sample.layout.models[0].kind == "logits":
            notes.append("The threshold is so near 1 that you must turn the logits into probabilities in float64.")
        if self.slices:
            notes.append("The rules are for all the answered rows together. A slice may fall short of them.")
        if len(self._questions) > 1:
            notes.append("Each metric counts only the rows on its side. A row that is handed off is not a miss.")
        return notes

    def to_dict(self) -> dict[str, Any]:
        columns = self._whole._sample.layout.by
        slices = [
            {"slice": slice_name(key), "by": dict(zip(columns, slice_values(key), strict=True))} | part._entry()
            for key, part in self.slices.items()
        ]
        return {
            "schema": SCHEMA,
            "goal": self.goal,
            "subject_to": list(self.subject_to),
            "threshold": self.threshold,
            "confidence": confidence_meaning(self),
            "policy": self._policy._entry(),
            "level": self.level,
            "origin": self.origin,
            "rules": [rule.to_dict() for rule in self.rules],
            **self._entry(),
            "slices": slices,
            "notes": self.notes,
        }

    def to_records(self) -> list[Record]:
        parts = [(None, self), *((slice_name(key), part) for key, part in self.slices.items())]
        return [record for name, part in parts for record in part._records(self.threshold, name)]


def confidence_meaning(handoff: Handoff) -> str:
    """What the threshold is compared with."""
    own = handoff._whole._sample.layout.models[0]
    if own.kind == "confidence":
        return "the confidence"
    if len(own.columns) == 1:
        proba = "p" if own.kind == "proba" else "p = sigmoid(logit)"
        return f"the probability of the predicted class ({proba} for the positive class, 1 - p for the other)"
    return f"the {'softmax ' * (own.kind == 'logits')}probability of the predicted class"


def described_rows(handoff: Handoff) -> list[str]:
    """The lines that say what was evaluated."""
    return [*summary(handoff._whole), *filter(None, [handoff.origin])]


def is_weighted(handoff: Handoff) -> bool:
    return handoff._cells.weighted
