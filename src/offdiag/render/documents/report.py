"""What a report says. It fits one screen at any class count."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from offdiag.arrays import largest
from offdiag.intervals.estimate import Estimate
from offdiag.metrics import lookup, selection
from offdiag.render.blocks import Block, Bullets, Grid, Paragraph
from offdiag.render.numbers import amount, digits_for, doubts, percent, with_interval
from offdiag.render.text import LINE_WIDTH, shortened, width
from offdiag.results.notes import counted, named
from offdiag.results.report import Report
from offdiag.results.slices import slice_name

MOST_LISTED = 20
MOST_IN_MATRIX = 12
WORST_SHOWN = 10
CONFUSIONS_SHOWN = 6
NAME_WIDTH = 26
SEE_ALL = "--all or render(all_classes=True) lists all"


def document(report: Report, all_classes: bool) -> list[Block]:
    blocks: list[Block] = [Paragraph([*summary(report), *filter(None, [report.origin])], lead=True)]
    shown = list(report.headline.values())
    if report.headline:
        digits = digits_for(shown)
        rows = [
            [name, with_interval(x, digits) + (f" ({x.reason})" if x.value != x.value else "")]
            for name, x in report.headline.items()
        ]
        blocks.append(Grid(None, ["metric", "value"], rows, (0, 1), headed=False))
    blocks.append(_class_table(report, all_classes, shown))
    if report._sample.predicts and report.task != "multilabel":
        blocks += _matrix(report)
    if report._sample.layout.by:
        blocks.append(slice_grid(report, all_classes, shown))
    notes = report.notes + doubts(shown)
    return [*blocks, Bullets("Notes", notes)] if notes else blocks


def summary(report: Report) -> Iterator[str]:
    """What was evaluated, and how."""
    sample, options = report._sample, report._sample.options
    classes = sample.classes
    facts = [counted(report.n, "weighted row" if sample.layout.weighted else "row")]
    if sample.layout.clustered:
        facts[0] += f" in {counted(int(report._analysis.labels[sample.models[0]].units.size), 'cluster')}"
    if report.positive is not None:
        facts.append(
            f"positive class {report.positive if classes.positive is None else classes.name(classes.positive)}"
        )
    else:
        facts.append(
            counted(classes.real, "label") if report.task == "multilabel" else counted(classes.real, "class", "classes")
        )
    own = sample.layout.models[sample.models[0]]
    if own.predictions == "derived" and (
        len(own.columns) == 1 or report.task == "multilabel" or options.threshold is not None
    ):
        cut = {"proba": 0.5, "logits": 0}.get(own.kind or "") if options.threshold is None else options.threshold
        facts.append("a threshold for each label" if isinstance(cut, tuple) else f"threshold {cut}")
    method = "" if options.interval == "auto" else f"{options.interval} "
    brackets = f" Brackets hold {percent(report.level)} {method}intervals." if options.interval else ""
    yield f"{report.task.capitalize()}: {', '.join(facts)}.{brackets}"
    if options.prevalence:
        mix = "equally common" if options.prevalence == "balanced" else "the given mix of"
        yield f"Results are as they would be with {mix} true classes."
    if options.exclude:
        yield f"Averages leave out {named(classes, ~classes.included[: classes.real])}."


def class_name(report: Report, index: int, most: int = NAME_WIDTH) -> str:
    return shortened(report._sample.classes.name(index), most)


def _class_table(report: Report, all_classes: bool, shown: list[Estimate]) -> Grid:
    sample, analysis = report._sample, report._analysis
    metrics, size = [lookup(name) for name in selection.table_metrics(sample)], sample.classes.real
    noun, title, chosen = (
        "label" if report.task == "multilabel" else "class",
        None,
        list(range(min(size, MOST_LISTED))),
    )
    if all_classes:
        chosen = list(range(size))
    elif size > MOST_LISTED:
        badness = analysis.class_values(metrics[-1]) * (-1 if metrics[-1].higher_is_better else 1)
        # Among equals, the class with more rows matters more.
        badness += report.support * (1e-9 / report.support.max(initial=1))
        badness[np.isnan(badness) | ~sample.classes.included[:size]] = -np.inf
        chosen = largest(badness, WORST_SHOWN).tolist()
        title = f"The {WORST_SHOWN} worst of {size:,} by {metrics[-1].name} ({SEE_ALL})"
    estimates = [list(row) for row in zip(*(analysis.class_estimates(x, chosen) for x in metrics), strict=True)]
    names = [sample.classes.name(at) if all_classes else class_name(report, at) for at in chosen]
    sizes = [amount(value) for value in report.support[chosen].tolist()]
    averages = [] if report.positive is not None else ["macro", "weighted"]
    for how in (
        averages
        + ["micro"] * (report.task == "multilabel" or bool(sample.options.exclude))
        + ["custom"] * bool(sample.options.class_weight)
    ):
        estimates.append([report[f"{metric.name}_{how}"] for metric in metrics])
        shown += estimates[-1]
        names.append(f"({how} average)")
        sizes.append("")
    digits = digits_for([estimate for row in estimates[: len(chosen)] for estimate in row])
    rows = [
        [name, rows, *(with_interval(x, digits) for x in row)]
        for name, rows, row in zip(names, sizes, estimates, strict=True)
    ]
    header = [
        noun,
        "weight" if analysis.cells.table.weighted else "rows",
        *(metric.name for metric in metrics),
    ]
    text_columns = [0, *range(2, len(header))]
    if report.task == "multilabel" and sample.predicts:
        header += ["missed", "false alarms"]
        errors = [
            [amount(matrix[1][0]), amount(matrix[0][1])] for matrix in report.confusion.to_numpy()[chosen].tolist()
        ]
        rows = [row + (errors[at] if at < len(errors) else ["", ""]) for at, row in enumerate(rows)]
    return Grid(title, header, rows, text_columns)


def _matrix(report: Report) -> list[Block]:
    size = len(report._sample.classes)
    if size <= MOST_IN_MATRIX:
        names = [class_name(report, at) for at in range(size)]
        cells = [[amount(count) if count else "0" for count in row] for row in report.confusion.to_numpy().tolist()]
        widest = max(max(map(len, row)) for row in cells)
        margin = max(16, *map(width, names))
        if margin + sum(2 + max(widest, width(name)) for name in names) <= LINE_WIDTH:
            return [
                Grid(
                    None,
                    ["true \\ predicted", *names],
                    [[name, *row] for name, row in zip(names, cells, strict=True)],
                )
            ]
        if margin + 5 + size * (2 + max(widest, 4)) <= LINE_WIDTH + 20:
            rows = [[f"({at + 1}) {name}", *row] for at, (name, row) in enumerate(zip(names, cells, strict=True))]
            return [Grid(None, ["true \\ predicted", *(f"({at + 1})" for at in range(size))], rows)]
    rows = [
        [
            class_name(report, true, 34),
            class_name(report, pred, 34),
            amount(count),
            f"{count / report.support[true]:.1%}",
        ]
        for true, pred, count in report.confusion.commonest(CONFUSIONS_SHOWN)
    ]
    header = [
        "true",
        "predicted",
        "weight" if report._analysis.cells.table.weighted else "rows",
        "of the true class",
    ]
    return [Grid("Commonest confusions", header, rows, (0, 1))] if rows else []


def slice_grid(report: Report, all_classes: bool, shown: list[Estimate]) -> Grid:
    slices, names = report.slices, list(report.headline)[:3]
    if report._sample.options.metrics is None and report._sample.predicts:
        ranking = [name for name in report.headline if name.startswith("roc_auc")]
        names = ["accuracy", next(name for name in report.headline if name.startswith("f1")), *ranking]
    names = names or [f"{name}_macro" for name in selection.table_metrics(report._sample)[:3]]
    keys, title = list(slices), f"By {', '.join(slices.columns)}"
    if len(keys) > MOST_LISTED and not all_classes:
        direction = 1 if lookup(names[0]).higher_is_better else -1
        values = {key: np.nan_to_num(part[names[0]].value * direction, nan=np.inf) for key, part in slices.items()}
        keys = sorted(keys, key=lambda key: (key not in slices.worse, values[key]))[:WORST_SHOWN]
        title += f": the {WORST_SHOWN} worst of {len(slices):,} ({SEE_ALL})"
    estimates = {key: [slices[key][name] for name in names] for key in keys}
    shown += [estimate for row in estimates.values() for estimate in row]
    rows = [
        [
            shortened(slice_name(key), 1000 if all_classes else NAME_WIDTH),
            amount(slices[key].n),
            *map(with_interval, row),
            "worse" * (key in slices.worse),
        ]
        for key, row in estimates.items()
    ]
    return Grid(title, ["slice", "rows", *names, ""], rows, [0, *range(2, len(names) + 3)])
