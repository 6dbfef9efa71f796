"""Runs of single unweighted rows are worked out cell by cell, and must give what the general route gives."""

import numpy as np
import pytest

import offdiag as od
from offdiag.intervals import run_items, runs

RANDOM = np.random.default_rng(0)
TRUTH, BY = RANDOM.integers(0, 4, 300), RANDOM.integers(0, 3, 300)
OLD, NEW = np.where(RANDOM.random((2, 3, 300)) < 0.7, TRUTH, RANDOM.integers(0, 5, (2, 3, 300)))
LABELS = (RANDOM.random((300, 4)) < 0.3).astype(int)
SAID = LABELS ^ (RANDOM.random((2, 3, 300, 4)) < 0.2)


def numbers(truth, old, new, **options):
    difference = od.compare(truth, {"old": old, "new": new}, run="stack", **options)["new"]
    asked = ["accuracy", "f1_macro", "precision_weighted", ("recall", 1), ("specificity", 2)]
    found = [result[metric] for result in (difference, difference.report) for metric in asked]
    return [number for x in found for number in (x.value, x.low, x.high)]


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ((TRUTH, OLD, NEW), {}),
        ((TRUTH, OLD, NEW), {"by": BY}),
        ((TRUTH, OLD, NEW), {"interval": "classic"}),
        ((TRUTH, OLD, NEW), {"unknown": "wrong"}),
        ((LABELS, *SAID), {"task": "multilabel"}),
        ((np.where(RANDOM.random((300, 4)) < 0.1, -1, LABELS), *SAID), {"task": "multilabel", "ignore": -1}),
    ],
)
def test_the_intervals_are_those_of_the_general_route(monkeypatch, columns, options):
    monkeypatch.setattr(run_items, "PREDICTIONS_AT_ONCE", 200)
    by_cell = numbers(*columns, **options)
    monkeypatch.setattr(runs, "item_analyses", lambda runs: None)
    assert by_cell == pytest.approx(numbers(*columns, **options), abs=1e-8)


def test_plain_runs_share_their_units():
    first, *others = od.evaluate(TRUTH, OLD, run="stack")._analysis.labels[0].runs
    assert [run.units is first.units for run in others] == [True, True]
