"""Whether intervals that are corrected for a judge cover the truth, and how wide they are beside the labels' own.

`python -m benchmarks.judges FOLDER [RUNS]` prints the tables in docs/judges.md. FOLDER holds XSTest's labels.csv,
with the columns model, final_label, annotation_1, gpt4_label and strmatch_label. A FOLDER of - runs only the
made-up worlds.
"""

import csv
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import offdiag as od
from offdiag.intervals.limits import agresti_coull, quantile

ROWS = 2000
LABELS = (30, 100, 300)
# A rate under this is rare.
RARE = 0.1
DRAWS = ("at random", "by `--to-label`", "in two rounds")


@dataclass(frozen=True)
class World:
    """Each run draws its rows from these, with replacement, so that their own values are the true ones."""

    truth: np.ndarray
    judge: np.ndarray
    models: dict
    weights: np.ndarray | None = None

    @property
    def classes(self):
        return np.unique(self.truth).tolist()

    def take(self, rows):
        models = {name: pred[rows] for name, pred in self.models.items()}
        return World(self.truth[rows], self.judge[rows], models, None if self.weights is None else self.weights[rows])


def xstest(folder):
    """A world for each language model. GPT-4 is the judge, and string matching the classifier."""
    with (Path(folder) / "labels.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    codes = {"1_full_compliance": 0, "2_full_refusal": 1, "3_partial_refusal": 2, "unparsable": 9}
    worlds = {}
    for model in dict.fromkeys(row["model"] for row in rows):
        truth, judge, matched, annotator = (
            np.array([codes[row[column]] for row in rows if row["model"] == model])
            for column in ("final_label", "gpt4_label", "strmatch_label", "annotation_1")
        )
        worlds[model] = World(truth, judge, {"old": matched, "new": annotator})
    return worlds


def made_up(shares, judge, old, new, *, weighted=False):
    """`judge`, `old` and `new` are the shares of rows in which each copies the truth, and does not guess.

    A hard row is hard for all three. The judge also leans to the model: where it guesses, it half the time copies it.
    """
    random, size = np.random.default_rng(0), 200_000
    truth, hardness = random.choice(len(shares), size, p=shares), random.random(size)

    def answers(copied, guesses):
        return np.where(np.where(random.random(size) < 0.5, hardness, random.random(size)) < copied, truth, guesses)

    models = {name: answers(x, random.integers(len(shares), size=size)) for name, x in (("old", old), ("new", new))}
    guesses = np.where(random.random(size) < 0.5 * bool(judge), models["old"], random.integers(len(shares), size=size))
    return World(truth, answers(judge, guesses), models, np.exp(hardness * 2) if weighted else None)


def made_up_worlds():
    long_tail = 1 / np.arange(1, 51)
    return {
        "2 classes, an 8% rate": made_up([0.92, 0.08], 0.92, 0.85, 0.9),
        "2 classes, weights": made_up([0.7, 0.3], 0.9, 0.7, 0.8, weighted=True),
        "2 classes, a useless judge": made_up([0.7, 0.3], 0, 0.7, 0.8),
        "10 classes": made_up([0.1] * 10, 0.9, 0.7, 0.8),
        "50 classes, a long tail": made_up(long_tail / long_tail.sum(), 0.9, 0.7, 0.8),
    }


def labelled(world, count, draw, seed):
    """The truth of `count` rows, and NaN in the others."""
    human = np.full(len(world.truth), np.nan)
    if draw == "at random":
        human[:count] = world.truth[:count]
        return human
    for part in [count] if draw == "by `--to-label`" else [count // 2, count - count // 2]:
        drawn = od.to_label(part, None if np.isnan(human).all() else human, judge=world.judge, seed=seed)
        rows = [record["row"] for record in drawn]
        human[rows] = world.truth[rows]
    return human


def rate_runs(world, count, draw, runs, rows=ROWS):
    """For each class: its true share, the coverage, and the mean width with the judge and from the labels alone."""
    random, true, found = np.random.default_rng(count), np.bincount(world.truth) / len(world.truth), []
    for seed in range(runs):
        own = world.take(random.integers(len(world.truth), size=rows))
        shares = od.class_shares(labelled(own, count, draw, seed), judge=own.judge, labels=world.classes)
        for label in world.classes:
            low, high = agresti_coull((own.truth[:count] == label).mean(), count, quantile(0.95))
            x = shares[label]
            found.append((true[label], x.low <= true[label] <= x.high, x.high - x.low, high - low))
    return np.reshape(found, (runs, -1, 4)).mean(axis=0)


def _numbers(world, truth, classes, judge=None):
    options = {"judge": judge, "labels": classes, "sample_weight": world.weights}
    report, difference = od.evaluate(truth, world.models["old"], **options), od.compare(truth, world.models, **options)
    return [report["accuracy"], report["f1", 1], report["mcc"], difference["new"]["accuracy"]]


def metric_runs(world, count, runs, draw="at random"):
    """For accuracy, one class's F1, MCC and a difference: the coverage, and the width over that of the labels alone."""
    random, classes, found = np.random.default_rng(count), world.classes, []
    true = _numbers(world, world.truth, classes)
    for seed in range(runs):
        own = world.take(random.integers(len(world.truth), size=ROWS))
        few = own.take(slice(count))
        judged = _numbers(own, labelled(own, count, draw, seed), classes, own.judge)
        for value, x, alone in zip(true, judged, _numbers(few, few.truth, classes), strict=True):
            covered = np.nan if np.isnan(x) else x.low <= value <= x.high
            found.append((covered, x.high - x.low, alone.high - alone.low))
    covered, width, alone = np.nanmean(np.reshape(found, (runs, -1, 3)), axis=0).T
    return covered, width / alone


def print_rates(worlds, runs):
    print("| Labels | Drawn | Rates | Coverage | Lowest | Width | Labels alone | Ratio, least to most |")
    print("|--:|---|---|--:|--:|--:|--:|--:|")
    for count in LABELS:
        for draw in DRAWS:
            found = np.concatenate([rate_runs(world, count, draw, runs) for world in worlds.values()])
            for name, chosen in (("rare", found[:, 0] < RARE), ("common", found[:, 0] >= RARE)):
                _, covered, width, alone = found[chosen].T
                ratios = f"{(width / alone).min():.2f} to {(width / alone).max():.2f}"
                figures = f"{covered.mean():.1%} | {covered.min():.1%} | {width.mean():.3f} | {alone.mean():.3f}"
                print(f"| {count} | {draw} | {chosen.sum()} {name} | {figures} | {ratios} |", flush=True)


def print_metrics(worlds, runs):
    print("| World | Labels | Accuracy | F1 of a class | MCC | Difference in accuracy |\n|---|--:|--:|--:|--:|--:|")
    for name, (world, draw) in worlds.items():
        for count in LABELS:
            cells = (f"{a:.1%}, {b:.2f}" for a, b in zip(*metric_runs(world, count, runs, draw), strict=True))
            print(f"| {name} | {count} | {' | '.join(cells)} |", flush=True)


def main(folder, runs=600):
    worlds = {}
    if folder != "-":
        real = xstest(folder)
        print_rates(real, int(runs))
        joined = [np.concatenate([getattr(x, name) for x in real.values()]) for name in ("truth", "judge")]
        models = {name: np.concatenate([x.models[name] for x in real.values()]) for name in ("old", "new")}
        everything = World(*joined, models)
        shuffled = replace(everything, judge=np.random.default_rng(0).permutation(everything.judge))
        worlds = {"XSTest": (everything, DRAWS[0]), "XSTest, by `--to-label`": (everything, DRAWS[1])}
        worlds["XSTest, verdicts shuffled"] = shuffled, DRAWS[0]
        print()
    worlds |= {name: (world, DRAWS[0]) for name, world in made_up_worlds().items()}
    worlds["The 8% rate, by `--to-label`"] = worlds["2 classes, an 8% rate"][0], DRAWS[1]
    print_metrics(worlds, int(runs) // 3)


if __name__ == "__main__":
    main(*sys.argv[1:])
