"""Measures one case of a rule, and says whether it passes."""

from __future__ import annotations

import math

from offdiag.errors import InputError, option, quoted
from offdiag.gates.cases import Case
from offdiag.gates.row_counts import row_count
from offdiag.gates.rules import Rule
from offdiag.intervals.estimate import Estimate
from offdiag.intervals.significance import rows_to_settle
from offdiag.results.lookup import answer
from offdiag.results.verdict import Finding


def judge(rule: Rule, case: Case, level: float, *, one_of_many: bool = False) -> Finding:
    if rule.is_count:
        rows = row_count(rule, case)
        return Finding(case.subject, "pass" if rule.met_by(rows) else "fail", Estimate(rows), level, is_count=True)
    analysis = case.measured._analysis
    estimate = answer(analysis, rule.metric.name, case.label, level)
    if one_of_many and estimate.method == "agresti-coull" and rule.allows_for_noise and _misses_clearly(rule, estimate):
        # At so strict a level the usual limits are too tight for a small class, so exact ones must confirm the miss.
        exact = analysis.exact_estimate(rule.metric, case.position(rule), level)
        estimate = estimate if exact is None or _misses_clearly(rule, exact) else exact
    return _finding(rule, case, estimate, level)


def _misses_clearly(rule: Rule, estimate: Estimate) -> bool:
    return not rule.met_by(rule.best(estimate))


def _finding(rule: Rule, case: Case, estimate: Estimate, level: float) -> Finding:
    if rule.limit and estimate.method is None and not math.isnan(estimate.value):
        raise InputError(f"The rule {quoted(rule.text)} needs an interval. Drop {option('interval', None)}.")
    if rule.met_by(rule.judged(estimate)):
        if rule.limit and not estimate.reliable:
            return Finding(case.subject, "inconclusive", estimate, level, unproven=True)
        return Finding(case.subject, "pass", estimate, level)
    if not rule.allows_for_noise or _misses_clearly(rule, estimate):
        return Finding(case.subject, "fail", estimate, level)
    gap, reach = abs(rule.bound - estimate.value), abs(rule.best(estimate) - estimate.value)
    return Finding(case.subject, "inconclusive", estimate, level, rows_to_settle(case.measured.n, gap, reach))
