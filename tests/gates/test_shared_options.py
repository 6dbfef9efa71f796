"""A baseline that is paired on shared rows gives what `compare` gives on those rows, whatever the options."""

import numpy as np
import pandas as pd
import pytest

import offdiag as od
from offdiag.baselines.pairing import with_baseline
from offdiag.baselines.predictions import predictions_of

RANDOM = np.random.default_rng(0)
SIZE = 120
LABELS, MARKS = RANDOM.integers(3, size=(3, SIZE)), RANDOM.integers(2, size=(3, SIZE, 3))
DAYS = pd.Series(pd.date_range("2024-01-01", periods=SIZE, freq="6h"))
PROBA = RANDOM.dirichlet([1, 1, 1], size=(2, SIZE))
# The truth, the keyword for the models' outputs, those outputs, the other columns, and the options.
CASES = {
    "multilabel": (MARKS[0], "y_pred", MARKS[1:], {}, {}),
    "scores": (LABELS[0], "proba", PROBA, {"sample_weight": RANDOM.random(SIZE)}, {}),
    "binned": (LABELS[0], "proba", PROBA, {}, {"bins": 50}),
    "counts": (LABELS[0], "y_pred", LABELS[1:], {"counts": RANDOM.integers(1, 4, SIZE)}, {"ignore": 2}),
    "weeks": (LABELS[0], "y_pred", LABELS[1:], {"by": DAYS.to_numpy()}, {"by_bins": "week"}),
    "dated text": (
        LABELS[0],
        "y_pred",
        LABELS[1:],
        {"by": DAYS.dt.strftime("%d/%m/%Y").to_numpy()},
        {"by_bins": "week"},
    ),
    "edges": (LABELS[0], "y_pred", LABELS[1:], {"by": RANDOM.random(SIZE)}, {"by_bins": [0.3, 0.6]}),
    "ordered": (LABELS[0], "y_pred", LABELS[1:], {"by": pd.Categorical(["lo", "hi"] * 60, ["lo", "hi"])}, {}),
}


@pytest.mark.parametrize("case", CASES)
def test_case(case):
    truth, keyword, (old, new), columns, options = CASES[case]
    ids, before, now, shared = np.arange(SIZE), slice(0, 100), slice(None, 9, -1), slice(10, 100)

    def given(rows):
        return {name: column[rows] for name, column in columns.items()} | options | {"id": ids[rows]}

    baseline = od.evaluate(truth[before], **{keyword: old[before]}, **given(before))
    report = od.evaluate(truth[now], **{keyword: new[now]}, **given(now))
    found, overlap = with_baseline(report, predictions_of(report), predictions_of(baseline))
    expected = od.compare(
        truth[shared], **{keyword: {"baseline": old[shared], "current": new[shared]}}, **given(shared)
    )
    assert overlap.report is report
    ours, theirs = found["current"], expected["current"]
    assert list(ours.slices) == list(theirs.slices)
    for one, other in [(ours, theirs), *zip(ours.slices.values(), theirs.slices.values(), strict=True)]:
        assert one.broken == other.broken
        assert one["f1_macro"].low == pytest.approx(other["f1_macro"].low)
    rows = ours.rows(limit=None)
    assert {x["id"] for x in rows} == {x["id"] for x in theirs.rows(limit=None)}
    assert [ids[now][x["row"]] for x in rows] == [x["id"] for x in rows]
    if ours.slices:
        [listing] = od.check(found, "broken@* <= 0").listings.values()
        assert listing.total == max(part.broken for part in theirs.slices.values())
