"""The smallest drop that a `delta()` rule would reliably catch on these rows.

The worse model is taken to trade rows with the baseline as this one does, and then to lose more at random. Each lost
row adds noise of its own, so the answer is above 0 also where the two models agree on every row.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from offdiag.gates.cases import Case
from offdiag.gates.rules import Rule
from offdiag.intervals.limits import quantile
from offdiag.metrics import lookup
from offdiag.results.comparison import Difference
from offdiag.results.lookup import answer
from offdiag.results.unpaired import UnpairedDifference
from offdiag.results.verdict import POWER, Finding, Sensitivity

_HALVINGS = 30


def sensitivity(rule: Rule, cases: Sequence[Case], findings: Sequence[Finding]) -> Sensitivity | None:
    """That of the case where a drop hides best."""
    if not (rule.delta and rule.stops_worsening):
        return None
    found = [
        Sensitivity(_smallest_drop(rule, case, finding), case.subject, not rule.wants_more)
        for case, finding in zip(cases, findings, strict=True)
        if finding.estimate.method is not None
    ]
    return max(found, key=lambda each: each.drop, default=None)


def _smallest_drop(rule: Rule, case: Case, finding: Finding) -> float:
    difference, estimate, metric = case.measured, finding.estimate, rule.metric
    assert isinstance(difference, Difference | UnpairedDifference)
    if (at := case.position(rule)) is None and metric.averages:
        # Between two classes with no positive one, a bare ROC AUC stands for its average.
        metric = lookup(f"{metric.name}_macro")
    variance, step, freedom = difference._analysis.paired_noise(metric, at)
    z, span = quantile(finding.level, freedom), metric.high - metric.low

    def added(change: float) -> float:
        """The variance that comes from moving the metric this far, a row at a time."""
        return change * step * max(0.0, 1 - change / span)

    churn = max(0.0, variance - added(abs(estimate.value)))
    # What the interval allows for beyond the variance that it saw.
    reach = max(estimate.high - estimate.value, estimate.value - estimate.low)
    padding = max(0.0, (reach / z) ** 2 - variance)
    allowed = -rule.bound if rule.wants_more else rule.bound
    doubt = z * _benefit_of_doubt(rule)

    def is_caught(drop: float) -> bool:
        # Rows that were lost some other way than at random may have left more noise, so never less than was seen.
        noise = max(variance, churn + added(drop))
        return drop - quantile(2 * POWER - 1) * math.sqrt(noise) > allowed + doubt * math.sqrt(noise + padding)

    before = answer(difference.baseline_report._analysis, metric.name, case.label).value
    room = before - metric.low if rule.wants_more else metric.high - before
    low, high = 0.0, min(room, 100 * (abs(allowed) + reach + step))
    if is_caught(0):
        return 0.0
    if not math.isfinite(reach) or not is_caught(high):
        return math.inf
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (low, middle) if is_caught(middle) else (middle, high)
    return high


def _benefit_of_doubt(rule: Rule) -> int:
    """1 if the rule fails only when the whole interval misses, -1 if when any of it does, and 0 for the value."""
    if rule.hard:
        return 0
    return -1 if rule.limit == ("low" if rule.wants_more else "high") else 1
