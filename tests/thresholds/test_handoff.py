"""Choosing the confidence at which a model answers, against plain NumPy and scikit-learn on the same rows."""

import contextlib
import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn import metrics

import offdiag as od

RANDOM = np.random.default_rng(0)
LOGITS = RANDOM.normal(size=(3000, 4)) * 2.5
PROBA = softmax(LOGITS, axis=1)
TRUTH = (LOGITS + RANDOM.gumbel(size=LOGITS.shape)).argmax(axis=1)
PRED, SURE = PROBA.argmax(axis=1), PROBA.max(axis=1)
RIGHT, GROUP, WEIGHT = TRUTH == PRED, np.arange(3000) % 3, RANDOM.lognormal(0, 0.5, 3000)
RULE = "accuracy.low >= 0.9"


def hand_off(*columns, rule=RULE, **options):
    return od.choose_threshold(*columns, goal="coverage", subject_to=rule, **options)


def test_every_kind_of_score_gives_the_same_answer():
    wordy = [f"The answer is {'abcd'[at]}" for at in PRED]
    found = [
        hand_off(TRUTH, proba=PROBA),
        hand_off(TRUTH, logits=LOGITS),
        hand_off(TRUTH, proba=PROBA[:, ::-1], labels=[3, 2, 1, 0]),
        hand_off(TRUTH, PRED, confidence=SURE),
        hand_off(correct=RIGHT, confidence=SURE),
        hand_off(np.array(list("abcd"))[TRUTH], wordy, confidence=SURE, extract=r"is (\w)"),
    ]
    answered = found[0].threshold <= SURE
    assert 0.2 < answered.mean() < 0.9
    assert len(repr(found[0].threshold)) <= 8
    for each in found:
        assert (each.threshold, each.n_answered) == (found[0].threshold, answered.sum())
        assert each.coverage.value == pytest.approx(answered.mean())
        assert each.accuracy.to_dict() == od.evaluate(TRUTH[answered], PRED[answered])["accuracy"].to_dict()
        assert each.handed_off["accuracy"].value == pytest.approx(RIGHT[~answered].mean())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_one_column_speaks_for_both_classes_and_keeps_ties_together(dtype):
    # The rows at 0.07 are all right and those at 0.93 all wrong, and both are 0.93 sure.
    proba = np.repeat([0.99, 0.07, 0.93], 10).astype(dtype)
    found = hand_off(np.repeat([1, 0, 0], 10), proba=proba, rule="accuracy >= 0.9")
    assert (found.threshold, found.n_answered) == (0.96, 10)
    proba[10:] = proba[10:][::-1]
    assert hand_off(np.repeat([1, 1, 1], 10), proba=proba, rule="accuracy >= 0.9").n_answered == 10


def test_one_column_of_logits():
    margin = LOGITS[:, 0]
    truth = np.random.default_rng(1).random(3000) < expit(margin)
    found = hand_off(truth, logits=margin)
    assert found.n_answered == (expit(abs(margin)) >= found.threshold).sum() < 3000
    assert found.threshold == hand_off(truth, proba=expit(margin)).threshold


def test_given_predictions_are_judged_by_their_own_probability():
    pred = np.where(GROUP == 0, (PRED + 1) % 4, PRED).astype(object)
    pred[1::30] = None
    found = hand_off(TRUTH, pred, proba=PROBA, missing="wrong")
    stated = np.array([0 if at is None else row[at] for row, at in zip(PROBA, pred, strict=True)])
    assert found.n_answered == (stated >= found.threshold).sum() > 0


@pytest.mark.parametrize(
    ("rule", "holds"),
    [
        ("accuracy >= 0.9", lambda *rows, **weights: metrics.accuracy_score(*rows, **weights) >= 0.9),
        ("precision[1] > 0.9", lambda y, p, **weights: metrics.precision_score(y == 1, p == 1, **weights) > 0.9),
        ("f1[2] >= 0.9", lambda y, p, **weights: metrics.f1_score(y == 2, p == 2, **weights) >= 0.9),
        ("fpr[0] <= 0.03", lambda y, p, **weights: metrics.recall_score(y != 0, p != 0, **weights) >= 0.97),
    ],
)
@pytest.mark.parametrize("weight", [np.ones(3000), WEIGHT], ids=["plain", "weighted"])
def test_a_plain_rule_answers_the_most_rows_that_meet_it(rule, holds, weight):
    sure = SURE.round(2)
    kept = {cut: sure >= cut for cut in np.unique(sure)}
    lowest = next(cut for cut, x in kept.items() if holds(TRUTH[x], PRED[x], sample_weight=weight[x]))
    found = hand_off(TRUTH, PRED, confidence=sure, rule=rule, sample_weight=weight)
    assert np.array_equal(sure >= found.threshold, kept[lowest])
    assert found.coverage.value == pytest.approx(np.average(kept[lowest], weights=weight))
    (promise,) = found.rules
    assert not promise.guaranteed
    assert 0.3 < promise.chance < 0.9
    assert promise.guaranteed_form in " ".join(str(found).split())
    assert hand_off(TRUTH, PRED, confidence=sure, rule=promise.guaranteed_form).n_answered < found.n_answered


@pytest.mark.parametrize("options", [{}, {"cluster": np.arange(3000) // 5}, {"sample_weight": WEIGHT}])
def test_classes_and_slices_agree_with_reports_on_their_rows(options):
    found = hand_off(TRUTH, proba=PROBA, by=GROUP, metrics="f1_macro", **options)
    answered = found.threshold <= SURE

    def own(rows):
        return {name: column[rows] for name, column in options.items()}

    def limits(estimate):
        return pytest.approx((estimate.value, estimate.low, estimate.high), abs=2e-3)

    for part, rows in [(found, GROUP >= 0), *((found.slices[key], key == GROUP) for key in range(3))]:
        report = od.evaluate(TRUTH[rows & answered], PRED[rows & answered], **own(rows & answered))
        expected = [(part.answered[name], report[name]) for name in ("accuracy", "f1_macro")]
        expected.append((part.coverage, od.evaluate(correct=answered[rows], **own(rows))["accuracy"]))
        for estimate, reference in expected:
            assert (estimate.value, estimate.low, estimate.high) == limits(reference)
        for each in part.classes:
            chosen = rows & (each.label == TRUTH)
            share = np.average(~answered[chosen], weights=own(chosen).get("sample_weight"))
            assert (each.rows, each.share.value) == (chosen.sum(), pytest.approx(share))


def test_counts_equal_repeated_rows_and_copies_in_a_cluster_add_nothing():
    copies = [np.repeat(column, 3) for column in (RIGHT, SURE, np.arange(3000))]
    repeated, once = hand_off(correct=copies[0], confidence=copies[1]), hand_off(correct=RIGHT, confidence=SURE)
    assert hand_off(correct=RIGHT, confidence=SURE, counts=np.full(3000, 3)).threshold == repeated.threshold
    assert hand_off(correct=copies[0], confidence=copies[1], cluster=copies[2]).threshold == once.threshold
    assert repeated.threshold < once.threshold


def test_prevalence_reweights_all_the_rows_once():
    shares = np.array([0.7, 0.1, 0.1, 0.1])
    found = hand_off(TRUTH, proba=PROBA, prevalence=dict(enumerate(shares)))
    weighted = hand_off(TRUTH, proba=PROBA, sample_weight=(shares / np.bincount(TRUTH))[TRUTH])
    assert (found.threshold, found.accuracy.value) == (weighted.threshold, pytest.approx(weighted.accuracy.value))


def test_a_good_enough_model_answers_every_row():
    found = hand_off(TRUTH, proba=PROBA, rule="accuracy.low >= 0.5")
    assert (found.threshold, found.coverage.value) == (0, 1)
    assert found.to_dict()["handed_off"]["accuracy"]["reason"] == "no row is handed off"
    assert str(found).startswith("The model can answer every row")


def test_many_rows_are_cut_between_two_of_them():
    random = np.random.default_rng(2)
    sure = random.random(300_000, np.float32)
    right = random.random(300_000) < sure
    found = hand_off(correct=right, confidence=sure, rule="accuracy >= 0.9")
    running = right[sure.argsort()[::-1]].cumsum() / np.arange(1, 300_001)
    assert found.n_answered == (sure >= found.threshold).sum() == (sure.astype(float) >= found.threshold).sum()
    assert found.n_answered == pytest.approx((running >= 0.9).nonzero()[0][-1], abs=30)


def test_a_chance_that_may_rest_on_a_lucky_cut_is_called_a_ceiling():
    few, many = (hand_off(TRUTH[:rows], proba=PROBA[:rows], rule="accuracy >= 0.9") for rows in (40, 3000))
    assert (few.rules[0].provable, many.rules[0].provable) == (False, True)
    assert ["at best" in " ".join(str(each).split()) for each in (few, many)] == [True, False]


def test_too_few_rows_say_what_they_prove_and_how_many_would_do():
    with pytest.raises(od.InputError, match="These 20 rows cannot prove") as error:
        hand_off(correct=[True] * 20, confidence=[0.9] * 20)
    weaker, more = re.search(r"can prove (.*)\. About (\d+) more", str(error.value)).groups()
    assert hand_off(correct=[True] * 20, confidence=[0.9] * 20, rule=weaker).n_answered == 20
    enough = 20 + int(more)
    # 29 right answers in a row are the fewest with a chance under 5% at an accuracy of 0.9.
    assert 29 <= enough <= 32
    assert hand_off(correct=[True] * enough, confidence=[0.9] * enough).n_answered == enough


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": None}, "there is no rule"),
        ({"rule": "f1_macro >= 0.9"}, "cannot be held on the answered rows"),
        ({"rule": ["accuracy >= 0.9", "coverage >= 0.5"]}, "is a goal, and no rule can name it"),
        ({"rule": "precision >= 0.9"}, "Name one in the rule"),
        ({"rule": "accuracy <= 0.9"}, "however bad"),
        ({"rule": "accuracy.high >= 0.9"}, "guarantees nothing"),
        ({"rule": "accuracy@* >= 0.9"}, "is not one"),
        ({"rule": "accuracy > 1"}, "The best is 1"),
        ({"metrics": "log_loss"}, "Name a label metric"),
        ({"bins": 10}, "exact scores"),
        ({"proba": None, "scores": LOGITS}, "how sure the model is"),
        ({"y_true": np.eye(4)[TRUTH], "task": "multilabel"}, "this task is multilabel"),
        ({"y_true": TRUTH == 0, "proba": PROBA[:, 0], "threshold": 0.3}, "not the confidence at which"),
        ({"class_weight": [1, 2, 3, 4]}, "acts on averages"),
        ({"show": GROUP}, "lists none"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(od.InputError, match=message):
        hand_off(**{"y_true": TRUTH, "proba": PROBA} | options)


def test_the_rows_that_are_asked_for_give_an_even_chance():
    random = np.random.default_rng(0)

    def refusal(rows):
        sure = random.random(rows)
        try:
            hand_off(correct=random.random(rows) < 0.75 + 0.22 * sure, confidence=sure)
        except od.InputError as error:
            return str(error)
        return ""

    asked = filter(None, (re.search(r"About ([\d,]+) more", refusal(200)) for _ in range(150)))
    assert 0.35 < np.mean([not refusal(200 + int(more[1].replace(",", ""))) for more in asked]) < 0.65


def test_several_guarantees_share_the_risk():
    rules = [RULE, "precision[1].low >= 0.5"]
    both = hand_off(TRUTH, proba=PROBA, rule=rules, level=0.8)
    assert both.threshold == hand_off(TRUTH, proba=PROBA, level=0.9).threshold
    assert both.threshold > hand_off(TRUTH, proba=PROBA, level=0.8).threshold


@pytest.mark.parametrize("as_clusters", [False, True])
def test_a_few_heavy_units_that_are_right_by_luck_prove_nothing(as_clusters):
    # Half of the weight is in 1% of the units. The true accuracy is 0.89 at every cut.
    random, proofs = np.random.default_rng(0), 0
    for _ in range(200):
        sure, heavy = random.random(1000), random.random(1000) < 0.01
        right, size = random.random(1000) < np.where(heavy, 0.82, 0.96), np.where(heavy, 100, 1)
        options = {"counts": size, "cluster": np.arange(1000)} if as_clusters else {"sample_weight": size}
        with contextlib.suppress(od.InputError):
            hand_off(correct=right, confidence=sure, **options)
            proofs += 1
    assert proofs <= 10


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_threshold_on_huge_logits_can_be_typed_back(dtype):
    margin = np.linspace(1, 45, 3000).astype(dtype)
    found = hand_off(margin > 34, logits=margin, rule="accuracy >= 0.7")
    assert found.n_answered == (expit(margin.astype(float)) >= found.threshold).sum()
    assert any("float64" in note for note in found.notes)
    with pytest.raises(od.InputError, match="Divide the logits by 2"):
        hand_off(margin > 34, logits=margin, rule="accuracy >= 0.9")


def test_other_goals_refuse_predictions():
    with pytest.raises(od.InputError, match="y_pred is for goal='coverage'"):
        od.choose_threshold(TRUTH == 0, PRED == 0, proba=PROBA[:, 0])


def test_every_format_holds_the_threshold(tmp_path):
    found = hand_off(np.array(["<b>", "b", "c", "d"])[TRUTH], np.array(["<b>", "b", "c", "d"])[PRED], confidence=SURE)
    for format in ("text", "markdown", "json", "csv", "html"):
        assert repr(found.threshold) in found.render(format)
    assert "<b><" not in found.render("html")
    assert pickle.loads(pickle.dumps(found)).to_dict() == json.loads(found.render("json"))
    found.save(tmp_path / "classes.svg", kind="classes")
    assert "handed off most" in (tmp_path / "classes.svg").read_text()


def test_the_guarantee_on_imagenet(data):
    rows = pd.read_csv(data / "imagenet/resnet34.csv")
    right, sure = (rows.true_label == rows.pred_label).to_numpy(), rows.confidence.to_numpy()
    random, misses, answered = np.random.default_rng(0), [], []
    for _ in range(1000):
        drawn = random.integers(len(rows), size=1000)
        kept = sure >= hand_off(correct=right[drawn], confidence=sure[drawn]).threshold
        misses.append(right[kept].mean() < 0.9)
        answered.append(kept.mean())
    assert np.mean(misses) <= 0.05
    assert np.mean(answered) >= 0.57


def test_few_rows_do_not_say_that_more_would_not_help():
    """Five right of six is likely enough at a true accuracy of 0.9, and 500 of 600 is not."""
    right, sure = [0, 1, 1, 1, 1, 1], [0.9] * 6
    with pytest.raises(od.InputError, match="too few to say whether more would help"):
        hand_off(correct=right, confidence=sure)
    with pytest.raises(od.InputError, match="More rows are unlikely to help"):
        hand_off(correct=right * 100, confidence=sure * 100)


@pytest.mark.parametrize("rule", ["accuracy.low <= 0.9", "accuracy.high <= 0.9"])
def test_the_advice_on_a_reversed_guarantee_can_be_followed(rule):
    with pytest.raises(od.InputError, match=re.escape(repr(RULE))):
        hand_off(TRUTH, proba=PROBA, rule=rule)


@pytest.mark.parametrize(("given", "advice"), [(SURE * 100, "Divide a percentage"), (np.log(SURE), "the exponential")])
def test_a_confidence_on_another_scale_is_not_sent_to_the_logits(given, advice):
    with pytest.raises(od.InputError, match=advice):
        hand_off(TRUTH, PRED, confidence=given)


def test_a_bare_prevalence_is_asked_for_its_class():
    with pytest.raises(od.InputError, match=re.escape("Write it as {label: 0.02}")):
        hand_off(TRUTH == 0, proba=PROBA[:, 0], prevalence=0.02)


def test_a_threshold_on_many_classes_is_sent_to_the_hand_off():
    with pytest.raises(od.InputError, match="hands off, pass goal='coverage'"):
        od.choose_threshold(TRUTH, proba=PROBA)
