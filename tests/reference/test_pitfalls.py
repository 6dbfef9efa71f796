"""Wrong answers that users of other tools have reported, each with the right one."""

import math
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import offdiag as od
from tests.samples import close


def test_names_are_not_attached_by_position():
    with pytest.raises(od.InputError, match=r"mapping.*labels="):
        od.evaluate(["spam", "spam", "ham"], ["spam", "ham", "ham"], names=["spam", "ham"])


def test_an_absent_class_does_not_shift_names():
    report = od.evaluate([0, 2, 2], [0, 2, 0], names=["a", "b", "c"])
    assert [report["recall", name].value for name in "abc"] == close([1, math.nan, 0.5])


def test_the_positive_class_is_not_guessed():
    truth, proba = ["fraud", "fraud", "ok", "ok"], [0.9, 0.8, 0.2, 0.1]
    with pytest.raises(od.InputError, match="positive="):
        od.evaluate(truth, proba=proba)
    assert od.evaluate(truth, proba=proba, positive="fraud")["roc_auc"].value == 1


def test_axes():
    report = od.evaluate([1, 1, 1, 0], [1, 0, 0, 0])
    assert (report["precision"].value, report["recall"].value) == (1, 1 / 3)
    assert report.confusion.to_numpy().tolist() == [[1, 0], [2, 1]]
    assert "true \\ predicted" in str(report)


def test_a_pandas_index_is_not_ignored():
    truth = pd.Series([0, 1, 1])
    with pytest.raises(od.InputError, match="index"):
        od.evaluate(truth, truth[::-1])
    assert od.evaluate(pd.Series([0, 1, 1], index=[7, 2, 9]), truth)["accuracy"].value == 1


def test_logits_are_not_guessed_per_batch():
    assert od.Tally().update([1], logits=[0.1]).update([0], logits=[-1]).report()["roc_auc"].value == 1


@pytest.mark.parametrize("truth", [[1, 1, 0, 0], [1, 0, 1, 0]])
def test_ties_do_not_depend_on_row_order(truth):
    report = od.evaluate(truth, scores=[0.9, 0.5, 0.5, 0.1])
    assert [report["roc_auc"].value, report["average_precision"].value] == close([0.875, 5 / 6])


def test_one_class_keeps_the_declared_matrix():
    assert od.evaluate([0, 0, 0], [0, 0, 0], labels=[0, 1]).confusion.to_numpy().tolist() == [[3, 0], [0, 0]]


def test_declared_classes_stay_out_of_averages():
    assert od.evaluate([0, 1, 1], [0, 1, 1], labels=range(4))["f1_macro"].value == 1


def test_a_class_that_is_only_predicted():
    report = od.evaluate([0, 0, 1, 1], [0, 0, 1, 2])
    assert (report["balanced_accuracy"].value, report["recall_macro"].value) == (0.75, 0.5)
    assert any("never in the truth: 2" in note for note in report.notes)
    assert report.confusion.top() == [(1, 2, 1)]


def test_zero_over_zero_is_undefined():
    mcc = od.evaluate([1, 1, 1], [1, 1, 1])["mcc"]
    assert math.isnan(mcc.value)
    assert "one class" in mcc.reason


def test_nan_fails_a_gate():
    assert od.check(od.evaluate([0, 0], proba=[0.2, 0.9]), "roc_auc >= 0.8").status == "fail"


def test_accuracy_is_not_averaged():
    report = od.evaluate([0, 0, 0, 1], [0, 0, 0, 0])
    assert (report["accuracy"].value, report["balanced_accuracy"].value) == (0.75, 0.5)


def test_types():
    assert (
        od.evaluate([1, 0], [1.0, 0.0])["accuracy"].value == od.evaluate([1, 0], [True, False])["accuracy"].value == 1
    )
    with pytest.raises(od.InputError, match="mixes text"):
        od.evaluate([1, 0], ["1", "0"])


def test_nan_is_no_class():
    with pytest.raises(od.InputError, match=r"row 2.*missing="):
        od.evaluate(["a", "b", math.nan], ["a", "b", "a"])
    with pytest.raises(od.InputError, match=r"proba .* row 1.*missing="):
        od.evaluate([0, 1], proba=[0.1, math.nan])


def test_one_hot():
    report = od.evaluate(np.eye(3)[[0, 1, 2, 2]], np.eye(3)[[0, 1, 2, 1]])
    assert (report.task, report["accuracy"].value) == ("multiclass", 0.75)
    assert "one-hot" in report.notes[0]


def test_lists_of_labels():
    report = od.evaluate([["a", "b"], ["c"]], [["a"], ["b", "c"]])
    assert [report[name].value for name in ("f1_micro", "f1_macro", "f1_samples", "accuracy")] == close(
        [2 / 3] * 3 + [0]
    )


def test_a_perfect_score_has_an_interval():
    assert od.evaluate([0, 1] * 5, [0, 1] * 5)["accuracy"].low == close(0.7, 0.03)


def test_an_interval_stays_in_range():
    auc = od.evaluate([0, 0, 0, 1, 1, 1], scores=[0.1, 0.2, 0.6, 0.5, 0.8, 0.9])["roc_auc"]
    assert 0 <= auc.low < auc.value == close(8 / 9)
    assert auc.high <= 1


def test_a_large_label_takes_no_memory():
    str(od.evaluate([1], [1]))
    tracemalloc.start()
    str(od.evaluate([999_999], [999_999]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200_000


def test_a_row_repeated_across_shards():
    shards = [od.Tally().update([0, 1], [1, 1], id=[0, 2]), od.Tally().update([1, 0], [1, 1], id=[1, 0])]
    with pytest.raises(od.InputError, match="id repeats: 0"):
        shards[0] + shards[1]


@pytest.mark.parametrize("weights", [[1, 5], {0: 1, 1: 5}])
def test_class_weights_passed_as_row_weights(weights):
    with pytest.raises(od.InputError, match="class_weight="):
        od.evaluate([0, 1, 1], [0, 1, 0], sample_weight=weights)


def test_no_infinite_threshold():
    with pytest.raises(od.InputError, match="do not separate"):
        od.choose_threshold([0, 1], scores=[0.5, 0.5])
