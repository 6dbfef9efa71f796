import subprocess
import sys

import numpy as np
import pytest
from scipy.special import expit, softmax

import offdiag as od
from offdiag.intervals.share_tests import Share


def remark(report):
    return next((note for note in report.notes if "od.calibrate" in note), None)


def arguments(form, seed, sharpness=1.0, rows=1000):
    """Rows whose probabilities are calibrated where `sharpness` is 1."""
    rng = np.random.default_rng(seed)
    if form.startswith("multilabel"):
        logits = rng.normal(0, 2, (rows, 4))
        truth = (rng.random(logits.shape) < expit(logits)).astype(int)
        return {"y_true": truth, "proba": expit(sharpness * logits)} | ({"bins": 100} if "bins" in form else {})
    logits = rng.normal(0, 2, (rows, 2 if form == "binary" else 4))
    truth, proba = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1), softmax(sharpness * logits, axis=1)
    copies = np.arange(rows // 2).repeat(5)
    return {"y_true": truth} | {
        "binary": {"proba": proba[:, 1]},
        "logits": {"logits": sharpness * logits},
        "confidence": {"y_pred": proba.argmax(axis=1), "confidence": proba.max(axis=1)},
        "weights": {"proba": proba, "sample_weight": rng.exponential(size=rows)},
        "bins": {"proba": proba, "bins": 100},
        "clusters": {"y_true": truth[copies], "proba": proba[copies], "cluster": copies},
    }[form]


FORMS = ["binary", "logits", "confidence", "weights", "bins", "clusters", "multilabel", "multilabel bins"]


@pytest.mark.parametrize("form", FORMS)
def test_the_note_says_which_way_the_probabilities_err(form):
    assert "are too sure" in remark(od.evaluate(**arguments(form, 0, 4)))
    assert "are too unsure" in remark(od.evaluate(**arguments(form, 0, 0.3)))


@pytest.mark.parametrize("form", FORMS)
def test_calibrated_probabilities_are_left_in_peace(form):
    assert sum(bool(remark(od.evaluate(**arguments(form, seed, rows=300)))) for seed in range(100)) <= 2


def test_the_note_gives_the_size():
    report = od.evaluate([1] * 200, [1] * 148 + [0] * 52, confidence=[0.95] * 200)
    assert report["ece"].value == pytest.approx(0.21)
    assert "wrong in 5.0% of rows, and it is in 26.0%" in remark(report)


def test_errors_that_cancel_on_average_get_the_note():
    truth = [1] * 54 + [0] * 46 + [1] * 4 + [0] * 96
    report = od.evaluate(truth, proba=[0.75] * 100 + [0.25] * 100)
    assert report["ece"].value == pytest.approx(0.21)
    assert "too high between" in remark(report)


def test_a_slight_gap_among_many_rows_gets_no_note():
    assert remark(od.evaluate([1, 1], [1, 0], confidence=[0.8, 0.8], counts=[790_000, 210_000])) is None


@pytest.mark.parametrize("rows", [3, 20, 137.5, 5000])
def test_the_quick_bounds_agree_with_the_exact_test(rows):
    for value in np.linspace(0.01, 1, 100):
        share = Share(value * rows, rows, int(rows), rows, rows, value * (1 - value) / rows, False)
        for expected in (0, 0.001, 0.1, 0.5, 0.9):
            assert share.is_above(expected, 0.005) == (share.above(expected, 0.005) <= 0.005)


def test_a_plain_case_loads_no_scipy():
    script = "import sys, offdiag as od; print(od.evaluate([0, 1] * 50, proba=[0.99] * 100).notes, *sys.modules)"
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert ("too sure" in printed, "scipy" in printed) == (True, False)
