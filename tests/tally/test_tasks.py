"""What each kind of task makes of the keys in a table."""

import numpy as np
import pytest

import offdiag as od
from offdiag.errors import options_as_flags
from offdiag.tally.tasks import FALSE_ALARM, HIT, MISS


def outcomes(report):
    """Each (class, outcome) with the rows that have it."""
    sample = report._sample
    touches = sample.task.touches(sample.cells.keys["truth"], sample.pred(0))
    found = {}
    for cell, label, outcome in zip(*vars(touches).values(), strict=True):
        key = sample.classes.label(label), outcome
        found[key] = found.get(key, 0) + sample.cells.count[cell]
    return found


def test_a_wrong_label_is_one_miss_and_one_false_alarm():
    report = od.evaluate(["b", "b", "b", "a"], ["b", "b", "a", "a"], labels=["b", "a"])
    assert outcomes(report) == {("b", HIT): 2, ("b", MISS): 1, ("a", FALSE_ALARM): 1, ("a", HIT): 1}


def test_each_label_of_a_set_has_its_own_outcome():
    report = od.evaluate([{"a", "b"}, {"b"}, set()], [{"a", "c"}, set(), {"c"}], labels=["c", "b", "a"])
    assert outcomes(report) == {("a", HIT): 1, ("b", MISS): 2, ("c", FALSE_ALARM): 2}


@pytest.mark.parametrize(("truth", "given"), [(["b"], ["b"]), ([{"a", "c"}], [[1, 0, 1]])])
def test_answers_come_back_as_a_metric_function_takes_them(truth, given):
    sample = od.evaluate(truth, truth, labels=["c", "b", "a"])._sample
    np.testing.assert_array_equal(sample.task.as_given(sample.cells.keys["truth"]), given)


@pytest.mark.parametrize(
    ("metric", "python", "flag"),
    [("cost", "costs=", "--costs"), ("log_loss", "proba= or logits=", "--proba or --logits")],
)
def test_what_a_metric_lacks_is_spelt_as_the_caller_types_it(metric, python, flag):
    report = od.evaluate([0, 1], [0, 1])
    with pytest.raises(od.InputError, match=python):
        report[metric]
    with options_as_flags(), pytest.raises(od.InputError, match=flag):
        report[metric]
