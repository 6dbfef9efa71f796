"""Means over runs against independent answers, and short runs of benchmarks/runs.py."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

import offdiag as od
from benchmarks.runs import SPREADS, World, coverage, false_slices, pooled_winners, winners

ITEMS = 300
RANDOM = np.random.default_rng(0)
WORLD = World(SPREADS["medium"], rows=ITEMS)
TRUTH, NOISE, _ = WORLD.items(RANDOM)
OLD, NEW = WORLD.runs(RANDOM, TRUTH, NOISE, 3), WORLD.runs(RANDOM, TRUTH, NOISE, 5)
ECG_THRESHOLDS = [0.124, 0.07, 0.05, 0.278, 0.390, 0.174]


def half_width(*runs):
    """By hand, from each model's matrix of runs by items, which is 1 where right. The last model counts as plus."""
    items = runs[-1].mean(axis=0) - (runs[0].mean(axis=0) if len(runs) > 1 else 0)
    rows = items.var(ddof=1) / len(items)
    parts = [(own.mean(axis=1).var(ddof=1) / len(own), len(own) - 1) for own in runs]
    most = max(map(len, runs))
    upper = [(x * own / stats.chi2.ppf(0.25 * np.sqrt((own + 1) / most), own), own) for x, own in parts]
    freedom = (rows + sum(x for x, _ in upper)) ** 2 / sum(x * x / own for x, own in upper)
    return stats.t.ppf(0.975, freedom) * np.sqrt(rows + sum(x for x, _ in parts))


def test_the_ten_ecg_seeds_match_scikit_learn(data):
    truth = pd.read_csv(data / "ecg_multilabel/gold_standard.csv").to_numpy()
    seeds = np.load(data / "ecg_multilabel/ten_seeds.npy")
    report = od.evaluate(truth, proba=seeds, threshold=ECG_THRESHOLDS, run="stack")
    preds = seeds >= np.float32(ECG_THRESHOLDS)
    expected = {
        ("accuracy", None): [metrics.accuracy_score(truth, x) for x in preds],
        ("f1_macro", None): [metrics.f1_score(truth, x, average="macro") for x in preds],
        ("precision", 4): [metrics.precision_score(truth[:, 4], x[:, 4]) for x in preds],
        ("roc_auc_macro", None): [metrics.roc_auc_score(truth, x) for x in seeds],
        ("average_precision", 0): [metrics.average_precision_score(truth[:, 0], x[:, 0]) for x in seeds],
    }
    for (name, label), values in expected.items():
        assert report.estimate(name, label) == pytest.approx(np.mean(values), abs=1e-12)
        assert list(report.runs.values(name, label).values()) == pytest.approx(values, abs=1e-12)
        assert report.runs.spread(name, label) == pytest.approx(np.std(values, ddof=1), abs=1e-12)
    pooled = metrics.average_precision_score(np.tile(truth[:, 0], 10), seeds[:, :, 0].ravel())
    assert abs(report["average_precision", 0] - pooled) > 1e-3
    matrices = [metrics.multilabel_confusion_matrix(truth, x) for x in preds]
    assert report.confusion.to_numpy() == pytest.approx(np.mean(matrices, axis=0))
    assert (report.n, report.support.tolist()) == (827, truth.sum(axis=0).tolist())
    accuracy = report["accuracy"]
    assert (accuracy.high - accuracy.low) / 2 == pytest.approx(half_width((preds == truth).all(axis=2)), rel=0.03)


def test_a_difference_has_the_interval_worked_out_by_hand():
    change = od.compare(TRUTH, {"old": OLD > 0.5, "new": NEW > 0.5}, run="stack", interval="classic")["new"]["accuracy"]
    old, new = (OLD > 0.5) == TRUTH, (NEW > 0.5) == TRUTH
    assert change == pytest.approx(new.mean() - old.mean())
    assert change.high - change == pytest.approx(half_width(old, new), rel=0.02)
    assert change - change.low == pytest.approx(half_width(old, new), rel=0.02)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"interval": "classic", "cluster": np.arange(ITEMS) // 2},
        {"sample_weight": RANDOM.lognormal(0, 0.5, ITEMS)},
        {"cluster": np.arange(ITEMS) // 6},
        {"prevalence": {True: 0.9}, "threshold": 0.8},
    ],
    ids=lambda options: next(iter(options), "plain"),
)
def test_identical_runs_give_the_interval_of_one(options):
    one = od.evaluate(TRUTH, proba=OLD[0], **options)
    same = od.evaluate(TRUTH, proba=np.tile(OLD[0], (3, 1)), run="stack", **options)
    for name in ["accuracy", "precision", "specificity", "f1_macro", "mcc", "roc_auc", "log_loss", "ece"]:
        width = one[name].high - one[name].low
        assert same[name] == pytest.approx(one[name])
        assert (same[name].low, same[name].high) == pytest.approx((one[name].low, one[name].high), abs=0.07 * width)
        assert same[name].reliable == one[name].reliable
    assert same.runs.reports[1].to_dict()["metrics"] == one.to_dict()["metrics"]


def test_a_users_metric_is_the_mean_too():
    def root_of_precision(y_true, y_pred):
        return float(np.sqrt(y_true[y_pred == 1].mean()))

    report = od.evaluate(TRUTH, OLD > 0.5, run="stack", metrics=[root_of_precision], by=np.arange(ITEMS) % 2)
    own, plain = report["root_of_precision"], report["precision"]
    assert own == pytest.approx(np.mean([metrics.precision_score(TRUTH, x > 0.5) ** 0.5 for x in OLD]))
    assert own.high - own.low == pytest.approx(plain.high**0.5 - plain.low**0.5, rel=0.2)
    assert report.slices.gap("root_of_precision").low == 0


def test_an_interval_stays_open_without_errors_and_inside_the_bounds():
    perfect = od.evaluate(TRUTH, np.tile(TRUTH, (2, 1)), run="stack")["accuracy"]
    assert (perfect.value, perfect.high) == (1, 1)
    assert perfect.low == pytest.approx(od.evaluate(TRUTH, TRUTH)["accuracy"].low, abs=1e-4)
    result = od.compare(TRUTH, {"a": np.array([TRUTH, ~TRUTH]), "b": np.array([~TRUTH, TRUTH])}, run="stack")
    for estimate, floor in [(result.reports["a"]["recall"], 0), (result["b"]["recall"], -1)]:
        assert floor <= estimate.low < floor + 0.05 < 0.95 < estimate.high <= 1


def test_a_value_that_one_run_lacks_has_no_mean():
    precision = od.evaluate(TRUTH, {"good": TRUTH, "dead": TRUTH & False}, run="stack")["precision"]
    assert np.isnan(precision.value)
    assert precision.reason.startswith("in the run 'dead', ")


def test_equal_recipes_rarely_have_a_winner():
    world = World(SPREADS["medium"], rows=300)
    assert winners(world, (3, 3), 200, metrics=["accuracy"]) <= 6
    assert pooled_winners(world, 3, 50) > 25
    assert winners(world, (3, 3), 30, gain=0.8, metrics=["accuracy"]) >= 80


def test_intervals_cover_the_mean_of_endless_runs():
    assert coverage(World(SPREADS["large"], rows=300), 3, 200, ["accuracy", "f1_macro"]).min() >= 92


def test_slices_that_only_some_runs_favour_are_not_flagged():
    assert false_slices(World(SPREADS["large"], rows=2000), 3, 60).max() <= 7


def test_real_seeds_of_one_recipe_rarely_have_a_winner(data):
    accuracies = pd.read_csv(data / "hans/accuracies_by_run.csv")["Overall accuracy"][:100].to_numpy(float)
    random, calls = np.random.default_rng(0), []
    for _ in range(100):
        marks = random.random(3000) < random.choice(accuracies, (6, 1), replace=False)
        calls.append(od.compare(correct={"a": marks[:3], "b": marks[3:]}, run="stack")["b"].call())
    assert calls.count("too close to call") >= 94
