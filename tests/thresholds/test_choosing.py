import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import offdiag as od
from tests.samples import close, multilabel, single_label

GOALS = {
    "youden": lambda *given, **weights: 2 * metrics.balanced_accuracy_score(*given, **weights) - 1,
    "f1": lambda *given, **weights: metrics.f1_score(*given, zero_division=0, **weights),
    "mcc": metrics.matthews_corrcoef,
    "accuracy": metrics.accuracy_score,
    "f1_macro": lambda *given, **weights: metrics.f1_score(*given, average="macro", zero_division=0, **weights),
}


@pytest.mark.parametrize("goal", GOALS)
@pytest.mark.parametrize(("ties", "weighted"), [(False, False), (True, True)])
def test_the_choice_is_the_best_of_every_threshold(goal, ties, weighted):
    rows = single_label(rows=50, classes=2, ties=ties)
    scores, weights = rows.proba[:, 1], {"sample_weight": rows.weights if weighted else None}
    choice = od.choose_threshold(rows.truth, proba=scores, goal=goal, **weights)
    best = max(GOALS[goal](rows.truth, scores >= cut, **weights) for cut in np.unique(scores))
    assert GOALS[goal](rows.truth, scores >= choice.threshold, **weights) == close(best)
    assert choice.cuts[0].measured[goal].value == close(best)


@given(st.integers(0, 10**6), st.sampled_from([np.float32, np.float64]), st.sampled_from([0.1, 1e-7, 1e-15, 1e30]))
def test_the_printed_threshold_gives_the_reported_matrix(seed, dtype, spacing):
    random = np.random.default_rng(seed)
    truth = np.arange(40) % 2
    scores = ((random.integers(4, size=40) + 2 * truth) * max(spacing, np.finfo(dtype).eps) + 0.7).astype(dtype)
    choice = od.choose_threshold(truth, scores=scores)
    typed = float(str(choice).split()[1])
    matrix = choice.confusion.to_numpy().tolist()
    assert od.evaluate(truth, scores=scores, threshold=typed).confusion.to_numpy().tolist() == matrix
    for column in (scores, scores.astype(float)):
        assert metrics.confusion_matrix(truth, column >= typed).tolist() == matrix


def test_the_lowest_cost():
    rows = single_label(classes=2)
    scores = rows.proba[:, 1]
    choice = od.choose_threshold(rows.truth, proba=rows.proba, costs={"fp": 1, "fn": 10})
    costs = [np.mean((scores >= cut) * (1 - rows.truth) + 10 * (scores < cut) * rows.truth) for cut in scores]
    assert (choice.goal, choice.report["cost"].value) == ("cost", close(min(costs)))


def test_a_constraint():
    rows = single_label(classes=2)
    precision, recall, _ = metrics.precision_recall_curve(rows.truth, rows.proba[:, 1])
    choice = od.choose_threshold(rows.truth, proba=rows.proba[:, 1], goal="recall", subject_to="precision >= 0.9")
    assert choice.report["recall"].value == close(recall[precision >= 0.9].max())
    assert choice.report["precision"].value >= 0.9


def test_a_constraint_that_cannot_be_met_says_what_can():
    with pytest.raises(od.InputError, match=r"nearest is 0.45, with recall 1, precision 0.6667"):
        od.choose_threshold([0, 1, 1, 0], proba=[0.9, 0.8, 0.7, 0.2], goal="recall", subject_to="precision >= 0.9")


def test_the_correction_removes_most_of_the_optimism():
    from scipy.stats import norm

    random, gaps = np.random.default_rng(0), []
    truth = np.arange(60) % 2
    for _ in range(60):
        choice = od.choose_threshold(truth, scores=random.normal(size=60) + truth, metrics="recall")
        real = norm.cdf(choice.threshold) - norm.cdf(choice.threshold - 1)
        gaps.append([choice.cuts[0].measured["youden"].value - real, choice.expected("youden").value - real])
    measured, expected = np.mean(gaps, axis=0)
    assert measured > 0.07
    assert abs(expected) < measured * 0.6


def test_multilabel():
    rows = multilabel()
    truth = rows.truth * [1, 1, 1, 0]
    choice = od.choose_threshold(truth, proba=rows.proba, goal="f1")
    alone = [od.choose_threshold(truth[:, at], proba=rows.proba[:, at], goal="f1") for at in range(3)]
    assert choice.threshold == {**{at: one.threshold for at, one in enumerate(alone)}, 3: math.inf}
    assert choice.expected("f1", 1).to_dict() == alone[1].expected("f1").to_dict()
    assert "never predicted" in choice.notes[0]
    again = od.evaluate(truth, proba=rows.proba, threshold=choice.threshold)
    assert again.confusion.to_numpy().tolist() == choice.confusion.to_numpy().tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"goal": "roc_auc"}, "does not depend"),
        ({"metrics": "roc_auc"}, "does not depend"),
        ({"goal": "cost"}, "needs costs="),
        ({"bins": 10}, "exact scores"),
        ({"subject_to": "recall.value > 0.5"}, "is neither"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(od.InputError, match=message):
        od.choose_threshold([0, 1], proba=[0.2, 0.8], **options)


def test_a_multilabel_average_is_served_label_by_label_or_refused():
    rows = multilabel()
    best = od.choose_threshold(rows.truth, proba=rows.proba, goal="f1").threshold
    assert od.choose_threshold(rows.truth, proba=rows.proba, goal="f1_macro").threshold == best
    for options in ({"goal": "f1_micro"}, {"goal": "accuracy"}, {"subject_to": "precision_macro >= 0.5"}):
        with pytest.raises(od.InputError, match="chosen alone"):
            od.choose_threshold(rows.truth, proba=rows.proba, **options)


def test_slices_are_shown_at_the_chosen_threshold():
    rows = single_label(classes=2)
    assert "south" in str(od.choose_threshold(rows.truth, proba=rows.proba, by=["north", "south"] * 60))
