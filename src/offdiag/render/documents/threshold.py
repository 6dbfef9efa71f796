"""What a threshold choice says."""

from __future__ import annotations

from offdiag.intervals.estimate import Estimate
from offdiag.render.blocks import Block, Bullets, Grid, Paragraph
from offdiag.render.documents.report import MOST_LISTED, NAME_WIDTH, SEE_ALL, class_name, slice_grid, summary
from offdiag.render.numbers import amount, doubts, number, with_interval
from offdiag.render.text import shortened
from offdiag.results.threshold import ThresholdChoice


def document(choice: ThresholdChoice, all_classes: bool) -> list[Block]:
    report, first = choice.report, choice.cuts[0]
    aim = f"the best {choice.goal}" + (f" with {' and '.join(choice.subject_to)}" if choice.subject_to else "")
    facts = [
        *summary(report),
        *filter(None, [report.origin]),
        "Expected values are corrected for having tuned on these rows.",
    ]
    blocks: list[Block]
    if report.task == "multilabel":
        cuts = choice.cuts if all_classes else choice.cuts[:MOST_LISTED]
        names = list(dict.fromkeys([choice.goal, "precision", "recall", *(report._sample.options.metrics or ())]))
        rows = [
            [
                shortened(cut.name, NAME_WIDTH),
                repr(cut.threshold),
                *(with_interval(cut.expected[name]) for name in names),
            ]
            for cut in cuts
        ]
        title = "Expected on new data" + (
            f": the first {len(cuts)} of {len(choice.cuts):,} ({SEE_ALL})" if len(cuts) < len(choice.cuts) else ""
        )
        blocks = [
            Paragraph(
                [
                    f"A threshold for each label, for {aim}. Predict a label where its score >= its threshold.",
                    *facts,
                ],
                lead=True,
            ),
            Grid(title, ["label", "threshold", *names], rows, range(len(names) + 2)),
        ]
    else:
        rows = [[name, number(first.measured[name].value), with_interval(x)] for name, x in first.expected.items()]
        names = [class_name(report, at) for at in range(len(report._sample.classes))]
        cells = [
            [name, *map(amount, row)] for name, row in zip(names, report.confusion.to_numpy().tolist(), strict=True)
        ]
        blocks = [
            Paragraph(
                [
                    f"Threshold {first.threshold!r} gives {aim}: predict class {first.name} at or above it.",
                    *facts,
                ],
                lead=True,
            ),
            Grid(None, ["metric", "on these rows", "expected on new data"], rows, (0, 2)),
            Grid(None, ["true \\ predicted", *names], cells),
        ]
    shown: list[Estimate] = []
    if report.slices:
        blocks.append(slice_grid(report, all_classes, shown))
    notes = [*choice.notes, *report.notes, *doubts(shown)]
    return [*blocks, Bullets("Notes", notes)] if notes else blocks
