"""Bad input raises the kinds of error that scikit-learn raises."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tests.sklearn.differential import agree

Y = [0, 1, 1, 0]
MATRIX = np.array([[0, 1], [1, 1], [1, 0], [0, 0]])
THREE = [0, 1, 2, 2]
PROBA = np.array([[0.5, 0.3, 0.2], [0.1, 0.6, 0.3], [0.2, 0.2, 0.6], [0.4, 0.3, 0.3]])
ONE_OF_EACH = ["accuracy_score", "confusion_matrix", "f1_score", "roc_auc_score", "roc_curve"]


def refused(name, *args, **options):
    return isinstance(agree(name, *args, **options), Exception)


@pytest.mark.parametrize("name", [*ONE_OF_EACH, "classification_report", "average_precision_score"])
@pytest.mark.parametrize(
    "truth",
    [
        [0, 1],
        [0, 1, 0.5, 1],
        [0, 1, np.nan, 1],
        [0, 1, np.inf, 1],
        [0, 1, None, 1],
        ["a", None, "b", "a"],
        [b"a", b"b", b"a", b"a"],
        [1j, 0, 1, 0],
        [[0], [1, 2], [], [1]],
        [[0, 1], [1, 2], [0, 0], [1, 1]],
        np.array(Y, object),
        np.zeros((4, 2, 2)),
        pd.Series(["a", None, "b", "a"]),
        pd.Series([0, None, 1, 1], dtype="Int64"),
        sparse.csr_array(np.array(Y)[:, None]),
        MATRIX,
        "0110",
        None,
        1,
        iter(Y),
    ],
    ids=lambda value: type(value).__name__,
)
def test_bad_truth(name, truth):
    assert refused(name, truth, Y)


@pytest.mark.parametrize("name", ONE_OF_EACH)
@pytest.mark.parametrize(
    "weights", [[1, 2], [0, 0, 0, 0], [1, np.nan, 1, 1], [1, np.inf, 1, 1], np.ones((4, 2)), 2.0, "balanced"]
)
def test_bad_weights(name, weights):
    assert refused(name, Y, Y, sample_weight=weights)


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_no_rows(name):
    assert refused(name, [], [])


@pytest.mark.parametrize(
    ("name", "truth", "other", "options"),
    [
        ("accuracy_score", Y, ["0", "1", "1", "0"], {}),
        ("accuracy_score", {0, 1}, {0, 1}, {}),
        ("accuracy_score", Y, Y, {"normalize": 1}),
        ("accuracy_score", Y, Y, {"sample_weight": [1, -1, 1, -1]}),
        ("accuracy_score", Y, Y, {"sample_weight": np.ones((4, 1))}),
        ("accuracy_score", MATRIX, np.ones((4, 3)), {}),
        ("balanced_accuracy_score", Y, Y, {"adjusted": "yes"}),
        ("balanced_accuracy_score", MATRIX, MATRIX, {}),
        ("classification_report", Y, Y, {"digits": -1}),
        ("classification_report", Y, Y, {"digits": 2.0}),
        ("classification_report", Y, Y, {"output_dict": None}),
        ("classification_report", Y, Y, {"target_names": "ab"}),
        ("classification_report", Y, Y, {"target_names": ["a"]}),
        ("classification_report", Y, Y, {"target_names": [1, 2]}),
        ("cohen_kappa_score", Y, Y, {"weights": "cubic"}),
        ("cohen_kappa_score", Y, Y, {"replace_undefined_by": 2}),
        ("cohen_kappa_score", Y, Y, {"labels": [5]}),
        ("confusion_matrix", Y, Y, {"normalize": True}),
        ("confusion_matrix", Y, Y, {"labels": []}),
        ("confusion_matrix", Y, Y, {"labels": 1}),
        ("confusion_matrix", sparse.csr_array(MATRIX), MATRIX, {}),
        ("f1_score", Y, Y, {"average": "mean"}),
        ("f1_score", Y, Y, {"pos_label": [1]}),
        ("f1_score", Y, Y, {"pos_label": "1"}),
        ("f1_score", Y, Y, {"zero_division": 0.5}),
        ("f1_score", Y, Y, {"zero_division": "nan"}),
        ("f1_score", MATRIX, MATRIX, {"labels": [-1], "average": None}),
        ("fbeta_score", Y, Y, {"beta": -1}),
        ("fbeta_score", Y, Y, {"beta": np.nan}),
        ("matthews_corrcoef", MATRIX, MATRIX, {}),
        ("multilabel_confusion_matrix", Y, Y, {"samplewise": 0}),
        ("precision_recall_fscore_support", Y, Y, {"warn_for": "recall"}),
        ("average_precision_score", Y, Y, {"pos_label": None}),
        ("average_precision_score", Y, Y, {"average": "binary"}),
        ("average_precision_score", THREE, PROBA, {"pos_label": 2}),
        ("average_precision_score", MATRIX, MATRIX, {"pos_label": 0}),
        ("average_precision_score", THREE, PROBA[:, 0], {}),
        ("precision_recall_curve", Y, Y, {"drop_intermediate": None}),
        ("roc_curve", Y, [0, 1, np.nan, 1], {}),
        ("roc_curve", Y, [0, 1, np.inf, 1], {}),
        ("roc_curve", Y, MATRIX, {}),
        ("roc_auc_score", Y, ["a", "b", "c", "d"], {}),
        ("roc_auc_score", Y, MATRIX, {}),
        ("roc_auc_score", Y, Y, {"max_fpr": 0}),
        ("roc_auc_score", Y, Y, {"max_fpr": 1.5}),
        ("roc_auc_score", Y, Y, {"multi_class": None}),
        ("roc_auc_score", MATRIX + 1, MATRIX, {}),
        ("roc_auc_score", THREE, PROBA, {}),
        ("roc_auc_score", THREE, PROBA[:, 0], {"multi_class": "ovr"}),
        ("roc_auc_score", THREE, PROBA * 1.001, {"multi_class": "ovr"}),
        ("roc_auc_score", THREE, PROBA, {"multi_class": "ovr", "max_fpr": 0.5}),
        ("roc_auc_score", THREE, PROBA, {"multi_class": "ovo", "average": None}),
        ("roc_auc_score", THREE, PROBA, {"multi_class": "ovr", "labels": [2, 1, 0]}),
        ("roc_auc_score", THREE, PROBA, {"multi_class": "ovr", "labels": [0, 1, 1]}),
        ("roc_auc_score", THREE, PROBA, {"multi_class": "ovr", "labels": [0, 1, 3]}),
        ("roc_auc_score", THREE, PROBA, {"multi_class": "ovr", "labels": [0, 1, 2, 3]}),
    ],
)
def test_bad_arguments(name, truth, other, options):
    assert refused(name, truth, other, **options)
