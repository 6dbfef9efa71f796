import numpy as np
import pytest
from scipy import stats

import offdiag as od
from tests.samples import close, numbers, single_label

ROWS = single_label(rows=1200)


def test_a_slice_equals_its_rows_alone():
    by = {"site": np.array(["b", "a", None], object)[np.arange(1200) % 3], "night": np.arange(1200) % 2 == 0}
    report = od.evaluate(ROWS.truth, proba=ROWS.proba, by=by)
    assert list(report.slices)[:3] == [("a", False), ("a", True), ("b", False)]
    alone = od.evaluate(ROWS.truth[2::6], proba=ROWS.proba[2::6])
    for name in ("f1_macro", "roc_auc_macro", ("recall", 2)):
        assert numbers(report.slices[None, True][name]) == close(numbers(alone[name]))
    assert "nowhere" not in report.slices
    with pytest.raises(od.InputError, match="no slice"):
        report.slices["nowhere"]


@pytest.mark.parametrize("design", [{}, {"sample_weight": ROWS.weights}, {"cluster": np.arange(1200) // 2}])
def test_only_the_really_worse_slice_is_flagged(design):
    by = np.arange(1200) // 100
    report = od.evaluate(ROWS.truth, np.where(by == 7, 0, ROWS.pred), by=by, **design)
    assert list(report.slices.worse) == [7]
    assert "lower than in the other rows in '7'" in report.notes[-1]
    assert not od.evaluate(ROWS.truth, ROWS.pred, by=by, **design).slices.worse


def test_the_p_value_is_fishers_times_the_slices():
    report = od.evaluate([1] * 4, [1, 0, 1, 0], counts=[10, 15, 90, 10], by=list("aabb"))
    assert report.slices.worse["a"] == pytest.approx(
        4 * stats.fisher_exact([[10, 15], [90, 10]], alternative="less").pvalue
    )


def test_one_bad_cluster_proves_nothing():
    by = np.arange(1200) // 100
    assert not od.evaluate(ROWS.truth, np.where(by == 7, 0, ROWS.pred), by=by, cluster=by).slices.worse
