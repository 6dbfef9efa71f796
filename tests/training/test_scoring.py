import math
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import metrics
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import offdiag as od


@pytest.mark.parametrize(
    ("task", "model", "ours", "theirs"),
    [
        ("binary", LogisticRegression(), "f1", "f1"),
        ("binary", LogisticRegression(), "brier", "neg_brier_score"),
        ("binary", LogisticRegression(), "average_precision", "average_precision"),
        ("binary", RidgeClassifier(), "roc_auc", "roc_auc"),
        ("multiclass", LogisticRegression(), "f1_macro", "f1_macro"),
        ("multiclass", LogisticRegression(), "log_loss", "neg_log_loss"),
        ("multiclass", LogisticRegression(), "roc_auc_macro", "roc_auc_ovr"),
        ("multiclass", RidgeClassifier(), "top2_accuracy", "top_k_accuracy"),
        ("multilabel", KNeighborsClassifier(), "roc_auc_macro", "roc_auc"),
        ("multilabel", OneVsRestClassifier(LogisticRegression()), "average_precision_macro", "average_precision"),
        ("multilabel", KNeighborsClassifier(), "f1_micro", "f1_micro"),
    ],
)
def test_scores_equal_scikit_learns(request, task, model, ours, theirs):
    X, y = request.getfixturevalue(task)
    scorer = pickle.loads(pickle.dumps(od.scorer(ours)))
    expected = cross_val_score(model, X, y, scoring=theirs, cv=3)
    np.testing.assert_allclose(cross_val_score(model, X, y, scoring=scorer, cv=3), expected)


def test_the_positive_class_can_be_the_first(binary):
    X, y = binary[0], np.array(["ok", "fraud"])[binary[1]]
    model = RidgeClassifier().fit(X, y)
    expected = metrics.average_precision_score(y == "fraud", -model.decision_function(X))
    assert od.scorer("average_precision", positive="fraud")(model, X, y) == pytest.approx(expected)
    with pytest.raises(od.InputError, match="positive="):
        od.scorer("f1")(model, X, y)


def test_a_threshold_replaces_predict(binary):
    X, y = binary
    model = LogisticRegression().fit(X, y)
    expected = metrics.recall_score(y, model.predict_proba(X)[:, 1] >= 0.2)
    assert od.scorer("recall", threshold=0.2)(model, X, y) == pytest.approx(expected)


def test_a_fold_may_lack_a_class(multiclass):
    X, y = multiclass
    rest = y != "c10"
    model = LogisticRegression().fit(X, y)
    expected = metrics.log_loss(y[rest], model.predict_proba(X[rest]), labels=model.classes_)
    assert od.scorer("log_loss")(model, X[rest], y[rest]) == pytest.approx(-expected)
    for model in (LogisticRegression().fit(X[rest], y[rest]), RidgeClassifier().fit(X[rest], y[rest])):
        expected = metrics.roc_auc_score(y == "c2", model.decision_function(X))
        assert od.scorer("roc_auc", label="c2")(model, X, y) == pytest.approx(expected)
        assert od.scorer("roc_auc", label="c10")(model, X, y) == 0.5


def test_an_ordinal_metric_follows_a_categoricals_order(multiclass):
    X, y = multiclass
    model, order = LogisticRegression().fit(X, y), ["c10", "c1", "c2"]
    expected = metrics.cohen_kappa_score(y, model.predict(X), labels=order, weights="quadratic")
    assert od.scorer("kappa_quadratic")(model, X, pd.Categorical(y, order, True)) == pytest.approx(expected)


def test_an_undefined_score_warns(binary):
    X, y = binary
    model = DummyClassifier().fit(X, y)
    with pytest.warns(UndefinedMetricWarning, match="scores 0.0"):
        assert od.scorer("precision")(model, X, y) == 0
    with pytest.warns(UndefinedMetricWarning, match="scores nan"):
        assert math.isnan(od.scorer("roc_auc")(model, X[y == 0], y[y == 0]))


def test_a_users_own_loss_works_in_other_processes(binary):
    @od.metric(higher_is_better=False)
    def fold_miss_rate(tp, fn):
        return fn / (tp + fn)

    scoring = {"own": od.scorer("fold_miss_rate_macro"), "recall": "recall_macro"}
    search = GridSearchCV(LogisticRegression(), {"C": [1e-4, 1]}, scoring=scoring, refit="own", n_jobs=2, cv=2)
    results = search.fit(*binary).cv_results_
    np.testing.assert_allclose(results["mean_test_own"], results["mean_test_recall"] - 1)
    assert search.best_params_ == {"C": 1}


@pytest.mark.parametrize("routing", [False, True])
def test_a_search_passes_on_its_weights(binary, routing):
    X, y = binary
    with sklearn.config_context(enable_metadata_routing=routing):
        model, theirs = LogisticRegression(), metrics.get_scorer("accuracy")
        if routing:
            model.set_fit_request(sample_weight=True)
            theirs.set_score_request(sample_weight=True)
        scoring = {"ours": od.scorer("accuracy"), "theirs": theirs}
        search = GridSearchCV(model, {"C": [1]}, scoring=scoring, refit=False).fit(X, y, sample_weight=1 + 4 * y)
    assert search.cv_results_["mean_test_ours"] == pytest.approx(search.cv_results_["mean_test_theirs"])


def test_scores_for_pairs_of_classes_are_not_taken_for_classes(multiclass):
    with pytest.raises(od.InputError, match="a column for each class"):
        od.scorer("roc_auc_macro")(SVC(decision_function_shape="ovo").fit(*multiclass), *multiclass)


def test_a_missing_extra_says_what_to_install(monkeypatch, binary):
    for name in ("sklearn", "sklearn.utils"):
        monkeypatch.setitem(sys.modules, name, None)
    for call in (lambda: od.scorer("f1"), lambda: od.cross_validate(None, *binary)):
        with pytest.raises(ModuleNotFoundError, match=r"offdiag\[sklearn\]"):
            call()


def test_the_label_may_come_by_position():
    assert repr(od.scorer("recall", "cat")) == "scorer('recall', label='cat')"


class Saturated(LogisticRegression):
    """Its probabilities round to 0 and 1, so they rank worse than its decision_function."""

    def predict_proba(self, X):
        return np.eye(len(self.classes_))[super().predict_proba(X).argmax(axis=1)]


@pytest.mark.parametrize(
    ("task", "ours", "theirs"),
    [
        ("binary", "roc_auc", "roc_auc"),
        ("binary", "auroc", "roc_auc"),
        ("binary", "average_precision", "average_precision"),
        ("binary", "brier", "neg_brier_score"),
        ("multiclass", "roc_auc_macro", "roc_auc_ovr"),
        ("multiclass", "auroc_macro", "roc_auc_ovr"),
        ("multiclass", "average_precision_macro", "average_precision"),
        ("multiclass", "top2_accuracy", "top_k_accuracy"),
    ],
)
def test_a_model_with_both_kinds_of_score_is_asked_for_the_one_that_scikit_learn_asks_for(request, task, ours, theirs):
    X, y = request.getfixturevalue(task)
    model = Saturated().fit(X, y)
    assert od.scorer(ours)(model, X, y) == pytest.approx(metrics.get_scorer(theirs)(model, X, y))


@pytest.mark.parametrize("request_", [False, "for_score"])
def test_set_score_request_routes_the_weights_as_for_scikit_learns_scorers(binary, request_):
    X, y = binary
    with pytest.raises(od.InputError, match="enable_metadata_routing=True"):
        od.scorer("accuracy").set_score_request(sample_weight=request_)
    params = {"sample_weight": 1 + y} | ({"for_score": 1 + 9 * y} if request_ else {})
    with sklearn.config_context(enable_metadata_routing=True):
        model = LogisticRegression().set_fit_request(sample_weight=True)
        ours, theirs = (
            cross_val_score(model, X, y, scoring=scorer.set_score_request(sample_weight=request_), params=params)
            for scorer in (od.scorer("accuracy"), metrics.get_scorer("accuracy"))
        )
    np.testing.assert_allclose(ours, theirs)
