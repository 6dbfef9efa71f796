"""The metrics that are worked out together get the numbers that their own formulas give, one at a time."""

from dataclasses import replace

import numpy as np
import pytest

import offdiag as od
from offdiag.intervals import labels
from offdiag.intervals.units import moments_of
from offdiag.intervals.usual import USUAL, usual_place
from offdiag.metrics import lookup

NAMES = ["accuracy", "macro_f1", "ppv_weighted", *(metric.name for metric in USUAL)]


def untidy(seed):
    """From one row up, with rare classes, classes on one side only, and models from useless to perfect."""
    random = np.random.default_rng(seed)
    classes, rows = random.choice([1, 2, 3, 12, 150]), random.choice([1, 2, 3, 9, 100, 2000])
    truth = (random.random(rows) ** 2 * classes).astype(int) if seed % 5 else np.arange(3 * classes) % classes
    right = random.random(len(truth)) < random.choice([0.2, 0.8, 1])
    pred = np.where(right, truth, random.integers(classes + 1, size=len(truth)))
    options = {"labels": list(range(classes + 2)), "interval": "classic" if seed % 7 == 0 else "auto"}
    return truth, pred, options | ({"exclude": 0} if seed % 3 == 0 else {})


@pytest.mark.parametrize("seed", range(60))
def test_the_kernel_equals_the_formulas(monkeypatch, seed):
    truth, pred, options = untidy(seed)
    found = []
    for most_rows in (labels.MOST_ROWS, 0):
        monkeypatch.setattr(labels, "MOST_ROWS", most_rows)
        report = od.evaluate(truth, pred, **options)
        found.append(np.array([(report[name].value, report[name].low, report[name].high) for name in NAMES]))
        assert (report._analysis.labels[0]._usual is None) == (most_rows == 0)
    assert found[0] == pytest.approx(found[1], abs=1e-11, nan_ok=True)


def test_one_pass_over_many_cells_equals_the_sum_over_each(monkeypatch):
    monkeypatch.setattr(labels, "MANY_CELLS", 0)
    random = np.random.default_rng(0)
    truth = (random.random(3000) ** 3 * 200).astype(int)
    pred = np.where(random.random(3000) < 0.6, truth, random.integers(220, size=3000))
    analysis = od.evaluate(truth, pred, exclude=1)._analysis
    for name in [*NAMES[1:], "npv_macro", "fowlkes_mallows_weighted"]:
        influence = analysis._influence(lookup(name), None, 0)
        assert influence.moments == pytest.approx(moments_of(influence.parts()), rel=1e-9, abs=1e-15)


def test_another_formula_under_a_usual_name_is_not_taken_for_it():
    mcc = lookup("mcc")
    assert usual_place(mcc) is not None
    assert usual_place(replace(mcc, formula=lambda k, total: total(k.tp))) is None
