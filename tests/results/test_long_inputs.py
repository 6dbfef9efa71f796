"""The short cuts that keep long inputs quick and small, beside the plain way."""

from dataclasses import astuple

import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve, roc_curve

import offdiag as od
from offdiag.intervals.share_tests import Share
from offdiag.intervals.units import Units
from offdiag.results import curves
from offdiag.results.stop_rows import OUTCOMES, extreme_rows
from offdiag.tally.table import Table


def scored(rows, decimals):
    random = np.random.default_rng(0)
    truth = (random.random(rows) < 0.3).astype(int)
    return truth, (1 / (1 + np.exp(1 - random.normal(size=rows) - 2 * truth))).round(decimals)


@pytest.mark.parametrize("decimals", [1, 3, 12])
def test_a_sketched_curve_has_exact_points_that_lie_close_together(decimals, monkeypatch):
    monkeypatch.setattr(curves, "SKETCH_STEPS", 100)
    monkeypatch.setattr(curves, "WORTH_A_SKETCH", 1000)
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


def test_a_sketched_precision_is_right_to_within_a_pixel():
    truth, proba = scored(1_200_000, 12)
    (chart,) = curves.ranking_charts(od.evaluate(truth, proba=proba), 1, "pr")
    precision, recall = (column[-2::-1] for column in precision_recall_curve(truth, proba)[:2])
    assert len(chart.x) < len(recall) / 20
    corners = np.flatnonzero(np.diff(recall) > 0) + 1
    assert np.abs(chart.y[chart.x.searchsorted(recall[corners])] - precision[corners]).max() < 0.001


@pytest.mark.parametrize("decimals", [2, 12])
def test_a_sliders_rows_are_the_furthest_of_all_the_chunks(decimals):
    truth, proba = scored(300_000, decimals)
    lists = extreme_rows(od.evaluate(truth, proba=proba), [1], 50)[1]
    for found, (positive, flagged) in zip(lists, OUTCOMES, strict=True):
        rows = np.flatnonzero(truth == positive)
        expected = rows[np.argsort(-proba[rows] if flagged else proba[rows], kind="stable")[:50]]
        assert [record["row"] for record in found.records] == expected.tolist()
        assert found.scores.tolist() == proba[expected].tolist()


@pytest.mark.parametrize(("rows", "decimals"), [(3, 12), (40, 1), (2000, 2), (2000, 12)])
@pytest.mark.parametrize("metric", ["average_precision", "log_loss", "brier", "ece"])
def test_plain_rows_give_what_rows_of_weight_one_give(rows, decimals, metric):
    truth, proba = scored(rows, decimals)
    truth[:2] = 0, 1
    plain = od.evaluate(truth, proba=proba)[metric]
    general = od.evaluate(truth, proba=proba, sample_weight=np.ones(rows))[metric]
    assert (plain.value, plain.low, plain.high) == pytest.approx((general.value, general.low, general.high), abs=1e-10)


@pytest.mark.parametrize("options", [{}, {"interval": None}, {"metrics": ["f1_macro"]}])
def test_a_comparison_answers_alike_after_its_json_drops_the_workings(options):
    random = np.random.default_rng(0)
    truth, by = random.integers(3, size=900), np.arange(900) % 3
    right = {"old": 0.9, "new": np.where(by == 1, 0.4, 0.9), "newer": 0.85}
    models = {name: np.where(random.random(900) < own, truth, 0) for name, own in right.items()}
    fresh, written = (od.compare(truth, models, by=by, **options) for _ in range(2))
    first = written.to_dict()
    assert str(written) == str(fresh)
    assert written.to_dict() == first
    for entry, part in zip(first["slices"]["new"], fresh["new"].slices.values(), strict=True):
        assert entry["differences"] == {name: x.to_dict() for name, x in part.headline.items()}
    assert [entry["worse"] for entry in first["slices"]["new"]] == [False, "interval" not in options, False]


@pytest.mark.parametrize("chosen", [0, 0.1, 1])
def test_a_share_of_single_rows_is_that_of_entries_that_count_one(chosen):
    part, whole = np.random.default_rng(0).random((2, 500)) < [[0.3], [chosen]]
    keys = {"truth": np.zeros(500, int)}
    single, counted = (Share.of(Units(Table(keys, x)), part, whole) for x in ({}, {"count": np.ones(500, int)}))
    assert astuple(single) == pytest.approx(astuple(counted))


def test_calibration_is_summed_over_every_block():
    truth, proba = scored(300_000, 12)
    report = od.evaluate(truth, proba=proba, metrics=["ece15"])
    curve = report.curve("reliability", bins=15)
    observed, stated = calibration_curve(truth, proba, n_bins=15)
    assert (curve.observed, curve.stated) == (pytest.approx(observed), pytest.approx(stated))
    assert report["ece15"].value == pytest.approx(curve.rows @ np.abs(observed - stated) / len(truth))
