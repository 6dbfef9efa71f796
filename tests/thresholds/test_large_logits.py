"""A hand-off from logits so large that a softmax rounds them to 1."""

import re

import numpy as np
import pytest

import offdiag as od

RANDOM = np.random.default_rng(0)
MARGIN = RANDOM.uniform(0.1, 10, 2000)
TRUTH = np.where(RANDOM.random(2000) < 0.5 + MARGIN / 20, 0, RANDOM.integers(1, 3, 2000))
LOGITS = np.column_stack([MARGIN, 0 * MARGIN, 0 * MARGIN - 50]).astype(np.float32)


def handoff(logits, rule="accuracy.low >= 0.9"):
    return od.choose_threshold(TRUTH, logits=logits, goal="coverage", subject_to=rule)


def test_rows_that_tie_in_a_float32_softmax_stay_apart():
    large = LOGITS * np.float32(2.9)
    answered = handoff(large).apply(large)
    assert 0 < answered.sum() < (1 / (1 + np.exp(-large[:, 0])) == 1).sum()
    assert (answered == handoff(LOGITS).apply(LOGITS)).all()


@pytest.mark.parametrize("rule", ["accuracy.low >= 0.9", "accuracy >= 0.9"])
def test_logits_too_large_for_any_probability_get_advice_that_works(rule):
    with pytest.raises(od.InputError, match="round to 1") as refusal:
        handoff(LOGITS * 20, rule)
    smaller = LOGITS * 20 / int(re.search(r"by (\d+)", str(refusal.value))[1])
    assert (TRUTH[handoff(smaller, rule).apply(smaller)] == 0).mean() >= 0.9


def test_ties_are_not_blamed_for_a_rule_that_fails_anyway():
    with pytest.raises(od.InputError, match="cannot prove"):
        handoff(LOGITS * 20, "accuracy.low >= 0.999")
