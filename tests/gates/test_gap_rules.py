"""Rules on the gap between slices."""

import json

import numpy as np
import pytest

import offdiag as od


def groups(**cells):
    """Each group's true negatives, false positives, false negatives and true positives."""
    counts = np.concatenate(list(cells.values()))
    return od.evaluate(
        [0, 0, 1, 1] * len(cells), [0, 1, 0, 1] * len(cells), counts=counts, by=np.repeat(list(cells), 4)
    )


# False-positive rates of 0.43, 0.21 and 0.3; selection rates of 0.615, 0.505 and 0.55.
UNFAIR = groups(a=[570, 430, 200, 800], b=[790, 210, 200, 800], c=[700, 300, 200, 800])


@pytest.mark.parametrize(
    ("rule", "status", "value"),
    [
        ("gap(fpr) <= 0.1", "fail", 0.22),
        ("gap(fpr) <= 0.21", "inconclusive", 0.22),
        ("gap(fpr).value <= 0.21", "fail", 0.22),
        ("gap(fpr) <= 0.22", "pass", 0.22),
        ("gap(fpr).high <= 0.23", "fail", 0.22),
        ("gap(fpr).low <= 0.21", "pass", 0.22),
        ("gap(recall) <= 0.01", "pass", 0),
        ("gap(recall[0]) <= 0.1", "fail", 0.22),
        ("gap(recall[*]) <= 0.1", "fail", 0.22),
        ("gap(recall[*]) <= 0.21", "inconclusive", 0.22),
        ("ratio(selection_rate) >= 0.8", "pass", 0.505 / 0.615),
        ("ratio(selection_rate).low >= 0.8", "fail", 0.505 / 0.615),
        ("ratio(fpr) >= 0.8", "fail", 0.21 / 0.43),
    ],
)
def test_outcomes(rule, status, value):
    [outcome] = od.check(UNFAIR, rule).outcomes
    assert (outcome.status, outcome.estimate.value) == (status, pytest.approx(value))


def test_a_failure_names_the_two_groups():
    verdict = od.check(UNFAIR, "gap(fpr) <= 0.1")
    assert verdict.outcomes[0].estimate.to_dict() == UNFAIR.slices.gap("fpr").to_dict()
    for format in ("text", "markdown", "junit"):
        assert "a (0.4300) and b (0.2100)" in " ".join(verdict.render(format).split())
    [pair] = json.loads(verdict.render("json"))["rules"][0]["findings"][0]["pairs"]
    assert (pair["higher"], pair["lower"]) == ("a", "b")


def test_a_tiny_group_that_sets_the_value_does_not_hide_the_two_that_prove_the_gap():
    report = groups(a=[570, 430, 200, 800], b=[790, 210, 200, 800], tiny=[2, 0, 0, 2])
    pairs = od.check(report, "gap(fpr) <= 0.1").outcomes[0].findings[0].pairs
    assert [(x.higher, x.lower) for x in pairs] == [("a", "tiny"), ("a", "b")]


def test_a_group_with_no_value_is_not_passed_over():
    report = groups(a=[80, 20, 20, 80], b=[80, 20, 20, 80], never=[100, 0, 100, 0])
    verdict = od.check(report, "gap(precision) <= 0.1", "gap(precision).value <= 0.1")
    assert [x.status for x in verdict.outcomes] == ["inconclusive", "fail"]
    assert "no value in 'never'" in str(verdict)


def test_in_a_comparison_it_is_the_new_models_gap():
    truth, site = [0, 1] * 200, ["a"] * 200 + ["b"] * 200
    skewed = [1] * 200 + truth[200:]
    assert od.check(od.compare(truth, {"old": skewed, "new": truth}, by=site), "gap(fpr) <= 0.1").passed
    assert od.check(od.compare(truth, {"old": truth, "new": skewed}, by=site), "gap(fpr) <= 0.1").status == "fail"


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("gap(recall) >= 0.1", r"Write 'gap\(recall\) <= 0.1'"),
        ("ratio(fpr) <= 0.8", r"Write 'ratio\(fpr\) >= 0.8'"),
        ("ratio(fpr) >= 1.25", "least value over the greatest"),
        ("gap(fpr) <= 10", "Write 80% as 0.8"),
        ("gap(fpr)@a <= 0.1", "Leave out the @"),
        ("ratio(mcc) >= 0.8", "can be negative"),
        ("delta(gap(fpr)) <= 0", "Cannot read"),
    ],
)
def test_refusals(rule, message):
    with pytest.raises(od.InputError, match=message):
        od.check(UNFAIR, rule)


def test_a_gap_needs_slices():
    with pytest.raises(od.InputError, match="Pass by="):
        od.check(od.evaluate([0, 1], [0, 1]), "gap(fpr) <= 0.1")


def test_a_class_that_only_one_slice_has_is_not_covered():
    truth, by = ["a", "b", "c", "a", "b"] * 50, ["north", "north", "north", "south", "south"] * 50
    report = od.evaluate(truth, truth, by=by)
    (outcome,) = od.check(report, "gap(recall[*]) <= 0.1").outcomes
    assert (outcome.status, sorted(x.subject for x in outcome.findings)) == ("pass", ["class a", "class b"])
    assert od.check(report, "gap(recall[c]) <= 0.1").status == "fail"
