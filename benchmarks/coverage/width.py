"""How wide the intervals are, with real predictions as the population. It needs the reference data."""

import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

import offdiag as od
from benchmarks.coverage.figures import Table, figures, markdown

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
FLOOR = 93


def cifar(wrong_labels=0.0):
    """With `wrong_labels`, that share of the rows get a label at random."""
    truth = np.load(DATA / "cifar10_npy" / "cifar10_test_set_original_labels.npy")
    proba = np.load(DATA / "cifar10_npy" / "cifar10_test_set_pyx.npy")
    if wrong_labels:
        random, truth, proba = np.random.default_rng(0), np.tile(truth, 10), np.tile(proba, (10, 1))
        truth = np.where(random.random(len(truth)) < wrong_labels, random.integers(10, size=len(truth)), truth)
    return {"y_true": truth, "proba": proba}


def income():
    truth, proba = np.loadtxt(DATA / "income_models" / "5_Default_Xgboost.csv", delimiter=",", skiprows=1).T
    return {"y_true": truth.astype(int), "proba": proba}


def imagenet():
    truth, pred = np.loadtxt(DATA / "imagenet" / "resnet34.csv", int, delimiter=",", skiprows=1, usecols=(0, 1)).T
    return {"y_true": truth, "y_pred": pred}


POPULATIONS = {
    "CIFAR-10": cifar,
    "CIFAR-10, 1.2% random labels": partial(cifar, 0.012),
    "Income": income,
    "ImageNet": imagenet,
}


@dataclass(frozen=True)
class Case:
    metric: str
    population: str
    rows: int
    # The widest that is allowed.
    target: float | None
    # The spread is hard to measure, so the quick cases get several times the usual runs.
    times_runs: int = 4


CASES = [
    Case("f1_macro", "ImageNet", 50_000, 1.15, times_runs=1),
    Case("ece", "CIFAR-10", 2000, 1.25),
    Case("ece", "Income", 2000, 1.4),
    Case("log_loss", "Income", 300, 1.25),
    Case("roc_auc_macro", "CIFAR-10", 300, 1.4),
    # Many of its test sets look like those of the case above, so it fails if that one is made narrow by trusting them.
    Case("roc_auc_macro", "CIFAR-10, 1.2% random labels", 300, None, times_runs=1),
]


def measure(case, runs):
    """The `Figure` of test sets drawn from the population with replacement."""
    columns, random = POPULATIONS[case.population](), np.random.default_rng(1)
    truth = od.evaluate(**columns, interval=None)[case.metric].value
    draws = (random.integers(len(columns["y_true"]), size=case.rows) for _ in range(runs * case.times_runs))
    samples = (od.evaluate(**{name: column[rows] for name, column in columns.items()}) for rows in draws)
    return figures(samples, {case.metric: truth})[case.metric]


def width_table(runs, measured):
    rows, misses = [], []
    for case, found in zip(CASES, measured, strict=True):
        too_wide = case.target is not None and found.width > case.target
        target = "" if case.target is None else f"{case.target:.2f}{', missed' * int(too_wide)}"
        sizes = f"{case.rows:,}", f"{runs * case.times_runs:,}"
        rows.append([case.metric, case.population, *sizes, f"{found.coverage:.1f}", f"{found.width:.2f}", target])
        if too_wide:
            misses.append(f"{case.metric} on {case.population} has the width {found.width:.3f}, above {case.target}")
        if found.coverage < FLOOR:
            misses.append(f"{case.metric} on {case.population} holds in {found.coverage:.1f}%, below {FLOOR}%")
    header = ["Metric", "Predictions", "Rows", "Runs", "Coverage", "Width", "Target"]
    return Table("width", "Width on real predictions", markdown(header, rows, text_columns=2), misses)


def tables(pool, runs):
    if not DATA.is_dir():
        print("The table `width` is skipped: it needs the reference data. See CONTRIBUTING.md.", file=sys.stderr)
        return []
    return [partial(width_table, runs, pool.map(partial(measure, runs=runs), CASES))]
