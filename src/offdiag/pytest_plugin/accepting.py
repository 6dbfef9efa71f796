"""What `--offdiag-update` does with one check: it waives what it may, saves, and says what it accepted."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from offdiag.baselines.pairing import CURRENT, alone, with_baseline
from offdiag.baselines.predictions import Predictions, predictions_of
from offdiag.errors import InputError, quoted
from offdiag.gates.checking import hold
from offdiag.gates.rules import Rule
from offdiag.inputs.options import Options
from offdiag.pytest_plugin import baselines
from offdiag.render.documents.verdict import left_out
from offdiag.results.comparison import Comparison
from offdiag.results.notes import counted
from offdiag.results.report import Report
from offdiag.results.verdict import Outcome, Verdict

CREATED, REPLACED = "baseline created", "baseline replaced, unpaired"


@dataclass(frozen=True)
class Update:
    verdict: Verdict
    # What became of the file.
    done: str
    # The change that was accepted, if the file changed.
    accepted: str | None = None


def update(report: Report, rules: Sequence[Rule], path: Path, *, allow_inconclusive: bool) -> Update:
    """Accept a change from the old baseline, but never save a model that misses a rule which is not waived."""
    current, old = predictions_of(report), None
    metrics = _metrics(report, rules)
    try:
        old = baselines.load(path)
        comparison, overlap = with_baseline(report, current, old)
        verdict = hold(comparison, rules, overlap, allow_inconclusive=allow_inconclusive)
        done, accepted = "baseline updated", _paired_change(verdict, comparison, metrics)
    except InputError as error:
        # Against itself, so that a rule which could never be checked is still refused.
        verdict = hold(with_baseline(report, current, current)[0], rules, allow_inconclusive=allow_inconclusive)
        done, accepted = CREATED, f"The first baseline: {_standing(report, metrics)}."
        if path.exists():
            done, accepted = REPLACED, _unpaired_change(report, old, metrics, str(error))
            _refuse_hard_rules(rules, accepted, path)
    outcomes = [
        _waived(outcome) if is_waived(rule, done) else outcome
        for rule, outcome in zip(rules, verdict.outcomes, strict=True)
    ]
    verdict = replace(verdict, outcomes=tuple(outcomes))
    if not verdict.passed:
        return Update(verdict, "baseline not saved")
    return Update(verdict, done, accepted) if baselines.save(path, current) else Update(verdict, "baseline unchanged")


def is_waived(rule: Rule, done: str) -> bool:
    """A hard rule never is, unless there is no baseline yet to hold it to."""
    return rule.needs_baseline and (not rule.hard or done == CREATED)


def _waived(outcome: Outcome) -> Outcome:
    return replace(outcome, findings=tuple(replace(x, status="pass") for x in outcome.findings), blame=())


def _refuse_hard_rules(rules: Sequence[Rule], change: str, path: Path) -> None:
    for rule in rules:
        if rule.hard and rule.needs_baseline:
            raise InputError(
                f"The rule {quoted(rule.text)} is never waived, and cannot be checked against the old baseline. "
                f"{change} To start afresh, delete {path}."
            )


def _metrics(report: Report, rules: Sequence[Rule]) -> list[str]:
    """Those that the rules name, and whatever the rules miss, those that would show any large fall."""
    named = [rule.metric.name for rule in rules if rule.delta and rule.label is None]
    return [name for name in dict.fromkeys([*named, "accuracy", *list(report.headline)[:1]]) if _value(report, name)]


def _value(report: Report, metric: str) -> str | None:
    return f"{report[metric].value:.4f}" if metric in report and not math.isnan(report[metric].value) else None


def _standing(report: Report, metrics: Sequence[str]) -> str:
    figures = ", ".join(f"{name} {_value(report, name) or 'undefined'}" for name in metrics)
    return f"{figures} on {counted(report.n, 'row')}".strip()


def _changes(before: Report, now: Report, metrics: Sequence[str]) -> str:
    values = {name: [_value(report, name) or "undefined" for report in (before, now)] for name in metrics}
    return ", ".join(f"{name} {old} -> {new}" for name, (old, new) in values.items())


def _paired_change(verdict: Verdict, comparison: Comparison, metrics: Sequence[str]) -> str:
    own = comparison[CURRENT]
    text = f"{_changes(own.baseline_report, own.report, metrics)}."
    if own.fixed is not None and own.broken is not None:
        text += f" It fixes {counted(own.fixed, 'row')} and breaks {own.broken:,}."
    if verdict.overlap:
        text += f" {left_out(verdict.overlap)} Now: {_standing(verdict.overlap.report, metrics)}."
    return text


def _unpaired_change(report: Report, old: Predictions | None, metrics: Sequence[str], cause: str) -> str:
    cause = cause.removesuffix(baselines.UPDATE).strip()
    # Today's options may not suit the old rows, as when a class was renamed.
    for options in (report._sample.options, Options.of(missing="wrong")) if old else ():
        with suppress(InputError):
            assert old is not None
            before = alone(old, options, marked=report._sample.layout.marked)
            caveat = " The old figures are without weights." * report._sample.raw("cells").weighted
            return f"{_changes(before, report, metrics)}, on {before.n:,} -> {report.n:,} rows.{caveat} {cause}"
    return f"Now: {_standing(report, metrics)}. {cause}"
