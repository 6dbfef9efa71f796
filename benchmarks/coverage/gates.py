"""How often gates fail equal models, how often they catch a worse one, and how tuned thresholds hold up."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.stats import norm

import offdiag as od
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
    """How far Youden's J is overstated before and after the correction, and how often its interval holds."""
    random, truth, outcomes = np.random.default_rng(0), np.arange(rows) % 2, []
    for _ in range(runs):
        choice = od.choose_threshold(truth, scores=random.normal(size=rows) + 1.5 * truth, metrics="recall")
        real, expected = norm.cdf(choice.threshold) - norm.cdf(choice.threshold - 1.5), choice.expected("youden")
        outcomes.append(
            [
                choice.cuts[0].measured["youden"].value - real,
                expected.value - real,
                expected.low <= real <= expected.high,
            ]
        )
    return np.mean(outcomes, axis=0)


def tables(pool, runs):
    print("### Gates\n\n| Test set | Rule | Fails an equal model | A worse model's accuracy | Fails it |")
    print("|---|---|--:|--:|--:|")
    rows = list(pool.map(partial(gate_row, runs=runs), GATES))
    for (world, rule, _), (false_alarms, power, change) in zip(GATES, rows, strict=True):
        print(f"| {world.name} | `{rule}` | {false_alarms:.1f}% | {change:+.1f} points | {power:.0f}% |")
    worlds = [
        World("plain", 2000, 4, 0.8),
        World("weights", 2000, 4, 0.8, weighted=True),
        World("clusters of 10", 2000, 4, 0.8, cluster_size=10),
    ]
    print("\n### Slices\n\n| 20 equal slices of 100 rows | Any is flagged |\n|---|--:|")
    for world, share in zip(worlds, pool.map(partial(flagged_slices, runs=runs // 2), worlds), strict=True):
        print(f"| {world.name} | {share:.1f}% |")
    print("\n### Tuned thresholds\n\n| Rows | Youden's J overstated by | After the correction | Coverage |")
    print("|--:|--:|--:|--:|")
    sizes = [40, 200, 2000]
    for size, (before, after, held) in zip(sizes, pool.map(partial(tuned, runs=runs // 2), sizes), strict=True):
        print(f"| {size:,} | {before:.3f} | {after:.3f} | {100 * held:.1f} |")
    return max(row[0] for row in rows) <= MOST_FALSE_ALARMS
