"""Why a model fails."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from offdiag.arrays import Label
from offdiag.errors import InputError
from offdiag.intervals.estimate import Estimate
from offdiag.results.base import SCHEMA, Record, Result
from offdiag.results.comparison import Comparison, Difference
from offdiag.results.notes import input_notes, model_notes
from offdiag.results.report import Report
from offdiag.results.rereading import NO_ROWS
from offdiag.results.segments import Search, Segment

Kind = Literal["segment", "class", "false_alarms", "confusion", "pair", "threshold", "too_sure", "suspects"]


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong with a model, which a test has shown to be more than noise. It prints as its `text`.

    Attributes
    ----------
    kind : str
        "segment", "class", "false_alarms", "confusion", "pair", "threshold", "too_sure" or "suspects".
    subject : str
        What it is about, in a few words.
    text : str
        The finding, as sentences.
    gain : Estimate
        The share of the errors that mending it would remove. With two models, the share of what the new one broke.
    estimate : Estimate
        The number that it is about, such as a class's recall. docs/diagnose.md gives it for each kind.
    p_value : float
        After allowing for all the segments, classes, pairs or cuts that it was picked from.
    labels : tuple
        The classes that it is about, the true one first.
    next : str or None
        What to run next: a shell command, or Python in which `found` is the diagnosis.
    """

    kind: Kind
    subject: str
    text: str
    gain: Estimate
    estimate: Estimate
    p_value: float
    labels: tuple[Label, ...]
    next: str | None
    _rows: Callable[[int | None], list[Record]] | None = field(repr=False, compare=False)

    def __str__(self) -> str:
        return self.text

    def __getstate__(self) -> dict[str, Any]:
        """As a pickled report does, it leaves its rows behind."""
        return vars(self) | {"_rows": None}

    def rows(self, *, limit: int | None = 20) -> list[Record]:
        """The mistakes behind it, the most confident first. At most `limit` rows come back, or with None all."""
        if self._rows is None:
            raise InputError(NO_ROWS)
        return self._rows(limit)

    def to_dict(self) -> dict[str, Any]:
        """Plain data, exactly as in the JSON."""
        plain = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return plain | {"gain": self.gain.to_dict(), "estimate": self.estimate.to_dict(), "labels": list(self.labels)}


@dataclass(frozen=True, repr=False, eq=False)
class Diagnosis(Result):
    """What is wrong with a model, and how much it matters. `od.diagnose` makes these.

    Attributes
    ----------
    findings : sequence of Finding
        The largest gain first.
    segments : sequence of Segment
        The weak segments, the simplest first.
    search : Search
        What the search for them covered: its `metric`, `columns`, `left_out`, `segments_tried`, `visible`, `broadest`.
    report : Report
        The model's whole report; with two models, the new one's.
    comparison : Comparison or None
        With two models, their whole comparison.
    context : str or None
        A sentence on one broad condition that holds far more of the errors than any weak segment.
    had_rows : bool
        False for a saved tally or matrix, in which no segment can be searched for.

    Examples
    --------
    >>> truth = ["cat", "dog", "fox"] * 100
    >>> found = od.diagnose(truth, ["cat", "dog", "dog"] * 30 + truth[90:])
    >>> [(finding.kind, finding.labels, finding.gain.value) for finding in found.findings]
    [('confusion', ('fox', 'dog'), 1.0)]
    """

    findings: Sequence[Finding]
    segments: Sequence[Segment]
    search: Search
    report: Report
    comparison: Comparison | None
    context: str | None
    had_rows: bool
    _rows: Callable[[int | None], list[list[Record]]] | None

    _view = "diagnosis"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_rows": None}

    @property
    def notes(self) -> list[str]:
        """What a careful colleague would point out about the input, as sentences."""
        whole, sample = self.comparison or self.report, self.report._sample
        notes = [*whole._given_notes, *input_notes(sample), *model_notes(self.report._analysis)]
        if sample.options.interval in ("classic", "bootstrap"):
            notes.append(f"The findings' intervals allow for a search, which {sample.options.interval} ones cannot.")
        return notes

    def to_dict(self) -> dict[str, Any]:
        search = self.search
        return {
            "schema": SCHEMA,
            "findings": [finding.to_dict() for finding in self.findings],
            "segments": [segment.to_dict() for segment in self.segments],
            "search": {
                "metric": search.metric,
                "columns": list(search.columns),
                "left_out": dict(search.left_out),
                "segments_tried": search.segments_tried,
                "visible": [{"share": size, "value": value} for size, value in search.visible.items()],
                "broadest": search.broadest.to_dict() if search.broadest else None,
            },
            "report": self.report.to_dict(),
            "comparison": self.comparison.to_dict() if self.comparison else None,
            "notes": self.notes,
        }

    def to_records(self) -> list[Record]:
        return [
            {"rank": rank, "kind": x.kind, "subject": x.subject}
            | {"gain": x.gain.value, "gain_low": x.gain.low, "gain_high": x.gain.high}
            | {"value": x.estimate.value, "low": x.estimate.low, "high": x.estimate.high}
            | {"p_value": x.p_value, "text": x.text, "next": x.next}
            for rank, x in enumerate(self.findings, 1)
        ]


def difference_of(diagnosis: Diagnosis) -> Difference | None:
    return next(iter(diagnosis.comparison.differences.values())) if diagnosis.comparison else None


def rows_of_findings(diagnosis: Diagnosis, limit: int) -> list[list[Record]]:
    """Each finding's rows, from one reading of the input."""
    if diagnosis._rows is None:
        raise InputError(NO_ROWS)
    return diagnosis._rows(limit)
