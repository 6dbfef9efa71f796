"""Intervals that hold the truth without being much wider than the estimate's own spread."""

import numpy as np

import offdiag as od


def held_and_width(estimates, truth):
    """The share of intervals that hold the truth, and their mean width over the central 95% of the estimates."""
    value, low, high = np.array([(each.value, each.low, each.high) for each in estimates]).T
    return np.mean((low <= truth) & (truth <= high)), np.mean(high - low) / (2 * 1.96 * value.std())


def test_a_macro_average_of_many_classes_is_centred_on_its_corrected_value():
    # Each class is right half the time and otherwise goes to the next, so its true F1 is 1/2.
    random, classes, estimates = np.random.default_rng(0), 1000, []
    for _ in range(300):
        truth = random.integers(classes, size=50 * classes)
        pred = (truth + (random.random(len(truth)) < 0.5)) % classes
        estimates.append(od.evaluate(truth, pred)["f1_macro"])
    held, width = held_and_width(estimates, 0.5)
    assert np.mean([0.5 - each.value for each in estimates]) > 0.5 * np.std([each.value for each in estimates])
    assert held >= 0.93
    assert width <= 1.15
