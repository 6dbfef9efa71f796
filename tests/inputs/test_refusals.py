"""Bad input gets an error that names the cause and the remedy."""

import numpy as np
import pandas as pd
import pytest

import offdiag as od

Y, THREE = [0, 1, 1], np.full((3, 3), 1 / 3)
SETS = [["a", "b"], ["a"], []]


@pytest.mark.parametrize(
    ("truth", "pred", "options", "message"),
    [
        ([], [], {}, "no rows"),
        ([None], [1], {"missing": "drop"}, "all 1 were dropped"),
        (Y, [0, 1], {}, "y_true has 3 rows, but y_pred has 2"),
        (Y, None, {}, "pass predictions"),
        (None, Y, {}, "y_true is missing"),
        ("label", "pred", {}, "pass data="),
        ({0, 1}, {0, 1}, {}, "in order"),
        (3, 3, {}, "one value a row"),
        ([0, "a", 1], Y, {}, "mixes text"),
        ([object()] * 3, Y, {}, "numbers or text"),
        (Y, [0.2, 0.9, 0.6], {}, "proba="),
        (Y, [0, 1, np.inf], {}, "looks like a score"),
        (Y, THREE, {}, "proba="),
        (Y, {"a": Y, "b": Y}, {}, "use compare"),
        (np.ones((3, 4)) * 2, np.ones((3, 4)), {}, r"ravel\(\)"),
        (Y, [0, 1, 2], {"labels": [0, 1]}, "2, which labels does not list"),
        (Y, Y, {"labels": ["0", "1"]}, "mixes text"),
        (Y, Y, {"labels": [0, 1, True]}, "each class once"),
        (Y, Y, {"labels": {0, 1}}, "no order"),
        ([1, 2], [1, 2], {"names": ["a", "b"]}, "which belongs to 2"),
        (Y, Y, {"names": ["a", "a"]}, "same name"),
        (Y, Y, {"sample_weight": [1, -1, 1]}, "-1 in row 1"),
        (Y, Y, {"sample_weight": [1, np.nan, 1]}, "nan in row 1"),
        (Y, Y, {"sample_weight": [1e300] * 3}, "Rescale"),
        (Y, Y, {"sample_weight": [0, 0, 0]}, "all 3 were dropped"),
        (Y, Y, {"counts": [1, 0.5, 1]}, "sample_weight="),
        (Y, Y, {"counts": [2**62] * 3}, "limit"),
        (Y, Y, {"class_weight": "balanced"}, "prevalence="),
        (Y, Y, {"class_weight": {"0": 1, "1": 2}}, "class_weight names"),
        (Y, Y, {"prevalence": {0: 0.5, 1: 0.4, 2: 0.1}, "labels": [0, 1, 2]}, "no row has it"),
        ([0, 1, 2], Y, {"prevalence": {0: 0.5}}, "no share to 1, 2"),
        (["a", "b"], ["a", "b"], {"exclude": "B"}, "Did you mean 'b'"),
        (["a", "b"], ["a", "b"], {"ignore": "B"}, "spells it 'b'"),
        (Y, Y, {"ignore": "0"}, "mixes text"),
        (["a", "b"], ["a", "b"], {"positive": "c"}, "no class"),
        ([0, 1, 2], Y, {"positive": 1}, "suits two classes"),
        ([0, 1, 2], Y, {"task": "binary"}, "suits two classes"),
        (["a", "b"], ["a", "b"], {"costs": {"fp": 1, "fn": 2}}, "positive="),
        (Y, Y, {"costs": [1, 2]}, "square matrix"),
        (Y, Y, {"metrics": ["f1_marco"]}, "Did you mean 'f1_macro'"),
        (Y, Y, {"metrics": ["roc_auc"]}, "needs scores"),
        (Y, Y, {"metrics": ["cost"]}, "needs costs="),
        (Y, Y, {"level": 95}, "such as 0.95"),
        (Y, Y, {"missing": "skip"}, "'error', 'drop', 'wrong'"),
        (Y, Y, {"threshold": 0.3}, "acts on scores"),
        (Y, Y, {"id": [4, 5, 4]}, "id repeats: 4"),
        (Y, Y, {"cluster": [1, None, 2]}, "cluster is missing in row 1"),
        (Y, Y, {"by": [1, 2]}, r"by \(slice\) has 2"),
        (Y, Y, {"proba": Y, "threshold": 0.3}, "y_pred is given"),
        (Y, None, {"proba": Y, "logits": Y}, "one kind of score"),
        (Y, None, {"proba": [0.1, 1.2, 0.3]}, "1.2 in row 1.*logits="),
        (Y, None, {"proba": [np.nan, -1, 0.3], "missing": "drop"}, "outside"),
        (Y, None, {"proba": ["0.1", "0.2", "0.3"]}, "must hold numbers"),
        (Y, None, {"proba": [0.1, 0.2]}, "proba has 2"),
        (Y, None, {"proba": [[0.1, 0.9], [1.0], [0.5, 0.5]]}, "equally many"),
        (Y, None, {"proba": THREE}, "3 columns, but there are 2 classes"),
        ([0, 1, 2], None, {"proba": THREE * 2}, "adds up to 2"),
        ([0, 1, 2], None, {"proba": [0.1, 0.2, 0.3]}, "confidence="),
        ([1, 2, 2], None, {"proba": [0.1, 0.2, 0.3]}, "positive="),
        ([0, 1, 2], None, {"proba": THREE, "threshold": 0.4}, "binary and multilabel"),
        ([0, 1, 2], None, {"proba": pd.DataFrame(THREE, columns=["p10", "p11", "p12"])}, "do not name every class"),
        (Y, None, {"proba": pd.DataFrame({"prob_0": Y})}, "named for 0"),
        (Y, None, {"proba": pd.Series(Y, name="p(0)")}, "named for 0"),
        ("y", None, {"proba": "prob_0", "data": {"y": Y, "prob_0": Y}}, "named for 0"),
        (["fraud", "ok"], None, {"proba": {"p_not_fraud": [0.1, 0.9]}}, "none of the classes"),
        ([0, 1, -100], None, {"proba": THREE, "ignore": -100}, "3 columns, but there are 2 classes"),
        ([1, 2, 2], None, {"proba": pd.DataFrame(THREE)}, "3 columns, but there are 2 classes"),
        ([0, 1, 2], None, {"proba": pd.DataFrame(THREE), "labels": [2, 0, 1]}, "numbered from 0"),
        (Y, None, {"proba": Y, "ignore": 1}, "positive class, 1, is ignored"),
        (["ham", "spam"], None, {"proba": {"prob_ham": [0.9, 0.1]}, "positive": "spam"}, "named for 'ham'"),
        ([0, 1, 2], Y, {"names": {1: "cat", 2: "dog", 3: "bird"}}, "which belongs to 0"),
        (Y, Y, {"confidence": Y, "bins": [0.5]}, "edges in bins"),
        (["a", "b"], ["a", "b"], {"costs": {("a", "b"): 5, ("B", "a"): 2}}, "costs names 'B'"),
        ([["O", "O", "PER"], ["O"]], [["O", "PER", "PER"], ["O"]], {}, "Flatten both"),
        ([[0, 1], [0, 1]], [[0], [0, 1]], {}, "labels as sets"),
        (Y, None, {"proba": Y, "threshold": 50}, "between 0 and 1"),
        (Y, None, {"logits": [[np.inf, 0]] * 3}, "must be finite"),
        (Y, None, {"confidence": Y}, "needs y_pred"),
        (Y, None, {"scores": Y, "bins": 100}, "Pass the edges"),
        (Y, None, {"proba": Y, "bins": 100, "cluster": Y}, "exact scores"),
        (Y, None, {"scores": np.array(Y) + 2**60}, "collapse into ties"),
        (SETS, ["a", "b", "a"], {}, "one label a row"),
        (SETS, SETS, {"task": "multiclass"}, "names 2 classes"),
        (SETS, SETS, {"ignore": "a"}, "exclude="),
        (SETS, SETS, {"metrics": ["mcc"]}, "does not apply"),
        ([["a"], "b", ["c"]], SETS, {}, "'b' in row 1"),
        (Y, Y, {"task": "multilabel"}, "one label a row"),
        (np.ones((3, 2)), np.ones((3, 3)), {}, "2 columns, but y_pred has 3"),
        (pd.DataFrame({"a": Y, "b": Y}), pd.DataFrame({"a": Y, "c": Y}), {}, "same columns"),
    ],
)
def test_refusal(truth, pred, options, message):
    with pytest.raises(od.InputError, match=message):
        od.evaluate(truth, pred, **options)


@pytest.mark.parametrize("columns", [["pred cat", "pred dog"], None])
def test_a_matrix_whose_axes_are_named_differently(columns):
    frame = pd.DataFrame([[5, 1], [2, 7]], ["true cat", "true dog"] if columns else [1, 2], columns)
    with pytest.raises(od.InputError, match="alike on both"):
        od.from_confusion(frame, truth="rows")


def test_a_misspelt_option():
    with pytest.raises(TypeError, match="Did you mean 'sample_weight'"):
        od.evaluate(Y, Y, sample_weights=Y)


def test_too_many_exact_scores_are_refused_before_they_are_read():
    with pytest.raises(od.InputError, match="bins="):
        od.evaluate(np.broadcast_to(0, 10**6), proba=np.broadcast_to(0.001, (10**6, 1000)))
