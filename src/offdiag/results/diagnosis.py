"""Why a model fails."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from offdiag.results.report import Report
from offdiag.results.segments import Search, Segment


@dataclass(frozen=True)
class Diagnosis:
    """What is wrong with a model, and how much it matters. `od.diagnose` makes these."""

    report: Report
    segments: Sequence[Segment]
    search: Search
