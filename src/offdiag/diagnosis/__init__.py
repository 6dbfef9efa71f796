"""Says why a model fails: its weak segments, and the other findings."""

from __future__ import annotations

from typing import Any

from offdiag.arrays import Label
from offdiag.diagnosis.segments import weak_segments
from offdiag.errors import InputError, listed
from offdiag.results.comparison import Comparison
from offdiag.results.diagnosis import Diagnosis
from offdiag.results.report import Report


def diagnose(result: Report | Comparison, features: Any, label: Label) -> Diagnosis:
    if isinstance(result, Report):
        return Diagnosis(result, *weak_segments(result, result._sample, features, label))
    if len(result.differences) > 1:
        raise InputError(f"A diagnosis takes one model, or a baseline and one more, but has {listed(result.reports)}.")
    [difference] = result.differences.values()
    return Diagnosis(difference.report, *weak_segments(difference.report, difference._sample, features, label))
