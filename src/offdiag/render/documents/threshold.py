"""What a threshold choice says."""

from __future__ import annotations

from offdiag.render.blocks import Document, Grid, Paragraph
from offdiag.render.documents.confusion import matrix_grid
from offdiag.render.documents.grids import MOST_LISTED, fitted, see_all, slice_grids
from offdiag.render.numbers import number, with_interval
from offdiag.results.facts import Facts, summary
from offdiag.results.threshold import ThresholdChoice, label_metrics

CORRECTED = "Expected values are corrected for having tuned on these rows."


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
    if report.slices:
        grids, doubt = slice_grids(report.slices, all_classes)
        body += grids
        notes += doubt
    opening = Paragraph([lead, *summary(report), *filter(None, [report.origin]), CORRECTED], lead=True)
    return Document([opening], body, notes)


def aim(choice: ThresholdChoice) -> str:
    return f"the best {choice.goal}" + (f" with {' and '.join(choice.subject_to)}" if choice.subject_to else "")


def _label_grid(choice: ThresholdChoice, all_classes: bool) -> Grid:
    cuts, names, title = choice.cuts, label_metrics(choice), "Expected on new data"
    if len(cuts) > MOST_LISTED and not all_classes:
        cuts, title = cuts[:MOST_LISTED], f"{title}: the first {MOST_LISTED} of {len(cuts):,} ({see_all()})"
    rows = [[fitted(cut.name), repr(cut.threshold), *(with_interval(cut.expected[x]) for x in names)] for cut in cuts]
    return Grid(title, ["label", "threshold", *names], rows, range(len(names) + 2))
