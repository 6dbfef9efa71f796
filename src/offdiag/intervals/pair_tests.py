"""Tests the difference between every two of several models, by whichever route their tables allow."""

from __future__ import annotations

import math
from collections.abc import Iterable
from contextvars import copy_context
from dataclasses import replace
from itertools import combinations

import numpy as np

from offdiag.inputs.layout import model_of, of_model
from offdiag.intervals.designs import analysis_of
from offdiag.intervals.draws import MOST_VALUES
from offdiag.intervals.limits import quantile
from offdiag.intervals.many_pairs import PairTest, tests_among
from offdiag.intervals.ranks import PairTests
from offdiag.intervals.significance import two_sided
from offdiag.kernels.threads import spread_out
from offdiag.metrics.kinds import Metric
from offdiag.tally.joint import MOST_PAIRED, lines_up_by_cluster
from offdiag.tally.sample import Sample
from offdiag.tally.state import ROWS
from offdiag.tally.table import Table

# With more, the draws of one judged pair can fill so much memory that pairs go one at a time.
FEW_CLASSES = 10


def pair_tests(sample: Sample, metric: Metric, index: int | None, values: list[float]) -> PairTests:
    """For the sample's models, in its order. `values` are their own."""
    # The other methods fall short on small samples, and more so far out in the tails.
    sample = replace(sample, options=replace(sample.options, interval="auto"))
    models, layout = sample.models, sample.layout
    groups = list(combinations(models, 2)) if len(models) <= MOST_PAIRED or layout.judged else [models]
    far_tails, names = len(models) > 2, _tables_for(sample, metric)
    found: Iterable[PairTest]
    if lines_up_by_cluster(layout):
        alone = [replace(sample, models=(model,), counted={}) for model in models]
        found = tests_among(alone, metric, index, far_tails=far_tails)
    elif not all(sample.state.shared_table(name, group) for name in names for group in groups):
        return _through_bounds(sample, metric, index, values)
    elif layout.judged:
        found = _judged_tests(sample, metric, index, dict(zip(models, values, strict=True)))
    else:
        sides = (_each_model(_counted_together(sample, metric, group), names) for group in groups)
        found = (test for samples in sides for test in tests_among(samples, metric, index, far_tails=far_tails))
    place = {model: at for at, model in enumerate(models)}
    p_values, errors = np.ones((len(models), len(models))), np.zeros((len(models), len(models)))
    for first, second, p_value, error in found:
        both_ways = [place[first], place[second]], [place[second], place[first]]
        p_values[both_ways], errors[both_ways] = p_value, error
    return PairTests(p_values, errors)


def _tables_for(sample: Sample, metric: Metric) -> list[str]:
    return ["cells"] if metric.needs == "labels" else ["cells", ROWS if sample.options.bins is None else metric.needs]


def _counted_together(sample: Sample, metric: Metric, models: tuple[int, ...]) -> Sample:
    """These models' sample. Its columns follow their order, so that seeded draws do not depend on the baseline."""
    state, tables = sample.state, {}
    place = {None: -1} | {model: at for at, model in enumerate(models)}

    def in_order(columns: list[str]) -> list[str]:
        return sorted((name for name in columns if model_of(name) in place), key=lambda name: place[model_of(name)])

    for name in _tables_for(sample, metric):
        shared = state.shared_table(name, models)
        assert shared is not None
        values = shared.amounts if name == "cells" else shared.values
        table = Table(
            {key: shared.keys[key] for key in in_order(list(shared.keys))},
            {key: values[key] for key in in_order(list(values))},
        )
        tables[name if name == ROWS else f"{name}@together"] = table if name == ROWS else table.grouped()
    # Facts about the rows, such as their number, are read from the baseline's table.
    tables["cells@baseline"] = state.tables[of_model("cells", 1)]
    return Sample(replace(state, tables=tables), sample.classes, sample.options, models)


def _each_model(together: Sample, names: list[str]) -> list[Sample]:
    """A sample for each model. All keep every model's columns, so that their changes fall on the same entries."""
    counted = {name: together.raw(name) for name in names}
    return [replace(together, models=(model,), counted=counted) for model in together.models]


def _judged_tests(sample: Sample, metric: Metric, index: int | None, values: dict[int, float]) -> list[PairTest]:
    """Each pair has strata and seeded draws of its own. Drawing is nearly all the work, so threads share it."""
    pairs, context = list(combinations(sample.models, 2)), copy_context()

    def test(pair: tuple[int, int]) -> PairTest:
        # The context says whether an error is worded for Python or for the command.
        return context.copy().run(_judged_test, _counted_together(sample, metric, pair), metric, index, values)

    # A user's function may not be safe to call from several threads.
    in_threads = metric.built_in and sample.classes.real <= FEW_CLASSES
    return spread_out(test, pairs, len(pairs) * MOST_VALUES if in_threads else 0)


def _judged_test(pair: Sample, metric: Metric, index: int | None, values: dict[int, float]) -> PairTest:
    """As for a verdict, the test and the interval must agree."""
    (first, second), level = pair.models, pair.options.level
    change = analysis_of(pair).estimate(metric, index)
    # A judge corrects a pair as one, so its difference need not point the way that the models' own values do.
    clear = change.low > 0 if values[second] > values[first] else change.high < 0
    p_value = change.p_value if clear and change.p_value is not None else 1.0
    return first, second, p_value, (change.high - change.low) / 2 / quantile(level)


def _through_bounds(sample: Sample, metric: Metric, index: int | None, values: list[float]) -> PairTests:
    """Where only the pairs with the baseline were counted.

    A difference has at most the sum of two standard errors: the models' own, or those of their gaps to the baseline.
    """
    models = sample.models
    # Intervals as far out as the tests must go, since Student's t and skew stretch the tails.
    strict = 1 - (1 - sample.options.level) / math.comb(len(models), 2)

    def error(*which: int) -> float:
        found = analysis_of(replace(sample, models=which, counted={})).estimate(metric, index, strict)
        return max(found.high - found.value, found.value - found.low) / quantile(strict)

    own = np.array([error(model) for model in models])
    errors = own[:, None] + own
    if 0 in models:
        to_baseline = np.array([error(0, model) if model else 0.0 for model in models])
        errors = np.fmin(errors, to_baseline[:, None] + to_baseline)
    gaps = np.subtract.outer(values, values)
    statistics = np.divide(gaps, errors, out=np.zeros_like(gaps), where=errors > 0)
    return PairTests(np.vectorize(two_sided)(statistics), None)
