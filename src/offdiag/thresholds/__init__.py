"""Chooses the cut that turns scores into predictions, or the confidence below which a person takes over."""

from __future__ import annotations

from collections.abc import Sequence

from offdiag.inputs.options import Options
from offdiag.results.handoff import COVERAGE, Handoff
from offdiag.results.report import RowSource
from offdiag.results.threshold import ThresholdChoice
from offdiag.tally.state import State
from offdiag.thresholds import choosing
from offdiag.thresholds.handoff import choose_handoff

__all__ = ["choose"]


def choose(
    state: State,
    options: Options,
    *,
    goal: str | None = None,
    subject_to: str | Sequence[str] | None = None,
    notes: Sequence[str] = (),
    origin: str | None = None,
    source: RowSource | None = None,
) -> ThresholdChoice | Handoff:
    if goal == COVERAGE:
        return choose_handoff(state, options, subject_to, notes, origin)
    return choosing.choose(state, options, goal=goal, subject_to=subject_to, notes=notes, origin=origin, source=source)
