"""Loops and sizes at which the work could grow faster than the input, each timed at two sizes."""

import numpy as np

import offdiag as od
from benchmarks.harness import growth

ROWS_A_SLICE = 20


def labels(rows, classes, accuracy=0.8):
    random = np.random.default_rng(0)
    truth = random.integers(0, classes, rows)
    return truth, np.where(random.random(rows) < accuracy, truth, random.integers(0, classes, rows))


def binary_scores(rows):
    random = np.random.default_rng(0)
    truth = random.integers(0, 2, rows)
    return truth, 1 / (1 + np.exp(1 - 2 * truth + random.normal(size=rows)))


def batches_of_scores(batches):
    truth, proba = binary_scores(256 * batches)
    return list(zip(np.split(truth, batches), np.split(proba, batches), strict=True))


def epochs(count):
    # A model that keeps improving, so the best epoch keeps changing and has many ties.
    each = [labels(500, 3, accuracy) for accuracy in np.linspace(0.7, 0.9, count)]

    def run():
        evaluator = od.Evaluator()
        for truth, pred in each:
            evaluator.evaluate(truth, pred)
            evaluator.best(), evaluator.flatten()

    return run


def rows_so_far(count):
    batches = batches_of_scores(count)

    def run():
        tally = od.Tally()
        return [tally.update(truth, proba=proba).n for truth, proba in batches]

    return run


def summed(count):
    tallies = [od.Tally().update(truth, proba=proba) for truth, proba in batches_of_scores(count)]
    # The report makes the sum finish any merging that it has put off.
    return lambda: sum(tallies).report()


def sliced(slices, classes, weighted):
    random, rows = np.random.default_rng(1), slices * ROWS_A_SLICE
    columns = labels(rows, classes)
    options = {"by": random.integers(0, slices, rows), "sample_weight": 0.5 + random.random(rows) if weighted else None}
    return lambda: od.evaluate(*columns, **options)


def weighted_slices(slices):
    report = sliced(slices, 10, weighted=True)
    return lambda: str(report())


def slices_as_json(slices):
    report = sliced(slices, 1000, weighted=False)
    return lambda: report().render("json")


def bootstrap_of_scores(rows):
    truth, proba = binary_scores(rows)
    return lambda: str(od.evaluate(truth, proba=proba, interval="bootstrap"))


def bootstrap_of_classes(classes):
    truth, pred = labels(50 * classes, classes)
    return lambda: str(od.evaluate(truth, pred, interval="bootstrap"))


JOBS = [
    ("best() and flatten() after each of {:,} epochs", epochs, 3000),
    ("tally.n after each of {:,} batches of scores", rows_so_far, 3000),
    ("sum() of {:,} tallies with exact scores", summed, 3000),
    ("printed report, {:,} weighted slices", weighted_slices, 50_000),
    ("JSON, {:,} slices by 1,000 classes", slices_as_json, 5000),
    ("bootstrap, {:,} binary scores", bootstrap_of_scores, 100_000),
    ("bootstrap, {:,} classes", bootstrap_of_classes, 1000),
]


def cases(scale):
    for name, build, size in JOBS:
        yield growth(name, build, int(size * scale), most_megabytes=500)
