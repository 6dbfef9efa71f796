"""A cell's shares are those of the matrix, however the rows were gathered."""

import numpy as np
import pytest

import offdiag as od
from offdiag.results.cell_shares import cell_shares, why_no_interval

RANDOM = np.random.default_rng(0)
NAMES = np.array(["c", "a", "b"])
TRUTH = np.tile(RANDOM.choice(NAMES, 100, p=[0.6, 0.3, 0.1]), 3)
PRED = np.where(RANDOM.random(300) < 0.6, TRUTH, RANDOM.choice(NAMES, 300))
WEIGHTS = np.tile(RANDOM.random(100) + 0.5, 3)
RUNS = {"run": np.repeat(range(3), 100), "id": np.tile(range(100), 3)}
GROUPS = np.tile(np.arange(100) // 4, 3)
SOME_LABELS = [*TRUTH[:100].tolist(), *[None] * 200]
UNANSWERED = [None if at % 9 == 0 else x for at, x in enumerate(PRED.tolist())]
TAGS = [["B-X", "I-X", "O", "B-Y"]] * 30
SAID = [["B-X", "O", "O", "B-X"], ["B-X", "I-X", "B-Y", "O"], ["B-X", "I-X", "O", "B-Y"]] * 10

REPORTS = {
    "runs": lambda: od.evaluate(TRUTH, PRED, labels=list(NAMES), **RUNS),
    "grouped runs": lambda: od.evaluate(TRUTH, PRED, sample_weight=WEIGHTS, cluster=GROUPS, by=GROUPS % 2, **RUNS),
    "runs without answers": lambda: od.evaluate(TRUTH, UNANSWERED, missing="wrong", exclude=["c"], **RUNS),
    "runs and prevalence": lambda: od.evaluate(TRUTH, PRED, prevalence="balanced", **RUNS),
    "prevalence": lambda: od.evaluate(TRUTH, PRED, prevalence={"a": 0.1, "b": 0.7, "c": 0.2}, interval="bootstrap"),
    "prevalence and scores": lambda: od.evaluate(TRUTH == "c", proba=WEIGHTS - 0.5, prevalence="balanced"),
    "prevalence and clusters": lambda: od.evaluate(TRUTH, PRED, prevalence="balanced", cluster=GROUPS),
    "prevalence and ignore": lambda: od.evaluate(TRUTH, PRED, prevalence="balanced", ignore=["b"]),
    "judge": lambda: od.evaluate(SOME_LABELS, PRED, judge=np.where(WEIGHTS < 1.3, TRUTH, PRED)),
    "judge without answers": lambda: od.evaluate(SOME_LABELS, UNANSWERED, judge=TRUTH, missing="wrong"),
    "spans": lambda: od.evaluate(TAGS, SAID, task="spans"),
    "weighted spans": lambda: od.evaluate(TAGS, SAID, task="spans", sample_weight=WEIGHTS[:30]),
    "a model of several": lambda: od.compare(TRUTH, {"old": TRUTH, "new": PRED}, **RUNS).reports["new"],
}


@pytest.mark.parametrize("name", REPORTS)
def test_each_interval_lies_round_the_share_in_the_matrix(name):
    report = REPORTS[name]()
    matrix = report.confusion.to_numpy()
    cells = [tuple(cell) for cell in np.argwhere(matrix).tolist()]
    for (row, column), shares in zip(cells, cell_shares(report, cells), strict=True):
        expected = matrix[row, column] / np.array([matrix[row].sum(), matrix[:, column].sum(), matrix.sum()])
        assert [x.value for x in shares] == pytest.approx(expected)
        assert all(0 <= x.low <= x.value <= x.high <= 1 and x.low < x.high for x in shares)
    assert '"cells":{"' in report.render("html").replace(" ", "")


@pytest.mark.parametrize("name", ["runs", "judge", "prevalence and clusters"])
def test_the_diagonal_has_the_interval_of_recall(name):
    report = REPORTS[name]()
    ((share, _, _),), recall = cell_shares(report, [(1, 1)]), report["recall", report.labels[1]]
    assert (share.low, share.high) == pytest.approx((recall.low, recall.high))


def test_there_is_a_reason_for_having_none():
    labels = od.evaluate([{"x", "y"}, {"y"}], [{"x"}, {"x"}], sample_weight=[1, 2.5])
    assert cell_shares(labels, [(0, 0)]) == []
    assert "a label's shares have no intervals" in why_no_interval(labels)
    runs = od.evaluate([0, 1] * 2, [0, 1, 0, 0], run=[1, 1, 2, 2], id=[1, 2] * 2)
    assert cell_shares(runs, [(1, 1)])[0][1].method is None
    assert "some run never predicts" in why_no_interval(runs)
