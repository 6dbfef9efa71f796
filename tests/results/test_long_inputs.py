"""What a page takes from a long input by a short cut, beside the plain way."""

import numpy as np
import pytest
from sklearn.metrics import roc_curve

import offdiag as od
from offdiag.results import curves
from offdiag.results.stop_rows import OUTCOMES, extreme_rows


def scored(rows, decimals):
    random = np.random.default_rng(0)
    truth = (random.random(rows) < 0.3).astype(int)
    return truth, (1 / (1 + np.exp(1 - random.normal(size=rows) - 2 * truth))).round(decimals)


@pytest.mark.parametrize("decimals", [1, 3, 12])
def test_a_sketched_curve_has_exact_points_that_lie_close_together(decimals, monkeypatch):
    monkeypatch.setattr(curves, "SKETCH_STEPS", 100)
    truth, proba = scored(5000, decimals)
    (chart,) = curves.ranking_charts(od.evaluate(truth, proba=proba), 1, "roc")
    fpr, tpr, _ = roc_curve(truth, proba, drop_intermediate=False)
    drawn, exact = list(zip(chart.x, chart.y, strict=True)), list(zip(fpr, tpr, strict=True))
    assert set(drawn) <= set(exact)
    assert (drawn[0], drawn[-1]) == ((0, 0), (1, 1))
    if decimals == 1:
        assert drawn == exact
    else:
        assert len(drawn) < len(exact) / 2
        assert np.diff(chart.x).max() <= 0.01 + np.diff(fpr).max()
        assert np.diff(chart.y).max() <= 0.01 + np.diff(tpr).max()


@pytest.mark.parametrize("decimals", [2, 12])
def test_a_sliders_rows_are_the_furthest_of_all_the_chunks(decimals):
    truth, proba = scored(300_000, decimals)
    lists = extreme_rows(od.evaluate(truth, proba=proba), [1], 50)[1]
    for found, (positive, flagged) in zip(lists, OUTCOMES, strict=True):
        rows = np.flatnonzero(truth == positive)
        expected = rows[np.argsort(-proba[rows] if flagged else proba[rows], kind="stable")[:50]]
        assert [record["row"] for record in found.records] == expected.tolist()
        assert found.scores.tolist() == proba[expected].tolist()
