"""The names that people already use give the same numbers, wherever a metric is named."""

import json
import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import offdiag as od
from offdiag.metrics import as_named_in
from tests.samples import multilabel, single_label

TWO, THREE, SETS = single_label(classes=2), single_label(classes=3), multilabel()
OF_LABELS = {"sensitivity": "recall", "tpr": "recall", "tnr": "specificity", "ppv": "precision"}
OF_LABELS |= {"iou": "jaccard", "dice": "f1"}
BARE = OF_LABELS | {"auroc": "roc_auc", "pr_auc": "average_precision", "logloss": "log_loss"}
AVERAGES = {
    "macro_f1": "f1_macro",
    "micro_f1": "f1_micro",
    "weighted_f1": "f1_weighted",
    "macro_recall": "recall_macro",
    "macro_f2": "f2_macro",
    "iou_macro": "jaccard_macro",
    "macro_iou": "jaccard_macro",
    "auroc_ovo": "roc_auc_ovo",
    "macro_pr_auc": "average_precision_macro",
}


@pytest.mark.parametrize(("alias", "name"), (BARE | AVERAGES).items())
def test_in_reports_rules_and_comparisons(alias, name):
    report = od.evaluate(TWO.truth, TWO.pred, proba=TWO.proba, metrics=[alias], by=np.arange(120) % 2)
    assert report.headline == {alias: report[name]}
    assert report.slices[1][alias].to_dict() == report.slices[1][name].to_dict()
    assert alias in str(report)
    (outcome,) = od.check(report, f"{alias} >= 0.99").outcomes
    assert outcome.findings[0].estimate == report[name]
    difference = od.compare(TWO.truth, proba={"a": TWO.proba, "b": TWO.proba[::-1]}, metrics=alias)["b"]
    assert difference[alias].to_dict() == difference[name].to_dict()


@pytest.mark.parametrize(("alias", "name"), [("sensitivity", "recall"), ("auroc", "roc_auc")])
def test_for_each_class(alias, name):
    report = od.evaluate(THREE.truth, proba=THREE.proba, metrics=alias)
    assert report[alias, 2] == report[name, 2]
    assert alias in str(report)


@pytest.mark.parametrize(("rows", "alias", "name"), [(TWO, "iou", "jaccard"), (SETS, "macro_f1", "f1_macro")])
def test_as_a_goal_and_a_constraint(rows, alias, name):
    ours = od.choose_threshold(rows.truth, proba=rows.proba, goal=alias, subject_to="ppv >= 0.8")
    usual = od.choose_threshold(rows.truth, proba=rows.proba, goal=name, subject_to="precision >= 0.8")
    assert ours.threshold == usual.threshold


def test_an_average_of_all_labels_is_no_goal_in_either_spelling():
    with pytest.raises(od.InputError, match="micro_f1 depends on all of them"):
        od.choose_threshold(SETS.truth, proba=SETS.proba, goal="micro_f1")


@pytest.mark.parametrize(("alias", "name"), [("logloss", "log_loss"), ("macro_f1", "f1_macro")])
def test_as_a_scorer(alias, name):
    model = LogisticRegression().fit(THREE.proba, THREE.truth)
    assert od.scorer(alias)(model, THREE.proba, THREE.truth) == od.scorer(name)(model, THREE.proba, THREE.truth)


def test_a_history_knows_that_logloss_is_a_loss():
    evaluator = od.Evaluator(metrics=["logloss"])
    evaluator.evaluate(THREE.truth, proba=THREE.proba[::-1], epoch=1)
    evaluator.evaluate(THREE.truth, proba=THREE.proba, epoch=2)
    assert evaluator.best("logloss").epoch == 2


def test_finding_a_metric_that_was_recorded_under_another_name():
    recorded = ["f1_macro", "recall[cat]", "recall[dog]", "iou", "loss"]
    asked = ["macro_f1", "tpr[dog]", "jaccard", "loss", "ppv"]
    assert [as_named_in(recorded, name) for name in asked] == ["f1_macro", "recall[dog]", "iou", "loss", "ppv"]


def test_the_command_lists_them():
    command = [sys.executable, "-m", "offdiag", "metrics", "--format", "json"]
    listed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert {alias: metric["name"] for metric in listed for alias in metric["aliases"]} == BARE


def test_a_misspelt_alias_is_suggested_and_an_impossible_average_refused():
    report = od.evaluate(TWO.truth, TWO.pred)
    with pytest.raises(od.InputError, match="Did you mean 'sensitivity'"):
        report["sensitivty"]
    with pytest.raises(od.InputError, match="no metric 'macro_accuracy'"):
        report["macro_accuracy"]
