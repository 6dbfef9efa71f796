"""Intervals that hold the truth without being much wider than the estimate's own spread."""

from statistics import NormalDist

import numpy as np
import pytest

import offdiag as od
from benchmarks.coverage import class_sizes
from offdiag.intervals.folded import likely_bias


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


def held_with_chosen_sizes(sizes, metric, **options):
    """Every test set has these class sizes, as after a stratified split. 30% of the predictions are random."""
    random, classes = np.random.default_rng(0), len(sizes)
    truth, estimates = np.arange(classes).repeat(sizes), []
    for _ in range(200):
        pred = np.where(random.random(len(truth)) < 0.3, random.integers(classes, size=len(truth)), truth)
        estimates.append(od.evaluate(truth, pred, **options)[f"{metric}_macro"])
    hits, predicted = sizes * (0.7 + 0.3 / classes), 0.7 * sizes + 0.3 * sizes.mean()
    true = {"f1": 2 * hits / (sizes + predicted), "precision": hits / predicted}
    return held_and_width(estimates, true[metric].mean())[0]


@pytest.mark.parametrize("metric", ["f1", "precision"])
def test_a_macro_average_holds_when_classes_of_one_chosen_size_lack_a_few_rows(metric):
    assert held_with_chosen_sizes(np.full(2000, 40) - (np.arange(2000) < 3), metric) >= 0.93


def test_macro_f1_holds_where_nothing_shows_that_the_class_sizes_were_chosen():
    assert held_with_chosen_sizes(np.repeat([30, 60], 1500), "f1") >= 0.93
    assert held_with_chosen_sizes(np.full(2000, 40), "f1", sample_weight=np.full(80_000, 0.5)) >= 0.93


@pytest.mark.parametrize("world", class_sizes.WORLDS, ids=lambda world: world.name)
def test_averages_hold_when_the_class_sizes_were_chosen_to_be_unequal(world):
    # Without the allowance, macro precision holds in about half of these runs. A figure's standard error is 2.
    found = class_sizes.coverage(world, runs=120)
    assert min(figure.coverage for figure in found.values()) >= 90


def calibration_runs(gap_sizes, runs=600, rows=2000):
    """Ten bins, each with one stated probability. Their true gaps are so many standard errors, in turn up and down."""
    random, stated = np.random.default_rng(0), np.linspace(0.05, 0.95, 10)
    gaps = np.array(gap_sizes) * (-1) ** np.arange(10) * np.sqrt(stated * (1 - stated) * 10 / rows)
    estimates = []
    for _ in range(runs):
        where = random.integers(10, size=rows)
        truth = random.random(rows) < (stated + gaps)[where]
        estimates.append(od.evaluate(truth, proba=stated[where])["ece"])
    return held_and_width(estimates, np.abs(gaps).mean())


# Equal gaps are the hardest case for the upper limit, and a single one for the lower.
@pytest.mark.parametrize(
    ("gap_sizes", "widest"), [([0] * 10, 1.5), ([1.3] * 10, 1.55), ([2.5] * 10, 1.25), ([0] * 5 + [8] + [0] * 4, 2.4)]
)
def test_calibration_error_holds_however_the_gaps_are_spread(gap_sizes, widest):
    held, width = calibration_runs(gap_sizes)
    assert held >= 0.93
    assert width <= widest


@pytest.mark.parametrize(
    ("metric", "draws", "copies"), [("ece1000", 400, 1), ("ece", 25, 10), ("ece50", 60, 10)], ids=str
)
def test_a_calibrated_model_is_not_blamed_for_bins_of_one_row_or_cluster(metric, draws, copies):
    random, lows = np.random.default_rng(0), []
    clusters = {"cluster": np.arange(draws).repeat(copies)} if copies > 1 else {}
    for _ in range(200):
        stated = random.uniform(0.2, 0.8, draws)
        truth = random.random(draws) < stated
        lows.append(od.evaluate(truth.repeat(copies), proba=stated.repeat(copies), **clusters)[metric].low)
    assert np.mean(np.array(lows) > 0) <= 0.07


@pytest.mark.parametrize("size", [0, 0.5, 1, 2, 4])
def test_the_bias_taken_off_a_gap_is_on_average_at_least_its_true_bias(size):
    gaps = size + np.random.default_rng(0).normal(size=400_000)
    taken, true_bias = likely_bias(gaps, np.ones(len(gaps)), 0) / len(gaps), np.abs(gaps).mean() - size
    assert taken >= true_bias - 0.005
    assert size > 0 or taken == pytest.approx(true_bias, abs=0.005)


@pytest.mark.parametrize(("loss", "chance", "widest"), [(3, 0.05, 1.25), (8, 0.01, 1.5), (7, 0.004, 2)])
def test_log_loss_holds_where_a_rare_row_loses_much(loss, chance, widest):
    random, truth, estimates = np.random.default_rng(0), np.arange(300) % 2, []
    for _ in range(600):
        given = np.exp(-np.where(random.random(300) < chance, loss, random.exponential(0.3, 300)))
        estimates.append(od.evaluate(truth, proba=np.where(truth, given, 1 - given))["log_loss"])
    held, width = held_and_width(estimates, chance * loss + (1 - chance) * 0.3)
    assert held >= 0.93
    assert width <= widest


def test_log_loss_holds_for_a_sure_model_on_a_few_wrong_labels():
    random, truth, estimates = np.random.default_rng(0), np.arange(700) % 2, []
    for _ in range(2000):
        given = np.exp(-np.where(random.random(700) < 0.004, 12, random.exponential(0.3, 700)))
        estimates.append(od.evaluate(truth, proba=np.where(truth, given, 1 - given))["log_loss"])
    assert held_and_width(estimates, 0.004 * 12 + 0.996 * 0.3)[0] >= 0.93


@pytest.mark.parametrize("apart", [1, 3, 4])
def test_the_upper_limit_of_roc_auc_is_seldom_below_the_truth(apart):
    random, truth = np.random.default_rng(0), np.arange(100) % 2
    highs = [od.evaluate(truth, scores=random.normal(size=100) + apart * truth)["roc_auc"].high for _ in range(800)]
    assert np.mean(np.array(highs) < NormalDist().cdf(apart / 2**0.5)) <= 0.04


def test_a_calibration_error_of_zero_by_luck_leaves_room_above():
    stated = np.linspace(0.05, 0.95, 10).repeat(20)
    truth = np.tile(np.arange(20), 10) < (stated * 20).round()
    estimate = od.evaluate(truth, proba=stated)["ece"]
    assert estimate.value == pytest.approx(0, abs=1e-9)
    # A bin of 20 rows cannot show a gap of less than one row.
    assert estimate.high > 1 / 20
