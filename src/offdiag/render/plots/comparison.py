"""The plots of a comparison: differences from the baseline with their intervals, and the models' curves together."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from offdiag.arrays import largest
from offdiag.intervals.estimate import Estimate
from offdiag.metrics import selection
from offdiag.render.plots import choices, curves
from offdiag.render.plots.canvas import Canvas
from offdiag.render.plots.dots import dot_rows, interval_note
from offdiag.render.plots.style import short, short_names
from offdiag.results.comparison import Comparison, Difference


def default_kind(comparison: Comparison) -> str:
    return "metrics"


def headline(comparison: Comparison, canvas: Canvas, *, metrics: Any = None, models: Any = None) -> None:
    rivals = _rivals(comparison, models)
    shared = {name: choices.leading(own._analysis.sample) for name, own in rivals.items()}
    if metrics is None:
        names = list(dict.fromkeys(metric for own in shared.values() for metric in own))
    else:
        names = choices.several("metrics", metrics)
        shared = dict.fromkeys(rivals, names)
    series = {name: [own[x] if x in shared[name] else None for x in names] for name, own in rivals.items()}
    remarks = {
        (name, row): call
        for name, own in rivals.items()
        for row, metric in enumerate(names)
        if metric in shared[name] and (call := own.call(metric)) != "too close to call"
    }
    note = (
        "Where neither better nor worse is written, it is too close to call." if comparison._options.interval else None
    )
    _differences(comparison, canvas, list(map(choices.with_direction, names)), series, remarks, "", note)


def classes(
    comparison: Comparison,
    canvas: Canvas,
    *,
    metric: str | None = None,
    most: int | None = None,
    labels: Any = None,
    models: Any = None,
) -> None:
    rivals, base = _rivals(comparison, models), comparison.reports[comparison.baseline]
    samples = [own._analysis.sample for own in rivals.values()]
    name = selection.table_metrics(samples[0])[-1] if metric is None else metric
    found, *_ = [choices.class_metrics([name], sample)[0] for sample in samples]
    note = None
    if labels is not None:
        chosen = choices.named_classes(base, labels, most)
    elif comparison._classes.real <= (most := choices.count("most", choices.ROWS_SHOWN if most is None else most)):
        chosen = list(range(comparison._classes.real))
    else:
        changes = np.nan_to_num([own._analysis.class_values(found) for own in rivals.values()])
        top = largest(np.abs(changes).max(axis=0) * comparison._classes.included[: changes.shape[1]], most)
        chosen = top[np.argsort(-changes[:, top].mean(axis=0), kind="stable")].tolist()
        note = f"The {most} largest changes among {choices.of_all(base)}, so chance plays a part."
    series = {name: [own._analysis.estimate(found, at) for at in chosen] for name, own in rivals.items()}
    title = f"{found.name} of each {choices.noun(base)}"
    _differences(comparison, canvas, choices.names_with_support(base, chosen), series, {}, title, note)
    canvas.ax.set_xlabel(f"Difference in {choices.with_direction(found.name)}")


def slices(
    comparison: Comparison,
    canvas: Canvas,
    *,
    metric: str | None = None,
    most: int = choices.ROWS_SHOWN,
    models: Any = None,
) -> None:
    rivals = _rivals(comparison, models)
    metric = next(iter(rivals.values())).metric if metric is None else metric
    estimates = {name: {key: part[metric] for key, part in own.slices.items()} for name, own in rivals.items()}
    worse = {name: own.slices.worse if own.metric == metric else {} for name, own in rivals.items()}
    parts, most = comparison.slices, choices.count("most", most)
    ranked = [choices.worst_slices(estimates[name], metric, worse[name], most) for name in rivals]
    # Each model in turn names its worst.
    keys = list(dict.fromkeys(key for turn in zip(*ranked, strict=True) for key in turn))[:most]
    names = choices.slice_names({key: parts[key].n for key in keys})
    series = {name: [own[key] for key in keys] for name, own in estimates.items()}
    remarks = {(name, row): "worse" for name in rivals for row, key in enumerate(keys) if key in worse[name]}
    note = f"The {len(keys)} worst of {len(parts):,}." if len(keys) < len(parts) else None
    _differences(comparison, canvas, names, series, remarks, f"{metric} by {short(', '.join(parts.columns))}", note)
    canvas.ax.set_xlabel(f"Difference in {choices.with_direction(metric)}")


def _rivals(comparison: Comparison, models: Any) -> dict[str, Difference]:
    """The differences to draw, by the name to show."""
    names = choices.several("models", comparison.differences if models is None else models, curves.MOST_LINES - 1)
    chosen = [comparison[name] for name in dict.fromkeys(names)]
    return dict(zip(short_names(own.name for own in chosen), chosen, strict=True))


def _differences(
    comparison: Comparison,
    canvas: Canvas,
    names: Sequence[str],
    series: Mapping[str, Sequence[Estimate | None]],
    remarks: Mapping[tuple[str, int], str],
    subject: str,
    note: str | None,
) -> None:
    dot_rows(canvas, names, series, signed=True, remarks=remarks)
    canvas.ax.set_xlabel("Difference")
    who = next(iter(series)) if len(series) == 1 else "Each model"
    canvas.heading(
        f"{who} minus {short(comparison.baseline)}{': ' * bool(subject)}{subject}",
        choices.rows_note(comparison.reports[comparison.baseline]),
        interval_note(comparison.level, series),
        note,
    )


def _reports(comparison: Comparison, models: Any) -> curves.Models:
    rivals = {own.name: own.report for own in _rivals(comparison, models).values()}
    return {comparison.baseline: comparison.reports[comparison.baseline]} | rivals


def _ranking(kind: str, comparison: Comparison, canvas: Canvas, *, label: Any = None, models: Any = None) -> None:
    reports = _reports(comparison, models)
    for report in reports.values():
        selection.supported("roc_auc", report._sample)
    curves.ranking(kind, reports, canvas, [choices.one_class(reports[comparison.baseline], label)], None)


def reliability(comparison: Comparison, canvas: Canvas, *, bins: int = 10, models: Any = None) -> None:
    curves.reliability(_reports(comparison, models), canvas, bins)


def coverage(comparison: Comparison, canvas: Canvas, *, models: Any = None) -> None:
    curves.coverage(_reports(comparison, models), canvas)


KINDS: dict[str, Callable[..., None]] = {
    "metrics": headline,
    "classes": classes,
    "slices": slices,
    "roc": partial(_ranking, "roc"),
    "pr": partial(_ranking, "pr"),
    "reliability": reliability,
    "coverage": coverage,
}
