"""What a comparison says: the answer first, then what changed."""

from __future__ import annotations

import math
from collections.abc import Iterator

from offdiag.arrays import Label
from offdiag.metrics import lookup, selection
from offdiag.render.blocks import Block, Bullets, Grid, Paragraph
from offdiag.render.documents.report import MOST_LISTED, NAME_WIDTH, SEE_ALL, WORST_SHOWN, summary
from offdiag.render.numbers import amount, digits_for, doubts, number, p_value, with_interval
from offdiag.render.text import shortened
from offdiag.results.comparison import Comparison, Difference
from offdiag.results.notes import counted
from offdiag.results.slices import slice_name


def document(comparison: Comparison, all_classes: bool) -> list[Block]:
    differences = comparison.differences.values()
    facts = [*summary(comparison.reports[comparison.baseline]), *filter(None, [comparison.origin])]
    if len(differences) > 1:
        facts.append(f"P-values are Holm-corrected for {len(differences)} comparisons with {comparison.baseline}.")
    blocks: list[Block] = [Paragraph([sentence(comparison, own)], lead=True) for own in differences]
    blocks.append(Paragraph(facts))
    for own in differences:
        blocks += _details(comparison, own, all_classes)
    notes = comparison.notes + doubts(x for own in differences for x in own.headline.values())
    return [*blocks, Bullets("Notes", notes)] if notes else blocks


def sentence(comparison: Comparison, own: Difference) -> str:
    """Better, worse, or too close to call."""
    metric, baseline, call = own.metric, comparison.baseline, own.call()
    estimate = own[metric]
    if math.isnan(estimate.value):
        return f"{own.name} and {baseline} cannot be compared on {metric}: {estimate.reason}."
    figure = f"{metric} {with_interval(estimate, digits_for([estimate]), signed=True)}"
    if estimate.method is None:
        return f"{own.name} against {baseline}: {figure}. Without an interval there is no telling that from noise."
    p = p_value(estimate.p_value)
    figure += f", p {p.replace('<', '< ') if p.startswith('<') else '= ' + p}"
    if call == "too close to call":
        text = f"{own.name} and {baseline} are too close to call: {figure}."
        text += f" About {own.rows_needed:,} rows would tell, if that difference is real." if own.rows_needed else ""
    else:
        text = f"{own.name} is {call} than {baseline}: {figure}."
    for other in ("worse", "better"):
        if other != call and (dissent := [name for name in own.headline if own.call(name) == other]):
            text += f" It is {other} on {', '.join(dissent)}."
    return text


def _details(comparison: Comparison, own: Difference, all_classes: bool) -> Iterator[Block]:
    old, new, sample = own.baseline_report, own.report, own._analysis.sample
    sides = [shortened(comparison.baseline, NAME_WIDTH), shortened(own.name, NAME_WIDTH)]
    headline = own.headline or {own.metric: own[own.metric]}
    digits = digits_for(headline.values())
    rows = [
        [
            name,
            number(old[name].value, digits),
            number(new[name].value, digits),
            with_interval(x, digits, signed=True),
            p_value(x.p_value),
        ]
        for name, x in headline.items()
    ]
    yield Grid(None, ["metric", *sides, "difference", "p"], rows, (0, 3))
    if own.fixed is not None and own.broken is not None:
        yield Paragraph([f"{own.name} fixes {counted(own.fixed, 'row')} and breaks {own.broken:,}."])
    if len(comparison.differences) <= 2 or all_classes:
        yield from _classes(own, sides, all_classes)

        def name(label: Label) -> str:
            return "(none)" if label is None else shortened(sample.classes.name(sample.classes.find(label)), NAME_WIDTH)

        if grown := [
            [name(true), name(pred), amount(before), amount(now)] for true, pred, before, now in own.new_confusions()
        ]:
            yield Grid("Confusions that grew most", ["true", "predicted", *sides], grown, (0, 1))
    if own.slices:
        yield _slices(own, sides, all_classes)


def _classes(own: Difference, sides: list[str], all_classes: bool) -> Iterator[Block]:
    sample = own._analysis.sample
    metric = selection.table_metrics(sample)[-1]
    gained, lost = own.class_changes(metric, sample.classes.real if all_classes else 3)
    rows = []
    for label in [*gained, *reversed(lost)]:
        at = sample.classes.find(label)
        values = (number(report[metric, label].value) for report in (own.baseline_report, own.report))
        change = with_interval(own._analysis.estimate(lookup(metric), at), signed=True)
        rows.append(
            [
                shortened(sample.classes.name(at), NAME_WIDTH),
                amount(own.report.support.item(at)),
                *values,
                change,
            ]
        )
    if rows:
        picked = (
            f" (picked from {sample.classes.real:,}, so chance plays a part)" if sample.classes.real > len(rows) else ""
        )
        yield Grid(
            f"Largest gains and losses in {metric}{picked}",
            ["class", "rows", *sides, "difference"],
            rows,
            (0, 4),
        )


def _slices(own: Difference, sides: list[str], all_classes: bool) -> Grid:
    slices, metric = own.slices, own.metric
    keys, title = list(slices), f"{metric} by {', '.join(slices.columns)}"
    if len(keys) > MOST_LISTED and not all_classes:
        direction = 1 if lookup(metric).higher_is_better else -1
        gains = {key: part[metric].value * direction for key, part in slices.items()}
        keys = sorted(keys, key=lambda key: (key not in slices.worse, math.isnan(gains[key]), gains[key]))[:WORST_SHOWN]
        title += f": the {WORST_SHOWN} worst of {len(slices):,} ({SEE_ALL})"
    rows = [
        [
            shortened(slice_name(key), NAME_WIDTH),
            amount(part.report.n),
            *(number(x[metric].value) for x in (part.baseline_report, part.report)),
            with_interval(part[metric], signed=True),
            "worse" * (key in slices.worse),
        ]
        for key, part in ((key, slices[key]) for key in keys)
    ]
    return Grid(title, ["slice", "rows", *sides, "difference", ""], rows, (0, 4, 5))
