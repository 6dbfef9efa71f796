"""Simulates means over runs: false winners, coverage, power and slices. Prints the tables of docs/runs.md.

python -m benchmarks.runs [TRIALS] [winners|coverage|power|slices ...]
"""

import math
import sys
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, ndtr

import offdiag as od

# How far the runs' skill differs, as a standard deviation. With the default rows and skill, accuracy then varies
# between runs by about 0, 0.7, 3 and 8 times one run's standard error.
SPREADS = {"none": 0.0, "small": 0.033, "medium": 0.14, "large": 0.38}
METRICS = ("accuracy", "recall", "f1_macro", "roc_auc", "log_loss")
POSITIVES = 0.3
# The share of a score's noise that belongs to the item, and so is the same in every run.
SHARED = 0.75


@dataclass(frozen=True)
class World:
    """A binary task. A run's score is its skill, with the sign of the truth, plus standard normal noise."""

    spread: float
    skill: float = 1.0
    rows: int = 1000
    weighted: bool = False
    rows_a_cluster: int = 1

    def items(self, random):
        """The truth, each item's own noise, and the options that describe the rows."""
        truth, noise, options = random.random(self.rows) < POSITIVES, random.normal(size=self.rows), {}
        if self.rows_a_cluster > 1:
            cluster = options["cluster"] = np.arange(self.rows) // self.rows_a_cluster
            noise = (noise + np.where(truth, 1, -1) * random.normal(size=self.rows)[cluster]) / math.sqrt(2)
        if self.weighted:
            options["sample_weight"] = random.lognormal(0, 0.8, self.rows)
        return truth, noise, options

    def runs(self, random, truth, noise, count, group=0):
        """Probabilities, a row for each run. Each group of items has a skill of its own in each run."""
        skill = random.normal(self.skill, self.spread, (count, np.max(group) + 1))[:, np.atleast_1d(group)]
        noise = math.sqrt(SHARED) * noise + math.sqrt(1 - SHARED) * random.normal(size=(count, self.rows))
        return expit(2 * (np.where(truth, skill, -skill) + noise))

    def true_values(self):
        """The mean over endless runs on endless rows."""
        points, weights = np.polynomial.hermite_e.hermegauss(60)
        skill, weights = self.skill + self.spread * points, weights / weights.sum()
        right = ndtr(skill)
        f1 = sum(2 * part * right / (2 * part * right + 1 - right) for part in (POSITIVES, 1 - POSITIVES)) / 2
        loss = np.logaddexp(0, -2 * (skill[:, None] + points)) @ weights
        values = right, right, f1, ndtr(math.sqrt(2) * skill), loss
        return {name: float(own @ weights) for name, own in zip(METRICS, values, strict=True)}


def comparisons(world, counts, trials, gain=0.0):
    """The second model has `gain` more skill."""
    random = np.random.default_rng(0)
    for _ in range(trials):
        truth, noise, options = world.items(random)
        old = world.runs(random, truth, noise, counts[0])
        new = replace(world, skill=world.skill + gain).runs(random, truth, noise, counts[1])
        yield od.compare(truth, proba={"old": old, "new": new}, run="stack", **options)["new"]


def winners(world, counts, trials, gain=0.0, metrics=("accuracy", "roc_auc")):
    """For each metric, the percentage of trials that name a winner; with a gain, the right one."""
    counted = {"better"} if gain else {"better", "worse"}
    found = comparisons(world, counts, trials, gain)
    return 100 * np.mean([[each.call(name) in counted for name in metrics] for each in found], axis=0)


def pooled_winners(world, count, trials):
    """The same for accuracy, when the runs are only stacked with the item as the cluster."""
    random, found = np.random.default_rng(0), 0
    for _ in range(trials):
        truth, noise, _ = world.items(random)
        models = {name: world.runs(random, truth, noise, count).ravel() > 0.5 for name in ("old", "new")}
        result = od.compare(np.tile(truth, count), models, cluster=np.tile(np.arange(world.rows), count))
        found += result["new"].call("accuracy") != "too close to call"
    return 100 * found / trials


def coverage(world, count, trials, metrics=METRICS):
    """For each metric, the percentage of trials in which the interval holds the true value."""
    random, true, held = np.random.default_rng(0), world.true_values(), []
    for _ in range(trials):
        truth, noise, options = world.items(random)
        report = od.evaluate(truth, proba=world.runs(random, truth, noise, count), run="stack", **options)
        held.append([report[name].low <= true[name] <= report[name].high for name in metrics])
    return 100 * np.mean(held, axis=0)


def false_slices(world, count, trials):
    """Each run favours some of four equal slices. The percentage of trials with a worse slice, and with a real gap."""
    random, group, found = np.random.default_rng(0), np.arange(world.rows) % 4, []
    for _ in range(trials):
        truth, noise, options = world.items(random)
        proba = world.runs(random, truth, noise, count, group)
        slices = od.evaluate(truth, proba > 0.5, run="stack", by=group, **options).slices
        found.append([bool(slices.worse), slices.gap("accuracy").low > 0])
    return 100 * np.mean(found, axis=0)


def _header(*names):
    print("\n| " + " | ".join(names) + " |\n" + "|---" * len(names) + "|")


def _row(*cells):
    """An array is one cell of percentages."""
    texts = (cell if isinstance(cell, str) else ", ".join(f"{x:.1f}" for x in np.atleast_1d(cell)) for cell in cells)
    print("| " + " | ".join(texts) + " |", flush=True)


def winner_table(trials):
    _header("Runs", *SPREADS)
    for counts in [(2, 2), (3, 3), (5, 5), (10, 10), (2, 10), (3, 10)]:
        _row("{} and {}".format(*counts), *(winners(World(x), counts, trials) for x in SPREADS.values()))
    _row("3 and 3, pooled with `cluster=id`", *(pooled_winners(World(x), 3, trials) for x in SPREADS.values()))


def coverage_table(trials):
    _header("Case", *METRICS)
    medium = World(SPREADS["medium"])
    cases = [(f"{n} runs, {name} spread", World(x), n) for n in (2, 3, 5, 10) for name, x in SPREADS.items() if x]
    cases += [
        ("3 runs, medium spread, 100 rows", replace(medium, rows=100), 3),
        ("3 runs, medium spread, accuracy 0.99", replace(medium, skill=2.33), 3),
        ("3 runs, large spread, accuracy 0.99", World(SPREADS["large"], skill=2.5), 3),
        ("3 runs, medium spread, weights", replace(medium, weighted=True), 3),
        ("3 runs, medium spread, 50 clusters", replace(medium, rows_a_cluster=20), 3),
    ]
    for name, world, count in cases:
        _row(name, *coverage(world, count, trials))


def power_table(trials):
    counts = (2, 3, 5, 10)
    _header("Spread", "Gain in accuracy", *(f"{count} runs" for count in counts))
    for name, gain in [("small", 0.09), ("small", 0.18), ("medium", 0.18), ("medium", 0.5), ("large", 0.5)]:
        world = World(SPREADS[name])
        true = replace(world, skill=world.skill + gain).true_values()["accuracy"] - world.true_values()["accuracy"]
        _row(name, f"{true:.2f}", *(winners(world, (n, n), trials, gain, ["accuracy"]) for n in counts))


def slice_table(trials):
    _header("Runs", *SPREADS)
    for count in (3, 10):
        _row(str(count), *(false_slices(World(x), count, trials) for x in SPREADS.values()))


TABLES = {"winners": winner_table, "coverage": coverage_table, "power": power_table, "slices": slice_table}

if __name__ == "__main__":
    for table in sys.argv[2:] or TABLES:
        TABLES[table](int(sys.argv[1]) if sys.argv[1:] else 1000)
