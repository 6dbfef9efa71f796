"""Holds a report or a comparison to some rules."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from offdiag.errors import InputError, option, quoted
from offdiag.gates.blame import blame, focus_of
from offdiag.gates.cases import cases_of, models_of, untested_classes
from offdiag.gates.config import configured_rules
from offdiag.gates.judging import judge
from offdiag.gates.pooling import failed_averages
from offdiag.gates.rules import EVERY, GRAMMAR, Rule, check_directions, parse
from offdiag.gates.sensitivity import sensitivity
from offdiag.intervals.estimate import Estimate
from offdiag.results.comparison import Comparison
from offdiag.results.report import Report
from offdiag.results.unpaired import UnpairedComparison
from offdiag.results.verdict import SEVERITY, Checked, Finding, Outcome, Overlap, Verdict


def check(
    result: Report | Comparison | UnpairedComparison, *rules: str | Iterable[str], allow_inconclusive: bool = False
) -> Verdict:
    """Hold a result to some rules, allowing for noise. The verdict is pass, fail or inconclusive.

    Parameters
    ----------
    result : Report, Comparison or UnpairedComparison
        In a comparison, each rule applies to every model but the baseline.
    *rules : str, or lists of them
        Such as "f1_macro >= 0.8", "delta(recall[*]) > -0.02", "broken <= 3" or "gap(fpr) <= 0.1".
        With none, those in `[tool.offdiag]` apply.
    allow_inconclusive : bool, default False
        Whether the verdict passes when a rule is missed by less than noise could explain. A `.value` rule never is.

    Returns
    -------
    Verdict
        Each rule's outcome. It is true if all pass.

    Examples
    --------
    >>> report = od.evaluate([0, 0, 1, 1], [0, 0, 1, 0])
    >>> od.check(report, "accuracy >= 0.8").status
    'inconclusive'
    """
    if not isinstance(result, Checked):
        raise InputError(
            f"check takes a report or a comparison, not a {type(result).__name__}. See evaluate and compare."
        )
    texts: list[Any] = []
    for rule in rules:
        texts += rule if isinstance(rule, Iterable) and not isinstance(rule, str) else [rule]
    return hold(result, parsed(texts if rules else configured_rules()), allow_inconclusive=allow_inconclusive)


def require(
    result: Report | Comparison | UnpairedComparison, *rules: str | Iterable[str], allow_inconclusive: bool = False
) -> Verdict:
    """Like `check`, but raises AssertionError, with the verdict's text, unless it passes.

    Parameters
    ----------
    result : Report, Comparison or UnpairedComparison
        What the rules are held against.
    *rules : str, or lists of them
        As for `check`.
    allow_inconclusive : bool, default False
        Whether a miss that noise could explain passes.

    Returns
    -------
    Verdict
        The passing verdict.

    Examples
    --------
    >>> od.require(od.evaluate([0, 0, 1, 1], [0, 0, 1, 0]), "accuracy >= 0.7").passed
    True
    """
    __tracebackhide__ = True
    verdict = check(result, *rules, allow_inconclusive=allow_inconclusive)
    if not verdict.passed:
        raise AssertionError(str(verdict))
    return verdict


def parsed(texts: Iterable[str]) -> list[Rule]:
    rules = list(map(parse, texts))
    if not rules:
        raise InputError(
            f"There are no rules to check. Pass some, or list them as require in [tool.offdiag]. {GRAMMAR}"
        )
    check_directions(rules)
    return rules


def hold(
    result: Checked, rules: Sequence[Rule], overlap: Overlap | None = None, *, allow_inconclusive: bool
) -> Verdict:
    """Where a comparison has only the rows that `overlap` found shared, rules that need no baseline get them all."""
    whole = overlap.report if overlap else result
    outcomes = tuple(_outcome(rule, result if rule.needs_baseline else whole, whole) for rule in rules)
    return Verdict(result, outcomes, allow_inconclusive, overlap)


def _outcome(rule: Rule, result: Checked, whole: Checked) -> Outcome:
    """`whole` is of all the current rows, where `result` has only those that a baseline shares."""
    cases = list(cases_of(rule, result))
    if not cases:
        raise InputError(f"The rule {quoted(rule.text)} covers no class that has rows.")
    # One chance miss among many must not fail the rule. A demand for proof needs no such allowance, nor a hard rule.
    widened = rule.allows_for_noise and len(cases) > 1
    level = 1 - (1 - result.level) / len(cases) if widened else result.level
    findings = [judge(rule, case, level, one_of_many=widened) for case in cases]
    catches = sensitivity(rule, cases, findings)

    def worst_first(at: int) -> tuple[int, float]:
        merit = rule.judged(findings[at].estimate) * (1 if rule.wants_more else -1)
        return -SEVERITY.index(findings[at].status), -math.inf if math.isnan(merit) else merit

    order = sorted(range(len(cases)), key=worst_first)
    status, worst = findings[order[0]].status, cases[order[0]]
    findings = [findings[at] for at in order] + list(_classes_without_rows(rule, whole, level))
    if status == "inconclusive" and rule.allows_for_noise and not rule.is_gap:
        findings += islice(failed_averages(rule, result), 1)
    findings.sort(key=lambda finding: -SEVERITY.index(finding.status))
    blamed, focus = ((), None) if status == "pass" else (blame(rule, worst), focus_of(rule, worst))
    return Outcome(rule.text, tuple(findings), blamed, catches, widened, focus)


def _classes_without_rows(rule: Rule, result: Checked, level: float) -> Iterator[Finding]:
    """A rule over every class cannot hold for a declared one that was never tested. A slice may lack a class."""
    if rule.label != EVERY or rule.is_count:
        return
    measured = result if isinstance(result, Report) else next(iter(models_of(rule, result).values()))
    sample = measured._analysis.sample
    remedy = f"add some, or leave it out with {option('exclude')}"
    estimate = Estimate(math.nan, reason=f"no row has this {sample.task.noun}: {remedy}")
    for at in untested_classes(measured):
        subject = f"class {sample.classes.name(at)}"
        yield Finding(subject, "inconclusive" if rule.allows_for_noise else "fail", estimate, level)
