"""Precision and recall at k, and calibration error, for multilabel scores."""

from itertools import permutations

import numpy as np
import pytest
from sklearn.calibration import calibration_curve

import offdiag as od
from offdiag.errors import InputError

RANDOM = np.random.default_rng(1)
TIED = RANDOM.choice([0.05, 0.35, 0.65, 0.95], (120, 4))
TRUTH = np.where(RANDOM.random(TIED.shape) < [0, 0.3, 0.3, 0.3], -1, RANDOM.random(TIED.shape) < TIED**2)
WEIGHTS = RANDOM.uniform(0.5, 2, 120)


def found_over_every_order(truth, scores, k):
    known = np.flatnonzero(truth >= 0)
    return np.mean([truth[sorted(order, key=lambda at: -scores[at])[:k]].sum() for order in permutations(known)])


@pytest.mark.parametrize("k", [1, 2, 3, 9])
def test_at_k_is_the_mean_over_every_order_of_tied_labels(k):
    found = np.array([found_over_every_order(*row, k) for row in zip(TRUTH, TIED, strict=True)])
    places, true = np.minimum(k, (TRUTH >= 0).sum(axis=1)), (TRUTH == 1).sum(axis=1)
    report = od.evaluate(TRUTH, scores=TIED, ignore=-1, sample_weight=WEIGHTS)
    assert report[f"precision_at_{k}"].value == pytest.approx(np.average(found / places, weights=WEIGHTS))
    recall = np.average(found[true > 0] / true[true > 0], weights=WEIGHTS[true > 0])
    assert report[f"recall_at_{k}"].value == pytest.approx(recall)


def test_recall_at_k_is_undefined_where_no_row_has_a_label():
    report = od.evaluate(np.zeros((120, 4), int), proba=TIED, task="multilabel")
    assert report["precision_at_2"].value == 0
    assert report["recall_at_2"].reason == "no row has a true label"


def test_calibration_pools_the_known_cells():
    report, known = od.evaluate(TRUTH, proba=TIED, ignore=-1), TRUTH >= 0
    observed, stated = calibration_curve(TRUTH[known], TIED[known], n_bins=10)
    curve, cells = report.curve("reliability"), np.unique(TIED[known], return_counts=True)[1]
    assert np.array([curve.observed, curve.stated, curve.rows]) == pytest.approx(np.array([observed, stated, cells]))
    assert report["ece"].value == pytest.approx(np.average(np.abs(observed - stated), weights=cells))


def test_copies_of_a_label_add_no_evidence_about_calibration():
    two, many = (od.evaluate(np.tile(TRUTH[:, :1], n), proba=np.tile(TIED[:, :1], n)) for n in (2, 20))
    assert many.curve("reliability").low == pytest.approx(two.curve("reliability").low)
    assert many["ece"].high == pytest.approx(two["ece"].high, abs=0.005)


@pytest.mark.parametrize("name", ["ece", "precision_at_2"])
def test_binned_scores_are_refused(name):
    with pytest.raises(InputError, match="needs exact scores"):
        od.evaluate(TRUTH, proba=TIED, ignore=-1, bins=100)[name]
    with pytest.raises(InputError, match="needs exact scores"):
        od.Tally(task="multilabel", ignore=-1, bins=100, metrics=name).update(TRUTH, proba=TIED)


def test_comparisons_and_gates_take_them():
    models = {"old": np.where(TRUTH == 1, 0.95, 0.05), "new": TIED}
    comparison = od.compare(TRUTH, proba=models, ignore=-1)
    assert comparison.differences["new"]["recall_at_1"].high < 0
    assert not od.check(comparison, "delta(precision_at_1) >= 0").passed
    assert od.check(od.evaluate(TRUTH, proba=models["old"], ignore=-1), "recall_at_4 >= 0.9", "ece <= 0.1").passed
