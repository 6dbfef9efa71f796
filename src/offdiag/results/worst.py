"""Picks the classes and slices to show where there is no room for all. Classes come back as positions."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from offdiag.arrays import Array, Label, largest
from offdiag.metrics import lookup
from offdiag.results.confusion import Confusion
from offdiag.results.lookup import Measured
from offdiag.results.slices import SliceResults, in_passing
from offdiag.results.span_confusion import sample_behind
from offdiag.results.worse import accuracies, is_plain_accuracy


def has_direction(metric: str) -> bool:
    return lookup(metric).has_direction


def direction(metric: str) -> int:
    return 1 if lookup(metric).higher_is_better else -1


def _badness(result: Measured, metric: str) -> Array:
    """Each class's value, signed so that more is worse. Minus infinity where it is undefined."""
    values = result._analysis.class_values(lookup(metric))
    return np.where(np.isnan(values), -np.inf, -direction(metric) * values)


def defined_classes(result: Measured, metric: str) -> list[int]:
    return list(np.flatnonzero(_badness(result, metric) > -np.inf).tolist())


def classes_by_value(result: Measured, metric: str, most: int) -> list[int]:
    """Worst first and undefined last, as sorting a table by that column would give them."""
    return list(largest(_badness(result, metric), most).tolist())


def worst_classes(report: Measured, metric: str, most: int, *, fill: bool = False) -> list[int]:
    """The classes most worth a look. Excluded and undefined ones come only to `fill` the list up to `most`."""
    classes = report._sample.classes
    support = report._analysis.cells.counts.support[: classes.real]
    # Among equals, the class with more rows matters more.
    badness = _badness(report, metric) + support * (1e-9 / support.max(initial=1))
    badness[~classes.included[: classes.real]] = -np.inf
    return [at for at in largest(badness, most).tolist() if fill or badness[at] > -np.inf]


def most_errors(confusion: Confusion, most: int) -> list[int]:
    """The classes with the most misses and false alarms."""
    counts = confusion._cells.counts
    return list(largest((counts.fn + counts.fp)[: len(sample_behind(confusion).classes)], most).tolist())


def largest_changes(differences: Sequence[Measured], metric: str, most: int) -> list[int]:
    """The classes that changed most in any of the models, from the largest rise to the largest fall."""
    classes = differences[0]._sample.classes
    changes = np.nan_to_num([own._analysis.class_values(lookup(metric)) for own in differences])
    top = largest(np.abs(changes).max(axis=0) * classes.included[: classes.real], most)
    return list(top[np.argsort(-changes[:, top].mean(axis=0), kind="stable")].tolist())


def worst_slices(
    slices: Mapping[Any, Measured], metric: str, most: int, first: Container[Any], label: Label = None
) -> list[Any]:
    """Those in `first` lead: small slices lie at the extremes by chance, and must not crowd out the really worse."""
    keys, merits = list(slices), np.nan_to_num(_values(slices, metric, label) * direction(metric), nan=np.inf)
    order = np.lexsort((merits, [key not in first for key in keys]))
    return [keys[at] for at in order[:most].tolist()]


def _values(slices: Mapping[Any, Measured], metric: str, label: Label) -> Array:
    parts: Iterable[tuple[Any, Measured]] = slices.items()
    if isinstance(slices, SliceResults):
        whole = slices._whole._sample if slices._whole is not None and label is None else None
        if whole and whole.predicts and not whole.layout.has_runs and is_plain_accuracy(metric, whole):
            return accuracies(whole, slices._states)
        parts = in_passing(slices)
    return np.array([part.estimate(metric, label).value for _, part in parts])


def latest_periods(slices: SliceResults[Any], most: int) -> list[Any]:
    """In the order of time. Up to half are the surest of those that are really worse."""
    keys = list(slices)
    chosen = set(list(dict.fromkeys([*list(slices.worse)[: most // 2], *reversed(keys)]))[:most])
    return [key for key in keys if key in chosen]
