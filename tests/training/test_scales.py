"""Ranking metrics of out-of-fold scores, where the folds' models score on different scales."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_predict, cross_val_score

import offdiag as od

X, Y = make_classification(300, 5, weights=[0.8], random_state=0)
# So strong a penalty leaves each fold's probabilities close around its own share of positive rows.
FLAT, FOLDS = LogisticRegression(C=1e-5), KFold(5)
BY_FOLD = cross_val_score(FLAT, X, Y, cv=FOLDS, scoring="roc_auc").mean()
PROBA = cross_val_predict(FLAT, X, Y, cv=FOLDS, method="predict_proba")[:, 1]


@pytest.mark.parametrize("metrics", [None, ["roc_auc"]])
def test_the_auc_is_that_of_the_models_and_not_of_their_mixture(metrics):
    assert roc_auc_score(Y, PROBA) < BY_FOLD - 0.2
    report = od.cross_validate(FLAT, X, Y, cv=FOLDS, metrics=metrics)
    assert report["roc_auc"].value == pytest.approx(BY_FOLD, abs=0.02)
    assert "rank within its fold" in " ".join(report.notes)
    assert "log_loss" not in report


def test_metrics_of_probabilities_then_need_a_call_of_their_own():
    with pytest.raises(od.InputError, match="a call of their own"):
        od.cross_validate(FLAT, X, Y, cv=FOLDS, metrics=["roc_auc", "log_loss"])
    report = od.cross_validate(FLAT, X, Y, cv=FOLDS, metrics=["log_loss"])
    assert report["log_loss"].value == pytest.approx(log_loss(Y, PROBA))


def test_a_learning_curve_is_mended_too():
    curve = od.learning_curve(FLAT, X, Y, cv=FOLDS, metrics=["roc_auc"], train_sizes=[0.5, 1.0])
    smaller, larger = curve.validation["roc_auc"]
    assert larger.value == pytest.approx(BY_FOLD, abs=0.02)
    assert curve.gain["roc_auc"].value == pytest.approx(larger - smaller)


def test_leaving_one_out_does_not_rank_a_constant_model_backwards():
    rows = {"X": X[:40], "y": Y[:40]}
    assert "roc_auc" not in od.cross_validate(DummyClassifier(), **rows, cv=LeaveOneOut())
    with pytest.raises(od.InputError, match="cv=5"):
        od.cross_validate(DummyClassifier(), **rows, cv=LeaveOneOut(), metrics="roc_auc")
    assert od.cross_validate(DummyClassifier(), **rows, cv=5, metrics="roc_auc")["roc_auc"].value == pytest.approx(
        0.5, abs=0.06
    )


class FirstColumn(ClassifierMixin, BaseEstimator):
    """The same model on every fold, so its scores always pool."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return (X[:, 0] > 0).astype(int)

    def decision_function(self, X):
        return X[:, 0]


def test_scores_that_pool_are_left_alone_however_weak_the_model():
    random = np.random.default_rng(0)
    for _ in range(100):
        y = np.arange(random.integers(30, 300)) % random.integers(2, 5) == 0
        scores = random.normal(size=len(y)) + random.uniform(-1, 2) * y
        report = od.cross_validate(FirstColumn(), scores[:, None], y.astype(int))
        assert report["roc_auc"].value == pytest.approx(roc_auc_score(y, scores))
