"""What a comparison says: the answer first, then what changed."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

from offdiag.arrays import Label
from offdiag.render.blocks import Block, Document, Grid, Paragraph
from offdiag.render.documents.grids import fitted, metric_grid, slice_grids
from offdiag.render.numbers import SMALLEST_P, amount, digits_for, doubts, number, p_value, with_interval
from offdiag.results.comparison import Comparison, Difference
from offdiag.results.facts import Facts, summary
from offdiag.results.notes import counted
from offdiag.results.tables import class_change_table, class_metrics, headline_changes, sides_of


def document(comparison: Comparison, all_classes: bool) -> Document:
    differences = comparison.differences.values()
    facts = [*summary(comparison.reports[comparison.baseline]), *filter(None, [comparison.origin])]
    if len(differences) > 1:
        facts.append(f"P-values are Holm-corrected for {len(differences)} comparisons with {comparison.baseline}.")
    answers = [Paragraph([sentence(comparison, own)], lead=True, status=own.call()) for own in differences]
    body = [block for own in differences for block in _details(own, all_classes, brief=len(differences) > 2)]
    notes = comparison.notes + doubts(x for own in differences for x in own.headline.values())
    return Document([*answers, Paragraph(facts)], body, notes)


def sentence(comparison: Comparison, own: Difference) -> str:
    """Better, worse, or too close to call."""
    metric, baseline, call = own.metric, comparison.baseline, own.call()
    estimate = own[metric]
    if math.isnan(estimate.value):
        return f"{own.name} and {baseline} cannot be compared on {metric}: {estimate.reason}."
    figure = f"{metric} {with_interval(estimate, digits_for([estimate]), signed=True)}"
    if estimate.method is None:
        return f"{own.name} against {baseline}: {figure}. Without an interval there is no telling that from noise."
    tiny = estimate.p_value is not None and estimate.p_value < SMALLEST_P
    figure += f", p < {SMALLEST_P}" if tiny else f", p = {p_value(estimate.p_value)}"
    if call == "too close to call":
        text = f"{own.name} and {baseline} are too close to call: {figure}."
        text += f" About {own.rows_needed:,} rows would tell, if that difference is real." if own.rows_needed else ""
    else:
        text = f"{own.name} is {call} than {baseline}: {figure}."
    for other in ("worse", "better"):
        if other != call and (dissent := [name for name in own.headline if own.call(metric=name) == other]):
            text += f" It is {other} on {', '.join(dissent)}."
    return text


def _details(own: Difference, all_classes: bool, *, brief: bool) -> Iterator[Block]:
    headline, sides, rows = headline_changes(own), sides_of(own), []
    digits = digits_for(headline.values())
    for name, change in headline.items():
        values = [number(report[name].value, digits) for report in sides.values()]
        rows.append([name, *values, with_interval(change, digits, signed=True), p_value(change.p_value)])
    yield Grid(None, ["metric", *map(fitted, sides), "difference", "p"], rows, (0, 3))
    if own.fixed is not None and own.broken is not None:
        yield Paragraph([f"{own.name} fixes {counted(own.fixed, 'row')} and breaks {own.broken:,}."])
    if all_classes or not brief:
        yield from _classes(own, all_classes)
        yield from grown_confusions(own, 5, list(map(fitted, sides)), fitted)
    if own.slices:
        yield from slice_grids(own.slices, all_classes)[0]


def _classes(own: Difference, all_classes: bool) -> Iterator[Grid]:
    facts, metric = Facts(own), class_metrics(own)[-1]
    gained, lost = own.class_changes(metric=metric, count=facts.class_count if all_classes else 3)
    if chosen := [facts.position_of(label) for label in [*gained, *reversed(lost)]]:
        title = f"Largest gains and losses in {metric}"
        if len(chosen) < facts.class_count:
            title += f" (picked from {facts.class_count:,}, so chance plays a part)"
        yield metric_grid(title, "class", replace(class_change_table(own, chosen, metric), weighted=False))


def grown_confusions(own: Difference, count: int, sides: list[str], spell: Callable[[str], str]) -> Iterator[Grid]:
    """`sides` heads the two models' columns, and `spell` writes a class's name."""
    facts = Facts(own)

    def name(label: Label) -> str:
        return "(none)" if label is None else spell(facts.name_of(facts.position_of(label)))

    if grown := own.new_confusions(count=count):
        rows = [[name(true), name(pred), amount(before), amount(now)] for true, pred, before, now in grown]
        yield Grid("Confusions that grew most", ["true", "predicted", *sides], rows, (0, 1))
