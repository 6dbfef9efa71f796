"""How often a threshold's rule is missed on new data, what a guarantee costs, and whether a stated chance is true.

python -m benchmarks.guarantees DATA [DRAWS]

DATA is a folder with adult/adult.csv.gz and income_models/. Each file stands for all new data: rows are drawn from it
with replacement, and the chosen threshold is judged on the whole of it.
"""

import sys
from dataclasses import dataclass, field
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

import offdiag as od
from offdiag.thresholds.optimism import RETUNINGS


@dataclass
class Population:
    truth: np.ndarray
    scores: np.ndarray
    # The chance of drawing each row, and its weight when drawn.
    odds: np.ndarray | None = None
    weights: np.ndarray | None = None
    # Neighbouring rows form clusters of this size, which are drawn whole.
    cluster_size: int = 1
    # Each row's part in new data, if they differ, and the options that say so.
    mass: np.ndarray | None = None
    options: dict = field(default_factory=dict)

    def draw(self, rows, random):
        size = self.cluster_size
        odds = None if self.odds is None else self.odds / self.odds.sum()
        units = random.choice(len(self.truth) // size, rows // size, p=odds)
        drawn = (units[:, None] * size + np.arange(size)).ravel()
        given = {"y_true": self.truth[drawn], "scores": self.scores[drawn], **self.options}
        if self.weights is not None:
            given["sample_weight"] = self.weights[drawn]
        return given | ({"cluster": np.arange(len(drawn)) // size} if size > 1 else {})

    def metrics(self, threshold):
        tn, fp, fn, tp = np.bincount(2 * self.truth + (self.scores >= threshold), self.mass, 4)
        with np.errstate(invalid="ignore"):
            return {
                "precision": tp / (tp + fp),
                "recall": tp / (tp + fn),
                "fpr": fp / (fp + tn),
                "specificity": tn / (fp + tn),
                "npv": tn / (tn + fn),
                "accuracy": (tp + tn) / (tn + fp + fn + tp),
                "f1": 2 * tp / (2 * tp + fp + fn),
            }


def trial(population, rows, goal, rules, draws, *, guaranteed):
    """The shares of all draws that were refused and that missed a rule, the mean goal, and the mean stated chance."""
    parts = [rule.split() for rule in rules]
    written = [f"{name}.{'low' if sign == '>=' else 'high'} {sign} {bound}" for name, sign, bound in parts]
    random, outcomes = np.random.default_rng(0), []
    # Tuning again on resamples takes most of the time, and bears only on a plain rule's stated chance.
    with patch("offdiag.thresholds.optimism.RETUNINGS", 0 if guaranteed else RETUNINGS):
        for _ in range(draws):
            given = population.draw(rows, random)
            try:
                choice = od.choose_threshold(**given, goal=goal, subject_to=written if guaranteed else rules)
            except od.InputError:
                continue
            true = population.metrics(choice.threshold)
            held = all(true[x] >= float(b) if sign == ">=" else true[x] <= float(b) for x, sign, b in parts)
            outcomes.append((not held, true[goal], choice.cuts[0].rules[0].chance))
    missed, reached, stated = np.array(outcomes, float).reshape(-1, 3).T
    # Near the ceiling no chance is stated. A lone rule's chance is judged on the draws that have one.
    judged = ~np.isnan(stated) | (len(rules) > 1)
    return {
        "refused": 1 - len(outcomes) / draws,
        "missed": missed.sum() / draws,
        "held": 1 - missed[judged].mean(),
        "goal": reached.mean(),
        "stated": stated[judged].mean(),
    }


def clustered(clusters=20_000, size=10):
    """A cluster's rows share their class and half of the noise in their scores."""
    random = np.random.default_rng(1)
    truth = np.repeat(random.random(clusters) < 0.3, size).astype(int)
    noise = np.repeat(random.normal(size=clusters), size) + random.normal(size=clusters * size)
    return Population(truth, 2.2 * truth + noise / 2**0.5, cluster_size=size)


def cases(data):
    adult = pd.read_csv(data / "adult/adult.csv.gz")
    truth, scores = adult["y_true"].to_numpy(), adult["score"].to_numpy()
    plain = Population(truth, scores)
    tree, boosted = (
        Population(*(column.to_numpy() for _, column in pd.read_csv(data / "income_models" / name).items()))
        for name in ("2_DecisionTree.csv", "5_Default_Xgboost.csv")
    )
    two_percent = np.where(truth == 1, 0.02 / truth.mean(), 0.98 / (1 - truth.mean()))
    rare = Population(truth, scores, odds=two_percent, mass=two_percent)
    shifted = Population(truth, scores, mass=two_percent, options={"prevalence": {0: 0.98, 1: 0.02}})
    weights = np.random.default_rng(2).lognormal(size=len(truth))
    weighted = Population(truth, scores, weights=weights, mass=weights)
    return [
        ("Adult", plain, 2000, "recall", ["precision >= 0.8"]),
        ("Adult", plain, 2000, "precision", ["recall >= 0.8"]),
        ("Adult", plain, 2000, "recall", ["fpr <= 0.05"]),
        ("Adult", plain, 2000, "specificity", ["npv >= 0.95"]),
        ("Adult", plain, 2000, "recall", ["f1 >= 0.62"]),
        ("Adult", plain, 2000, "f1", ["precision >= 0.66", "recall >= 0.68"]),
        ("Boosted trees", boosted, 1000, "recall", ["accuracy >= 0.8"]),
        ("One tree, tied scores", tree, 1000, "recall", ["precision >= 0.7"]),
        ("Adult, 2% positive", rare, 10_000, "recall", ["precision >= 0.6"]),
        ("Adult, `prevalence` of 2%", shifted, 5000, "recall", ["precision >= 0.3"]),
        ("Adult, log-normal weights", weighted, 2000, "recall", ["precision >= 0.8"]),
        ("Simulated, 200 clusters", clustered(), 2000, "recall", ["precision >= 0.8"]),
        ("Simulated, 50 clusters", clustered(), 500, "precision", ["recall >= 0.7"]),
    ]


def main(data, draws="400"):
    print(
        "| Data | Rows | Rule | Plain: held | Plain: stated | Guaranteed: missed | Refused | Goal: plain, guaranteed |"
    )
    print("|---|---|---|---|---|---|---|---|")
    for name, population, rows, goal, rules in cases(Path(data)):
        plain, sure = (trial(population, rows, goal, rules, int(draws), guaranteed=x) for x in (False, True))
        stated = f"{plain['stated']:.0%}" if len(rules) == 1 else ""
        print(
            f"| {name} | {rows:,} | {', '.join(f'`{rule}`' for rule in rules)} | {plain['held']:.0%} | {stated} "
            f"| {sure['missed']:.1%} | {sure['refused']:.0%} | {goal} {plain['goal']:.2f}, {sure['goal']:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
