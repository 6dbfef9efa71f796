import math

import numpy as np
import pytest
from sklearn import metrics

import offdiag as od
from offdiag.metrics import custom, registry
from tests.samples import close, numbers, single_label

ROWS = single_label(rows=200, classes=3)


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    for module, name in ((registry, "_declared"), (registry, "_found"), (custom, "_own")):
        monkeypatch.setattr(module, name, dict(getattr(module, name)))


def test_a_formula_of_counts_works_everywhere():
    @od.metric(range=(0, 1))
    def dice(tp, fp, fn):
        return 2 * tp / (2 * tp + fp + fn)

    report = od.evaluate(ROWS.truth, ROWS.pred, metrics=[dice], by=np.arange(200) % 2)
    assert numbers(report["dice_macro"]) == close(numbers(report["f1_macro"]))
    assert report.slices[1]["dice", 2].value == close(report.slices[1]["f1", 2].value)
    assert "dice" in str(report)
    assert od.check(report, "dice[*] > 0.3").passed
    difference = od.compare(ROWS.truth, {"a": ROWS.pred, "b": ROWS.truth})["b"]
    assert numbers(difference["dice_macro"]) == close(numbers(difference["f1_macro"]))
    pair = {"y_true": ROWS.truth == 0, "proba": ROWS.proba[:, 0]}
    assert od.choose_threshold(goal="dice", **pair).threshold == od.choose_threshold(goal="f1", **pair).threshold


def test_a_formula_written_for_single_numbers():
    @od.metric
    def root_hits(tp):
        return math.sqrt(tp) if tp > 0 else 0

    estimate = od.evaluate([0, 0, 0, 0, 1], [0, 0, 0, 0, 0])["root_hits", 0]
    assert estimate.low < estimate.value == 2 < estimate.high


def from_matrix(matrix):
    return np.trace(matrix) / matrix.sum()


def from_rows(y_true, y_pred):
    return np.mean(y_true == y_pred)


@pytest.mark.parametrize("function", [from_matrix, from_rows, metrics.accuracy_score])
@pytest.mark.parametrize("cluster", [None, np.arange(200) // 4])
def test_a_function_of_the_matrix_or_the_rows(function, cluster):
    od.metric(function, name="mine", range=(0, 1))
    report = od.evaluate(ROWS.truth, ROWS.pred, cluster=cluster)
    assert numbers(report["mine"]) == close(numbers(report["accuracy"]), 0.002)


def test_a_function_of_probabilities():
    @od.metric(range=(0, 2), higher_is_better=False)
    def squared_error(y_true, proba, sample_weight):
        return np.average(((proba - np.eye(3)[y_true]) ** 2).sum(axis=1), weights=sample_weight)

    forward, backward = (od.evaluate(ROWS.truth[::way], proba=ROWS.proba[::way]) for way in (1, -1))
    assert numbers(forward["squared_error"]) == close(numbers(forward["brier"]), 0.015)
    assert numbers(forward["squared_error"]) == close(numbers(backward["squared_error"]))


def test_a_metric_under_the_name_of_an_alias_wins():
    report = od.evaluate(ROWS.truth, ROWS.pred)
    assert report["iou_macro"] == report["macro_iou"] == report["jaccard_macro"]
    od.metric(lambda tp, fn: tp / (tp + fn), name="iou")
    od.metric(from_matrix, name="macro_f1")
    assert report["iou_macro"].value == close(report["recall_macro"].value)
    assert report["macro_f1"].value == close(report["accuracy"].value)
    with pytest.raises(od.InputError, match="no metric 'macro_iou'"):
        report["macro_iou"]


def test_refusals():
    with pytest.raises(od.InputError, match="already a metric"):
        od.metric(from_rows, name="f1_macro")
    with pytest.raises(od.InputError, match="parameters must be"):
        od.metric(lambda a, b: 0, name="mine")
    with pytest.raises(od.InputError, match="needs a sample_weight"):
        od.evaluate([0, 1], [0, 1], sample_weight=[1, 2], metrics=[from_rows])["from_rows"]
    od.metric(from_matrix, range=(0, 0.5))
    with pytest.raises(od.InputError, match="outside its range"):
        od.evaluate([0, 1], [0, 1])["from_matrix"]


def test_score_columns_are_sorted_whatever_the_order_of_labels():
    report = od.evaluate(ROWS.truth, proba=ROWS.proba[:, [2, 0, 1]], labels=[2, 0, 1])
    od.metric(lambda y_true, proba: metrics.log_loss(y_true, proba), name="theirs")
    assert report["theirs"].value == close(metrics.log_loss(ROWS.truth, ROWS.proba))


def test_a_function_may_refuse_only_rows_that_lack_a_class():
    od.metric(lambda y_true, proba: metrics.log_loss(y_true, proba), name="theirs")
    report = od.evaluate(ROWS.truth, proba=ROWS.proba, by=ROWS.truth > 0, metrics="theirs", interval=None)
    assert "lack a class" in report.to_dict()["slices"][0]["metrics"]["theirs"]["reason"]
    od.metric(lambda y_true, y_pred: math.log(-1), name="broken")
    with pytest.raises(ValueError, match=r"domain|positive"):
        report["broken"]


def test_a_bare_loss_is_better_when_lower():
    def grade_error(y_true, y_pred):
        return float(np.mean(np.abs(np.subtract(y_true, y_pred))))

    truth = np.arange(300) % 3
    models = {"far": 2 - truth, "near": np.minimum(truth, 1), "exact": truth}
    result = od.compare(truth, models, metrics=[grade_error])
    assert [(entry.name, entry.estimate.value) for entry in result.ranking] == [
        ("exact", 0),
        ("near", pytest.approx(1 / 3)),
        ("far", pytest.approx(4 / 3)),
    ]
    assert result["exact"].call() == "better"


def test_a_bare_negated_loss_is_better_when_higher():
    def neg_grade_error(y_true, y_pred):
        return -float(np.mean(np.abs(np.subtract(y_true, y_pred))))

    truth = np.arange(300) % 3
    assert od.compare(truth, {"far": 2 - truth, "exact": truth}, metrics=[neg_grade_error])["exact"].call() == "better"
