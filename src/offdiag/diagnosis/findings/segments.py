"""Weak segments as findings."""

from __future__ import annotations

import math

import numpy as np

from offdiag.diagnosis.findings.case import Case, Draft
from offdiag.diagnosis.findings.steps import Step
from offdiag.diagnosis.findings.wording import figure
from offdiag.intervals.estimate import Estimate, revised
from offdiag.intervals.limits import quantile
from offdiag.render.numbers import percent, percents
from offdiag.results.notes import counted
from offdiag.results.segments import Search, Segment


def segment_draft(case: Case, segment: Segment, search: Search) -> Draft:
    gain, paired = _gain(case, segment, search), len(case.sample.models) > 1
    mending = "undoing the loss would win back" if paired else "closing the gap would remove"
    text = f"{_described(case, segment, search)}, and {mending} {percents(gain)}.{_mix(case, segment)}"
    return Draft("segment", segment.text, text, gain, segment.estimate, segment.p_value, (), Step("rows"), segment)


def broadest_text(case: Case, search: Search) -> str | None:
    if search.broadest is None:
        return None
    return f"More broadly, w{_described(case, search.broadest, search)[1:]}.{_mix(case, search.broadest)}"


def _mix(case: Case, segment: Segment) -> str:
    if segment.class_mix is None:
        return ""
    mix = segment.class_mix
    extent = "Little" if mix < 0.1 else "Nearly all" if mix > 0.9 else f"About {percent(mix)}"
    return f" {extent} of the gap comes from a harder mix of {case.sample.task.plural}."


def _described(case: Case, segment: Segment, search: Search) -> str:
    paired, name = len(case.sample.models) > 1, case.sample.layout.models[case.model].name
    inside, rest = (figure(x, signed=paired) for x in (segment.estimate, segment.rest))
    if paired:
        value, whole = f"{name} changes {search.metric} by {inside}", f"what {name} broke"
    else:
        value, whole = f"{search.metric} is {inside}", "the errors" if search.counts_errors else "the loss"
    if search.metric != "accuracy" and (paired or search.counts_errors):
        whole = f"{whole} in {search.metric}"
    return (
        f"Where {segment.text}, {value}, against {rest} elsewhere. These {counted(segment.n, 'row')} "
        f"({percent(segment.n / case.sample.state.n)} of all) hold {percent(segment.error_share)} of {whole}"
    )


def _gain(case: Case, segment: Segment, search: Search) -> Estimate:
    """The gap times the segment's size, over all the errors. The doubt in each of the three widens the limits."""
    gain, outside = segment.excess_share, 1 - segment.error_share
    worse, rest = (_as_loss(x, search) for x in (segment.estimate, segment.rest))
    gap, size, z = worse.value - rest.value, segment.n / case.sample.state.n, quantile(case.sample.options.level)
    every_row = np.ones(len(case.cells.table))
    by_size = z * outside * math.sqrt(max(0.0, 1 - size) / size / case.share(every_row, every_row).units)
    if len(case.sample.models) > 1:
        changed = case.cells.pred != case.sample.pred(case.sample.models[0])
        by_rest = z * outside * math.sqrt(2 / max(case.share(changed, changed).units, 1))
    else:
        rate = search.higher_is_better + rest.value
        by_rest = outside * (rest.high - rest.low) / 2 / rate if rate > 0 else 0.0
    # Errors elsewhere both narrow the gap and add to all the errors, so those two add in full.
    down = math.hypot((worse.value - worse.low) / gap, (rest.high - rest.value) / gap + by_rest, by_size)
    up = math.hypot((worse.high - worse.value) / gap, (rest.value - rest.low) / gap + by_rest, by_size)
    return case.estimate(gain, max(0.0, gain * (1 - down)), min(1.0, gain * (1 + up)))


def _as_loss(estimate: Estimate, search: Search) -> Estimate:
    if not search.higher_is_better:
        return estimate
    return revised(estimate, value=-estimate.value, low=-estimate.high, high=-estimate.low)
