import math

import numpy as np
import pytest
from scipy import optimize, stats
from sklearn import metrics as sk

import offdiag as od

RANDOM = np.random.default_rng(5)
SIZE = 2400
TRUTH = RANDOM.integers(2, size=SIZE)
GROUP = RANDOM.choice(list("abc"), SIZE, p=[0.6, 0.3, 0.1])
PROBA = 1 / (1 + np.exp(1 - 2 * TRUTH - RANDOM.normal(size=SIZE) - (GROUP == "b")))
WEIGHTS = RANDOM.uniform(0.2, 3, SIZE)
CLUSTERS = RANDOM.integers(150, size=SIZE)


def share_right(y_true, y_pred, sample_weight):
    return np.average(y_true == y_pred, weights=sample_weight)


BY_HAND = {
    "fpr": lambda y, p, w: np.average(p[y == 0] > 0.5, weights=w[y == 0]),
    "selection_rate": lambda y, p, w: np.average(p > 0.5, weights=w),
    "f1_macro": lambda y, p, w: sk.f1_score(y, p > 0.5, average="macro", sample_weight=w),
    "roc_auc": lambda y, p, w: sk.roc_auc_score(y, p, sample_weight=w),
    "log_loss": lambda y, p, w: sk.log_loss(y, p, sample_weight=w),
}


def false_alarms(counts, **options):
    """Slices of negatives, from each one's false alarms and rows."""
    by = np.repeat(list(counts), 2)
    cells = [amount for alarms, rows in counts.values() for amount in (alarms, rows - alarms)]
    return od.evaluate([0] * len(by), [1, 0] * len(counts), counts=cells, by=by, labels=[0, 1], **options).slices


@pytest.mark.parametrize("metric", BY_HAND)
@pytest.mark.parametrize("design", [{}, {"sample_weight": WEIGHTS}, {"cluster": CLUSTERS}], ids=str)
def test_values_are_those_of_the_rows(metric, design):
    weights = design.get("sample_weight", np.ones(SIZE))
    slices = od.evaluate(TRUTH, proba=PROBA, by=GROUP, **design).slices

    def value(rows):
        return BY_HAND[metric](TRUTH[rows], PROBA[rows], weights[rows])

    own = {key: value(key == GROUP) for key in "abc"}
    assert dict(slices.gaps(metric)) == pytest.approx({key: own[key] - value(key != GROUP) for key in own})
    assert dict(slices.gaps(metric, reference="a")) == pytest.approx({key: own[key] - own["a"] for key in "bc"})
    assert slices.gaps(metric, reference="c", ratio=True)["b"] == pytest.approx(own["b"] / own["c"])
    assert slices.gap(metric) == pytest.approx(max(own.values()) - min(own.values()))
    assert slices.gap(metric, ratio=True) == pytest.approx(min(own.values()) / max(own.values()))


def test_the_classic_difference_is_newcombes():
    # Newcombe (1998), 56/70 against 48/80, by his tenth method.
    gap = false_alarms({"a": (56, 70), "b": (48, 80)}, interval="classic").gaps("fpr")["a"]
    assert (gap.low, gap.high) == pytest.approx((0.0524, 0.3339), abs=5e-5)


def test_a_ratio_of_large_groups_agrees_with_the_delta_method():
    gap = false_alarms({"a": (3000, 20_000), "b": (2000, 10_000)}).gaps("fpr", reference="b", ratio=True)["a"]
    expected = stats.contingency.relative_risk(3000, 20_000, 2000, 10_000).confidence_interval()
    assert (gap.low, gap.high) == pytest.approx(tuple(expected), rel=1e-3)


def test_p_values_allow_for_the_groups():
    slices = false_alarms({"a": (5000, 10_000), "b": (5200, 10_000), "c": (5100, 10_000), "d": (5100, 10_000)})
    alone = stats.chi2_contingency([[5000, 5000], [5200, 4800]], correction=False).pvalue
    assert slices.gaps("fpr", reference="a")["b"].p_value == pytest.approx(3 * alone, rel=0.02)
    assert slices.gap("fpr").p_value == pytest.approx(6 * alone, rel=0.02)


@pytest.mark.parametrize("ratio", [False, True])
def test_the_interval_touches_no_gap_at_the_p_value(ratio):
    slices = false_alarms({"a": (20, 100), "b": (19, 45), "c": (90, 300)})
    found = optimize.brentq(
        lambda level: slices.gaps("fpr", reference="a", ratio=ratio, level=level)["b"].low - ratio, 0.5, 0.9999
    )
    assert slices.gaps("fpr", reference="a", ratio=ratio)["b"].p_value == pytest.approx(1 - found, rel=1e-3)


def test_a_tiny_group_neither_fakes_a_gap_nor_hides_one():
    alike = false_alarms({"a": (300, 1000), "b": (310, 1000), "tiny": (2, 2)})
    assert (alike.gap("fpr").low, alike.gap("fpr", ratio=True).high) == (0, 1)
    assert "'tiny'" in alike.gap("fpr").reason
    assert (alike.gaps("fpr").real, alike.gaps("fpr").too_small) == ([], ["tiny"])
    apart = false_alarms({"a": (210, 1000), "b": (430, 1000), "tiny": (2, 2)})
    assert 0.15 < apart.gap("fpr").low < 0.22


def test_a_group_without_a_value_is_named():
    slices = od.evaluate([1, 1, 1, 1, 0], [1, 0, 1, 0, 0], counts=[80, 20, 50, 50, 90], by=list("aabbc")).slices
    widest = slices.gap("recall")
    assert (widest.value, widest.reliable) == (pytest.approx(0.3), False)
    assert "leaves out 'c'" in widest.reason
    assert math.isnan(slices.gaps("recall")["c"])
    assert "'c'" in slices.gaps("recall", reference="c")["a"].reason
    assert math.isnan(slices.gap("fpr"))


def test_a_class_that_a_small_slice_lacks_fakes_no_gap_in_an_average():
    truth = np.r_[np.arange(3000) % 3, np.zeros(60, int)]
    pred = np.where(truth == 2, 1, truth)
    assert od.evaluate(truth, pred, by=np.arange(3060) >= 3000).slices.gap("recall_macro").low == 0


@pytest.mark.parametrize("metric", ["accuracy", "recall", "brier", "share_right"])
@pytest.mark.parametrize("sign", [1, -1])
def test_shared_clusters_narrow_or_widen_the_gap_as_a_paired_test_does(metric, sign):
    random = np.random.default_rng(0)
    skill, cluster, side = random.uniform(-0.4, 0.4, 300), np.arange(12_000) // 40, np.arange(12_000) % 2
    right = random.random(12_000) < 0.5 + skill[cluster] * np.where(side, sign, 1)
    options = {"labels": [0, 1], "cluster": cluster, "by": side, "metrics": [share_right]}
    gap = od.evaluate(np.ones(12_000, int), proba=right * 1.0, **options).slices.gaps(metric)[1]
    paired = stats.ttest_rel(*right.reshape(300, 20, 2).mean(axis=1).T).confidence_interval()
    assert gap.high - gap.low == pytest.approx(paired.high - paired.low, rel=0.2)


@pytest.mark.parametrize("metric", ["fpr", "roc_auc"])
@pytest.mark.parametrize("design", [{}, {"cluster": np.arange(12_000) // 90}], ids=["rows", "clusters"])
def test_among_many_slices_the_rest_is_as_in_a_split_in_two(metric, design):
    truth, proba, by = np.tile(TRUTH, 5), np.tile(PROBA, 5), np.arange(12_000) % 79
    among = od.evaluate(truth, proba=proba, by=by, **design).slices.gaps(metric)[3]
    alone = od.evaluate(truth, proba=proba, by=by == 3, **design).slices.gaps(metric, level=1 - 0.05 / 79)[True]
    assert among.value == pytest.approx(alone.value, abs=1e-12)
    assert (among.low, among.high) == pytest.approx((alone.low, alone.high), abs=1e-3)


def test_a_reference_can_be_given_as_it_is_printed():
    slices = od.evaluate(TRUTH, proba=PROBA, by={"g": np.where(GROUP == "c", None, GROUP), "odd": CLUSTERS % 2}).slices
    assert slices.gaps("fpr", reference="(missing)/1") == slices.gaps("fpr", reference=(None, 1))
    assert (None, 1) not in slices.gaps("fpr", reference=(None, 1))


def test_what_cannot_be_answered_is_refused():
    slices = od.evaluate(TRUTH, proba=PROBA, by=GROUP).slices
    compared = od.compare(TRUTH, {"old": TRUTH, "new": PROBA > 0.5}, by=GROUP)
    for ask, message in [
        (lambda: slices.gaps("fpr", reference="z"), "no slice 'z'"),
        (lambda: slices.gap("mcc", ratio=True), "can be negative"),
        (lambda: slices.gap("accuracy", 1), "one number for all classes"),
        (lambda: slices.gap("fpr", level=95), "between 0 and 1"),
        (lambda: od.evaluate(TRUTH, TRUTH).slices.gap("fpr"), "Pass by="),
        (lambda: compared.slices.gap("fpr"), "one of its reports"),
        (lambda: compared["new"].slices.gaps("fpr"), "one of its reports"),
    ]:
        with pytest.raises(od.InputError, match=message):
            ask()
