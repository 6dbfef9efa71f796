"""What a page holds, in order: the verdict and notes, then the matrix, classes, curves and slices."""

from __future__ import annotations

import sys
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any

from offdiag.arrays import Label
from offdiag.metrics import lookup
from offdiag.render.blocks import Block, Bullets, Grid, Paragraph
from offdiag.render.html import tables
from offdiag.render.html.curves import curves
from offdiag.render.html.matrix import matrix
from offdiag.render.html.samples import MOST_A_LIST, sampled
from offdiag.render.html.tables import TONES, Cell, Table, figure, own_span, shown
from offdiag.render.numbers import amount, digits_for
from offdiag.results.base import Record, Result
from offdiag.results.comparison import Comparison, Difference
from offdiag.results.report import Report
from offdiag.results.rows import changed_rows
from offdiag.results.threshold import ThresholdChoice
from offdiag.results.verdict import Verdict

# A comparison shares these out among its models.
MOST_CLASSES = 2000
ROOM_FOR_ROWS = 1_500_000


@dataclass(frozen=True)
class Banner:
    lines: Sequence[str]
    tone: str = ""


@dataclass(frozen=True)
class Tiles:
    # Each metric's name, meaning and figure.
    figures: Sequence[tuple[str, str, Cell]]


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


Part = Banner | Bullets | Paragraph | Picture | Section | Table | Tiles | Widget


def outline(result: Result, blocks: Sequence[Block], everything: bool) -> Section:
    """`everything` lifts the limits on the tables of classes and slices."""
    notes = [block for block in blocks[-1:] if isinstance(block, Bullets) and block.title == "Notes"]
    if isinstance(result, Report):
        return Section("Classifier report", [_banner(blocks[0]), *_tiles(result), *notes, *_report(result, everything)])
    if isinstance(result, Comparison):
        calls = [own.call() for own in result.differences.values()]
        banners = [_banner(block, TONES[call]) for block, call in zip(blocks, calls, strict=False)]
        return Section(
            "Model comparison", [*banners, *_plain([blocks[len(calls)]]), *notes, *_comparison(result, everything)]
        )
    if isinstance(result, Verdict):
        checked = result.result
        details = (
            _comparison(checked, everything)
            if isinstance(checked, Comparison)
            else [*_tiles(checked), *_report(checked, everything)]
        )
        return Section("Quality gate", [_banner(blocks[0], TONES[result.status]), *_plain(blocks[1:]), *details])
    if isinstance(result, ThresholdChoice):
        tuned = Paragraph(["From here on, numbers are measured on the rows that the threshold was tuned on."])
        # The page draws its own matrix.
        kept = [block for block in blocks if not (isinstance(block, Grid) and block.header[0].startswith("true"))]
        return Section("Threshold", [*_plain(kept), tuned, *_tiles(result.report), *_report(result.report, everything)])
    return Section(result.view.replace("_", " ").capitalize(), [*_plain(blocks), *_picture(result)])


def _picture(result: Result) -> Iterator[Part]:
    """The default plot of a result that has no charts of its own here."""
    from offdiag.render.plots import image

    if find_spec(f"offdiag.render.plots.{result.view}"):
        yield Picture(b64encode(image(result, None, "svg")).decode())


def _banner(block: Block, tone: str = "") -> Banner:
    assert isinstance(block, Paragraph)
    return Banner(block.lines, tone)


def _plain(blocks: Sequence[Block]) -> list[Part]:
    return [tables.from_grid(block) if isinstance(block, Grid) else block for block in blocks]


def _tiles(report: Report) -> list[Part]:
    digits = digits_for(report.headline.values())
    figures = [(name, lookup(name).meaning, figure(x, own_span(name), digits)) for name, x in report.headline.items()]
    return [Tiles(figures)] if figures else []


def _report(report: Report, everything: bool, sharers: int = 1) -> Iterator[Part]:
    if data := matrix(report, max(ROOM_FOR_ROWS // sharers, 100_000)):
        yield Section("Confusion matrix", [Widget("matrix", data)])
    table = tables.class_table(report, _most_classes(sharers, everything))
    yield Section("Labels" if report.task == "multilabel" else "Classes", [table])
    if data := curves(report):
        yield Section("Curves", [Widget("curves", data)])
    if report.slices:
        yield Section("Slices", [tables.slice_table(report, everything)])


def _most_classes(sharers: int, everything: bool) -> int:
    return sys.maxsize if everything else min(MOST_CLASSES, max(100, 3 * MOST_CLASSES // (2 * sharers - 1)))


def _comparison(comparison: Comparison, everything: bool) -> Iterator[Part]:
    models = len(comparison.reports)
    for name, own in comparison.differences.items():
        title = f"{shown(name)} against {shown(comparison.baseline)}"
        yield Section(title, list(_difference(own, comparison.baseline, models, everything)))
    folded = [
        Section(shown(name), [*_tiles(report), *_report(report, everything, models)], folded=True)
        for name, report in comparison.reports.items()
    ]
    yield Section("Each model", folded)


def _changed(own: Difference, change: str) -> dict[str, list[Record]]:
    return {change: changed_rows(own, change, None, MOST_A_LIST)}


def _difference(own: Difference, baseline: str, models: int, everything: bool) -> Iterator[Part]:
    yield tables.difference_table(own, baseline)
    if own.predicts:
        counts = {"fixed": own.fixed, "broken": own.broken}
        rows = {change: sampled(partial(_changed, own, change), ROOM_FOR_ROWS // models // 4) for change in counts}
        yield Widget("changes", {"name": shown(own.name), "counts": counts, "rows": rows})
    yield tables.class_change_table(own, baseline, _most_classes(models, everything))
    classes = own._analysis.sample.classes

    def name(label: Label) -> str:
        return "(none)" if label is None else shown(classes.name(classes.find(label)))

    if grown := [[name(true), name(pred), amount(was), amount(now)] for true, pred, was, now in own.new_confusions(10)]:
        header = ["true", "predicted", shown(baseline, 40), shown(own.name, 40)]
        yield tables.from_grid(Grid("Confusions that grew most", header, grown, (0, 1)))
    if own.slices:
        yield tables.slice_change_table(own, baseline, everything)
