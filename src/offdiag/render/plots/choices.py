"""Checks the options of a plot, and picks what to show when there is no room for everything."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable
from numbers import Integral
from typing import Any

from offdiag.arrays import Label
from offdiag.errors import InputError, listed, option, quoted
from offdiag.render.numbers import amount
from offdiag.render.plots.style import short, short_names
from offdiag.results import metric_named
from offdiag.results.confusion import only_ranks
from offdiag.results.facts import Facts
from offdiag.results.notes import counted
from offdiag.results.report import Report
from offdiag.results.slices import SliceResults
from offdiag.results.tables import MetricTable
from offdiag.results.worst import worst_slices

# More named rows than this cannot be read, and take minutes to lay out.
MOST_ROWS = 200
ROWS_SHOWN = 20


def count(name: str, value: Any, limit: int = MOST_ROWS) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= limit:
        raise InputError(f"{name} is {quoted(value)}. It must be a whole number from 1 to {limit:,}.")
    return int(value)


def one_of(name: str, value: Any, *allowed: Any) -> None:
    if not any(value is choice or (isinstance(value, str) and value == choice) for choice in allowed):
        raise InputError(f"{name} is {quoted(value)}. It must be one of {listed(allowed)}.")


def several(name: str, value: Any, limit: int = MOST_ROWS) -> list[Any]:
    """One value or a sequence of them, as a list."""
    values = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not 1 <= len(values) <= limit:
        raise InputError(f"This plot takes 1 to {limit:,} {name}, not {len(values):,}. Choose them with {name}=.")
    return values


def named_classes(facts: Facts, labels: Any, most: int | None, limit: int = MOST_ROWS) -> list[int]:
    """The positions of the classes in `labels`."""
    if most is not None:
        raise InputError("labels and most both choose the classes. Give one of them.")
    return list(dict.fromkeys(map(facts.position_of, several("labels", labels, limit))))


def classes_shown(
    facts: Facts, labels: Any, most: int | None, pick: Callable[[int], list[int]], usual: int = ROWS_SHOWN
) -> tuple[list[int], bool]:
    """Those in `labels`; or all, if there is room; or else those that `pick` gives. And whether it had to pick."""
    if labels is not None:
        return named_classes(facts, labels, most), False
    most = count("most", usual if most is None else most)
    return (list(range(facts.class_count)), False) if facts.class_count <= most else (pick(most), True)


def slices_shown(
    slices: SliceResults[Any], metric: str, most: int, first: Container[Any], label: Label = None
) -> list[Any]:
    """All the keys in order if there is room, or else the worst."""
    if not slices:
        raise InputError(f"There are no slices to plot. Pass {option('by')} to make them.")
    return list(slices) if len(slices) <= count("most", most) else worst_slices(slices, metric, most, first, label)


def one_class(report: Report, label: Any) -> int:
    """The position of the class, by default the positive."""
    facts = Facts(report)
    if label is None and report.positive is None:
        raise InputError(f"Say which class to plot, as in label={quoted(facts.label_of(0))}.")
    return facts.position_of(report.positive if label is None else label)


def predicting(report: Report) -> Facts:
    """The facts of a report that has errors to plot."""
    facts = Facts(report)
    if not facts.predicts:
        raise only_ranks("so there are no errors to plot")
    return facts


def class_name(facts: Facts, position: int) -> str:
    return short(facts.name_of(position), among=map(facts.name_of, range(facts.class_count)))


def class_names(facts: Facts, positions: Iterable[int]) -> list[str]:
    """They stay unlike the classes that are not shown too."""
    names = list(map(facts.name_of, positions))
    if (shown := short_names(names)) == names:
        return shown
    return short_names([*names, *map(facts.name_of, range(facts.class_count))])[: len(names)]


def names_with_sizes(table: MetricTable) -> list[str]:
    sizes = [
        f"weight {amount(x)}" if table.weighted else counted(int(x), table.counted.removesuffix("s"))
        for x in table.sizes
    ]
    return [f"{name}  ({size})" for name, size in zip(short_names(table.names), sizes, strict=True)]


def with_direction(metric: str) -> str:
    return metric if metric_named(metric).higher_is_better else f"{metric} (lower is better)"


def rows_note(facts: Facts) -> str:
    return f"{facts.all_rows}, under the given prevalence." if facts.reweighted else f"{facts.all_rows}."
