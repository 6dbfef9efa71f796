import numpy as np
import pytest
from scipy import stats

import offdiag as od
from offdiag.render.metric_names import readable


def binary(counts, **options):
    """From each slice's true positives, misses, false alarms and true negatives."""
    cells = [amount for own in counts.values() for amount in own]
    size = len(counts)
    return od.evaluate([1, 1, 0, 0] * size, [1, 0, 1, 0] * size, counts=cells, by=np.repeat(list(counts), 4), **options)


USUAL = (24, 6, 30, 940)


def test_another_mix_of_classes_is_not_worse_unless_accuracy_is_asked_for():
    counts = {"a": USUAL, "b": USUAL, "mixed": (480, 120, 12, 388)}
    assert binary(counts).slices.worse == {}
    assert binary(counts, metrics="accuracy").slices.worse_on == {"mixed": "accuracy"}


def test_a_collapse_in_a_rare_class_is_named_though_accuracy_holds():
    report = binary({"a": USUAL, "b": USUAL, "c": (9, 21, 15, 955)})
    assert report.slices["c"]["accuracy"] == report.slices["a"]["accuracy"]
    assert report.slices.worse_on == {"c": "recall of class 1"}
    assert report.notes[-1] == "Recall of class 1 is really lower than in the other rows in 'c'."
    # Half of the allowance goes to single classes, of which each of three slices has two.
    assert report.slices.worse["c"] == pytest.approx(12 * stats.fisher_exact([[9, 21], [48, 12]], "less").pvalue)
    assert "worse on class 1" in str(report)
    assert [entry["worse_on"] for entry in report.to_dict()["slices"]] == [None, None, "recall of class 1"]


def test_a_small_loss_in_every_class_adds_up():
    row = np.arange(20_000)
    truth, place, by = row % 100, row // 100 % 20, row // 2000
    report = od.evaluate(truth, np.where(place < np.where(by == 3, 4, 2), truth + 1, truth) % 100, by=by)
    assert report.slices.worse_on == {3: "accuracy"}
    assert "even at the same mix of classes" in report.notes[-1]


def test_a_few_errors_where_errors_are_rare_prove_nothing():
    assert binary({"a": (999, 1, 10, 9990), "b": (999, 1, 10, 9990), "c": (30, 0, 1, 29)}).slices.worse == {}


@pytest.mark.parametrize(("metric", "expected"), [("fpr", "alarms"), ("fnr", "misses"), ("recall", "misses")])
def test_worse_follows_the_first_metric_in_its_own_direction(metric, expected):
    counts = {"usual": (800, 200, 200, 800), "alarms": (90, 10, 45, 55), "misses": (50, 50, 10, 90)}
    report = binary(counts, metrics=[metric, "accuracy"])
    assert report.slices.worse_on == {expected: metric}
    assert report.slices.worse[expected] == pytest.approx(report.slices.gaps(metric)[expected].p_value)
    assert f"really {'lower' if metric == 'recall' else 'higher'} than" in report.notes[-1]


@pytest.mark.parametrize("slices", [4, 80])
def test_scores_that_only_rank_are_tested_on_a_metric_that_is_asked_for(slices):
    random, row = np.random.default_rng(0), np.arange(200 * slices)
    truth, by = row % 2, row // 200
    scores = 2 * truth * (by != 2) + random.normal(size=len(row))
    assert od.evaluate(truth, scores=scores, by=by, metrics="roc_auc").slices.worse_on == {2: "roc_auc"}


def test_multilabel_slices_are_judged_label_by_label():
    random, by = np.random.default_rng(0), np.arange(8000) // 2000
    truth = random.random((8000, 3)) < np.where(by[:, None] == 1, [0.3, 0.8, 0.03], [0.3, 0.1, 0.03])
    found = random.random(truth.shape) < np.where(by[:, None] == 2, [0.95, 0.6, 0.3], [0.95, 0.6, 0.8])
    assert od.evaluate(truth * 1, truth * found * 1, by=by).slices.worse_on == {2: "recall of class 2"}


def test_a_comparison_sees_a_rare_class_collapse_in_one_slice():
    truth, old, new = [1, 1, 0, 0] * 2, [1, 1, 1, 0] * 2, [1, 0, 0, 0] * 2
    given = {"counts": [29, 1, 20, 950, 10, 20, 20, 950], "by": np.repeat(["a", "b"], 4)}
    result = od.compare(truth, {"old": old, "new": new}, **given)
    assert result["new"].slices["b"]["accuracy"] == 0
    assert result.slices.worse_on == result["new"].slices.worse_on == {"b": "recall of class 1"}
    assert "on recall of class 1 in 'b'" in result.notes[-1]
    assert not od.compare(truth, {"old": old, "new": new}, metrics="accuracy", **given).slices.worse


def test_tables_show_every_metric_asked_for():
    truth, by = np.arange(90) % 3, np.arange(90) // 30
    pred, asked = np.where(np.arange(90) % 7, truth, 0), ["mcc", "fpr", "kappa", "accuracy", "f1_macro"]
    shown = ["mcc", "fpr_macro", *asked[2:]]
    report = od.evaluate(truth, pred, by=by, metrics=asked)
    assert str(report.slices).splitlines()[3].split() == ["slice", "rows", *shown]
    assert set(shown) <= set(report.to_dict()["slices"][0]["metrics"])
    assert all(f">{readable(name)}</th>" in report.render("html").partition(">Slices<")[2] for name in shown)
    compared = str(od.compare(truth, {"old": truth, "new": pred}, by=by, metrics=asked))
    assert all(f"{name} by slice" in compared for name in shown)
