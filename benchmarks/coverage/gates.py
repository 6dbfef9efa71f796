"""How often gates fail equal models, how often they catch a worse one, and how tuned thresholds hold up."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.stats import norm

import offdiag as od
from benchmarks.coverage.figures import Table, figure, markdown
from benchmarks.coverage.worlds import World

MOST_FALSE_ALARMS = 3
# Each world, its rule, and the skill of a worse model.
GATES = [
    (World("200 rows, 3 classes", 200, 3, 0.8), "delta(accuracy) >= 0", 0.5),
    (World("2,000 rows, 10 classes", 2000, 10, 0.8), "delta(accuracy) >= 0", 0.7),
    (World("2,000 rows, 10 classes", 2000, 10, 0.8), "delta(f1_macro) >= 0", 0.7),
    (World("10,000 rows, 100 classes", 10_000, 100, 0.8), "delta(recall[*]) >= 0", 0.5),
    (World("10,000 rows, 100 classes, long tail", 10_000, 100, 0.8, long_tail=True), "delta(f1[*]) >= 0", 0.5),
    (World("50 clusters of 20", 1000, 4, 0.8, cluster_size=20), "delta(f1_macro) >= 0", 0.5),
    (World("1,000 rows, binary scores", 1000, 2, 1.0, scored=True), "delta(roc_auc) >= 0", 0.9),
]
SLICED = [
    World("plain", 2000, 4, 0.8),
    World("weights", 2000, 4, 0.8, weighted=True),
    World("clusters of 10", 2000, 4, 0.8, cluster_size=10),
]
TUNED_ROWS = [40, 200, 2000]


def failures(world, rule, runs):
    """The percentage of runs that fail, and the mean change in accuracy."""
    results = (world.difference(drawn) for drawn in world.draws(runs))
    outcomes = [(od.check(result, rule).status == "fail", result["new"]["accuracy"].value) for result in results]
    return 100 * np.mean(outcomes, axis=0)


def gate_row(gate, runs):
    world, rule, worse = gate
    return failures(world, rule, runs)[0], *failures(replace(world, new_skill=worse), rule, runs // 4)


def flagged_slices(world, runs):
    by = np.arange(world.rows) // (world.rows // 20)
    return 100 * np.mean([bool(world.report(drawn, by=by).slices.worse) for drawn in world.draws(runs)])


def tuned(rows, runs):
    """How far Youden's J is overstated before and after the correction, and the `Figure` of its interval."""
    random, truth, overstated, errors = np.random.default_rng(0), np.arange(rows) % 2, [], []
    for _ in range(runs):
        choice = od.choose_threshold(truth, scores=random.normal(size=rows) + 1.5 * truth, metrics="recall")
        real, expected = norm.cdf(choice.threshold) - norm.cdf(choice.threshold - 1.5), choice.expected("youden")
        overstated.append([choice.cuts[0].measured["youden"].value - real, expected.value - real])
        # Each run has its own threshold, and so its own true value.
        errors.append([expected.value - real, expected.low - real, expected.high - real])
    return *np.mean(overstated, axis=0), figure(errors, 0)


def gates_table(outcomes):
    outcomes = list(outcomes)
    header = ["Test set", "Rule", "Fails an equal model", "A worse model's accuracy", "Fails it"]
    rows = [
        [world.name, f"`{rule}`", f"{false_alarms:.1f}%", f"{change:+.1f} points", f"{power:.0f}%"]
        for (world, rule, _), (false_alarms, power, change) in zip(GATES, outcomes, strict=True)
    ]
    misses = [f"{row[1]} on {row[0]}" for row, own in zip(rows, outcomes, strict=True) if own[0] > MOST_FALSE_ALARMS]
    return Table("gates", "Gates", markdown(header, rows, text_columns=2), misses)


def slices_table(shares):
    rows = [[world.name, f"{share:.1f}%"] for world, share in zip(SLICED, shares, strict=True)]
    return Table("slices", "Slices", markdown(["20 equal slices of 100 rows", "Any is flagged"], rows))


def thresholds_table(outcomes):
    header = ["Rows", "Youden's J overstated by", "After the correction", "Coverage (width)"]
    rows = [
        [f"{size:,}", f"{before:.3f}", f"{after:.3f}", str(found)]
        for size, (before, after, found) in zip(TUNED_ROWS, outcomes, strict=True)
    ]
    return Table("thresholds", "Tuned thresholds", markdown(header, rows, text_columns=0))


def tables(pool, runs):
    return [
        partial(gates_table, pool.map(partial(gate_row, runs=runs), GATES)),
        partial(slices_table, pool.map(partial(flagged_slices, runs=runs // 2), SLICED)),
        partial(thresholds_table, pool.map(partial(tuned, runs=runs // 2), TUNED_ROWS)),
    ]
