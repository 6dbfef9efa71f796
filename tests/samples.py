"""Seeded predictions for tests, and a way to compare whole reports."""

from dataclasses import dataclass

import numpy as np
import pytest


@dataclass(frozen=True)
class Rows:
    truth: np.ndarray
    pred: np.ndarray
    proba: np.ndarray
    weights: np.ndarray


def single_label(seed=0, rows=120, classes=4, *, ties=False, skill=1.5):
    """Every class has at least two rows."""
    random = np.random.default_rng(seed)
    truth = random.permutation(
        np.append(np.tile(np.arange(classes), 2), random.integers(classes, size=rows - 2 * classes))
    )
    logits = random.normal(size=(rows, classes)) + skill * np.eye(classes)[truth]
    mass = np.exp(logits).round().clip(1, 6) if ties else np.exp(logits)
    proba = mass / mass.sum(axis=1, keepdims=True)
    pred = (logits + random.normal(size=logits.shape) / 2).argmax(axis=1)
    return Rows(truth, pred, proba, random.uniform(0.2, 3, rows))


def multilabel(seed=0, rows=120, labels=4):
    random = np.random.default_rng(seed)
    truth = (random.random((rows, labels)) < 0.35).astype(int)
    truth[0], truth[1] = 1, 0
    proba = 1 / (1 + np.exp(-random.normal(size=truth.shape) - 2 * truth + 1))
    return Rows(
        truth, (proba + random.normal(size=truth.shape) / 10 > 0.5).astype(int), proba, random.uniform(0.2, 3, rows)
    )


def numbers(estimate):
    return [estimate.value, estimate.low, estimate.high]


def close(expected, tolerance=1e-9):
    return pytest.approx(expected, abs=tolerance, nan_ok=True)


def assert_same(ours, theirs, path="", ignoring=("origin", "notes")):
    """Two results' dicts agree, to rounding in their floats."""
    if isinstance(ours, dict):
        assert ours.keys() == theirs.keys(), path
        for key in ours.keys() - set(ignoring):
            assert_same(ours[key], theirs[key], f"{path}/{key}", ignoring)
    elif isinstance(ours, list):
        assert len(ours) == len(theirs), path
        for at, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_same(*pair, f"{path}/{at}", ignoring)
    else:
        assert ours == (close(theirs, 1e-8) if isinstance(theirs, float) else theirs), path
