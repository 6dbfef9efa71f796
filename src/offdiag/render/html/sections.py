"""What a page holds, in order: the verdict and notes, then the matrix, classes, curves and slices."""

from __future__ import annotations

import sys
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from offdiag.render.blocks import Block, Bullets, Document, Grid, Paragraph, Ranked
from offdiag.render.documents import answers, unpaired
from offdiag.render.documents.comparison import grown_confusions, ranking_blocks
from offdiag.render.documents.conclusion import classes_named
from offdiag.render.documents.gap_table import real_gaps
from offdiag.render.documents.grids import see_all
from offdiag.render.documents.images import WORST_ON_A_PAGE, image_grids
from offdiag.render.documents.judge import claim_grid, judge_grids
from offdiag.render.documents.runs import run_blocks
from offdiag.render.documents.spans import error_grid
from offdiag.render.html import findings, tables
from offdiag.render.html.calls import Calls
from offdiag.render.html.curves import curves
from offdiag.render.html.matrix import class_views, matrix
from offdiag.render.html.mentions import Piece, pieces
from offdiag.render.html.samples import MOST_A_LIST, sampled
from offdiag.render.html.tables import TONES, Cell, PageTable, figure, own_span, shown
from offdiag.render.metric_names import heading, meaning
from offdiag.render.numbers import digits_for
from offdiag.results.base import Record, Result, heading_of, view_of
from offdiag.results.comparison import Comparison, Difference
from offdiag.results.diagnosis import Diagnosis, difference_of
from offdiag.results.facts import Facts
from offdiag.results.report import Report
from offdiag.results.slices import periods_in
from offdiag.results.tables import gap_sections, sides_of
from offdiag.results.threshold import ThresholdChoice
from offdiag.results.unpaired import UnpairedComparison
from offdiag.results.verdict import Checked, Verdict

# A comparison shares these out among its models.
MOST_CLASSES = 2000
ROOM_FOR_ROWS = 1_500_000
# Of more models than this, only the baseline and the best get sections of their own.
MOST_MODELS = 10


@dataclass(frozen=True)
class Banner:
    lines: Sequence[str]
    tone: str = ""


@dataclass(frozen=True)
class Conclusion:
    text: Sequence[Piece]


@dataclass(frozen=True)
class Tiles:
    # Each metric's name in code, its heading, its meaning and its figure.
    figures: Sequence[tuple[str, str, str, Cell]]


@dataclass(frozen=True)
class Widget:
    """Drawn by the page's script of the same name."""

    name: str
    data: dict[str, Any]


@dataclass(frozen=True)
class Picture:
    # In base 64. As an image, an SVG can run no script.
    svg: str


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[Part]
    folded: bool = False


Part = (
    Banner | Bullets | findings.Cards | Conclusion | Ranked | Paragraph | PageTable | Picture | Section | Tiles | Widget
)


def outline(result: Result, document: Document, everything: bool) -> Section:
    """`everything` lifts the limits on the tables of classes and slices."""
    opening = [_banner(x) if x.lead else x for x in document.opening]
    notes, commands = document.closing, heading_of(result).commands
    if isinstance(result, Report):
        details = _report(result, everything, Calls("report", commands))
        conclusion = _conclusion(result, document.opening[0])
        return Section("Classifier report", [conclusion, *opening[1:], *_tiles(result), *notes, *details])
    if isinstance(result, Comparison):
        ranking = [_ranking(result, document)] if len(result.reports) > 2 else []
        parts = _details(result, everything, Calls("result", commands))
        return Section("Model comparison", [*opening, *notes, *ranking, *parts])
    if isinstance(result, Verdict):
        parts = _details(result.result, everything, Calls("verdict.result", commands))
        return Section("Quality gate", [*opening, *plain(document.body), *notes, *parts])
    if isinstance(result, Diagnosis):
        return Section("Diagnosis", [*opening, *_diagnosis(result, document, Calls("found", commands)), *notes])
    if isinstance(result, ThresholdChoice):
        tuned = Paragraph(["From here on, numbers are measured on the rows that the threshold was tuned on."])
        kept = [block for block in document.blocks if not (isinstance(block, Grid) and block.is_matrix)]
        parts = _details(result.report, everything, Calls("choice.report", commands))
        return Section("Threshold", [*plain(kept), tuned, *parts])
    return Section(view_of(result).replace("_", " ").capitalize(), [*plain(document.blocks), _picture(result, None)])


def _banner(paragraph: Paragraph) -> Banner:
    return Banner(paragraph.lines, TONES.get(paragraph.status, ""))


def _conclusion(report: Report, paragraph: Paragraph) -> Conclusion:
    return Conclusion(pieces(" ".join(paragraph.lines), Facts(report), classes_named(report)))


def _ranking(comparison: Comparison, document: Document) -> Section:
    """A page has room for every model. The verdicts follow, where the document states them."""
    verdicts = [_banner(block) for block in document.body if isinstance(block, Paragraph) and block.lead]
    table, *rest = plain(ranking_blocks(comparison, True, with_changes=not verdicts))
    return Section("Ranking", [table, _picture(comparison, "ranking"), *rest, *verdicts])


def _picture(result: Result, kind: str | None) -> Picture:
    from offdiag.render.plots import image

    return Picture(b64encode(image(result, kind, "svg")).decode())


def plain(blocks: Sequence[Block]) -> list[Part]:
    return [tables.from_grid(block) if isinstance(block, Grid) else block for block in blocks]


def _details(result: Checked, everything: bool, calls: Calls) -> list[Part]:
    if isinstance(result, UnpairedComparison):
        return plain(unpaired.document(result, everything).body)
    if isinstance(result, Report):
        return [*_tiles(result), *_report(result, everything, calls)]
    chosen, remark = list(result.reports), []
    if len(chosen) > MOST_MODELS and not everything:
        best = [entry.name for entry in result.ranking if entry.name != result.baseline]
        chosen = [result.baseline, *best[: MOST_MODELS - 1]]
        remark = [Paragraph([f"These are the baseline and the first {MOST_MODELS - 1} of the others ({see_all()})."])]
    models = len(chosen)
    differences, reports = [], []
    for name in chosen:
        report, changed = result.reports[name], []
        if name != result.baseline:
            parts = list(_difference(result[name], everything, calls, models))
            differences.append(Section(f"{shown(name)} against {shown(result.baseline)}", parts))
            changed = tables.class_order(result[name], _most_classes(models, everything))
        parts = [*_tiles(report), *_report(report, everything, calls.of_model(name), models, changed)]
        reports.append(Section(shown(name), parts, folded=True))
    return [*remark, *differences, Section("Each model", reports)]


def _diagnosis(diagnosis: Diagnosis, document: Document, calls: Calls) -> Iterator[Part]:
    own = difference_of(diagnosis)
    if diagnosis.findings:
        yield findings.cards(diagnosis, ROOM_FOR_ROWS, calls)
    if named := sorted({at for finding in diagnosis.findings for at in findings.classes_of(diagnosis, finding)}):
        of_report = Calls(f"{calls.variable}.report", calls.commands, own.name if own else None)
        views = class_views(diagnosis.report, ROOM_FOR_ROWS // 3, named, of_report)
        yield Widget("classes", views | {"model": shown(own.name) if own else None})
    said = plain([block for block in document.body if not isinstance(block, Ranked)])
    yield Section("Segments", [findings.segments(diagnosis), *said] if diagnosis.segments else said)
    yield Section("Overall", _tiles(diagnosis.report) if own is None else [tables.headline(own)])


def _tiles(report: Report) -> list[Part]:
    headline, digits = report.headline, digits_for(report.headline.values())
    task = "foreground" if Facts(report).by_image and report.positive is not None else report.task
    figures = [
        (name, heading(name), meaning(name, task), figure(x, own_span(name), digits)) for name, x in headline.items()
    ]
    return [Tiles(figures)] if figures else []


def _report(
    report: Report, everything: bool, calls: Calls, models: int = 1, changed: Sequence[int] = ()
) -> Iterator[Part]:
    """`changed` are the classes that a comparison lists for this model."""
    if report.runs:
        yield Section("Runs", plain(list(run_blocks(report.runs, everything))))
    if said := answers.blocks(report.answers, everything):
        yield Section("Answers", plain(said))
    if (periods := periods_in(report.slices)) and periods.keys:
        yield Section("Over time", [_picture(report, "periods")])
    if report.spans:
        yield Section("Errors", plain([error_grid({Facts(report).unit: report.spans})]))
    listed = tables.class_order(report, _most_classes(models, everything))
    named = list(dict.fromkeys([*classes_named(report), *listed[:MOST_CLASSES], *changed[:MOST_CLASSES]]))
    if data := matrix(report, max(ROOM_FOR_ROWS // models, 100_000), named, calls):
        yield Section("Confusion matrix", [Widget("matrix", data)])
    if Facts(report).class_count:
        yield Section(Facts(report).plural.capitalize(), [tables.classes(report, listed)])
    if worst := image_grids(report, everything, WORST_ON_A_PAGE):
        yield Section("Images", plain(list(worst)))
    if report.judge:
        yield Section("Judge", plain(judge_grids(report.judge)))
    if data := curves(report):
        yield Section("Curves", [Widget("curves", data)])
    if report.slices:
        yield Section("Slices", tables.slices(report.slices, everything))
    if gaps := list(real_gaps(gap_sections(report))):
        yield Section("Gaps", plain(gaps))


def _most_classes(models: int, everything: bool) -> int:
    class_tables = 2 * models - 1
    return sys.maxsize if everything else min(MOST_CLASSES, max(100, 3 * MOST_CLASSES // class_tables))


def _changed(own: Difference, change: Any) -> dict[str, list[Record]]:
    return {change: own.rows(change, limit=MOST_A_LIST)}


def _difference(own: Difference, everything: bool, calls: Calls, models: int) -> Iterator[Part]:
    yield tables.headline(own)
    yield from plain(list(run_blocks(own.runs, everything)))
    if own.judge:
        yield tables.from_grid(claim_grid(own.judge, signed=True))
    if spans := {shown(name): report.spans for name, report in sides_of(own).items() if report.spans}:
        yield tables.from_grid(error_grid(spans))
    if own.fixed is not None:
        counts = {"fixed": own.fixed, "broken": own.broken}
        rows = {
            change: sampled(own.report, partial(_changed, own, change), ROOM_FOR_ROWS // models // 4)
            for change in counts
        }
        commands = {change: calls.changed(own.name, change) for change in counts}
        about = {"name": shown(own.name), "noun": Facts(own).row_noun}
        yield Widget("changes", about | {"counts": counts, "rows": rows, "commands": commands})
    if Facts(own).class_count:
        yield tables.class_changes(own, _most_classes(models, everything))
        yield from map(tables.from_grid, grown_confusions(own, 10, tables.model_names(sides_of(own)), tables.all_shown))
    if own.slices:
        yield from tables.slices(own.slices, everything)
