"""Rules over every class or slice, and rules that point the wrong way."""

import re

import numpy as np
import pandas as pd
import pytest

import offdiag as od

MANY = np.arange(3000) % 1000


@pytest.mark.parametrize("rule", ["recall[*] >= 0.8", "f1[*] >= 0.8", "tpr[*]@* >= 0.8", "recall[*]@0 >= 0.8"])
def test_the_average_fails_classes_that_are_each_too_small(rule):
    report = od.evaluate(MANY, (MANY + 1) % 1000, by=np.arange(3000) // 2000)
    verdict = od.check(report, rule, allow_inconclusive=True)
    assert (verdict.status, verdict.passed) == ("fail", False)
    assert "at least one of them does" in " ".join(str(verdict).split())


def test_one_large_good_class_does_not_hide_many_small_bad_ones():
    truth = np.append(MANY, np.full(100_000, 1000))
    report = od.evaluate(truth, np.where(truth < 1000, 1000, truth))
    assert report["recall_micro"] > 0.8
    assert od.check(report, "recall[*] >= 0.8").outcomes[0].findings[0].subject == "all classes (recall_macro)"


@pytest.mark.parametrize("rule", ["accuracy@* >= 0.8", "hamming_loss@* <= 0.2", "recall[1]@* >= 0.8"])
def test_the_whole_fails_slices_that_are_each_too_small(rule):
    truth = np.arange(600) % 2
    verdict = od.check(od.evaluate(truth, np.where(np.arange(600) % 3, 1 - truth, truth), by=np.arange(600) // 3), rule)
    assert (verdict.status, verdict.outcomes[0].findings[0].subject) == ("fail", "all slices together")


def test_the_whole_says_nothing_of_a_metric_that_is_no_mean_of_its_slices():
    """The scores rank well within each slice, and backwards between them."""
    truth = np.concatenate([[0] * 30 + [1] * 3, [0] * 3 + [1] * 30])
    scores = np.concatenate([np.arange(33.0) + 100, np.arange(33.0)])
    scores[30] = 110.5
    report = od.evaluate(truth, scores=scores, by=np.arange(66) // 33)
    assert report["roc_auc"].high < 0.5
    assert od.check(report, "roc_auc@* >= 0.85").status == "inconclusive"


def test_a_fall_in_every_small_class_fails():
    result = od.compare(MANY, {"old": MANY, "new": np.where(np.arange(3000) < 1000, (MANY + 1) % 1000, MANY)})
    assert od.check(result, "delta(recall[*]) >= -0.05").status == "fail"


@pytest.mark.parametrize(("classes", "rows"), [(3, 60), (100, 3), (30, 20)])
@pytest.mark.parametrize("metric", ["recall", "f1"])
def test_a_model_just_at_the_bound_seldom_fails(metric, classes, rows):
    random, truth, failures = np.random.default_rng(classes), np.arange(classes * rows) % classes, 0
    for _ in range(150):
        other = (truth + random.integers(1, classes, len(truth))) % classes
        report = od.evaluate(truth, np.where(random.random(len(truth)) < 0.8, truth, other))
        failures += od.check(report, f"{metric}[*] >= 0.8").status == "fail"
    assert failures / 150 <= 0.06


@pytest.mark.parametrize(
    "given",
    [
        {"y_true": [0] * 100, "y_pred": [0] * 100, "labels": [0, 1]},
        {"y_true": [0] * 100, "y_pred": [0] * 99 + [1], "names": {0: "0", 1: "1"}},
        {"y_true": pd.Categorical([0] * 100, [0, 1]), "y_pred": [0] * 100},
        {"y_true": [0] * 100, "proba": [0.1] * 100},
    ],
)
def test_a_declared_class_with_no_rows_is_inconclusive(given):
    verdict = od.check(od.evaluate(**given), "recall[*] >= 0.9")
    assert (verdict.status, verdict.outcomes[0].findings[0].subject) == ("inconclusive", "class 1")
    assert "exclude=" in str(verdict)
    assert od.check(od.evaluate(**given), "recall[*].low >= 0.9").status == "fail"
    assert od.check(od.evaluate(**given, exclude=1), "recall[*] >= 0.9").passed


def test_a_slice_may_lack_a_class_and_a_model_may_make_one_up():
    report = od.evaluate(list("aab") * 20, [*list("aab") * 19, "a", "z", "b"], by=[0, 1, 1] * 20)
    assert od.check(report, "recall[*]@* >= 0.9").passed


def test_an_unreliable_interval_proves_nothing():
    truth = np.append(np.arange(2000) % 20, [20, 20])
    report = od.evaluate(truth, truth)
    assert od.check(report, "f1_macro.low >= 0.5").status == "inconclusive"
    assert od.check(report, "f1_macro >= 0.5", "accuracy.low >= 0.5").passed


def test_an_undefined_value_never_passes():
    report = od.evaluate([0, 1] * 5, [0] * 10, by=[0, 1] * 5)
    for rule in ("mcc >= -1", "mcc <= 1", "precision[*] >= 0", "recall[1]@* >= 0", "mcc.low >= -1"):
        assert od.check(report, rule, allow_inconclusive=True).status == "fail"


WORSE = od.compare([0, 1] * 50, proba={"old": [0.1, 0.9] * 50, "new": [0.9, 0.1] * 50}, by=[0] * 100)


@pytest.mark.parametrize(
    ("rule", "meant"),
    [
        ("delta(log_loss) >= -0.01", "delta(log_loss) <= 0.01"),
        ("delta(brier).low@* > -0.1", "delta(brier).high@* < 0.1"),
        ("delta(recall[*]) <= 0", "delta(recall[*]) >= 0"),
        ("log_loss >= 0.3", "log_loss <= 0.3"),
    ],
)
def test_a_rule_that_any_worse_model_passes_is_refused(rule, meant):
    with pytest.raises(od.InputError, match=re.escape(f"Write {meant!r}")):
        od.check(WORSE, rule, "delta(accuracy) >= 0")
    assert od.check(WORSE, meant).status == "fail"
    assert [outcome.status for outcome in od.check(WORSE, rule, meant).outcomes] == ["pass", "fail"]


def test_a_ceiling_on_a_score_is_a_rule():
    assert od.check(WORSE, "roc_auc <= 0.55").passed
