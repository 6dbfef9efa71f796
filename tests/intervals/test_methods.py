"""Intervals against published values and against jackknives done the slow way."""

import math

import numpy as np
import pytest
from scipy import stats

import offdiag as od
from offdiag.intervals import labels
from offdiag.intervals.significance import holm
from offdiag.intervals.units import moments_of
from offdiag.metrics import lookup
from offdiag.tally.tasks import Task
from tests.samples import close, multilabel, numbers, single_label

TAKAHASHI = [[2, 5, 0], [2, 70, 2], [2, 2, 15]]
LABEL_METRICS = [
    "accuracy",
    "balanced_accuracy",
    "f1_macro",
    "precision_weighted",
    "f2_micro",
    "specificity_macro",
    "npv_micro",
    "mcc",
    "kappa",
    "gmean",
]


def test_a_perfect_matrix():
    report = od.from_confusion([[100, 0], [0, 100]], truth="rows")
    assert numbers(report["f1_macro"]) == close([1, 0.977315, 1], 1e-6)
    assert numbers(report["mcc"]) == close([1, 0.954629, 1], 1e-6)


def test_takahashi():
    assert numbers(od.from_confusion(TAKAHASHI, truth="rows")["f1_macro"]) == close(
        [0.689393, 0.526184, 0.823863], 1e-6
    )
    assert numbers(od.from_confusion(TAKAHASHI, truth="rows", interval="classic")["f1_macro"]) == close(
        [0.689, 0.562, 0.817], 5e-4
    )


@pytest.mark.parametrize(
    ("hits", "rows", "limits"),
    [(81, 263, [0.2553, 0.3662]), (15, 148, [0.0624, 0.1605]), (0, 20, [0, 0.1611]), (1, 29, [0.0061, 0.1718])],
)
def test_wilson(hits, rows, limits):
    report = od.from_confusion([[0, 0], [rows - hits, hits]], truth="rows", interval="classic")
    assert numbers(report["accuracy"])[1:] == numbers(report["recall"])[1:] == close(limits, 5e-5)


def test_mcnemar_mid_p():
    result = od.compare([1, 1, 0], {"a": [1, 0, 0], "b": [0, 1, 0]}, counts=[6, 16, 30])
    assert result["b"]["accuracy"].p_value == close(0.034690, 1e-6)
    assert result["b"]["accuracy"].p_value + stats.binom.pmf(6, 22, 0.5) == close(0.052479, 1e-6)


def test_holm():
    assert holm([0.04, math.nan, 0.01, 0.03]) == close([0.06, math.nan, 0.03, 0.06])


def moments(report, name, label=None):
    return report._analysis._influence(lookup(name), label, 0).moments


def slow_jackknife(value, groups):
    whole = value(np.ones(len(groups), bool))
    changes = np.array([value(groups != group) - whole for group in np.unique(groups)])
    return [(len(changes) - 1) * changes.mean(), (len(changes) - 1) * changes.var()]


@pytest.mark.parametrize("clusters", [None, np.arange(60) // 5])
@pytest.mark.parametrize("name", [*LABEL_METRICS, ("f2", 1), ("npv", 2)])
def test_the_jackknife_is_exact(name, clusters):
    rows = single_label(rows=60)
    expected = slow_jackknife(
        lambda kept: od.evaluate(rows.truth[kept], rows.pred[kept])[name].value,
        np.arange(60) if clusters is None else clusters,
    )
    report = od.evaluate(rows.truth, rows.pred, cluster=clusters)
    assert moments(report, *([name] if isinstance(name, str) else name)) == close(expected)


@pytest.mark.parametrize("name", ["kappa_linear", "kappa_quadratic", "log_loss", "average_precision"])
def test_other_jackknives(name):
    rows = single_label(rows=50, classes=2 if name == "average_precision" else 4, ties=True)
    bias, variance = slow_jackknife(
        lambda kept: od.evaluate(rows.truth[kept], proba=rows.proba[kept])[name].value, np.arange(50)
    )
    ours = moments(od.evaluate(rows.truth, proba=rows.proba), name, 1 if name == "average_precision" else None)
    assert ours == pytest.approx([bias, variance], rel=0.03, abs=1e-12)


@pytest.mark.parametrize("name", ["f1_macro", "f1_micro", "f1_samples", "specificity_macro", "hamming_loss"])
def test_multilabel_leaves_out_whole_rows(name):
    rows = multilabel(rows=40)
    expected = slow_jackknife(lambda kept: od.evaluate(rows.truth[kept], rows.pred[kept])[name].value, np.arange(40))
    assert moments(od.evaluate(rows.truth, rows.pred), name) == close(expected)


@pytest.mark.parametrize("name", ["f1_macro", "mcc", ("recall", 1), ("specificity", 2)])
def test_the_paired_jackknife(name):
    rows = single_label(rows=60)
    models = {"a": rows.pred, "b": rows.proba.argmax(axis=1)}

    def difference(kept):
        old, new = (od.evaluate(rows.truth[kept], pred[kept])[name].value for pred in models.values())
        return new - old

    metric, label = (name, None) if isinstance(name, str) else name
    contrast = od.compare(rows.truth, models)["b"]._analysis._contrast(lookup(metric), label)
    assert [contrast.bias, contrast.variance] == close(slow_jackknife(difference, np.arange(60)))


@pytest.mark.parametrize("task", ["multiclass", "multilabel"])
def test_the_shortcut_for_many_cells_agrees(monkeypatch, task):
    rows = (
        single_label(rows=30_000, classes=400, skill=3) if task == "multiclass" else multilabel(rows=30_000, labels=12)
    )
    names = [name for name in [*LABEL_METRICS, "f1_custom"] if task == "multiclass" or lookup(name).suits is Task]
    results = []
    for limit in (0, 10**9):
        monkeypatch.setattr(labels, "MANY_CELLS", limit)
        report = od.evaluate(rows.truth, rows.pred, exclude=3, class_weight={0: 9})
        results.append(np.array([numbers(report[name]) for name in names]))
    assert results[0] == close(results[1], 2e-5)


@pytest.mark.parametrize("shift", [0, -0.3, -2])
def test_the_two_ways_to_an_auc_variance_agree(shift):
    rows = single_label(classes=2, ties=True)
    influence = od.evaluate(rows.truth, scores=rows.proba[:, 1] + shift)._analysis._influence(lookup("roc_auc"), 1, 0)
    assert moments_of(influence.parts()) == close(influence.moments, 1e-14)


def test_the_bootstrap_matches_scipys_and_ignores_row_order():
    rows = single_label(rows=300, classes=2)
    reports = [
        od.evaluate(rows.truth[::way], rows.pred[::way], proba=rows.proba[::way], interval="bootstrap")
        for way in (1, -1)
    ]
    for name in ("f1", "mcc", "brier"):
        assert reports[0][name].to_dict() == reports[1][name].to_dict() or numbers(reports[0][name]) == close(
            numbers(reports[1][name])
        )
    theirs = stats.bootstrap((rows.truth == rows.pred,), np.mean, method="percentile", rng=0).confidence_interval
    assert numbers(reports[0]["accuracy"])[1:] == close(list(theirs), 0.011)


def test_weights_and_clusters_widen_but_counts_narrow():
    rows = single_label()

    def width(repeat=1, **given):
        estimate = od.evaluate(rows.truth.repeat(repeat), rows.pred.repeat(repeat), **given)["f1_macro"]
        return estimate.high - estimate.low

    assert width(counts=np.full(120, 9)) == pytest.approx(width() / 3, rel=0.1)
    assert width(sample_weight=np.full(120, 9)) == close(width())
    assert width(9, cluster=np.arange(120).repeat(9)) == pytest.approx(width(), rel=0.1)
    assert width(level=0.99) > width() > width(level=0.8)


def test_macro_precision_spans_the_bias_of_equal_classes():
    random = np.random.default_rng(0)
    truth = np.arange(200).repeat(50)
    pred = np.where(random.random(10_000) < 0.7, truth, random.integers(200, size=10_000))
    report = od.evaluate(truth, pred)
    matrix = report.confusion.to_numpy()
    shares = matrix / matrix.sum(axis=0)
    precisions = shares.diagonal()
    # The second-order term for macro precision, worked out by hand.
    by_class = (shares**2 @ precisions - precisions**3 - precisions**2 * (1 - precisions)) / 50
    influence = report._analysis._influence(lookup("precision_macro"), None, 0)
    assert influence.chosen_bias() == pytest.approx(-by_class.mean(), rel=0.05)


def test_small_classes_make_macro_intervals_unreliable():
    report = od.from_confusion([[50, 1], [1, 2]], truth="rows", names=["common", "rare"])
    assert not report["f1_macro"].reliable
    assert "rare" in report["f1_macro"].reason
    assert report["accuracy"].reliable


def test_no_interval_and_one_row():
    assert numbers(od.evaluate([0, 1], [0, 1], interval=None)["accuracy"]) == close([1, math.nan, math.nan])
    assert numbers(od.evaluate([0], [0])["f1_macro"]) == [1, 0, 1]


def test_huge_counts_keep_their_intervals():
    report = od.from_confusion([[10**15, 5], [5, 20]], truth="rows")
    smaller = od.from_confusion([[10**6, 5], [5, 20]], truth="rows")
    assert report.n == 10**15 + 30
    assert numbers(report["mcc"]) == close(numbers(smaller["mcc"]), 0.02)


def test_calibration_error_allows_for_its_bias():
    random = np.random.default_rng(0)
    proba = random.random(500)
    ece = od.evaluate(random.random(500) < proba, proba=proba)["ece"]
    assert ece.low == 0
    assert ece.value > 0.02


@pytest.mark.parametrize("bins", [4, 50, 2000])
@pytest.mark.parametrize("rows", [single_label(rows=3000, classes=2), single_label(rows=3000), multilabel(rows=3000)])
def test_binned_intervals_hold_the_exact_ones(rows, bins):
    proba = rows.proba[:, 1] if rows.proba.shape[1] == 2 else rows.proba
    exact, binned = (od.evaluate(rows.truth, proba=proba, sample_weight=rows.weights, bins=x) for x in (None, bins))
    for name in (
        "roc_auc_macro",
        "roc_auc_micro",
        "average_precision_weighted",
        ("roc_auc", 0),
        ("average_precision", 1),
    ):
        assert binned[name].low <= exact[name].low + 1e-3
        assert binned[name].high >= exact[name].high - 1e-3
        assert bins < 2000 or binned[name].value == close(exact[name].value, 2e-3)
    for name in ("log_loss", "brier", *(["ece"] if rows.truth.ndim == 1 else [])):
        assert binned[name].value == close(exact[name].value)
        assert numbers(binned[name]) == close(numbers(exact[name]), 1e-3)


@pytest.mark.parametrize("metric", ["precision", "npv", "f2"])
def test_a_class_under_prevalence_has_the_variance_of_two_separate_samples(metric):
    def value(recall, specificity):
        tp, tn = 0.5 * recall, 0.5 * specificity
        fn, fp = 0.5 - tp, 0.5 - tn
        return {"precision": tp / (tp + fp), "npv": tn / (tn + fn), "f2": 5 * tp / (5 * tp + 4 * fn + fp)}[metric]

    slopes = (value(0.8 + 1e-6, 0.95) - value(0.8, 0.95)) / 1e-6, (value(0.8, 0.95 + 1e-6) - value(0.8, 0.95)) / 1e-6
    error = math.sqrt(slopes[0] ** 2 * 0.8 * 0.2 / 500 + slopes[1] ** 2 * 0.95 * 0.05 / 20_000)
    estimate = od.from_confusion([[19_000, 1000], [100, 400]], truth="rows", prevalence="balanced")[metric]
    assert estimate.high - estimate.low == pytest.approx(2 * 1.96 * error, rel=0.06)


def test_precision_allows_for_one_heavy_false_alarm():
    report = od.evaluate([0, 1] * 200, scores=[0, 1] * 200, threshold=0.5, prevalence={1: 0.01})
    assert report["precision"].low < 0.01 / (0.01 + 0.99 / 200)
    assert report["average_precision"].low < 0.01 / (0.01 + 0.99 / 200)


def test_log_loss_over_two_clusters_stays_finite():
    report = od.evaluate([0, 1, 0, 1], proba=[0.01, 0.99, 0.9, 0.1], cluster=[0, 0, 1, 1], level=0.999)
    assert report["log_loss"].value < report["log_loss"].high < 1e5


def test_a_class_whose_weight_is_lost_in_rounding_leaves_mcc_undefined():
    assert math.isnan(od.evaluate([0, 1], [1, 0], sample_weight=[10, 1e-12])["mcc"].value)
    assert od.evaluate([0, 1], [1, 0], sample_weight=[10, 1e-6])["mcc"].value == pytest.approx(-1)
