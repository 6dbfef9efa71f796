"""What a verdict says: the outcome of each rule, and why each miss missed."""

from __future__ import annotations

import math
from typing import Any

from offdiag.render.blocks import Block, Bullets, Document, Grid, Paragraph
from offdiag.render.documents import unpaired
from offdiag.render.documents.comparison import sentence
from offdiag.render.documents.grids import cells_fitted
from offdiag.render.documents.judge import judge_lines
from offdiag.render.documents.rollup import rollup_lines
from offdiag.render.numbers import UNDEFINED, amount, digits_for, with_interval
from offdiag.results.comparison import Comparison
from offdiag.results.facts import percent, summary
from offdiag.results.notes import counted
from offdiag.results.unpaired import UnpairedComparison
from offdiag.results.verdict import Finding, Listing, Outcome, Overlap, Sensitivity, Verdict

MISSES_SHOWN = 5
WIDEST_CELL = 60


def document(verdict: Verdict, all_classes: bool) -> Document:
    result, lines = verdict.result, [headline(verdict)]
    if isinstance(result, UnpairedComparison):
        lines += [line for each in result.differences.values() for line in unpaired.sentences(result, each)]
    elif isinstance(result, Comparison):
        lines += [sentence(result, own) for own in result.differences.values()]
    if isinstance(result, UnpairedComparison):
        lines += unpaired.sides(result)
    else:
        report = result.reports[result.baseline] if isinstance(result, Comparison) else result
        lines += [
            *summary(report),
            *rollup_lines(result.reports if isinstance(result, Comparison) else {"": result}),
            *judge_lines(report.judge),
        ]
    lines += [left_out(verdict.overlap), all_rows(verdict.overlap)] if verdict.overlap else []
    rows = [[x.status, x.rule, figure(x.findings[0]), worst_case(x.findings[0])] for x in verdict.outcomes]
    where = "worst case" if any(subject for *_, subject in rows) else ""
    body: list[Block] = [Grid(None, ["outcome", "rule", "measured", where], rows, (0, 1, 2, 3), status_column=0)]
    if caught := [f"{x.rule}: {catches(x.catches)}." for x in verdict.outcomes if x.catches]:
        body.append(Bullets("What this test set would catch, 4 times in 5", caught))
    listed: list[Listing] = []
    for outcome in verdict.outcomes:
        if outcome.status != "pass":
            most = len(outcome.findings) if all_classes else MISSES_SHOWN
            body.append(Bullets(outcome.rule, explanation(outcome, most)))
        if (listing := verdict.listings.get(outcome.rule)) and listing not in listed:
            listed.append(listing)
            body.append(rows_block(listing))
    opening = Paragraph([*lines, *filter(None, [getattr(result, "origin", None)])], lead=True, status=verdict.status)
    return Document([opening], body, result.notes)


def headline(verdict: Verdict) -> str:
    statuses = [outcome.status for outcome in verdict.outcomes]
    tally = ", ".join(
        f"{statuses.count(status)} {status}" for status in ("fail", "inconclusive", "pass") if status in statuses
    )
    allowed = " (allowed)" if verdict.passed and verdict.status != "pass" else ""
    return f"{verdict.status.upper()}{allowed}. Of {counted(len(statuses), 'rule')}: {tally}."


def left_out(overlap: Overlap) -> str:
    causes = {"added": overlap.added, "removed": overlap.removed, "with a new true label": overlap.relabelled}
    which = ", ".join(f"{rows:,} {cause}" for cause, rows in causes.items() if rows)
    return f"The test set has changed. {counted(overlap.shared, 'row')} paired with the baseline; left out: {which}."


def all_rows(overlap: Overlap) -> str:
    return f"Rules that need no baseline are held on all {counted(overlap.report.n, 'current row')}."


def catches(found: Sensitivity) -> str:
    """What would fail the rule, as a phrase."""
    where = f" in {found.subject}" if found.subject else ""
    if math.isinf(found.drop):
        return f"no {_way(found)}{where}, however large, since there are too few rows"
    if not found.drop:
        return f"any {_way(found)}, and also a model that is no worse"
    return f"{smallest_caught(found)} or more" + (f"{where}, where one hides best" if where else "")


def smallest_caught(found: Sensitivity) -> str:
    """With two digits, rounded up so that the claim still holds."""
    digits = max(0, 1 - math.floor(math.log10(found.drop)))
    return f"a {_way(found)} of {math.ceil(found.drop * 10**digits) / 10**digits:.{digits}f}"


def _way(found: Sensitivity) -> str:
    return "rise" if found.rises else "drop"


def worst_case(finding: Finding) -> str:
    pair = [f"{x.higher} against {x.lower}" for x in finding.pairs[:1]]
    return ", ".join(filter(None, [finding.subject, *pair]))


def rows_block(listing: Listing) -> Block:
    if listing.problem:
        return Paragraph([f"The rows cannot be listed. {listing.problem}"])
    first, shown = listing.records[0], len(listing.records)
    # Names stand in for labels.
    named = {f"{side}_name": side for side in ("true", "baseline", "predicted") if f"{side}_name" in first}
    keys = [key for key in first if key not in named.values()]
    rows = cells_fitted([[_cell(record[key]) for key in keys] for record in listing.records], WIDEST_CELL)
    extent = f"the first {shown} of {listing.total:,}" if shown < listing.total else f"{shown} in all"
    return Grid(f"{listing.title}: {extent}", [named.get(key, key) for key in keys], rows, range(len(keys)))


def _cell(value: Any) -> str:
    if isinstance(value, list):
        value = ", ".join(map(str, value)) or "(none)"
    return UNDEFINED if value is None else str(value)


def figure(finding: Finding) -> str:
    estimate = finding.estimate
    if finding.is_count:
        return amount(estimate.value)
    return with_interval(
        estimate, max(4, digits_for([estimate])), signed=estimate.p_value is not None and not finding.pairs
    )


def explanation(outcome: Outcome, most: int = MISSES_SHOWN) -> list[str]:
    misses = [finding for finding in outcome.findings if finding.status != "pass"]
    lines = [_explained(finding) + _pairs(finding) for finding in misses[:most] or outcome.findings[:1]]
    parts = [finding for finding in outcome.findings if not finding.is_average]
    if len(parts) > 1 and (missed := [finding for finding in parts if finding.status != "pass"]):
        widened = f" Intervals are at {percent(round(missed[0].level, 6))}, to allow for their number."
        lines.append(
            f"{len(missed):,} of {len(parts):,} miss.{widened if outcome.widened and missed[0].estimate.method else ''}"
        )
    return [*lines, f"Most to blame: {', '.join(outcome.blame)}."] if outcome.blame else lines


def _pairs(finding: Finding) -> str:
    openings = ("Furthest apart", "Most surely apart")
    return "".join(
        f" {opening}: {x.higher} ({x.higher_value:.4f}) and {x.lower} ({x.lower_value:.4f})."
        for opening, x in zip(openings, finding.pairs, strict=False)
    )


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
