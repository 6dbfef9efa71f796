"""`.value`, `rows` and `broken`: the rules that make no allowance for noise."""

import numpy as np
import pytest

import offdiag as od

# The class "rare" falls from 11 of its 12 rows to 7.
TRUTH = ["rare"] * 12 + ["usual"] * 188
OLD, NEW = (["usual"] * wrong + ["rare"] * (12 - wrong) + ["usual"] * 188 for wrong in (1, 5))
FALL = od.compare(TRUTH, {"old": OLD, "new": NEW}, by=["a"] * 3 + ["b"] * 97 + ["c"] * 100)


@pytest.mark.parametrize(
    "rule",
    [
        "recall_macro{} >= 0.85",
        "recall[rare]{} >= 0.7",
        "recall[*]{} >= 0.7",
        "recall[rare]{}@b >= 0.8",
        "accuracy{}@* >= 0.2",
        "delta(recall[*]){} >= -0.2",
        "delta(fnr[rare]){} <= 0.2",
    ],
)
def test_a_hard_floor_fails_what_noise_would_excuse(rule):
    assert od.check(FALL, rule.format("")).status == "inconclusive"
    verdict = od.check(FALL, rule.format(".value"), allow_inconclusive=True)
    assert (verdict.status, verdict.passed) == ("fail", False)
    assert "allow for their number" not in str(verdict)


def test_a_hard_floor_needs_no_interval_and_no_class_escapes_it():
    report = od.evaluate(TRUTH, NEW, interval=None)
    assert [od.check(report, f"recall[rare].value >= {x}").status for x in (7 / 12, 0.584)] == ["pass", "fail"]
    untested = od.evaluate(TRUTH, TRUTH, labels=["rare", "usual", "other"])
    assert od.check(untested, "recall[*].value >= 0.5", allow_inconclusive=True).status == "fail"


def measured(result, rule):
    return {x.subject: x.estimate.value for x in od.check(result, rule).outcomes[0].findings}


def test_counts_are_of_rows_and_not_of_weights():
    random = np.random.default_rng(0)
    truth, old, new, site = random.integers(3, size=(4, 300))
    counts = random.integers(1, 4, 300)
    result = od.compare(truth, {"old": old, "new": new}, by=site, counts=counts, sample_weight=random.random(300))
    for name, rule, rows in [("rows", ">= 0", counts), ("broken", "<= 0", counts * (old == truth) * (new != truth))]:
        assert measured(result, f"{name} {rule}") == {"": rows.sum()}
        assert measured(result, f"{name}[2]@1 {rule}") == {"": rows[(truth == 2) & (site == 1)].sum()}
        assert measured(result, f"{name}[*]@* {rule}") == {
            f"slice {s}, class {c}": rows[(truth == c) & (site == s)].sum() for s in range(3) for c in range(3)
        }


def test_a_label_is_broken_whatever_became_of_the_others():
    truth, old, new = np.random.default_rng(0).integers(2, size=(3, 200, 3))
    result = od.compare(truth, {"old": old, "new": new})
    broken = (old == truth) & (new != truth)
    assert measured(result, "broken[*] <= 0") == {f"class {at}": broken[:, at].sum() for at in range(3)}
    assert measured(result, "broken <= 0") == {"": ((old == truth).all(1) & (new != truth).any(1)).sum()}
    assert od.check(result, "broken[1] <= 0").listings["broken[1] <= 0"].total == broken[:, 1].sum()


def test_counts_pass_at_their_bound_and_a_lacking_class_has_no_rows():
    rules = ["broken <= 4", "broken < 4", "rows >= 200", "rows > 200", "rows[*] >= 12", "rows[*]@* >= 1"]
    verdict = od.check(FALL, rules, allow_inconclusive=True)
    assert [x.status for x in verdict.outcomes] == ["pass", "fail"] * 3
    assert measured(FALL, "rows[*]@c >= 1") == {"class rare": 0, "class usual": 100}
    assert measured(od.evaluate([0, 1], [0, 1], labels=[0, 1, 2]), "rows[*] >= 1")["class 2"] == 0


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("broken >= 3", "Write 'broken <= 3'"),
        ("broken <= 0.02", "whole number"),
        ("rows >= -1", "whole number"),
        ("broken.high <= 3", "exact count"),
        ("delta(rows) >= 0", "exact count"),
        ("gap(rows) <= 5", "exact count"),
        ("log_loss.value >= 0.3", r"Write 'log_loss.value <= 0.3'"),
    ],
)
def test_refusals(rule, message):
    with pytest.raises(od.InputError, match=message):
        od.check(FALL, rule)


def test_broken_needs_a_baseline_and_predictions():
    with pytest.raises(od.InputError, match="needs a baseline"):
        od.check(FALL.reports["new"], "broken <= 3")
    with pytest.raises(od.InputError, match="only rank"):
        od.check(od.compare([0, 1], scores={"old": [3, 4], "new": [4, 3]}), "broken <= 3")


@pytest.mark.parametrize("rule", ["rows >= 2", "broken <= 3", "precision.value >= 0.9", "gap(fpr) <= 0.1"])
def test_a_threshold_is_subject_to_plain_rules_only(rule):
    with pytest.raises(od.InputError, match="subject_to takes"):
        od.choose_threshold([0, 1] * 5, proba=[0.2, 0.8] * 5, subject_to=rule)
