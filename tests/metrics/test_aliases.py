"""The names that people already use give the same numbers, wherever a metric is named."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import offdiag as od
from offdiag.metrics import custom, registry
from offdiag.results.readings import as_named_in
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
    (outcome,) = od.check(report, f"{alias} {'<= 0.01' if name == 'log_loss' else '>= 0.99'}").outcomes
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
    asked = ["macro_f1", "tpr[dog]", "iou", "jaccard", "loss"]
    assert [as_named_in(recorded, name) for name in asked] == ["f1_macro", "recall[dog]", "iou", "jaccard", "loss"]


def test_the_command_lists_them():
    command = [sys.executable, "-m", "offdiag", "metrics", "--format", "json"]
    listed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    of_masks = {"miou": "iou_pooled", "mean_iou": "iou_pooled"}
    assert {alias: metric["name"] for metric in listed for alias in metric["aliases"]} == BARE | of_masks


def test_a_misspelt_alias_is_suggested_and_an_impossible_average_refused():
    report = od.evaluate(TWO.truth, TWO.pred)
    with pytest.raises(od.InputError, match="Did you mean 'sensitivity'"):
        report["sensitivty"]
    with pytest.raises(od.InputError, match="no metric 'macro_accuracy'"):
        report["macro_accuracy"]


@pytest.fixture(params=["dice", "macro_f1"])
def saved_with_own(request, tmp_path, monkeypatch):
    """The name of a user's metric, with which files were saved, and which is no longer registered."""
    with monkeypatch.context() as patch:
        for module, name in ((registry, "_declared"), (registry, "_found"), (custom, "_own")):
            patch.setattr(module, name, dict(getattr(module, name)))
        od.metric(lambda tp, fn: tp / (tp + fn + 50), name=request.param)
        tally = od.Tally(metrics=request.param).update(TWO.truth, TWO.pred)
        tally.save(tmp_path / "own.tally")
        (tmp_path / "own.pickle").write_bytes(pickle.dumps([tally, tally.report()]))
        od.Evaluator(request.param, log=tmp_path / "own.jsonl").evaluate(TWO.truth, TWO.pred)
    return request.param


def test_a_saved_metric_of_ones_own_never_becomes_the_built_in(saved_with_own, tmp_path):
    loaded = od.Tally.load(tmp_path / "own.tally")
    tally, report = pickle.loads((tmp_path / "own.pickle").read_bytes())
    passed_on = pickle.loads(pickle.dumps(loaded + tally))
    for ask in (loaded.report, tally.report, passed_on.report, report.flatten, lambda: report[saved_with_own]):
        with pytest.raises(od.InputError, match=f"no metric '{saved_with_own}'.*@od.metric"):
            ask()
    with pytest.raises(od.InputError, match="cannot be merged"):
        loaded + od.Tally(metrics=saved_with_own)


def test_the_command_refuses_a_saved_metric_of_ones_own(saved_with_own, tmp_path):
    command = [sys.executable, "-m", "offdiag", "report", str(tmp_path / "own.tally")]
    assert (
        f"no metric '{saved_with_own}'" in subprocess.run(command, capture_output=True, text=True, check=False).stderr
    )
    assert b"f1" in subprocess.run([*command, "--metrics", "f1"], capture_output=True, check=True).stdout


def test_a_logged_metric_of_ones_own_answers_only_to_its_name(saved_with_own, tmp_path):
    history = od.read_history(tmp_path / "own.jsonl")
    assert history.best(saved_with_own).metric == saved_with_own
    with pytest.raises(od.InputError, match="has no metric"):
        history.best((BARE | AVERAGES)[saved_with_own])


def test_tallies_merge_and_are_saved_whatever_the_spelling(tmp_path):
    one, other = (od.Tally(metrics=name).update(TWO.truth, TWO.pred) for name in ("macro_f1", "f1_macro"))
    assert list((one + other).report().flatten()) == ["macro_f1"]
    one.save(tmp_path / "one.tally")
    for copy in (od.Tally.load(tmp_path / "one.tally"), pickle.loads(pickle.dumps(one))):
        assert copy.report().headline == other.report().headline
    (tmp_path / "rows.csv").write_text("true,pred\n0,0\n1,0\n")
    command = [sys.executable, "-m", "offdiag", "tally", "rows.csv", "--metrics", "iou", "-o", "rows.tally"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    assert list(od.Tally.load(tmp_path / "rows.tally").report().headline) == ["jaccard"]


def test_a_log_holds_one_series_whatever_the_spelling(tmp_path):
    for metrics in (["f1_macro", "recall"], ["macro_f1", "tpr"]):
        evaluator = od.Evaluator(metrics, log=tmp_path / "run.jsonl")
        report = evaluator.evaluate(THREE.truth, THREE.pred)
    assert evaluator.history.metrics == ["f1_macro", "recall_macro", "recall[0]", "recall[1]", "recall[2]"]
    assert list(evaluator.history.series("macro_f1")) == [1, 2]
    assert evaluator.flatten() == report.flatten("validation/")
    assert list(report.flatten())[:3] == ["macro_f1", "tpr_macro", "tpr/0"]


def test_keys_stay_as_typed_across_ranks(monkeypatch):
    monkeypatch.setattr("offdiag.training.ranks.gathered", lambda value, _=None: [pickle.loads(pickle.dumps(value))])
    evaluator = od.Evaluator("macro_f1", distributed=True)
    whole = evaluator.evaluate(TWO.truth, TWO.pred)
    (batched,) = evaluator.update(TWO.truth, TWO.pred).end_epoch().values()
    assert list(whole.flatten()) == list(batched.flatten()) == ["macro_f1"]


@pytest.mark.parametrize(("typed", "asked"), [("roc_auc", "auroc"), ("auroc", "roc_auc"), ("auroc", "auroc")])
def test_trends_plot_in_either_spelling(typed, asked):
    from matplotlib.figure import Figure

    evaluator = od.Evaluator(["accuracy", typed])
    evaluator.evaluate(TWO.truth, proba=TWO.proba)
    assert evaluator.plot(asked, Figure().subplots()).get_ylabel() == "roc_auc"
    X = TWO.proba.reshape(120, -1)
    curve = od.learning_curve(LogisticRegression(), X, TWO.truth, metrics=["accuracy", typed], train_sizes=[1.0], cv=2)
    assert curve.plot(asked, Figure().subplots()).get_ylabel() == typed


def test_a_threshold_choice_lists_each_metric_once():
    choice = od.choose_threshold(TWO.truth, proba=TWO.proba, goal="sensitivity", subject_to="ppv>=0.8", metrics="tpr")
    assert list(choice.cuts[0].expected) == ["recall", "precision"]
    assert choice.constrained == ("precision",)
    assert choice.expected("ppv") is choice.expected("precision")
