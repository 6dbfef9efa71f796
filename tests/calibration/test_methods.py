"""Each method's numbers, against scikit-learn, SciPy and real data."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit, logit, softmax
from sklearn.metrics import brier_score_loss, log_loss

import offdiag as od
from benchmarks.calibration import scikit_learn_fit
from benchmarks.calibration_choice import draw, simulate


def rows(count=2000, classes=3, sharpness=2, seed=0):
    return draw(np.random.default_rng(seed), count, classes, 1.5, sharpness=sharpness)[:2]


def test_cifar_meets_its_target(data):
    truth, proba = (np.load(data / f"cifar10_npy/cifar10_test_set_{x}.npy") for x in ("original_labels", "pyx"))
    fit = od.calibrate(truth[::2], proba=proba[::2])
    assert log_loss(truth[1::2], fit.apply(proba[1::2])) <= 0.217


def test_hpc_cv_meets_its_target(data):
    table, classes = pd.read_csv(data / "hpc_cv/hpc_cv.csv"), ["F", "L", "M", "VF"]
    fit = od.calibrate(table.obs[::2], proba=table[classes[::-1]][::2])
    assert log_loss(table.obs[1::2], fit.apply(table[classes][1::2]).to_numpy()) <= 0.725


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("method", ["temperature", "sigmoid"])
def test_a_method_agrees_with_scikit_learn(method, classes):
    truth, proba = rows(classes=classes)
    decisions = logit(proba) if method == "sigmoid" else np.log(proba)
    decisions = logit(proba[:, 1:]) if classes == 2 else decisions
    theirs = scikit_learn_fit(truth, decisions, method).predict_proba(decisions)
    assert od.calibrate(truth, proba=proba, method=method).apply(proba) == pytest.approx(theirs, abs=2e-4)


def test_the_multinomial_fit_is_near_the_unpenalised_one_with_many_rows():
    truth, proba = rows(20_000)
    proba = softmax(np.log(proba) @ [[1, 0.3, 0], [0, 0.6, 0], [0.2, 0, 1.5]] + [1, 0, -1], axis=1)
    features = np.column_stack([np.log(proba), np.ones(len(truth))])

    def loss(flat):
        stated = softmax(features @ flat.reshape(4, 3), axis=1)
        gradient = features.T @ (stated - np.eye(3)[truth])
        return -np.log(stated[np.arange(len(truth)), truth]).sum(), gradient.ravel()

    best = minimize(loss, np.zeros(12), jac=True).fun / len(truth)
    fit = od.calibrate(truth, proba=proba)
    assert fit.method == "multinomial"
    assert log_loss(truth, fit.apply(proba)) == pytest.approx(best, abs=1e-4)


def test_a_shape_that_no_sigmoid_has_gets_a_spline_that_never_falls():
    random = np.random.default_rng(0)
    z = random.uniform(-6, 6, 8000)
    true_chance = expit(np.maximum(z, -1))
    fit = od.calibrate(random.random(len(z)) < true_chance, proba=expit(z))
    assert fit.method == "spline"
    assert np.abs(fit.apply(expit(z)) - true_chance).mean() < 0.02
    assert (np.diff(fit.apply(np.linspace(0, 1, 1001))) > -1e-12).all()


@pytest.mark.parametrize("setting", [(30, 2, 3, 1), (300, 3, 2, 1), (600, 2, 1, 20)])
def test_calibrated_scores_are_left_alone(setting):
    assert simulate(setting, 40)[0] >= 0.95


def test_the_figures_after_are_not_flattered_by_a_flexible_fit():
    random = np.random.default_rng(0)
    truth, proba = random.integers(12, size=300), softmax(random.standard_normal((300, 12)), axis=1)
    fit = od.calibrate(truth, proba=proba, method="multinomial")
    assert log_loss(truth, fit.apply(proba)) < np.log(12) < fit.after["log_loss"].value


def test_a_cluster_is_held_out_whole():
    truth, proba = rows(60, classes=8, sharpness=1)
    cluster = np.arange(60).repeat(30)
    # Exact copies would be kept together even with no clusters.
    alike = np.log(proba[cluster]) + np.random.default_rng(0).normal(0, 0.01, (len(cluster), 8))
    repeated = {"y_true": truth[cluster], "logits": alike, "labels": range(8)}
    assert od.calibrate(**repeated).method == "multinomial"
    assert od.calibrate(**repeated, cluster=cluster).method == "none"


def test_before_is_what_the_scores_give():
    truth, proba = rows(classes=2)
    weight = np.random.default_rng(1).random(len(truth))
    fit = od.calibrate(truth, proba=proba[:, 1], sample_weight=weight, cluster=np.arange(len(truth)) // 4)
    assert fit.before["log_loss"].value == pytest.approx(log_loss(truth, proba, sample_weight=weight))
    assert fit.before["brier"].value == pytest.approx(brier_score_loss(truth, proba[:, 1], sample_weight=weight))
    assert fit.change["log_loss"].high < 0


@pytest.mark.parametrize("method", ["none", "temperature", None])
def test_a_shift_follows_bayes_rule(method):
    truth, proba = rows()
    wanted = np.array([0.7, 0.2, 0.1])
    plain = od.calibrate(truth, proba=proba, method=method).apply(proba) * wanted / np.bincount(truth)
    fit = od.calibrate(truth, proba=proba, method=method, prevalence=dict(enumerate(wanted)))
    assert fit.apply(proba) == pytest.approx(plain / plain.sum(axis=1, keepdims=True), abs=1e-9)
    assert fit.changed == (plain.argmax(axis=1) != proba.argmax(axis=1)).sum()


def test_a_binary_shift_moves_the_base_rate_to_the_new_one():
    fit = od.calibrate(["no", "yes"] * 20, proba=[0.5] * 40, positive="yes", prevalence={"yes": 0.02})
    assert fit.apply([0.5]) == pytest.approx([0.02])


def test_a_sample_keeps_a_rare_class_whole(monkeypatch):
    monkeypatch.setattr("offdiag.calibration.fitting.SCORES_TO_FIT", 20_000)
    random = np.random.default_rng(0)
    z = random.normal(-7, 1.5, 100_000)
    truth = random.random(len(z)) < expit(z)
    fit = od.calibrate(truth, logits=z + 0.7, method="sigmoid", interval=None)
    assert fit.apply(z + 0.7).mean() == pytest.approx(truth.mean(), rel=0.03)
    assert any("seeded sample" in note for note in fit.notes)
