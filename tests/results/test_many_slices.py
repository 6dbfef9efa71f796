"""What is found for all slices at once equals what each slice's own rows give."""

import pickle

import numpy as np
import pytest
from scipy.special import logsumexp

import offdiag as od
from offdiag.results.worst import worst_slices

RANDOM = np.random.default_rng(0)
TRUTH, BY = RANDOM.integers(0, 4, 1800), RANDOM.integers(0, 90, 1800)
PRED = np.where(RANDOM.random(1800) < 0.5, TRUTH, RANDOM.integers(0, 4, 1800))
WEIGHTS = RANDOM.random(1800) + 0.5


def accuracy(rows, weights=WEIGHTS):
    return np.average(TRUTH[rows] == PRED[rows], weights=weights[rows])


def test_the_worst_slices_are_those_with_the_lowest_weighted_accuracy():
    # As text, their natural order is not that of their codes.
    slices = od.evaluate(TRUTH, PRED, by=[f"s{x}" for x in BY], sample_weight=WEIGHTS).slices
    lowest = sorted(range(90), key=lambda key: accuracy(key == BY))
    assert worst_slices(slices, "accuracy", 6, [f"s{lowest[-1]}"]) == [f"s{x}" for x in lowest[-1:] + lowest[:5]]


def test_printing_and_saving_keep_only_the_slices_shown():
    report = od.evaluate(TRUTH, PRED, by=BY, sample_weight=WEIGHTS)
    str(report), report.to_records(), report.slices.to_frame()
    saved = report.to_dict()["slices"]
    assert len(report.slices._built) < 30
    assert [x["metrics"]["accuracy"]["value"] for x in saved] == pytest.approx([accuracy(x == BY) for x in range(90)])


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_a_gap_among_many_slices_is_to_the_other_rows(weights):
    gaps = od.evaluate(TRUTH, PRED, by=BY, sample_weight=weights).slices.gaps("accuracy")
    weights = np.ones(1800) if weights is None else weights
    expected = [accuracy(key == BY, weights) - accuracy(key != BY, weights) for key in range(90)]
    assert [gaps[key].value for key in range(90)] == pytest.approx(expected)


def test_light_rows_are_not_lost_beside_a_heavy_row_of_their_cell():
    truth, by = np.append(TRUTH, [4, 4]), np.append(BY, [0, 1])
    weights = np.append(WEIGHTS, [1, 1e-20])
    report = od.evaluate(truth, np.append(PRED, [4, 4]), by=by, sample_weight=weights)
    rest = od.evaluate(truth[by != 0], np.append(PRED, [4, 4])[by != 0], sample_weight=weights[by != 0])
    own = report.slices[0]["balanced_accuracy"].value
    assert report.slices.gaps("balanced_accuracy")[0].value == pytest.approx(own - rest["balanced_accuracy"].value)


def test_the_worse_class_is_named_rightly_when_an_earlier_class_has_no_rows():
    truth = np.where(np.arange(1800) % 30 == 0, 3, 1)
    by = np.arange(1800) // 600
    pred = np.where((truth == 3) & (by == 2) | (truth == 1) & (np.arange(1800) % 5 == 1), 0, truth)
    assert od.evaluate(truth, pred, by=by).slices.worse_on == {2: "recall of class 3"}


def test_binned_losses_are_not_lost_beside_a_huge_one_in_their_bin():
    logits = np.eye(4)[PRED]
    # As where a model masks a class with a huge negative logit, and the class is the true one.
    huge, large = (BY == 0).argmax(), (BY == 1).argmax()
    logits[huge, TRUTH[huge]], logits[large, TRUTH[large]] = -1e30, -2e4
    losses = logsumexp(logits, axis=1) - logits[np.arange(1800), TRUTH]
    gaps = od.evaluate(TRUTH, logits=logits, by=BY, bins=20).slices.gaps("log_loss", ratio=True)
    assert gaps[0].value == pytest.approx(losses[BY == 0].mean() / losses[BY != 0].mean())


def test_one_of_many_models_has_the_slices_that_it_has_alone():
    models = {f"m{at}": np.random.default_rng(at).dirichlet([1] * 4, 1800) for at in range(4)}
    part = od.compare(TRUTH, proba=models, by=BY % 3).reports["m2"].slices[1]
    alone = od.evaluate(TRUTH[BY % 3 == 1], proba=models["m2"][BY % 3 == 1])
    for report in (part, pickle.loads(pickle.dumps(part))):
        for metric in ("f1_macro", "log_loss"):
            assert (report[metric].value, report[metric].low) == pytest.approx((alone[metric].value, alone[metric].low))
