"""The short cuts in the correction for tuning must not change what it finds."""

import numpy as np
import pytest

from offdiag.metrics.operating import Points, TwoByTwo
from offdiag.thresholds import optimism
from offdiag.thresholds.goals import Goal, constraints_of


@pytest.mark.parametrize(
    ("name", "rule"),
    [("f1", None), ("youden", None), ("mcc", None), ("recall", "precision >= 0.6"), ("specificity", "recall >= 0.8")],
)
def test_the_winner_on_any_resample_is_among_the_candidates(name, rule):
    random = np.random.default_rng(0)
    hit = random.random(2000) < 0.1
    scores = random.normal(size=2000) + 2 * hit
    falling = np.argsort(-scores)
    candidates = optimism._candidates(scores[falling], scores[hit])
    assert len(candidates) < 400
    goal = Goal(name, constraints_of(rule), TwoByTwo(None, np.ones(2), np.ones(2)))
    for copies in random.poisson(size=(30, 2000)):
        tp, fp = ((copies * side)[falling].cumsum().astype(float) for side in (hit, ~hit))
        at, _ = goal.best(Points(tp, fp, tp[-1], fp[-1]))
        assert scores[falling[at]] in candidates


@pytest.mark.parametrize("rows", [[1.0, 2.0, 7.0], [100.0, 200.0, 700.0], [1.5, 2.5, 6.0]])
def test_redrawn_counts_are_multinomial(rows, monkeypatch):
    monkeypatch.setattr(optimism, "RETUNINGS", 4000)
    rows = np.array(rows)
    drawn = optimism._redrawn(rows, np.random.default_rng(0))
    assert (drawn.sum(axis=1) == rows.sum()).all()
    assert drawn.mean(axis=0) == pytest.approx(rows, rel=0.05)
    assert drawn.var(axis=0) == pytest.approx(rows * (1 - rows / rows.sum()), rel=0.1)
