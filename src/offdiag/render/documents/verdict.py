"""What a verdict says: the outcome of each rule, and why each miss missed."""

from __future__ import annotations

import math

from offdiag.render.blocks import Block, Bullets, Grid, Paragraph
from offdiag.render.documents.comparison import sentence
from offdiag.render.documents.report import summary
from offdiag.render.numbers import digits_for, percent, with_interval
from offdiag.results.comparison import Comparison
from offdiag.results.notes import counted
from offdiag.results.verdict import Finding, Outcome, Verdict

MISSES_SHOWN = 5


def document(verdict: Verdict, all_classes: bool) -> list[Block]:
    result = verdict.result
    if isinstance(result, Comparison):
        facts = [
            *(sentence(result, own) for own in result.differences.values()),
            *summary(result.reports[result.baseline]),
        ]
    else:
        facts = list(summary(result))
    rows = [
        [outcome.status, outcome.rule, figure(outcome.findings[0]), outcome.findings[0].subject]
        for outcome in verdict.outcomes
    ]
    where = "worst case" * any(row[3] for row in rows)
    blocks: list[Block] = [
        Paragraph([headline(verdict), *facts, *filter(None, [result.origin])], lead=True),
        Grid(None, ["outcome", "rule", "measured", where], rows, (0, 1, 2, 3)),
    ]
    for outcome in verdict.outcomes:
        if outcome.status != "pass":
            blocks.append(
                Bullets(outcome.rule, explanation(outcome, len(outcome.findings) if all_classes else MISSES_SHOWN))
            )
    notes = result.notes
    return [*blocks, Bullets("Notes", notes)] if notes else blocks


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
    if len(outcome.findings) > 1 and misses:
        widened = f" Intervals are at {percent(round(misses[0].level, 6))}, to allow for their number."
        lines.append(
            f"{len(misses):,} of {len(outcome.findings):,} miss.{widened if misses[0].estimate.method else ''}"
        )
    return [*lines, f"Most to blame: {', '.join(outcome.blame)}."] if outcome.blame else lines


def _explained(finding: Finding) -> str:
    start, estimate = f"{finding.subject}: " if finding.subject else "", finding.estimate
    if math.isnan(estimate.value):
        return f"{start}Undefined, because {estimate.reason}."
    doubt = "" if estimate.reliable else f" The interval is not reliable: {estimate.reason}."
    if finding.status != "inconclusive":
        return f"{start}{figure(finding)} {'meets' if finding.status == 'pass' else 'misses'} the rule.{doubt}"
    settle = f" About {finding.rows_needed:,} rows would settle it." if finding.rows_needed else ""
    return f"{start}{figure(finding)} misses by less than noise could explain.{settle}{doubt}"
