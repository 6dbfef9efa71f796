"""The findings of a diagnosis as a page shows them: each with its gain, its next step and its rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from offdiag.errors import InputError
from offdiag.render.html.calls import Calls
from offdiag.render.html.mentions import Piece, pieces
from offdiag.render.html.samples import MOST_A_LIST, SMALLEST_ROW, TEXT_WIDTH, sampled
from offdiag.render.html.tables import Cell, PageTable, figure, shown
from offdiag.render.numbers import UNDEFINED, amount, p_value, percent, percents
from offdiag.results.diagnosis import Diagnosis, Finding, rows_of_findings
from offdiag.results.facts import Facts, require_rows_at_hand
from offdiag.results.segments import Segment


@dataclass(frozen=True)
class Card:
    text: Sequence[Piece]
    gain: Cell
    command: str | None
    # What the script needs to open its rows, if there are any.
    rows: dict[str, Any] | None


@dataclass(frozen=True)
class Cards:
    cards: Sequence[Card]
    # What the gains are shares of.
    whole: str
    remark: str


def cards(diagnosis: Diagnosis, room: int, calls: Calls) -> Cards:
    """`room` is the bytes for all the rows."""
    findings, remark = diagnosis.findings, ""
    rows: list[dict[str, Any] | None] = [None] * len(findings)
    try:
        require_rows_at_hand(diagnosis.report)
        most = min(MOST_A_LIST, room // len(findings) // SMALLEST_ROW)
        # One more than is listed shows whether the list is whole.
        for at, records in enumerate(rows_of_findings(diagnosis, most + 1)):
            if records:
                rows[at] = {
                    "title": shown(f"{at + 1}. {findings[at].subject}"),
                    "sample": sampled(diagnosis.report, partial(dict, all=records[:most]), room // len(findings)),
                    "total": len(records) if len(records) <= most else None,
                    "command": calls.finding(at),
                }
    except InputError as error:
        remark = f"No rows are listed. {shown(str(error), TEXT_WIDTH)}"
    whole = "to win back" if diagnosis.comparison else "to gain"
    texts = [pieces(x.text, Facts(diagnosis.report), classes_of(diagnosis, x)) for x in findings]
    made = [Card(text, _gain(x), x.next, own) for text, x, own in zip(texts, findings, rows, strict=True)]
    return Cards(made, whole, remark)


def classes_of(diagnosis: Diagnosis, finding: Finding) -> list[int]:
    return list(map(Facts(diagnosis.report).position_of, finding.labels))


def _gain(finding: Finding) -> Cell:
    interval = percents(finding.gain).partition(" ")[2]
    return figure(finding.gain, (0, 1))._replace(text=percent(finding.gain.value), aside=interval)


def segments(diagnosis: Diagnosis) -> PageTable:
    paired, search = diagnosis.comparison is not None, diagnosis.search
    found = [*diagnosis.segments, *filter(None, [search.broadest])]
    ends = [end for x in found for own in (x.estimate, x.rest) for end in (own.value, own.low, own.high) if end == end]
    reach = max(1e-9, *map(abs, ends))
    span, kind = ((-reach, reach), "difference") if paired else ((0, max(1, reach)), "estimate")
    rows = [_segment_cells(segment, span) for segment in found]
    metric = f"change in {shown(search.metric)}" if paired else shown(search.metric)
    share = "share of the damage" if paired else f"share of {'errors' if search.counts_errors else 'loss'}"
    header = ["segment", "rows", metric, "elsewhere", share, "gap from class mix", "p"]
    remark = f"{shown(search.broadest.text)} is broader and milder than the others." if search.broadest else ""
    return PageTable(
        None, header, rows, ["name", "number", kind, kind, "number", "number", "number"], "segments", remark=remark
    )


def _segment_cells(segment: Segment, span: tuple[float, float]) -> list[Cell]:
    mix = UNDEFINED if segment.class_mix is None else f"{segment.class_mix:.0%}"
    figures = [figure(segment.estimate, span), figure(segment.rest, span)]
    numbers = map(Cell, [percent(segment.error_share), mix, p_value(segment.p_value)])
    return [Cell(shown(segment.text)), Cell(amount(segment.n)), *figures, *numbers]
