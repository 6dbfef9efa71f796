"""Among many slices, a gap in a score metric is found by subtraction. It must be the gap to the other rows."""

import numpy as np
import pytest
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score

import offdiag as od
from offdiag.tally.slices import Slices

RANDOM = np.random.default_rng(0)
BY, CLASSES, WEIGHTS = np.arange(4000) % 100, RANDOM.integers(0, 3, 4000), RANDOM.random(4000) + 0.5
TRUTH = (CLASSES == 0).astype(int)
# Rounded, so that many scores are tied.
PROBA = (0.1 + 0.6 * RANDOM.random(4000) + 0.2 * TRUTH).round(2)
MATRIX = RANDOM.dirichlet([1, 1, 1], 4000)
SOME = [0, 37, 99]


def expected_gaps(measure, truth, proba, weights, **options):
    def value(rows):
        return measure(truth[rows], proba[rows], sample_weight=None if weights is None else weights[rows], **options)

    return [value(key == BY) - value(key != BY) for key in SOME]


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize(
    ("metric", "measure", "columns", "options"),
    [
        ("roc_auc", roc_auc_score, (TRUTH, PROBA), {}),
        ("log_loss", log_loss, (TRUTH, PROBA), {}),
        ("brier", brier_score_loss, (TRUTH, PROBA), {}),
        ("roc_auc_macro", roc_auc_score, (CLASSES, MATRIX), {"multi_class": "ovr"}),
        ("roc_auc_weighted", roc_auc_score, (CLASSES, MATRIX), {"multi_class": "ovr", "average": "weighted"}),
    ],
)
def test_a_gap_needs_no_pass_over_the_other_rows(monkeypatch, metric, measure, columns, options, weights):
    monkeypatch.delattr(Slices, "without")
    gaps = od.evaluate(columns[0], proba=columns[1], by=BY, sample_weight=weights).slices.gaps(metric)
    assert [gaps[key].value for key in SOME] == pytest.approx(expected_gaps(measure, *columns, weights, **options))


def test_a_slice_that_holds_nearly_all_the_loss_leaves_the_rest_exact():
    proba = np.where(BY == 0, PROBA, np.where(TRUTH, 1 - 1e-9, 1e-9))
    gaps = od.evaluate(TRUTH, proba=proba, by=BY).slices.gaps("brier", ratio=True)
    own, others = (np.mean((proba - TRUTH)[rows] ** 2) for rows in (BY == 0, BY != 0))
    assert gaps[0].value == pytest.approx(own / others)
