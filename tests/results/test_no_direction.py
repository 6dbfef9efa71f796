"""A higher selection rate is neither better nor worse."""

import numpy as np
import pytest

import offdiag as od

TRUTH = np.tile([0, 0, 0, 1], 200)
EAGER = np.tile([0, 1, 1, 1], 200)


@pytest.mark.parametrize(("old", "new", "call"), [(TRUTH, EAGER, "higher"), (EAGER, TRUTH, "lower")])
def test_a_change_is_only_higher_or_lower(old, new, call):
    paired = od.compare(TRUTH, {"old": old, "new": new}, metrics="selection_rate")
    unpaired = od.compare_unpaired(paired.reports)
    for result in (paired, unpaired):
        assert result["new"].call() == call
        assert str(result).startswith(f"new is {call} than old: selection_rate")
    assert "The model changed" in str(unpaired)
    assert paired["new"].call("selection_rate_weighted") in ("higher", "lower")


@pytest.mark.parametrize("metrics", [["selection_rate"], ["selection_rate", "fpr"]])
def test_the_worse_slice_is_the_one_with_the_errors(metrics):
    truth, pred, by = np.tile(TRUTH, 2), np.append(TRUTH, EAGER), np.repeat(["right", "eager"], 800)
    assert list(od.evaluate(truth, pred, by=by, metrics=metrics).slices.worse) == ["eager"]
    assert list(od.compare(truth, {"old": truth, "new": pred}, by=by, metrics=metrics).slices.worse) == ["eager"]
    assert not od.compare(truth, {"old": pred, "new": truth}, by=by, metrics=metrics).slices.worse


def test_a_rule_may_bound_either_side():
    result = od.compare(TRUTH, {"old": TRUTH, "new": EAGER})
    (ceiling,) = od.check(result, "delta(selection_rate) <= 0.05").outcomes
    assert (ceiling.status, ceiling.blame, ceiling.catches.rises) == ("fail", (), True)
    assert 0.05 < ceiling.catches.drop < 0.2
    assert od.check(result, "delta(selection_rate) >= -0.05").passed
    assert od.check(result, "selection_rate <= 0.3").status == "fail"
    with pytest.raises(od.InputError, match="passes however much worse"):
        od.check(result, "gap(selection_rate) >= 0.1")
