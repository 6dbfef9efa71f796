"""Sums of many tallies, and looks at a tally between its batches."""

from functools import reduce
from itertools import pairwise

import numpy as np
import pytest

import offdiag as od
from offdiag.tally import state

RANDOM = np.random.default_rng(0)
TRUTH, PROBA = RANDOM.integers(0, 2, 2000), RANDOM.random(2000)


def batches(size=10):
    return [od.Tally().update(TRUTH[at : at + size], proba=PROBA[at : at + size]) for at in range(0, 2000, size)]


def values(report):
    return [number for x in report.headline.values() for number in (x.value, x.low, x.high)]


@pytest.fixture
def copied(monkeypatch):
    """The rows that each merge copies."""
    rows, merge = [], state.merge

    def counting(states):
        rows.append(sum(part.n for part in states) * (len(states) > 1))
        return merge(states)

    monkeypatch.setattr(state, "merge", counting)
    return rows


@pytest.mark.parametrize("add", [lambda a, b: a + b, lambda a, b: b + a], ids=["after", "before"])
def test_a_long_sum_copies_each_row_a_few_times(add, copied):
    total = reduce(add, batches())
    assert total.n == 2000
    # Merging at every step would copy each row 100 times.
    assert 0 < sum(copied) < 2000 * 15
    assert values(total.report()) == pytest.approx(values(od.evaluate(TRUTH, proba=PROBA)))


def test_the_number_of_rows_needs_no_merge(copied):
    tally = od.Tally()
    for at in range(0, 2000, 10):
        assert tally.update(TRUTH[at : at + 10], proba=PROBA[at : at + 10]).n == at + 10
    assert 0 < sum(copied) < 2000 * 15


def test_a_sum_and_its_operands_stay_apart():
    large, small = sum(batches()[:-1]), batches()[-1]
    total, before = large + small, values(large.report())
    total.update([1], proba=[0.1])
    assert (large.n, small.n, total.n, values(large.report())) == (1990, 10, 2001, before)
    large.update([0, 0], proba=[0.9, 0.9])
    small.update([0], proba=[0.9])
    assert values(total.report()) == pytest.approx(values(od.evaluate([*TRUTH, 1], proba=[*PROBA, 0.1])))


def test_a_sum_refuses_at_once_though_it_merges_later():
    large = od.Tally().update(TRUTH, TRUTH, id=np.arange(2000))
    with pytest.raises(od.InputError, match="1999"):
        large + od.Tally().update([0], [0], id=[1999])
    with pytest.raises(od.InputError, match="taken over all batches"):
        large + od.Tally().update(["a"], ["a"], id=[2000])
    two = od.Tally(positive=1).update(TRUTH, TRUTH, by=np.arange(2000))
    with pytest.raises(od.InputError, match="suits two classes"):
        two + od.Tally(positive=1).update([2], [1], by=[0])


def test_images_keep_their_order_in_a_sum():
    truth = RANDOM.integers(0, 3, (40, 4, 4))
    pred = np.where(RANDOM.random(truth.shape) < 0.7, truth, 0)
    cuts = [0, 1, 20, 21, 22, 30, 31, 40]
    total = sum(od.Tally(task="multiclass").update(truth[a:b], pred[a:b]) for a, b in pairwise(cuts))
    assert total.report().images.worst() == od.evaluate(truth, pred).images.worst()


@pytest.mark.parametrize("labels", [[-7, -5, -4, 0, 3, 9], [2**62 + gap for gap in (0, 2, 3, 7, 8, 11)]])
def test_a_sum_lines_up_integer_labels_with_gaps(labels):
    truth, pred = np.sort(np.random.default_rng(1).integers(6, size=300)), np.arange(300) // 40 % 6
    names, expected = np.array(labels), np.zeros((6, 6), int)
    np.add.at(expected, (truth, pred), 1)
    parts = [od.Tally().update(names[truth[at : at + 100]], names[pred[at : at + 100]]) for at in (0, 100, 200)]
    report = sum(parts).report()
    assert list(report.labels) == labels
    assert np.array_equal(report.confusion.to_numpy(), expected)
