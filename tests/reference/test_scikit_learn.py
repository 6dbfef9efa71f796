"""Values agree with scikit-learn's, weighted or not, ties included."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from sklearn import metrics
from sklearn.calibration import calibration_curve

import offdiag as od
from tests.samples import close, multilabel, single_label

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:sklearn")
SEEDS = st.integers(0, 10**6)
PER_CLASS = {
    "precision": metrics.precision_score,
    "recall": metrics.recall_score,
    "f1": metrics.f1_score,
    "f2": partial(metrics.fbeta_score, beta=2),
    "f0.5": partial(metrics.fbeta_score, beta=0.5),
    "jaccard": metrics.jaccard_score,
}
OVERALL = {
    "accuracy": metrics.accuracy_score,
    "hamming_loss": metrics.hamming_loss,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "mcc": metrics.matthews_corrcoef,
    "kappa": metrics.cohen_kappa_score,
    # Every grade that is drawn is listed, since scikit-learn would close the gap that an absent one leaves.
    "kappa_linear": partial(metrics.cohen_kappa_score, weights="linear", labels=range(-2, 5)),
    "kappa_quadratic": partial(metrics.cohen_kappa_score, weights="quadratic", labels=range(-2, 5)),
}


def agree(report, name, expected):
    assert report[name].value == close(expected, 1e-10), name


@given(
    st.lists(st.tuples(st.integers(-2, 4), st.integers(-2, 4), st.floats(0.01, 50)), min_size=1, max_size=40),
    st.booleans(),
)
def test_label_metrics(rows, weighted):
    truth, pred, weights = zip(*rows, strict=True)
    given = {"sample_weight": weights if weighted else None}
    # A true -1 that is never predicted is taken for "no label", unless it is listed.
    labels = sorted({*truth, *pred}) if -1 in set(truth) - set(pred) else None
    report = od.evaluate(truth, pred, labels=labels, **given)
    assert report.confusion.to_numpy() == close(metrics.confusion_matrix(truth, pred, **given), 1e-10)
    for name, function in PER_CLASS.items():
        for average in ("macro", "micro", "weighted"):
            agree(report, f"{name}_{average}", function(truth, pred, average=average, zero_division=0, **given))
        ours = [np.nan_to_num(report[name, label].value) for label in report.labels]
        assert ours == close(function(truth, pred, average=None, zero_division=0, **given), 1e-10)
    for name, function in OVERALL.items():
        undefined = (
            min(len(set(truth)), len(set(pred))) < 2 if name == "mcc" else "kappa" in name and len(report.labels) < 2
        )
        # Listed classes are one step apart.
        stated = {"labels": labels} if labels and name.startswith("kappa_") else {}
        agree(report, name, np.nan if undefined else function(truth, pred, **given, **stated))


@given(SEEDS)
def test_metrics_that_scikit_learn_lacks(seed):
    rows = single_label(seed)
    report = od.evaluate(rows.truth, rows.pred, class_weight=[1, 2, 3, 4], costs=np.arange(16).reshape(4, 4))
    tn, fp, fn, tp = metrics.multilabel_confusion_matrix(rows.truth, rows.pred).reshape(-1, 4).T
    agree(report, "specificity_macro", np.mean(tn / (tn + fp)))
    agree(report, "npv_micro", tn.sum() / (tn + fn).sum())
    agree(report, "gmean", stats.gmean(tp / (tp + fn)))
    agree(report, "recall_custom", np.average(tp / (tp + fn), weights=[1, 2, 3, 4]))
    agree(report, "cost", np.mean(4 * rows.truth + rows.pred))


@given(SEEDS, st.booleans(), st.booleans(), st.sampled_from([3, 7]))
def test_multiclass_scores(seed, ties, weighted, classes):
    rows = single_label(seed, classes=classes, ties=ties)
    given, one_hot = {"sample_weight": rows.weights if weighted else None}, np.eye(classes)[rows.truth]
    report = od.evaluate(rows.truth, proba=rows.proba, **given)
    for average in ("macro", "micro", "weighted"):
        agree(report, f"roc_auc_{average}", metrics.roc_auc_score(one_hot, rows.proba, average=average, **given))
        agree(
            report,
            f"average_precision_{average}",
            metrics.average_precision_score(one_hot, rows.proba, average=average, **given),
        )
    agree(report, "log_loss", metrics.log_loss(rows.truth, rows.proba, **given))
    agree(report, "brier", metrics.brier_score_loss(rows.truth, rows.proba, **given))
    agree(report, "top2_accuracy", metrics.top_k_accuracy_score(rows.truth, rows.proba, k=2, **given))
    agree(report, "accuracy", metrics.accuracy_score(rows.truth, rows.proba.argmax(axis=1), **given))
    if not weighted:
        agree(report, "roc_auc_ovo", metrics.roc_auc_score(rows.truth, rows.proba, multi_class="ovo"))


@given(SEEDS, st.booleans(), st.booleans(), st.booleans())
def test_binary_scores_and_curves(seed, ties, weighted, both_columns):
    rows = single_label(seed, classes=2, ties=ties)
    given, scores = {"sample_weight": rows.weights if weighted else None}, rows.proba[:, 1]
    report = od.evaluate(rows.truth, proba=rows.proba if both_columns else scores, **given)
    agree(report, "roc_auc", metrics.roc_auc_score(rows.truth, scores, **given))
    agree(report, "average_precision", metrics.average_precision_score(rows.truth, scores, **given))
    agree(
        report,
        ("average_precision", 0),
        metrics.average_precision_score(1 - rows.truth, rows.proba[:, 0] if both_columns else -scores, **given),
    )
    agree(report, "log_loss", metrics.log_loss(rows.truth, scores, **given))
    agree(report, "brier", metrics.brier_score_loss(rows.truth, scores, **given))
    for ours, theirs in zip(
        report.curve("roc").values(),
        metrics.roc_curve(rows.truth, scores, drop_intermediate=False, **given),
        strict=True,
    ):
        assert ours == close(theirs)
    precision, recall, _ = metrics.precision_recall_curve(rows.truth, scores, **given)
    assert report.curve("pr").precision == close(precision[-2::-1])
    assert report.curve("pr").recall == close(recall[-2::-1])
    if not (weighted or ties):
        observed, stated = calibration_curve(rows.truth, scores, n_bins=10)
        assert report.curve("reliability").observed == close(observed)
        agree(report, "ece", np.average(np.abs(observed - stated), weights=report.curve("reliability").rows))


@given(SEEDS, st.sampled_from([2, 5]))
def test_logits_mean_their_softmax(seed, classes):
    rows = single_label(seed, classes=classes)
    logits = np.log(rows.proba) + 10 * rows.weights[:, None]
    ours, theirs = (
        od.evaluate(rows.truth, logits=logits),
        od.evaluate(rows.truth, proba=special.softmax(logits, axis=1)),
    )
    for name in ("accuracy", "roc_auc_macro", "roc_auc_micro", "average_precision_macro", "log_loss", "brier", "ece"):
        agree(ours, name, theirs[name].value)


@given(SEEDS, st.booleans())
def test_multilabel(seed, weighted):
    rows = multilabel(seed)
    given = {"sample_weight": rows.weights if weighted else None}
    report = od.evaluate(rows.truth, rows.pred, proba=rows.proba, **given)
    assert report.confusion.to_numpy() == close(metrics.multilabel_confusion_matrix(rows.truth, rows.pred, **given))
    for average in ("macro", "micro", "weighted", "samples"):
        for name, function in PER_CLASS.items():
            agree(
                report, f"{name}_{average}", function(rows.truth, rows.pred, average=average, zero_division=0, **given)
            )
    for average in ("macro", "micro", "weighted"):
        agree(report, f"roc_auc_{average}", metrics.roc_auc_score(rows.truth, rows.proba, average=average, **given))
        agree(
            report,
            f"average_precision_{average}",
            metrics.average_precision_score(rows.truth, rows.proba, average=average, **given),
        )
    for name in ("accuracy", "hamming_loss"):
        agree(report, name, OVERALL[name](rows.truth, rows.pred, **given))
    losses = [metrics.log_loss(rows.truth[:, at], rows.proba[:, at], **given) for at in range(4)]
    agree(report, "log_loss", np.mean(losses))


def test_exclude_ignore_and_prevalence():
    rows = single_label()
    excluded, kept = od.evaluate(rows.truth, rows.pred, exclude=0), rows.truth != 0
    ignored = od.evaluate(rows.truth, rows.pred, ignore=0)
    for average in ("macro", "micro", "weighted"):
        f1 = partial(metrics.f1_score, labels=[1, 2, 3], average=average)
        agree(excluded, f"f1_{average}", f1(rows.truth, rows.pred))
        agree(ignored, f"f1_{average}", f1(rows.truth[kept], rows.pred[kept]))
    mix = np.array([0.7, 0.1, 0.1, 0.1])
    weights = (mix / np.bincount(rows.truth))[rows.truth]
    shifted = od.evaluate(rows.truth, rows.pred, proba=rows.proba, prevalence=dict(enumerate(mix)))
    agree(
        shifted,
        "precision_macro",
        metrics.precision_score(rows.truth, rows.pred, average="macro", sample_weight=weights),
    )
    agree(shifted, "log_loss", metrics.log_loss(rows.truth, rows.proba, sample_weight=weights))
    agree(
        od.evaluate(rows.truth, rows.pred, prevalence="balanced"),
        "accuracy",
        metrics.balanced_accuracy_score(rows.truth, rows.pred),
    )


def test_fowlkes_mallows():
    rows = single_label()
    precision, recall, _, _ = metrics.precision_recall_fscore_support(rows.truth, rows.pred)
    agree(od.evaluate(rows.truth, rows.pred), "fowlkes_mallows_macro", np.sqrt(precision * recall).mean())


@pytest.mark.parametrize("positives", [8191, 8192])
def test_ranking_on_each_side_of_the_limit_of_narrow_slots(positives):
    truth = np.arange(20_000) < positives
    scores = np.random.default_rng(0).normal(size=20_000) + truth
    report = od.evaluate(truth, scores=scores)
    assert report["average_precision"].value == close(metrics.average_precision_score(truth, scores))
