"""The page's tables. An estimate's cell holds its value, its interval, and a small picture of both."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from offdiag.render.blocks import Grid
from offdiag.render.documents.grids import see_all
from offdiag.render.metric_names import readable
from offdiag.render.numbers import amount, digits_for, exact, p_value, with_interval
from offdiag.render.text import printable, shortened, told_apart
from offdiag.results import Estimate, metric_named, tables
from offdiag.results.difference import Difference
from offdiag.results.facts import Facts
from offdiag.results.report import Report
from offdiag.results.slices import SliceResults, bins_in
from offdiag.results.weak_points import class_marks
from offdiag.results.worst import classes_by_value, worst_slices

NAME_WIDTH = 120
HEADING_WIDTH = 40
# Up to this many rows keep their own order. More come worst first.
MOST_IN_ORDER = 30
MOST_SLICES = 300
TONES = {
    "pass": "good",
    "better": "good",
    "inconclusive": "unsure",
    "too close to call": "unsure",
    "fail": "bad",
    "worse": "bad",
}


class Cell(NamedTuple):
    text: str
    # An estimate's interval, or a warning beside a name.
    aside: str = ""
    # Where the low end, the value and the high end lie on the bar, from 0 to 100.
    bar: tuple[float, ...] = ()
    # Why the value is undefined, or its interval not reliable.
    hint: str = ""
    tone: str = ""


@dataclass(frozen=True)
class PageTable:
    title: str | None
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    # For each column: "name", "text", "number", "estimate" or "difference".
    kinds: Sequence[str]
    # What the rows are, if they can be sorted and searched.
    noun: str | None = None
    footer: Sequence[Sequence[Cell]] = ()
    remark: str = ""
    headed: bool = True


def shown(text: str, most: int = NAME_WIDTH) -> str:
    """A user's text, of bounded length and with its control characters spelt out."""
    return shortened(printable(text if len(text) <= 2 * most else text[:most] + text[-most:]), most)


def all_shown(names: Iterable[str]) -> list[str]:
    """For names that stand together, and so must not look alike."""
    return told_apart(map(printable, names), NAME_WIDTH)


def badge(word: str) -> Cell:
    return Cell(word, tone=TONES.get(word, ""))


def figure(estimate: Estimate, span: tuple[float, float] | None, digits: int | None = None) -> Cell:
    """`span` is the range that the bar stands for, if there is to be one."""
    digits = digits or digits_for([estimate])
    value, _, interval = with_interval(estimate, digits, signed=estimate.p_value is not None).partition(" ")
    bar: tuple[float, ...] = ()
    if span and estimate.method and span[0] <= estimate.value <= span[1]:
        places = ((x - span[0]) / (span[1] - span[0]) for x in (estimate.low, estimate.value, estimate.high))
        bar = tuple(round(100 * min(1.0, max(0.0, place)), 1) for place in places)
    return Cell(value, interval, bar, printable(estimate.reason or ""))


def own_span(metric: str) -> tuple[float, float] | None:
    return (0, 1) if metric_named(metric).high == 1 else None


def _column(metric: str, estimates: Sequence[Estimate]) -> list[Cell]:
    """Differences share one scale, with zero in its middle. All have as many digits as any one needs."""
    span = _about_zero(estimates) if any(x.p_value is not None for x in estimates) else own_span(metric)
    digits = digits_for(estimates)
    return [figure(x, span, digits) for x in estimates]


def _about_zero(estimates: Iterable[Estimate]) -> tuple[float, float]:
    ends = (abs(end) for estimate in estimates for end in (estimate.low, estimate.high))
    reach = max(filter(math.isfinite, ends), default=0) or 1
    return -reach, reach


def from_grid(grid: Grid) -> PageTable:
    kinds = ["text" if at in grid.text_columns else "number" for at in range(len(grid.header))]
    rows = [[badge(x) if at == grid.status_column else Cell(x) for at, x in enumerate(row)] for row in grid.rows]
    return PageTable(grid.title, grid.header, rows, kinds, headed=grid.headed)


def model_names(names: Iterable[str]) -> list[str]:
    return told_apart(map(printable, names), HEADING_WIDTH)


def _sortable(table: tables.MetricTable, first: str, noun: str, total: int, metric: str) -> PageTable:
    """`first` heads the names. The table lists some of `total` rows, ordered by `metric` or by its difference."""
    listed, blanks = len(table.names), [Cell("")] * len(table.averages)
    warnings = list(map(shown, table.worse)) or [""] * listed
    names = [*map(Cell, all_shown(table.names), warnings), *(Cell(f"{how} average") for how in table.averages)]
    # Each column's heading, kind and cells.
    columns = [(first, "name", names), (table.unit, "number", [*(Cell(amount(x)) for x in table.sizes), *blanks])]
    if table.thresholds:
        columns.append(("threshold", "number", [*(Cell(exact(x)) for x in table.thresholds), *blanks]))
    for name, estimates in table.estimates.items():
        title, kind = (name, "difference") if table.sides else (readable(name), "estimate")
        columns.append((title, kind, _column(name, estimates)))
    for name, estimates in zip(model_names(table.sides), table.sides.values(), strict=True):
        columns.append((name, "estimate", _column(metric, estimates)))
    for name, counts in table.counts.items():
        columns.append((name, "number", [*(Cell(amount(x)) for x in counts), *blanks]))
    header, kinds, cells = zip(*columns, strict=True)
    rows, order = list(zip(*cells, strict=True)), "the difference" if table.sides else metric
    remark = f"Worst first, by {order}." if total > MOST_IN_ORDER else ""
    if listed < total:
        remark = f"The {listed:,} worst of {total:,} by {order}. {see_all('them all')}."
    return PageTable(None, header, rows[:listed], kinds, noun, rows[listed:], remark)


def class_order(result: Report | Difference, most: int) -> list[int]:
    """The classes that a table lists."""
    size = Facts(result).class_count
    if size <= MOST_IN_ORDER:
        return list(range(size))
    return classes_by_value(result, tables.class_metrics(result)[-1], most)


def classes(report: Report, order: list[int]) -> PageTable:
    facts, metric = Facts(report), tables.class_metrics(report)[-1]
    table = tables.full_class_table(report, order, tables.class_metrics(report, wide=True))
    table = replace(table, worse=class_marks(report, order))
    return _sortable(table, facts.noun, facts.plural, facts.class_count, metric)


def class_changes(own: Difference, most: int) -> PageTable:
    facts, metric = Facts(own), tables.class_metrics(own)[-1]
    table = tables.class_change_table(own, class_order(own, most), metric)
    page = _sortable(table, facts.noun, facts.plural, facts.class_count, metric)
    remark = page.remark and f"{page.remark} Among so many, chance alone gives some large differences."
    return replace(page, title=f"{metric} by {facts.noun}", remark=remark)


def slices(parts: SliceResults[Any], everything: bool) -> list[PageTable]:
    """Of a report or of a difference."""
    return [_slices(view, metrics, everything) for view, metrics in tables.slice_tables(parts, wide=True)]


def _slices(parts: SliceResults[Any], metrics: list[str], everything: bool) -> PageTable:
    keys = list(parts)
    if len(keys) > MOST_SLICES and not everything:
        keys = worst_slices(parts, metrics[0], MOST_SLICES, first=parts.worse)
    elif len(keys) > MOST_IN_ORDER and bins_in(parts) is None:
        keys = worst_slices(parts, metrics[0], len(keys), first=())
    table = tables.slice_table(parts, keys, metrics)
    page = _sortable(table, shown(", ".join(parts.columns)), "slices", len(parts), metrics[0])
    if bins_in(parts) and len(keys) == len(parts):
        page = replace(page, remark="")
    return replace(page, title=f"{metrics[0]} by slice") if table.sides else page


def headline(own: Difference) -> PageTable:
    changes, sides, rows = tables.headline_changes(own), tables.sides_of(own), []
    digits = digits_for(changes.values())
    for name, change in changes.items():
        before, now = (figure(report[name], None, digits) for report in sides.values())
        judged = badge(own.call(metric=name) if change.method else "")
        difference = figure(change, _about_zero([change]), digits)
        rows.append([Cell(readable(name)), difference, judged, Cell(p_value(change.p_value)), before, now])
    kinds = ["name", "difference", "text", "number", "estimate", "estimate"]
    return PageTable(None, ["metric", "difference", "verdict", "p", *model_names(sides)], rows, kinds)
