"""Seeded inputs for the benchmarks."""

import numpy as np


def class_shares(classes, long_tail):
    shares = 1 / np.arange(1, classes + 1) if long_tail else np.ones(classes)
    return shares / shares.sum()


def labels(rows, classes, *, long_tail=False, seed=0):
    """The truth, and predictions of which 80% are copied from it."""
    random = np.random.default_rng(seed)
    truth = (
        random.choice(classes, rows, p=class_shares(classes, True))
        if long_tail
        else random.integers(classes, size=rows)
    )
    return truth, predictions(truth, classes, random)


def predictions(truth, classes, random, copied=0.8):
    return np.where(random.random(len(truth)) < copied, truth, random.integers(classes, size=len(truth)))


def binary_scores(rows):
    random = np.random.default_rng(0)
    truth = random.integers(2, size=rows)
    return truth, 1 / (1 + np.exp(-(random.normal(size=rows) + 1.5 * truth - 0.75)))


def probabilities(rows, classes):
    """A softmax over noise that favours the true class, in float32 as networks give it."""
    random = np.random.default_rng(0)
    truth = random.permutation(rows) % classes
    logits = random.standard_normal((rows, classes), np.float32)
    logits[np.arange(rows), truth] += 2
    np.exp(logits, out=logits)
    return truth, logits / logits.sum(axis=1, keepdims=True)
