"""One sort of packed keys gives what comparing every pair of rows gives."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from offdiag.tally.placements import placements, reached_by_positives

ODD = [-np.inf, -3e38, -1.5, -1e-45, -0.0, 0.0, 1e-45, 0.25, 1.0, 3e38, np.inf]
SCORES = st.sampled_from([ODD, ODD[:4], ODD[:5], ODD[4:]]).map(st.sampled_from)
ROWS = SCORES.flatmap(lambda scores: st.lists(st.tuples(scores, st.booleans()), max_size=40))
REALS = st.sampled_from([np.float32, np.float64])


def columns(rows, real):
    return np.array([row[0] for row in rows], real), np.array([row[1] for row in rows], bool)


@given(ROWS, REALS)
def test_placements(rows, real):
    scores, hit = columns(rows, real)
    wins = (scores[hit, None] > scores[~hit]) + (scores[hit, None] == scores[~hit]) / 2
    squares = [(wins.sum(axis=axis) ** 2).sum() for axis in (1, 0)]
    assert placements(scores, hit) == (*wins.shape, wins.sum(), *squares)


@given(ROWS, REALS)
def test_reached_by_positives(rows, real):
    scores, hit = columns(rows, real)
    reached = scores >= np.unique(scores[hit])[:, None]
    found, called = reached_by_positives(scores, hit)
    assert (found.tolist(), called.tolist()) == (reached[:, hit].sum(axis=1).tolist(), reached.sum(axis=1).tolist())


def test_neighbouring_numbers_do_not_tie():
    for score in (0.3, -0.3, 0.0):
        scores = np.array([score, np.nextafter(score, 1)])
        assert [placements(scores, np.array(hit)).wins for hit in ([False, True], [True, False])] == [1, 0]
