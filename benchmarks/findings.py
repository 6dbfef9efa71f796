"""How often each kind of finding is reported on a sound model, and how often a planted fault is found.

python -m benchmarks.findings [RUNS]
"""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import offdiag as od

ROWS = 2000
Arguments = dict[str, Any]
World = Callable[[np.random.Generator], Arguments]


def one_label(
    random: np.random.Generator, classes: int, *, rows: int = ROWS, cluster: int = 1, weighted: bool = False
) -> Arguments:
    """Calibrated, and alike in every class. Four in five of a cluster's rows copy its first."""
    logits = 2.5 * random.normal(size=(rows, classes)) * (2 if classes > 2 else 1)
    proba = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    truth = (proba.cumsum(axis=1) < random.random((rows, 1))).sum(axis=1).clip(max=classes - 1)
    source = _sources(random, rows, cluster)
    given = {"y_true": truth[source], "proba": (proba if classes > 2 else proba[:, 1])[source]}
    return given | _design(random, rows, cluster, weighted=weighted)


def several_labels(random: np.random.Generator, *, cluster: int = 1, weighted: bool = False) -> Arguments:
    proba, source = _sigmoid(3 * random.normal(size=(ROWS, 6)) - 2), _sources(random, ROWS, cluster)
    truth = (random.random(proba.shape) < proba).astype(int)
    return {"y_true": truth[source], "proba": proba[source]} | _design(random, ROWS, cluster, weighted=weighted)


def two_models(random: np.random.Generator, classes: int, *, cluster: int = 1, weighted: bool = False) -> Arguments:
    """Each is wrong in 15% of the rows, at random."""
    truth, source = random.integers(classes, size=ROWS), _sources(random, ROWS, cluster)
    guesses = (truth + random.integers(1, classes, (2, ROWS)) * (random.random((2, ROWS)) < 0.15)) % classes
    models = {"old": guesses[0, source], "new": guesses[1, source]}
    return {"y_true": truth[source], "y_pred": models} | _design(random, ROWS, cluster, weighted=weighted)


def _sources(random: np.random.Generator, rows: int, cluster: int) -> np.ndarray:
    own = np.arange(rows)
    return np.where(random.random(rows) < 0.8, own - own % cluster, own)


def _design(random: np.random.Generator, rows: int, cluster: int, *, weighted: bool) -> Arguments:
    clusters = {"cluster": np.arange(rows) // cluster} if cluster > 1 else {}
    return clusters | ({"sample_weight": random.lognormal(size=rows)} if weighted else {})


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits))


def misread(random: np.random.Generator, moves: dict[int, int | None], share: float) -> Arguments:
    """Ten classes with 10% errors. A further `share` of each class in `moves` goes to its target, or else anywhere."""
    truth = random.integers(10, size=ROWS)
    pred = (truth + random.integers(1, 10, ROWS) * (random.random(ROWS) < 0.1)) % 10
    for true, target in moves.items():
        moved = (truth == true) & (random.random(ROWS) < share)
        pred[moved] = (true + random.integers(1, 10, moved.sum())) % 10 if target is None else target
    return {"y_true": truth, "y_pred": pred}


def overused(random: np.random.Generator) -> Arguments:
    given = misread(random, {}, 0)
    return given | {"y_pred": np.where(random.random(ROWS) < 0.03, 4, given["y_pred"])}


def distorted(random: np.random.Generator, *, scale: float = 1, shift: float = 0, flipped: float = 0) -> Arguments:
    logits = 3.5 * random.normal(size=ROWS)
    truth = (random.random(ROWS) < _sigmoid(logits)) ^ (random.random(ROWS) < flipped)
    return {"y_true": truth.astype(int), "proba": _sigmoid(scale * logits + shift)}


def regressed(random: np.random.Generator, target: int | None) -> Arguments:
    given = misread(random, {}, 0)
    truth, new = given["y_true"], given["y_pred"].copy()
    redone = random.random(ROWS) < 0.3
    new[redone] = truth[redone]
    slipped = redone & (random.random(ROWS) < 0.1) | (truth == 3) & (random.random(ROWS) < 0.15)
    anywhere = (truth + random.integers(1, 10, ROWS)) % 10
    new = np.where(slipped, anywhere if target is None else np.where(truth == 3, target, anywhere), new)
    return {"y_true": truth, "y_pred": {"old": given["y_pred"], "new": new}}


SOUND: dict[str, World] = {
    "2 classes": partial(one_label, classes=2),
    "2 classes, weighted": partial(one_label, classes=2, weighted=True),
    "2 classes, 40 clusters": partial(one_label, classes=2, cluster=50),
    "2 classes, 10 clusters": partial(one_label, classes=2, cluster=200),
    "3 classes, 200 rows": partial(one_label, classes=3, rows=200),
    "10 classes": partial(one_label, classes=10),
    "10 classes, weighted": partial(one_label, classes=10, weighted=True),
    "10 classes, 200 clusters": partial(one_label, classes=10, cluster=10),
    "100 classes": partial(one_label, classes=100),
    "6 labels": several_labels,
    "6 labels, 200 weighted clusters": partial(several_labels, cluster=10, weighted=True),
    "Two equal models, 2 classes": partial(two_models, classes=2),
    "Two equal models, 5 classes, weighted": partial(two_models, classes=5, weighted=True),
    "Two equal models, 5 classes, 200 clusters": partial(two_models, classes=5, cluster=10),
}
# Each fault's world, and the kind and the classes of the finding that should report it.
PLANTED: dict[str, tuple[World, str, set[int]]] = {
    "A further 15% of one class of 10 is missed": (partial(misread, moves={3: None}, share=0.15), "class", {3}),
    "3% of all rows are given one class": (overused, "false_alarms", {4}),
    "10% of one class is taken for another": (partial(misread, moves={3: 5}, share=0.1), "confusion", {3, 5}),
    "The same both ways": (partial(misread, moves={3: 5, 5: 3}, share=0.1), "pair", {3, 5}),
    "The logits are 1.5 times too large": (partial(distorted, scale=1.5), "too_sure", set()),
    "The logits are 2 too high": (partial(distorted, shift=2), "threshold", {1}),
    "3% of the labels are flipped": (partial(distorted, flipped=0.03), "suspects", set()),
    "A new model misses a further 15% of one class": (partial(regressed, target=None), "class", {3}),
    "A new model takes them for one other class": (partial(regressed, target=5), "confusion", {3, 5}),
}


def diagnoses(world: World, runs: int) -> list[od.Diagnosis]:
    return [od.diagnose(**world(np.random.default_rng(seed))) for seed in range(runs)]


def false_alarms(world: World, runs: int) -> dict[str, float]:
    """For each kind, the share of runs that report it."""
    seen = Counter(kind for found in diagnoses(world, runs) for kind in {finding.kind for finding in found.findings})
    return {kind: count / runs for kind, count in seen.most_common()}


def power(world: World, kind: str, labels: set[int], runs: int) -> float:
    hits = (any(x.kind == kind and set(x.labels) == labels for x in found.findings) for found in diagnoses(world, runs))
    return sum(hits) / runs


def main(runs: int = 1000) -> None:
    print("| Sound model | Commonest kind | Runs that report it |\n|---|---|--:|")
    for name, world in SOUND.items():
        kind, share = next(iter(false_alarms(world, runs).items()), ("", 0))
        print(f"| {name} | {kind and f'`{kind}`'} | {share:.1%} |", flush=True)
    print("\n| Planted fault | Kind | Runs that find it |\n|---|---|--:|")
    for name, (world, kind, labels) in PLANTED.items():
        print(f"| {name} | `{kind}` | {power(world, kind, labels, runs):.0%} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
