"""The intervals of a cell's shares hold the true shares, where the rows are no plain sample."""

import numpy as np
import pytest

import offdiag as od
from offdiag.results.cell_shares import cell_shares

MIX = np.array([0.6, 0.3, 0.1])
ANSWERS = np.array([[0.8, 0.17, 0.03], [0.2, 0.7, 0.1], [0.1, 0.3, 0.6]])
CELLS = [(0, 1), (0, 2), (2, 1)]


def drawn(chances, luck):
    return (luck[:, None] > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)


def rows(random, size):
    truth = random.choice(3, size, p=MIX)
    return truth, drawn(ANSWERS[truth], random.random(size))


def under_prevalence(random):
    return od.evaluate(*rows(random, 400), prevalence="balanced")


def judged(random):
    truth, pred = rows(random, 3000)
    verdicts = np.where(random.random(3000) < 0.8, truth, random.integers(0, 3, 3000))
    return od.evaluate([*truth[:250].tolist(), *[None] * 2750], pred, judge=verdicts, labels=[0, 1, 2])


def in_runs(random):
    """The runs differ in their chances, and share much of their luck on each item."""
    truth, shared, preds = random.choice(3, 400, p=MIX), random.random(400), []
    for _ in range(4):
        own = np.array([random.dirichlet(150 * row) for row in ANSWERS])
        preds.append(drawn(own[truth], np.where(random.random(400) < 0.7, shared, random.random(400))))
    return od.evaluate(
        np.tile(truth, 4), np.concatenate(preds), run=np.repeat(range(4), 400), id=np.tile(range(400), 4)
    )


def of_spans(random):
    """A sentence repeats one span up to four times, so its spans are far from independent."""
    sentences = list(zip(*rows(random, 300), random.integers(1, 5, 300), strict=True))
    tags = ([[f"B-{'ABC'[each[side]]}", "O"] * each[2] for each in sentences] for side in (0, 1))
    return od.evaluate(*tags, task="spans")


@pytest.mark.parametrize(
    ("design", "repeats"), [(under_prevalence, 1000), (judged, 200), (in_runs, 200), (of_spans, 1000)]
)
def test_the_intervals_cover(design, repeats):
    matrix = ANSWERS * (1 / 3 if design is under_prevalence else MIX[:, None])
    true = np.array([matrix[i, j] / np.array([matrix[i].sum(), matrix[:, j].sum(), 1]) for i, j in CELLS])
    random = np.random.default_rng(0)
    found = [
        [[(x.value, x.low, x.high) for x in own] for own in cell_shares(design(random), CELLS)] for _ in range(repeats)
    ]
    value, low, high = np.moveaxis(np.array(found), -1, 0)
    covered = ((low <= true) & (true <= high)).mean(axis=0)
    # Against the width that the spread of the values calls for.
    widths = (high - low).mean(axis=0) / (2 * 1.96 * value.std(axis=0))
    assert covered.min() >= 0.91
    assert covered.mean() >= 0.94
    assert widths.max() < 2
