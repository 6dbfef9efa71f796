"""How many of the first suspects are label errors that were planted, by offdiag's ranking and by others.

`python -m benchmarks.label_noise` prints the table in docs/suspects.md.
"""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

import offdiag as od

ROWS, FEATURES, CHANGED, FIRST, RUNS = 3_000, 20, 0.05, 100, 20
# How the labels are spoilt, the number of classes, and how far apart the classes lie.
SETTINGS = [
    ("any other class", 2, 0.5),
    ("any other class", 10, 0.75),
    ("any other class", 10, 0.5),
    ("the nearest class", 10, 0.75),
    ("the nearest class", 10, 0.5),
]
RANKINGS = ["`suspects`", "From `confidence`", "Margin", "Lowest p(given)", "Mistakes at random"]


def planted(rng, noise, classes, spread):
    """Labels with errors, which of them are errors, and the out-of-fold probabilities of a model that learnt them."""
    centres, truth = spread * rng.normal(size=(classes, FEATURES)), rng.integers(classes, size=ROWS)
    features = centres[truth] + rng.normal(size=(ROWS, FEATURES))
    if noise == "any other class":
        other = (truth + rng.integers(1, classes, size=ROWS)) % classes
    else:
        other = np.linalg.norm(centres[:, None] - centres, axis=2).argsort(axis=1)[truth, 1]
    changed = rng.random(ROWS) < CHANGED
    labels = np.where(changed, other, truth)
    return labels, changed, cross_val_predict(LogisticRegression(), features, labels, method="predict_proba")


def one_run(seed, *setting):
    """The model's accuracy on the given labels, and the share of planted errors among each ranking's first rows."""
    labels, changed, proba = planted(np.random.default_rng(seed), *setting)
    pred = proba.argmax(axis=1)
    reports = od.evaluate(labels, proba=proba), od.evaluate(labels, pred, confidence=proba.max(axis=1))
    lists = [[record["row"] for record in report.suspects(limit=FIRST)] for report in reports]
    given = proba[np.arange(ROWS), labels]
    lists += [(given - proba.max(axis=1)).argsort()[:FIRST], given.argsort()[:FIRST], np.flatnonzero(pred != labels)]
    return [(pred == labels).mean(), *(changed[rows].mean() for rows in lists)]


if __name__ == "__main__":
    print(f"| Wrong labels are | Classes | Accuracy | {' | '.join(RANKINGS)} |\n|---|{'--:|' * (len(RANKINGS) + 2)}")
    for noise, classes, spread in SETTINGS:
        means = np.mean([one_run(seed, noise, classes, spread) for seed in range(RUNS)], axis=0)
        print(f"| {noise} | {classes} | {' | '.join(f'{x:.0%}' for x in means)} |", flush=True)
