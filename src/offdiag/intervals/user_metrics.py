"""Calls a user's metric function, and finds the influence of rows by calling it again without them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from offdiag.arrays import Array, share
from offdiag.errors import InputError
from offdiag.intervals.resampling import SEED, in_fixed_order, with_factors
from offdiag.intervals.units import Influence, Parts, Units
from offdiag.metrics.custom import PROBABILITIES
from offdiag.metrics.kinds import UserMetric
from offdiag.tally.sample import Sample
from offdiag.tally.state import ROWS
from offdiag.tally.table import Table

# With more units than this, they leave in this many random groups rather than one by one.
MOST_CALLS = 100
MOST_VALUES = 100_000_000


def user_metric_influence(metric: UserMetric, sample: Sample, model: int) -> Influence:
    name = "cells" if metric.needs == "labels" else ROWS
    units = Units(sample.raw(name))
    value = _call(metric, sample, model)

    @cache
    def parts() -> Parts:
        ordered = in_fixed_order(sample, name)
        own, factors = _leavers(Units(ordered.raw(name)))
        after = np.array([_call(metric, with_factors(ordered, name, kept), model) for kept in factors])
        return [(own, np.nan_to_num(after - value))]

    scale = metric.high - metric.low if math.isfinite(metric.high - metric.low) else max(abs(value), 1.0)
    return Influence(value, units, (metric.low, metric.high), units.row_share * scale, parts)


def _leavers(units: Units) -> tuple[Units, Iterator[Array]]:
    """The units that leave in turn, and the share of each entry that stays each time."""
    count, random = len(units.multiplicity), np.random.default_rng(SEED)
    if count <= MOST_CALLS and units.clustered:
        return units, (1.0 * (units.cluster != at) for at in range(count))
    if count <= MOST_CALLS:
        return units, (1 - share(np.arange(count) == at, units.rows) for at in range(count))
    groups = Units(Table({"group": np.arange(MOST_CALLS)}, {}))
    if units.clustered:
        group = (random.permutation(count) % MOST_CALLS)[units.cluster]
        return groups, (1.0 * (group != at) for at in range(MOST_CALLS))

    def dealt() -> Iterator[Array]:
        rows = np.rint(units.rows).astype(np.int64).clip(1)
        undealt = rows.copy()
        for left in range(MOST_CALLS, 0, -1):
            leaving = random.binomial(undealt, 1 / left)
            undealt -= leaving
            yield 1 - leaving / rows

    return groups, dealt()


def _call(metric: UserMetric, sample: Sample, model: int) -> float:
    table = sample.cells if metric.needs == "labels" else sample.rows
    arguments = _arguments(metric, sample, table, model)
    try:
        result = metric.function(**arguments)
    except (ValueError, ArithmeticError):
        # Many functions refuse rows that lack a class, as a slice or a resample may.
        _, held = sample.task.members(table.keys["truth"][table.mass > 0])
        if len(np.unique(held)) >= sample.classes.included.sum():
            raise
        return math.nan
    return float(result) if math.isfinite(result) else math.nan


def _arguments(metric: UserMetric, sample: Sample, table: Table, model: int) -> dict[str, Any]:
    size = len(sample.classes)
    if metric.parameters == ("matrix",):
        _check_size(metric, size * size)
        cells = table.keys["truth"].astype(np.int64) * size + sample.pred(model)
        return {"matrix": np.bincount(cells, table.mass, size * size).reshape(size, size)}
    takes_weights = "sample_weight" in metric.parameters
    if table.weighted and not takes_weights:
        raise InputError(f"These rows are weighted, so {metric.name} needs a sample_weight parameter.")
    _check_size(metric, (len(table) if takes_weights else table.total) * sample.task.decisions_a_row)
    entries = table.mass.nonzero()[0] if takes_weights else np.repeat(np.arange(len(table)), table.count)
    given: dict[str, Any] = {"sample_weight": table.mass[entries]}
    if metric.needs == "labels":
        given["y_true"] = sample.task.as_given(table.keys["truth"][entries])
        given["y_pred"] = sample.task.as_given(sample.pred(model)[entries])
        return {name: given[name] for name in metric.parameters}
    truth, scores = sample.row_classes[entries], _scores(metric, sample, model)[entries]
    # One column of scores comes with a 0/1 truth, so that the function need not know the positive class.
    given["y_true"] = sample.task.as_given(truth) if scores.ndim == 2 else (truth == sample.classes.positive) * 1
    return {name: given.get(name, scores) for name in metric.parameters}


def _scores(metric: UserMetric, sample: Sample, model: int) -> Array:
    scored, columns = sample.scored(model), sample.score_columns(model)
    values = scored.probabilities() if PROBABILITIES & set(metric.parameters) else scored.ranked
    if sample.task.decides_each_label:
        return values[:, [columns.index(label) for label in sample.classes.labels.tolist() if label in columns]]
    return values[:, scored.positive or 0] if len(columns) == 1 or scored.positive is not None else values


def _check_size(metric: UserMetric, values: int) -> None:
    if values > MOST_VALUES:
        raise InputError(
            f"{metric.name} would be given {values:,} values, and the limit is {MOST_VALUES:,}. Write it in terms "
            f"of tp, fp, fn and tn, or let it take sample_weight."
        )
