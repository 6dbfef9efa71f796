"""What the drop-in promises beyond its numbers."""

import inspect
import pickle
import subprocess
import sys
import warnings

import numpy as np
import pytest
import sklearn.exceptions
import sklearn.metrics
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

import offdiag as od
import offdiag.sklearn as ours

FUNCTIONS = [name for name in ours.__all__ if name.islower()]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_signature(name):
    def described(function):
        return [(p.name, p.kind, repr(p.default)) for p in inspect.signature(function).parameters.values()]

    assert described(getattr(ours, name)) == described(getattr(sklearn.metrics, name))


@pytest.mark.parametrize("category", [sklearn.exceptions.UndefinedMetricWarning, ours.UndefinedMetricWarning])
def test_a_filter_on_either_warning_class_works(category):
    with pytest.raises(category) as raised:
        ours.precision_score([0, 1], [0, 0])
    assert isinstance(pickle.loads(pickle.dumps(raised.value)), category)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=category)
        assert ours.precision_score([0, 1], [0, 0]) == 0


def test_warnings_point_at_the_caller():
    with pytest.warns(ours.UndefinedMetricWarning) as caught:
        ours.classification_report([0, 1], [0, 0])
    assert {warning.filename for warning in caught} == {__file__}


def test_it_never_loads_scikit_learn_and_heeds_a_filter_set_later():
    script = """
import sys, warnings
import offdiag.sklearn as m
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    for name in filter(str.islower, m.__all__):
        getattr(m, name)([0, 0], [0, 0], **({"beta": 2} if name == "fbeta_score" else {}))
assert m.UndefinedMetricWarning in {w.category for w in caught}
assert not {"sklearn", "scipy", "pandas"} & set(sys.modules)

from sklearn.exceptions import UndefinedMetricWarning
warnings.simplefilter("ignore", UndefinedMetricWarning)
m.f1_score([0, 0], [0, 0])
"""
    subprocess.run([sys.executable, "-W", "error", "-c", script], check=True)


@pytest.mark.parametrize(("name", "method"), [("f1_score", "predict"), ("average_precision_score", "predict_proba")])
def test_make_scorer_takes_the_functions(name, method):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 90)
    x = rng.normal(y[:, None], 1, (90, 2))
    own, theirs = (
        cross_val_score(
            LogisticRegression(),
            x,
            y,
            cv=3,
            scoring=sklearn.metrics.make_scorer(getattr(library, name), response_method=method),
        )
        for library in (ours, sklearn.metrics)
    )
    np.testing.assert_allclose(own, theirs)


def test_bool_weights_count_the_rows_they_keep():
    assert ours.accuracy_score([0, 1, 1], [0, 1, 1], normalize=False, sample_weight=[True, True, False]) == 2


def test_a_class_whose_weight_is_zero_leaves_a_partial_area_undefined():
    with pytest.warns(ours.UndefinedMetricWarning):
        assert np.isnan(ours.roc_auc_score([0, 1], [0.2, 0.7], sample_weight=[1, 0], max_fpr=0.5))


def test_a_stored_zero_is_no_mark():
    pred = sparse.csr_array(np.array([[1, 1], [0, 1]]))
    pred.data[1] = 0
    assert ours.precision_score(np.eye(2), pred, average="micro") == 1
    assert pred.nnz == 3


def test_text_labels_find_numeric_classes_in_a_confusion_matrix():
    assert ours.confusion_matrix([0, 1, 1], [0, 1, 0], labels=["1", "0"]).tolist() == [[1, 1], [0, 1]]


def test_a_matrix_of_signs_is_never_read_as_all_marks():
    marks, scores = np.array([[1, 0], [1, 1], [0, 0], [1, 0]]), np.array([[3, 1], [1, 4], [2, 2], [4, 3]])
    signs = 2 * marks - 1
    expected = sklearn.metrics.roc_auc_score(marks, scores, average="weighted")
    assert ours.roc_auc_score(signs, scores, average="weighted") == pytest.approx(expected)
    assert ours.accuracy_score(signs, np.ones((4, 2))) == 0.25
    with pytest.raises(od.InputError, match="holds -1, 1"):
        ours.f1_score(signs, signs, average="macro")


def test_too_few_score_columns_are_refused():
    with pytest.raises(od.InputError, match="a column for each of 3"):
        ours.roc_auc_score(np.eye(3), np.eye(3)[:, :2])
