"""What a threshold choice says."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from offdiag.render.blocks import Document, Grid, Paragraph
from offdiag.render.documents.confusion import matrix_grid
from offdiag.render.documents.grids import MOST_LISTED, names_fitted, see_all, slice_grids
from offdiag.render.numbers import number, with_interval
from offdiag.results.facts import Facts, percent, summary
from offdiag.results.threshold import Assurance, ThresholdChoice, label_metrics

CORRECTED = "Expected values are corrected for having tuned on these rows."
ONE_SIDED = "A guarantee is one-sided and the brackets are two-sided, so a bracket may reach a little past the bound."


def document(choice: ThresholdChoice, all_classes: bool) -> Document:
    report, notes = choice.report, [*choice.notes, *choice.report.notes]
    if isinstance(choice.threshold, dict):
        lead = f"A threshold for each label, for {aim(choice)}. Predict a label where its score >= its threshold."
        body = [_label_grid(choice, all_classes)]
    else:
        (cut,) = choice.cuts
        lead = f"Threshold {cut.threshold!r} gives {aim(choice)}: predict class {cut.name} at or above it."
        rows = [[name, number(cut.measured[name].value), with_interval(x)] for name, x in cut.expected.items()]
        header = ["metric", "on these rows", "expected on new data"]
        body = [Grid(None, header, rows, (0, 2)), matrix_grid(report.confusion, Facts(report))]
    if Facts(report).interval and any(rule.guaranteed for cut in choice.cuts for rule in cut.rules):
        notes.append(ONE_SIDED)
    if report.slices:
        grids, doubt = slice_grids(report.slices, all_classes)
        body += grids
        notes += doubt
    opening = Paragraph(
        [lead, *assurances(choice), *summary(report), *filter(None, [report.origin]), CORRECTED], lead=True
    )
    return Document([opening], body, notes)


def aim(choice: ThresholdChoice) -> str:
    return f"the best {choice.goal}" + (f" with {' and '.join(choice.subject_to)}" if choice.subject_to else "")


def assurances(choice: ThresholdChoice) -> Iterator[str]:
    """Whether the rules will hold on new data."""
    each_label = isinstance(choice.threshold, dict)
    cuts = [cut for cut in choice.cuts if math.isfinite(cut.threshold) or not each_label]
    if not cuts:
        return
    if proved := [rule.rule for rule in cuts[0].rules if rule.guaranteed]:
        hold = "holds" if len(proved) == 1 else "hold together"
        scope = " for each label that has a threshold, not for all at once" * each_label
        yield f"{' and '.join(proved)} {hold} on new data, with {percent(choice.report.level)} confidence{scope}."
    for by_label in zip(*(cut.rules for cut in cuts), strict=True):
        if not by_label[0].guaranteed:
            yield _plain_rule(by_label)


def _plain_rule(by_label: Sequence[Assurance]) -> str:
    rule, form = by_label[0].rule, by_label[0].guaranteed_form
    chances = sorted(own.chance for own in by_label if not math.isnan(own.chance))
    remedy = f" To guarantee it, write {form}." if form else ""
    if form and len(chances) < len(by_label):
        where = f" for {len(by_label) - len(chances):,} of the labels" * (len(by_label) > 1)
        return (
            f"{rule} holds on these rows, but may well fail on new data. It is too near the best that they can "
            f"show{where} to give a chance, or to prove {form}."
        )
    if not chances:
        return f"{rule} holds on these rows, but may not on new data.{remedy}"
    least, most = _chance(chances[0]), _chance(chances[-1])
    span = least if least == most else f"{least} to {most.removeprefix('about ')}, by label"
    return f"{rule} holds on these rows. Its chance of holding on new data is {span}.{remedy}"


def _chance(chance: float) -> str:
    """To the nearest 5%, as it is no more exact than that."""
    return "over 95%" if chance > 0.95 else "under 5%" if chance < 0.05 else f"about {5 * round(20 * chance)}%"


def _label_grid(choice: ThresholdChoice, all_classes: bool) -> Grid:
    cuts, names, title = choice.cuts, label_metrics(choice), "Expected on new data"
    if len(cuts) > MOST_LISTED and not all_classes:
        cuts, title = cuts[:MOST_LISTED], f"{title}: the first {MOST_LISTED} of {len(cuts):,} ({see_all()})"
    rows = [[cut.name, repr(cut.threshold), *(with_interval(cut.expected[x]) for x in names)] for cut in cuts]
    return Grid(title, ["label", "threshold", *names], names_fitted(rows), range(len(names) + 2))
