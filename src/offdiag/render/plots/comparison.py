"""The plots of a comparison: differences from the baseline with their intervals, and the models' curves together."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from offdiag.errors import InputError
from offdiag.render.plots import choices, curves, model_ranking, runs
from offdiag.render.plots.canvas import Canvas
from offdiag.render.plots.dots import Remarks, Series, dot_rows, interval_note
from offdiag.render.plots.style import short, short_by_name
from offdiag.results import tables
from offdiag.results.comparison import Comparison, Difference
from offdiag.results.difference import slice_metric
from offdiag.results.facts import Facts
from offdiag.results.lookup import per_class_metric, require
from offdiag.results.worst import largest_changes


def headline(comparison: Comparison, canvas: Canvas, *, metrics: Any = None, models: Any = None) -> None:
    rivals = _rivals(comparison, models)
    shared = {name: tables.leading_metrics(own) for name, own in rivals.items()}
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
        if metric in shared[name] and (call := own.call(metric=metric)) != "too close to call"
    }
    has_intervals = Facts(comparison.reports[comparison.baseline]).interval
    note = "Where neither better nor worse is written, it is too close to call." if has_intervals else None
    dot_rows(canvas, list(map(choices.with_direction, names)), series, signed=True, remarks=remarks)
    canvas.ax.set_xlabel("Difference")
    _heading(comparison, canvas, series, "", note)


def classes(
    comparison: Comparison,
    canvas: Canvas,
    *,
    metric: str | None = None,
    most: int | None = None,
    labels: Any = None,
    models: Any = None,
) -> None:
    rivals = _rivals(comparison, models)
    differences = list(rivals.values())
    facts = Facts(differences[0])
    if not facts.class_count:
        raise InputError("Marks of right or wrong have no classes to plot.")
    metric = tables.class_metrics(differences[0])[-1] if metric is None else metric
    for own in differences:
        metric = per_class_metric(own, metric)
    chosen, picked = choices.classes_shown(facts, labels, most, partial(largest_changes, differences, metric))
    note = f"The {len(chosen)} largest changes among {facts.all_classes}, so chance plays a part." if picked else None
    changes = {name: tables.class_change_table(own, chosen, metric) for name, own in rivals.items()}
    _heading(comparison, canvas, _draw_changes(canvas, changes, metric), f": {metric} of each {facts.noun}", note)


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
    worse = {
        name: tables.worse_marks(own.slices) if slice_metric(own) == metric else {} for name, own in rivals.items()
    }
    ranked = [choices.slices_shown(own.slices, metric, most, worse[name]) for name, own in rivals.items()]
    # Each model in turn names its worst.
    keys = list(dict.fromkeys(key for turn in zip(*ranked, strict=True) for key in turn))[:most]
    changes = {name: tables.slice_table(own.slices, keys, [metric]) for name, own in rivals.items()}
    remarks = {(name, row): worse[name][key] for name in rivals for row, key in enumerate(keys) if key in worse[name]}
    parts, series = comparison.slices, _draw_changes(canvas, changes, metric, remarks)
    note = f"The {len(keys)} worst of {len(parts):,}." if len(keys) < len(parts) else None
    _heading(comparison, canvas, series, f": {metric} by {short(', '.join(parts.columns))}", note)


def _rivals(comparison: Comparison, models: Any) -> dict[str, Difference]:
    """The differences to draw, by the name to show."""
    names = choices.several("models", comparison.differences if models is None else models, curves.MOST_LINES - 1)
    chosen = [comparison[name] for name in dict.fromkeys(names)]
    names_shown = short_by_name(comparison.reports)
    return {names_shown[own.name]: own for own in chosen}


def _draw_changes(
    canvas: Canvas, changes: Mapping[str, tables.MetricTable], metric: str, remarks: Remarks | None = None
) -> Series:
    series = {model: table.estimates["difference"] for model, table in changes.items()}
    dot_rows(canvas, choices.names_with_sizes(next(iter(changes.values()))), series, signed=True, remarks=remarks)
    canvas.ax.set_xlabel(f"Difference in {choices.with_direction(metric)}")
    return series


def _heading(comparison: Comparison, canvas: Canvas, series: Series, subject: str, note: str | None) -> None:
    who = next(iter(series)) if len(series) == 1 else "Each model"
    canvas.heading(
        f"{who} minus {short(comparison.baseline, among=comparison.reports)}{subject}",
        choices.rows_note(Facts(comparison.reports[comparison.baseline])),
        interval_note(comparison.level, series),
        note,
    )


def _reports(comparison: Comparison, models: Any) -> curves.Models:
    rivals = {own.name: own.report for own in _rivals(comparison, models).values()}
    return {comparison.baseline: comparison.reports[comparison.baseline]} | rivals


def _curves(kind: str, comparison: Comparison, canvas: Canvas, *, label: Any = None, models: Any = None) -> None:
    reports = _reports(comparison, models)
    for report in reports.values():
        require(report, "roc_auc")
    curves.ranking(kind, reports, canvas, [choices.one_class(reports[comparison.baseline], label)], None)


def reliability(comparison: Comparison, canvas: Canvas, *, bins: int = 10, models: Any = None) -> None:
    curves.reliability(_reports(comparison, models), canvas, bins)


def coverage(comparison: Comparison, canvas: Canvas, *, models: Any = None) -> None:
    curves.coverage(_reports(comparison, models), canvas)


def ranking(
    comparison: Comparison,
    canvas: Canvas,
    *,
    metric: str | None = None,
    label: Any = None,
    most: int = model_ranking.MODELS_SHOWN,
) -> None:
    usual = metric is None and label is None
    ranked = comparison.ranking if usual else comparison.rank(metric or comparison.ranking.metric, label)
    model_ranking.ranks(ranked, canvas, most=most)


def default_kind(comparison: Comparison) -> str:
    """The differences from the baseline, while there are few enough to draw."""
    return "metrics" if len(comparison.reports) <= curves.MOST_LINES else "ranking"


KINDS: dict[str, Callable[..., None]] = {
    "metrics": headline,
    "ranking": ranking,
    "classes": classes,
    "slices": slices,
    "runs": runs.of_comparison,
    "roc": partial(_curves, "roc"),
    "pr": partial(_curves, "pr"),
    "reliability": reliability,
    "coverage": coverage,
}
