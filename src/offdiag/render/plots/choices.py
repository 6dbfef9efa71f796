"""Checks the options of a plot, and picks what to show when there is no room for everything."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from offdiag.arrays import Array, largest
from offdiag.errors import InputError, listed, quoted
from offdiag.intervals.estimate import Estimate
from offdiag.metrics import lookup, selection
from offdiag.metrics.kinds import Metric
from offdiag.render.numbers import amount
from offdiag.render.plots.style import short_names
from offdiag.results.notes import counted
from offdiag.results.report import Report
from offdiag.results.slices import slice_name
from offdiag.tally.sample import Sample

# More named rows than this cannot be read, and take minutes to lay out.
MOST_ROWS = 200
ROWS_SHOWN = 20


def count(option: str, value: Any, limit: int = MOST_ROWS) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= limit:
        raise InputError(f"{option} is {quoted(value)}. It must be a whole number from 1 to {limit:,}.")
    return int(value)


def one_of(option: str, value: Any, *allowed: Any) -> None:
    if not any(value is choice or (isinstance(value, str) and value == choice) for choice in allowed):
        raise InputError(f"{option} is {quoted(value)}. It must be one of {listed(allowed)}.")


def several(option: str, value: Any, limit: int = MOST_ROWS) -> list[Any]:
    """One value or a sequence of them, as a list."""
    values = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not 1 <= len(values) <= limit:
        raise InputError(f"This plot takes 1 to {limit:,} {option}, not {len(values):,}. Choose them with {option}=.")
    return values


def named_classes(report: Report, labels: Any, most: int | None, limit: int = MOST_ROWS) -> list[int]:
    """The positions of the classes in `labels`."""
    if most is not None:
        raise InputError("labels and most both choose the classes. Give one of them.")
    return list(dict.fromkeys(map(report._sample.classes.find, several("labels", labels, limit))))


def class_names(report: Report, positions: Iterable[int]) -> list[str]:
    return short_names(map(report._sample.classes.name, positions))


def names_with_support(report: Report, positions: list[int]) -> list[str]:
    weighted = report._analysis.cells.table.weighted
    sizes = [f"weight {amount(x)}" if weighted else counted(x, "row") for x in report.support[positions].tolist()]
    return [f"{name}  ({size})" for name, size in zip(class_names(report, positions), sizes, strict=True)]


def slice_names(rows: Mapping[Any, int]) -> list[str]:
    names = short_names(map(slice_name, rows))
    return [f"{name}  ({counted(n, 'row')})" for name, n in zip(names, rows.values(), strict=True)]


def one_class(report: Report, label: Any) -> int:
    """The position of the class, by default the positive."""
    if label is None and report.positive is None:
        raise InputError(f"Say which class to plot, as in label={quoted(report._sample.classes.label(0))}.")
    return report._sample.classes.find(report.positive if label is None else label)


def leading(sample: Sample) -> list[str]:
    """The single numbers to show unless told."""
    return selection.headline(sample) or [f"{name}_macro" for name in selection.table_metrics(sample)]


def class_metrics(names: Any, sample: Sample) -> list[Metric]:
    metrics = [selection.supported(name, sample) for name in several("metrics", names, 6)]
    if overall := [metric.name for metric in metrics if not metric.averages]:
        raise InputError(f"{overall[0]} is one number for all classes. Name a per-class metric, such as recall.")
    return metrics


def worst_classes(report: Report, metric: Metric, most: int) -> list[int]:
    """Worst first. Among equals, the class with more rows matters more."""
    badness = report._analysis.class_values(metric) * (-1 if metric.higher_is_better else 1)
    defined = ~np.isnan(badness) & report._sample.classes.included[: len(badness)]
    candidates: Array = defined.nonzero()[0]
    candidates = candidates[np.argsort(-report.support[candidates], kind="stable")]
    return list(candidates[largest(badness[candidates], most)].tolist())


def worst_slices(estimates: Mapping[Any, Estimate], metric: str, flagged: Iterable[Any], most: int) -> list[Any]:
    """All the keys in order if there is room, or else the flagged and then the worst."""
    if not estimates:
        raise InputError("There are no slices to plot. Pass by= to make them.")
    if len(estimates) <= most:
        return list(estimates)
    direction, first = 1 if lookup(metric).higher_is_better else -1, set(flagged)
    merit = {key: np.nan_to_num(x.value * direction, nan=np.inf) for key, x in estimates.items()}
    return sorted(estimates, key=lambda key: (key not in first, merit[key]))[:most]


def require_predictions(report: Report) -> None:
    if not report._sample.predicts:
        raise InputError("These scores only rank, so there are no errors to plot. Pass threshold= or y_pred.")


def with_direction(metric: str) -> str:
    return metric if lookup(metric).higher_is_better else f"{metric} (lower is better)"


def unit(report: Report) -> str:
    """What the cells of the matrix hold."""
    return "weight" if report._analysis.cells.table.weighted else "rows"


def noun(report: Report) -> str:
    return "label" if report.task == "multilabel" else "class"


def of_all(report: Report) -> str:
    """As in "1,000 classes"."""
    size = report._sample.classes.real
    return counted(size, "label") if report.task == "multilabel" else counted(size, "class", "classes")


def rows_note(report: Report) -> str:
    mix = ", under the given prevalence" if report._sample.options.prevalence else ""
    return f"{counted(report.n, 'weighted row' if report._sample.layout.weighted else 'row')}{mix}."
