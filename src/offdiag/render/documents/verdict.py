"""What a verdict says: the outcome of each rule, and why each miss missed."""

from __future__ import annotations

import math

from offdiag.render.blocks import Block, Bullets, Document, Grid, Paragraph
from offdiag.render.documents.comparison import sentence
from offdiag.render.numbers import digits_for, with_interval
from offdiag.results.comparison import Comparison
from offdiag.results.facts import percent, summary
from offdiag.results.notes import counted
from offdiag.results.verdict import Finding, Outcome, Verdict

MISSES_SHOWN = 5


def document(verdict: Verdict, all_classes: bool) -> Document:
    result, lines = verdict.result, [headline(verdict)]
    if isinstance(result, Comparison):
        lines += [sentence(result, own) for own in result.differences.values()]
    lines += summary(result.reports[result.baseline] if isinstance(result, Comparison) else result)
    rows = [[x.status, x.rule, figure(x.findings[0]), x.findings[0].subject] for x in verdict.outcomes]
    where = "worst case" if any(subject for *_, subject in rows) else ""
    body: list[Block] = [Grid(None, ["outcome", "rule", "measured", where], rows, (0, 1, 2, 3), status_column=0)]
    for outcome in verdict.outcomes:
        if outcome.status != "pass":
            most = len(outcome.findings) if all_classes else MISSES_SHOWN
            body.append(Bullets(outcome.rule, explanation(outcome, most)))
    opening = Paragraph([*lines, *filter(None, [result.origin])], lead=True, status=verdict.status)
    return Document([opening], body, result.notes)


def headline(verdict: Verdict) -> str:
    statuses = [outcome.status for outcome in verdict.outcomes]
    tally = ", ".join(
        f"{statuses.count(status)} {status}" for status in ("fail", "inconclusive", "pass") if status in statuses
    )
    allowed = " (allowed)" if verdict.passed and verdict.status != "pass" else ""
    return f"{verdict.status.upper()}{allowed}. Of {counted(len(statuses), 'rule')}: {tally}."


def figure(finding: Finding) -> str:
    estimate = finding.estimate
    return with_interval(estimate, max(4, digits_for([estimate])), signed=estimate.p_value is not None)


def explanation(outcome: Outcome, most: int = MISSES_SHOWN) -> list[str]:
    misses = [finding for finding in outcome.findings if finding.status != "pass"]
    lines = [_explained(finding) for finding in misses[:most] or outcome.findings[:1]]
    parts = [finding for finding in outcome.findings if not finding.is_average]
    if len(parts) > 1 and (missed := [finding for finding in parts if finding.status != "pass"]):
        widened = f" Intervals are at {percent(round(missed[0].level, 6))}, to allow for their number."
        lines.append(f"{len(missed):,} of {len(parts):,} miss.{widened if missed[0].estimate.method else ''}")
    return [*lines, f"Most to blame: {', '.join(outcome.blame)}."] if outcome.blame else lines


def _explained(finding: Finding) -> str:
    start, estimate = f"{finding.subject}: " if finding.subject else "", finding.estimate
    if math.isnan(estimate.value):
        return f"{start}Undefined, because {estimate.reason}."
    doubt = "" if estimate.reliable else f" The interval is not reliable: {estimate.reason}."
    if finding.is_average:
        return f"{start}{figure(finding)} misses the rule, at {percent(finding.level)}, so at least one of them does."
    if finding.status == "inconclusive" and finding.unproven:
        return f"{start}{figure(finding)} would meet the rule, but proves nothing.{doubt}"
    if finding.status != "inconclusive":
        return f"{start}{figure(finding)} {'meets' if finding.status == 'pass' else 'misses'} the rule.{doubt}"
    settle = f" About {finding.rows_needed:,} rows would settle it." if finding.rows_needed else ""
    return f"{start}{figure(finding)} misses by less than noise could explain.{settle}{doubt}"
