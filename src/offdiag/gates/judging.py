"""Measures one case of a rule, and says whether it passes."""

from __future__ import annotations

import math
from dataclasses import replace

from offdiag.errors import InputError, listed, option, quoted
from offdiag.gates.cases import Case
from offdiag.gates.row_counts import row_count
from offdiag.gates.rules import EVERY, Rule
from offdiag.intervals.estimate import Estimate
from offdiag.results.groups import question
from offdiag.results.lookup import answer
from offdiag.results.slice_names import slice_name
from offdiag.results.unpaired import UnpairedDifference
from offdiag.results.verdict import Finding, Pair


def judge(rule: Rule, case: Case, level: float, *, one_of_many: bool = False) -> Finding:
    if rule.is_count:
        rows = row_count(rule, case)
        return Finding(case.subject, "pass" if rule.met_by(rows) else "fail", Estimate(rows), level, is_count=True)
    if rule.is_gap:
        return _gap_finding(rule, case, level)
    analysis = case.measured._analysis
    estimate = answer(analysis, rule.metric.name, case.label, level)
    if one_of_many and estimate.method == "agresti-coull" and rule.allows_for_noise and _misses_clearly(rule, estimate):
        # At so strict a level the usual limits are too tight for a small class, so exact ones must confirm the miss.
        exact = analysis.exact_estimate(rule.metric, case.position(rule), level)
        estimate = estimate if exact is None or _misses_clearly(rule, exact) else exact
    return _finding(rule, case, estimate, level)


def _gap_finding(rule: Rule, case: Case, level: float) -> Finding:
    assert not isinstance(case.measured, UnpairedDifference)
    groups, ratio = case.measured.slices._groups(rule.metric.name, case.label), rule.form == "ratio"
    found = groups.widest(groups.checked(level, ratio=ratio), ratio=ratio)
    estimate, surest = found.estimate, found.pair
    finding = _finding(rule, case, estimate, level)
    # As in any rule over every class, a slice may lack one.
    if finding.status == "pass" and groups.undefined and rule.label != EVERY:
        where, cause = listed(map(slice_name, groups.undefined)), groups.own[groups.undefined[0]].reason
        unknown = Estimate(
            math.nan, reason=f"it has no value in {where}, where {cause}. The other slices meet the rule"
        )
        return Finding(case.subject, "inconclusive" if rule.allows_for_noise else "fail", unknown, level)
    if math.isnan(estimate.value):
        return finding
    ranked = sorted(groups.defined, key=groups.own.__getitem__)
    widest = ranked[-1], ranked[0]
    # Where a small slice sets the value, two others may hold the proof.
    pairs = [widest] + [surest] * (finding.status == "fail" and rule.allows_for_noise and surest != widest)
    named = (Pair(slice_name(a), groups.own[a].value, slice_name(b), groups.own[b].value) for a, b in pairs)
    return replace(finding, pairs=tuple(named))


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
    # More rows in all would not settle a gap that hangs on one small slice.
    if rule.is_gap or not 0 < reach < math.inf:
        return Finding(case.subject, "inconclusive", estimate, level)
    analysis = case.measured._analysis
    rows = analysis.rows_needed(*question(analysis, rule.metric.name, case.label), case.measured.n, gap / reach, level)
    return Finding(case.subject, "inconclusive", estimate, level, rows)
