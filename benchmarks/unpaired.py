"""How often an unpaired comparison blames the model or the mix, and how often its intervals hold.

`python -m benchmarks.unpaired` prints the tables in docs/unpaired.md.
"""

import sys
from collections import Counter

import numpy as np

import offdiag as od

MIX, RECALLS = (0.7, 0.2, 0.1), (0.95, 0.8, 0.7)
OTHER_MIX = (0.3, 0.3, 0.4)
# The rows on each side, this side's mix and recalls, and how the rows are drawn.
SETTINGS = {
    "No change, 100 rows": (100, MIX, RECALLS, None),
    "No change": (1000, MIX, RECALLS, None),
    "No change, weights": (1000, MIX, RECALLS, "sample_weight"),
    "No change, clusters of 10": (1000, MIX, RECALLS, "cluster"),
    "Only the mix changes": (1000, OTHER_MIX, RECALLS, None),
    "Every recall falls by 0.06": (1000, MIX, (0.89, 0.74, 0.64), None),
    "The rarest recall falls to 0.3": (1000, MIX, (0.95, 0.8, 0.3), None),
    "The same, as that class gets rarer": (1000, (0.8, 0.17, 0.03), (0.95, 0.8, 0.3), None),
}
# The slices, the rows in each, this side's mix, and how the rows are drawn. No recall changes in any slice.
SLICE_SETTINGS = {
    "5 slices of 200 rows": (5, 200, MIX, None),
    "20 slices of 100 rows": (20, 100, MIX, None),
    "5 slices of 200 rows, weights": (5, 200, MIX, "sample_weight"),
    "5 slices of 400 rows, clusters of 10": (5, 400, MIX, "cluster"),
    "5 slices of 200 rows, only the mix changes": (5, 200, OTHER_MIX, None),
}


def report(rng, rows, mix, recalls, design, **options):
    truth, luck = rng.choice(3, rows, p=mix), rng.random(rows)
    if design == "cluster":
        options["cluster"] = cluster = np.arange(rows) // 10
        luck = np.where(rng.random(rows) < 0.5, rng.random(rows // 10)[cluster], luck)
    elif design:
        options[design] = rng.lognormal(0, 0.7, rows)
    return od.evaluate(truth, np.where(luck < np.take(recalls, truth), truth, (truth + 1) % 3), **options)


def shares(name, runs):
    """The share of runs with each cause, and of those whose interval holds, plain and at the same mix."""
    rows, mix, recalls, design = SETTINGS[name]
    rng, found = np.random.default_rng(0), Counter()
    for _ in range(runs):
        sides = {"last": report(rng, rows, MIX, RECALLS, design), "this": report(rng, rows, mix, recalls, design)}
        change = od.compare_unpaired(sides)["this"]
        plain, same_mix = change["accuracy"], change.at_same_mix("accuracy")
        found[change.cause] += 1
        found["plain"] += plain.low <= np.dot(mix, recalls) - np.dot(MIX, RECALLS) <= plain.high
        found["same mix"] += same_mix.low <= np.dot(MIX, np.subtract(recalls, RECALLS)) <= same_mix.high
    return [found[key] / runs for key in ("model", "mix", "plain", "same mix")]


def false_alarms(name, runs):
    """The share of runs that name a worse slice, and of those in which some slice by itself is called worse."""
    slices, rows, mix, design = SLICE_SETTINGS[name]
    rng, by, named, alone = np.random.default_rng(0), np.arange(slices).repeat(rows), 0, 0
    for _ in range(runs):
        last, this = (report(rng, len(by), own, RECALLS, design, by=by) for own in (MIX, mix))
        change = od.compare_unpaired({"last": last, "this": this}, metrics=["accuracy"])["this"]
        named += bool(change.worse_slices())
        alone += any(part.call() == "worse" for part in change.slices.values())
    return [named / runs, alone / runs]


def print_rows(measure, settings, runs):
    for name in settings:
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in measure(name, runs))} |", flush=True)


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 1_000
    print("| Setting | Blames the model | Blames the mix | Interval holds | At the same mix |\n|---|--:|--:|--:|--:|")
    print_rows(shares, SETTINGS, runs)
    print("\n| Setting | `worse_slices` names a slice | Some slice's own `call` is worse |\n|---|--:|--:|")
    print_rows(false_alarms, SLICE_SETTINGS, runs)
