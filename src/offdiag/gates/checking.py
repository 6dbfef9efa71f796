"""Holds a report or a comparison to some rules."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from offdiag.arrays import Array, Label, largest
from offdiag.errors import InputError, option, quoted, suggestion, worded
from offdiag.gates.config import configured_rules
from offdiag.gates.pooling import averages_for
from offdiag.gates.rules import EVERY, GRAMMAR, Rule, check_directions, parse, unquoted
from offdiag.intervals.estimate import Estimate
from offdiag.intervals.significance import rows_to_settle
from offdiag.metrics import lookup
from offdiag.results.comparison import Comparison, Difference
from offdiag.results.lookup import answer
from offdiag.results.report import Report
from offdiag.results.slices import slice_name
from offdiag.results.verdict import SEVERITY, Finding, Outcome, Verdict
from offdiag.tally.sample import Sample

BLAMED = 3
# The part of the allowed false alarms that each of a rule's averages may add. The cases use at most half.
AVERAGE_SHARE = 0.2


@dataclass(frozen=True)
class Case:
    """One of the things that a rule covers."""

    subject: str
    measured: Report | Difference
    label: Label


def check(result: Report | Comparison, *rules: str | Iterable[str], allow_inconclusive: bool = False) -> Verdict:
    """Hold a result to some rules, allowing for noise. The verdict is pass, fail or inconclusive.

    Parameters
    ----------
    result : Report or Comparison
        In a comparison, each rule applies to every model but the baseline.
    *rules : str, or lists of them
        Such as "f1_macro >= 0.8" or "delta(recall[*]) > -0.02". With none, those in `[tool.offdiag]` apply.
    allow_inconclusive : bool, default False
        Whether the verdict passes when a rule is missed by less than noise could explain.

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
    if not isinstance(result, Report | Comparison):
        raise InputError(
            f"check takes a report or a comparison, not a {type(result).__name__}. See evaluate and compare."
        )
    texts: list[Any] = []
    for rule in rules:
        texts += rule if isinstance(rule, Iterable) and not isinstance(rule, str) else [rule]
    parsed = [parse(text) for text in (texts if rules else configured_rules())]
    if not parsed:
        raise InputError(
            f"There are no rules to check. Pass some, or list them as require in [tool.offdiag]. {GRAMMAR}"
        )
    check_directions(parsed)
    return Verdict(result, tuple(_outcome(rule, result) for rule in parsed), allow_inconclusive)


def require(result: Report | Comparison, *rules: str | Iterable[str], allow_inconclusive: bool = False) -> Verdict:
    """Like `check`, but raises AssertionError, with the verdict's text, unless it passes.

    Parameters
    ----------
    result : Report or Comparison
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


def _outcome(rule: Rule, result: Report | Comparison) -> Outcome:
    cases = list(_cases(rule, result))
    if not cases:
        raise InputError(f"The rule {quoted(rule.text)} covers no class that has rows.")
    # One chance miss among many must not fail the rule. A demand for proof needs no such allowance.
    level = result.level if rule.limit else 1 - (1 - result.level) / len(cases)
    findings = [_finding(rule, case, level, one_of_many=len(cases) > 1) for case in cases]

    def worst_first(at: int) -> tuple[int, float]:
        merit = rule.judged(findings[at].estimate) * (1 if rule.wants_more else -1)
        return -SEVERITY.index(findings[at].status), -math.inf if math.isnan(merit) else merit

    order = sorted(range(len(cases)), key=worst_first)
    worst = findings[order[0]]
    blame = _blame(rule, cases[order[0]]) if worst.status != "pass" else ()
    findings = [findings[at] for at in order] + list(_classes_without_rows(rule, result, level))
    if worst.status == "inconclusive" and not rule.limit:
        findings += islice(_failed_averages(rule, result), 1)
    findings.sort(key=lambda finding: -SEVERITY.index(finding.status))
    return Outcome(rule.text, tuple(findings), blame)


def _classes_without_rows(rule: Rule, result: Report | Comparison, level: float) -> Iterator[Finding]:
    """A rule over every class cannot hold for a declared one that was never tested. A slice may lack a class."""
    if rule.label != EVERY:
        return
    analysis = next(iter(_models(rule, result).values()))._analysis
    classes, declared = analysis.sample.classes, _declared(analysis.sample)
    remedy = f"add some, or leave it out with {option('exclude')}"
    estimate = Estimate(math.nan, reason=f"no row has this {analysis.sample.task.noun}: {remedy}")
    for at in (classes.included & (analysis.cells.row_counts.support == 0)).nonzero()[0].tolist():
        if classes.label(at) in declared:
            yield Finding(f"class {classes.name(at)}", "fail" if rule.limit else "inconclusive", estimate, level)


def _declared(sample: Sample) -> set[Label]:
    """The classes that the options, a categorical or the scores name, unlike one that a model only made up."""
    options, scored = sample.options, (model.columns for model in sample.layout.models)
    return {options.positive}.union(options.labels or (), dict(options.names or ()), *sample.state.orders, *scored)


def _failed_averages(rule: Rule, result: Report | Comparison) -> Iterator[Finding]:
    models = _models(rule, result)
    level = 1 - (1 - result.level) * AVERAGE_SHARE / len(models)
    for model, whole in models.items():
        measured = whole if rule.slice == EVERY else _slices(rule, whole)[0][1]
        index = None if rule.label == EVERY else _classes(rule, measured)[0]
        label = None if index is None else measured._analysis.sample.classes.label(index)
        for metric in averages_for(rule, measured._analysis):
            about = [model] if len(models) > 1 else []
            about.append(f"all classes ({metric.name})" if rule.label == EVERY else "all slices together")
            finding = _finding(replace(rule, metric=metric), Case(", ".join(about), measured, label), level)
            if finding.status == "fail" and not math.isnan(finding.estimate.value):
                yield replace(finding, is_average=True)


def _models(rule: Rule, result: Report | Comparison) -> dict[str, Report | Difference]:
    if isinstance(result, Comparison):
        return {name: own if rule.delta else own.report for name, own in result.differences.items()}
    if rule.delta:
        remedy = worded("check a comparison, which od.compare makes", "pass --baseline")
        raise InputError(f"The rule {quoted(rule.text)} needs a baseline: {remedy}.")
    return {"": result}


def _cases(rule: Rule, result: Report | Comparison) -> Iterator[Case]:
    models = _models(rule, result)
    for model, whole in models.items():
        for part, measured in _slices(rule, whole):
            classes = measured._analysis.sample.classes
            for index in _classes(rule, measured):
                about = [model] if len(models) > 1 else []
                about += [f"slice {part}"] if rule.slice == EVERY else []
                about += [f"class {classes.name(index)}"] if index is not None and rule.label == EVERY else []
                yield Case(", ".join(filter(None, about)), measured, None if index is None else classes.label(index))


def _slices(rule: Rule, whole: Report | Difference) -> list[tuple[str, Report | Difference]]:
    if rule.slice is None:
        return [("", whole)]
    if not whole.slices:
        raise InputError(f"The rule {quoted(rule.text)} is about slices, and there are none. Pass {option('by')}.")
    keys = [key for key in whole.slices if rule.slice == EVERY or slice_name(key) == unquoted(rule.slice)]
    if not keys:
        raise InputError(
            f"There is no slice {quoted(rule.slice)}. {suggestion(rule.slice, map(slice_name, whole.slices))}"
        )
    return [(slice_name(key), whole.slices[key]) for key in keys]


def _classes(rule: Rule, measured: Report | Difference) -> list[int | None]:
    if rule.label is None:
        return [None]
    if rule.label == EVERY:
        return list(measured._analysis.cells.counts.supported.nonzero()[0].tolist())
    classes, text = measured._analysis.sample.classes, unquoted(rule.label)
    if isinstance(classes.label(0), str) or text in classes.names.values():
        return [classes.find(text)]
    try:
        number = int(text) if text.lstrip("+-").isdecimal() else float({"true": 1, "false": 0}.get(text.lower(), text))
    except ValueError:
        return [classes.find(text)]
    return [classes.find(number)]


def _finding(rule: Rule, case: Case, level: float, *, one_of_many: bool = False) -> Finding:
    estimate = answer(case.measured._analysis, rule.metric.name, case.label, level)
    if rule.limit and estimate.method is None and not math.isnan(estimate.value):
        raise InputError(f"The rule {quoted(rule.text)} needs an interval. Drop {option('interval', None)}.")
    if rule.met_by(rule.judged(estimate)):
        if rule.limit and not estimate.reliable:
            return Finding(case.subject, "inconclusive", estimate, level, unproven=True)
        return Finding(case.subject, "pass", estimate, level)
    if one_of_many and estimate.method == "agresti-coull" and not (rule.limit or rule.met_by(rule.best(estimate))):
        # At so strict a level the usual limits are too tight for a small class, so exact ones must confirm the miss.
        exact = _exact_estimate(rule, case, level)
        estimate = exact if exact is not None and rule.met_by(rule.best(exact)) else estimate
    best = rule.best(estimate)
    if rule.limit or not rule.met_by(best):
        return Finding(case.subject, "fail", estimate, level)
    gap, reach = abs(rule.bound - estimate.value), abs(best - estimate.value)
    rows = rows_to_settle(case.measured._analysis.sample.state.n, gap, reach)
    return Finding(case.subject, "inconclusive", estimate, level, rows)


def _exact_estimate(rule: Rule, case: Case, level: float) -> Estimate | None:
    analysis = case.measured._analysis
    classes = analysis.sample.classes
    index = classes.positive if case.label is None else classes.find(case.label)
    return analysis.exact_estimate(rule.metric, index if rule.metric.averages else None, level)


def _blame(rule: Rule, case: Case) -> tuple[str, ...]:
    """For an average, its worst classes. Otherwise, where the errors are, or where they grew."""
    analysis, metric, sign = case.measured._analysis, rule.metric, "+" if rule.delta else ""
    classes, predicts = analysis.sample.classes, analysis.sample.predicts
    base, how = getattr(metric, "of", None) or (lookup("recall") if metric.class_average else None, None)
    if base is not None and how != "micro" and (predicts or base.needs != "labels"):
        values = analysis.class_values(base)
        counted = analysis.cells.counts.averaged[: classes.real] > 0
        values = np.nan_to_num(values) if base.needs == "labels" else values
        badness = np.where(counted & ~np.isnan(values), -values if base.higher_is_better else values, -np.inf)
        worst = _worst(badness, above=0 if rule.delta else -np.inf)
        return tuple(f"{classes.name(at)} ({base.name} {values[at]:{sign}.3f})" for at in worst)
    if not predicts:
        return ()
    if case.label is not None or metric.averages:
        index = classes.positive if case.label is None else classes.find(case.label)
        return tuple(_confusions_of(case.measured, index)) if index is not None and metric.needs == "labels" else ()
    counts = (evidence.cells.counts for evidence in analysis.labels.values())
    *before, now = (analysis.sample.task.errors(k.fn, k.fp) for k in counts)
    errors = now - sum(before)
    return tuple(f"{classes.name(at)} ({errors[at]:{sign},.0f} wrong)" for at in _worst(errors))


def _worst(badness: Array, above: float = 0) -> list[int]:
    return [at for at in largest(badness, BLAMED).tolist() if badness[at] > above]


def _confusions_of(measured: Report | Difference, index: int) -> Iterator[str]:
    report = measured.report if isinstance(measured, Difference) else measured
    (true, pred, amounts), name = report.confusion._entries, report._sample.classes.name
    for at in _worst(amounts * ((true == index) != (pred == index))):
        if pred[at] < 0:
            error = f"{name(true[at])} missed"
        elif true[at] < 0:
            error = f"{name(pred[at])} wrongly given"
        else:
            error = f"{name(true[at])} taken for {name(pred[at])}"
        yield f"{error} ({amounts[at]:,.0f})"
