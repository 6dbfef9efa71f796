"""How often multilabel intervals hold the truth: with unknown cells, at k, and for calibration error.

    python -m benchmarks.multilabel FOLDER [RUNS]

FOLDER holds gold_standard.csv and ten_seeds.npy, the labels and ten networks' probabilities for the 827 ECGs of
Ribeiro et al. (2020). Copies of those rows are the population, and each run draws a test set from it.
"""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import offdiag as od
from offdiag.arrays import Array

METRICS = (
    *("accuracy", "hamming_loss", "f1_macro", "specificity_macro", "npv_micro", "roc_auc_macro", "log_loss", "brier"),
    *("precision_at_1", "recall_at_1", "ece"),
)
DESIGNS = ("all known", "unknown", "weights", "clusters", "difference", "calibrated")
ROWS, COPIES, CLUSTER_SIZE, UNKNOWN_SHARE = 800, 40, 10, 0.3


def _estimates(design: str, columns: Mapping[str, Array], **options: Any) -> Any:
    options |= {"ignore": -1, "task": "multilabel", "threshold": 0.2}
    if design == "difference":
        return od.compare(columns["truth"], proba={x: columns[x] for x in ("old", "new")}, **options).differences["new"]
    weights = columns["weight"] if design == "weights" else None
    return od.evaluate(columns["truth"], proba=columns["old"], sample_weight=weights, **options)


def _population(design: str, truth: Array, models: Array, random: np.random.Generator) -> dict[str, Array]:
    """Rows with like errors lie together, so that neighbours make clusters."""
    truth, old, new = (np.repeat(x, COPIES, axis=0) for x in (truth, models[0], models[1]))
    if design == "calibrated":
        truth = (random.random(old.shape) < old).astype(int)
    errors = np.abs(truth - old).sum(axis=1)
    order = np.argsort(errors.argsort().argsort() / len(errors) + random.normal(0, 0.3, len(errors)))
    if design != "all known":
        # Some rows have far more unknown cells than others.
        truth = np.where(random.random(truth.shape) < random.uniform(0, 2 * UNKNOWN_SHARE, (len(truth), 1)), -1, truth)
    columns = {"truth": truth, "old": old, "new": new, "weight": random.lognormal(0, 0.5, len(truth))}
    return {name: column[order] for name, column in columns.items()}


def coverage(design: str, truth: Array, models: Array, runs: int, metrics: Sequence[str] = METRICS) -> dict[str, float]:
    """For each metric, the share of runs whose 95% interval holds the population's value."""
    random = np.random.default_rng(0)
    population = _population(design, truth, models, random)
    whole = _estimates(design, population, interval=None)
    true = {name: 0.0 if (design, name) == ("calibrated", "ece") else whole[name].value for name in metrics}
    held, size = dict.fromkeys(metrics, 0), CLUSTER_SIZE if design == "clusters" else 1
    cluster = np.arange(ROWS) // size if design == "clusters" else None
    for _ in range(runs):
        starts = random.integers(len(population["truth"]) // size, size=ROWS // size) * size
        rows = (starts[:, None] + np.arange(size)).ravel()
        found = _estimates(design, {name: column[rows] for name, column in population.items()}, cluster=cluster)
        for name in metrics:
            held[name] += found[name].low <= true[name] <= found[name].high
    return {name: count / runs for name, count in held.items()}


def ecgs(folder: Path) -> tuple[Array, Array]:
    return np.loadtxt(folder / "gold_standard.csv", int, delimiter=",", skiprows=1), np.load(folder / "ten_seeds.npy")


def main(folder: str, runs: str = "1000") -> None:
    found = [coverage(design, *ecgs(Path(folder)), int(runs)) for design in DESIGNS]
    print("| Metric | " + " | ".join(DESIGNS) + " |\n" + "|---" * (len(DESIGNS) + 1) + "|")
    for name in METRICS:
        print(f"| `{name}` | " + " | ".join(f"{100 * own[name]:.1f}" for own in found) + " |")


if __name__ == "__main__":
    main(*sys.argv[1:])
