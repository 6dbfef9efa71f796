"""What a comparison on different rows says: whether the number moved, and then why."""

from __future__ import annotations

import math
from collections.abc import Iterator

from offdiag.render.blocks import Block, Document, Grid, Paragraph
from offdiag.render.documents.grids import MOST_LISTED, fitted, fitted_by_name, names_fitted, see_all
from offdiag.render.documents.rollup import rollup_lines
from offdiag.render.numbers import digits_for, doubts, number, p_value, with_interval
from offdiag.results import Estimate
from offdiag.results.facts import Facts, summary
from offdiag.results.slices import slice_name
from offdiag.results.unpaired import UnpairedComparison, UnpairedDifference
from offdiag.results.unpaired_tables import class_changes, class_name, real_class_changes


def document(comparison: UnpairedComparison, all_classes: bool) -> Document:
    differences = comparison.differences.values()
    answers = [Paragraph(sentences(comparison, own), lead=True, status=own.model_call) for own in differences]
    body = [block for own in differences for block in _details(comparison, own, all_classes)]
    notes = comparison.notes + doubts(x for own in differences for x in own.headline.values())
    return Document([*answers, Paragraph(sides(comparison))], body, notes)


def _change(metric: str, estimate: Estimate) -> str:
    return f"{metric} {with_interval(estimate, digits_for([estimate]), signed=True)}"


def sides(comparison: UnpairedComparison) -> list[str]:
    return [
        f"{name}: {' '.join([*summary(report), *rollup_lines({'': report}), *filter(None, [report.origin])])}"
        for name, report in comparison.reports.items()
    ]


def sentences(comparison: UnpairedComparison, own: UnpairedDifference) -> list[str]:
    metric, baseline, call, estimate = own.metric, comparison.baseline, own.call(), own[own.metric]
    if math.isnan(estimate.value):
        return [f"{own.name} and {baseline} cannot be compared on {metric}: {estimate.reason}."]
    if estimate.method is None:
        return [
            f"{own.name} against {baseline}: {_change(metric, estimate)}, with no interval to tell that from noise."
        ]
    verdict = f"and {baseline} are too close to call" if call == "too close to call" else f"is {call} than {baseline}"
    overall = f"{own.name} {verdict}: {_change(metric, estimate)}."
    return [overall, _cause(baseline, own), *_worse_slices(own), *_shift(own)]


def _class(own: UnpairedDifference, name: str) -> str:
    both = Facts(own.baseline_report), Facts(own.report)
    return fitted(name, (facts.name_of(at) for facts in both for at in range(facts.class_count)))


def _cause(baseline: str, own: UnpairedDifference) -> str:
    left, changes = own.at_same_mix(own.metric), real_class_changes(own)
    evidence = [] if math.isnan(left.value) else [f"at {baseline}'s mix of classes, {_change(own.metric, left)}"]
    # A fall is always worth naming, and a rise only as a sign that the model got better.
    rises = changes[::-1] if own.model_call == "better" else []
    telling = [each for each in changes if each[2].value < 0] or rises
    evidence += [_change(f"{metric} of class {_class(own, name)}", change) for metric, name, change in telling[:3]]
    if own.cause == "model":
        lead = f"The model got {own.model_call}" if own.model_call in ("better", "worse") else "The model changed"
        lead += " on some classes" * (not left.high < 0 and not left.low > 0)
    elif own.cause == "mix":
        lead = "The mix of classes explains that, and the model shows no clear change"
    elif own.call() == "too close to call":
        lead = "The model shows no clear change" + " overall" * bool(own.worse_slices())
    else:
        lead = "These rows cannot tell whether the model or the mix of classes is the cause"
    return f"{lead}: {'; '.join(evidence)}." if evidence else f"{lead}."


def _worse_slices(own: UnpairedDifference) -> list[str]:
    worse = own.worse_slices()
    short = fitted_by_name(map(slice_name, own.slices))
    named = [f"in {short[slice_name(key)]}, {_change(own.metric, x)}" for key, x in list(worse.items())[:3]]
    lead = f"{len(worse):,} of the {len(own.slices):,} slices got worse, allowing for their number and their mix"
    return [f"{lead}: {'; '.join(named)}."] if worse else []


def _shift(own: UnpairedDifference) -> list[str]:
    shares = list(own.changed_shares.items())[: 1 if own.report.task == "binary" else 3]
    moves = [
        f"class {_class(own, class_name(own, label))} from {before:.1%} to {now:.1%}" for label, (before, now) in shares
    ]
    return [f"The mix changed: {', '.join(moves)} of the rows."] if moves else []


def _details(comparison: UnpairedComparison, own: UnpairedDifference, all_classes: bool) -> Iterator[Block]:
    digits = digits_for(own.headline.values())
    names = [fitted(name, comparison.reports) for name in (comparison.baseline, own.name)]

    def row(name: str, part: UnpairedDifference, metric: str) -> list[str]:
        values = [number(report[metric].value, digits) for report in (part.baseline_report, part.report)]
        change, left = (with_interval(x, digits, signed=True) for x in (part[metric], part.at_same_mix(metric)))
        return [name, *values, change, p_value(part[metric].p_value), left]

    # With several labels a row there is no one mix to weigh to.
    width = 5 if own.report.task in ("multilabel", "spans") else 6
    header = [*names, "difference", "p", "at the same mix"][: width - 1]
    yield Grid(None, ["metric", *header], [row(name, own, name)[:width] for name in own.headline], (0, 3, 5))
    classes, count = class_changes(own, None if all_classes else MOST_LISTED)
    if classes:
        rows = [
            [
                each.name,
                "{:.1%} to {:.1%}".format(*each.shares),
                *map(number, each.recalls),
                with_interval(each.change, signed=True),
                "worse" * each.is_worse,
            ]
            for each in classes
        ]
        title = "Recall" if len(rows) == count else f"Recall: the {len(rows)} surest falls of {count:,} ({see_all()})"
        yield Grid(
            title,
            ["class", f"share of {'spans' if own.report.spans else 'rows'}", *names, "difference", ""],
            names_fitted(rows),
            (0, 1, 4, 5),
        )
    if parts := list(own.slices.items())[: None if all_classes else MOST_LISTED]:
        title = f"{own.metric} in each slice, with no allowance for their number"
        title += f": the first {len(parts)} of {len(own.slices):,} ({see_all()})" * (len(parts) < len(own.slices))
        rows = names_fitted([row(slice_name(key), part, own.metric)[:width] for key, part in parts])
        yield Grid(title, ["slice", *header], rows, (0, 3, 5))
