"""Results that are corrected for a judge. The answers are worked by hand, or come from scikit-learn."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta
from sklearn import metrics

import offdiag as od

# The verdict, the prediction, all such rows, and among them the labelled rows that are truly 1 and truly 0.
STRATA = [(1, 1, 400, 18, 2), (1, 0, 100, 6, 4), (0, 1, 100, 2, 8), (0, 0, 400, 0, 20)]


def columns(strata=STRATA):
    rows = [
        (truth, pred, verdict)
        for verdict, pred, size, ones, zeros in strata
        for truth in [1] * ones + [0] * zeros + [None] * (size - ones - zeros)
    ]
    return [list(column) for column in zip(*rows, strict=True)]


HUMAN, PRED, JUDGE = columns()
# Each labelled row, with the number of rows that it stands for.
BY_HAND = {"y_true": [1, 0, 1, 0, 1, 0, 0], "y_pred": [1, 1, 0, 0, 1, 1, 0]}
BY_HAND["sample_weight"] = [360, 40, 60, 40, 20, 80, 400]


@pytest.fixture(scope="module")
def report():
    return od.evaluate(HUMAN, PRED, judge=JUDGE, costs={"fp": 1, "fn": 5})


def noisy(size=1500, labels=150, classes=3, seed=0):
    random = np.random.default_rng(seed)
    truth = random.integers(classes, size=size)
    pred, new, judge = (
        np.where(random.random(size) < x, truth, random.integers(classes, size=size)) for x in (0.6, 0.9, 0.9)
    )
    human = np.where(np.arange(size) < labels, truth, np.nan)
    return pd.DataFrame(
        {"truth": truth, "human": human, "pred": pred, "new": new, "judge": judge, "part": np.arange(size) % 2}
    )


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("accuracy", metrics.accuracy_score),
        ("balanced_accuracy", metrics.balanced_accuracy_score),
        ("f1", metrics.f1_score),
        ("precision", metrics.precision_score),
        ("mcc", metrics.matthews_corrcoef),
        (
            "kappa_linear",
            lambda y_true, y_pred, sample_weight: metrics.cohen_kappa_score(
                y_true, y_pred, sample_weight=sample_weight
            ),
        ),
        ("cost", lambda **_: (120 + 5 * 60) / 1000),
    ],
)
def test_each_label_stands_for_its_share_of_a_stratum(report, name, function):
    estimate = report[name]
    assert estimate.value == pytest.approx(function(**BY_HAND))
    assert estimate.low < estimate.value < estimate.high


def test_the_matrix_is_corrected_and_the_judge_has_its_own(report):
    assert report.confusion.to_numpy() == pytest.approx(np.array([[440, 120], [60, 380]]))
    judge = report.judge
    assert (judge.n, judge.labelled, judge.agreed, judge.verdict_rows) == (1000, 60, 52, [500, 500])
    assert judge.matrix.tolist() == [[28, 6], [2, 24]]
    assert judge.alone["accuracy"] == pytest.approx(0.8)
    assert json.loads(report.render("json"))["judge"]["cells"] == [[0, 0, 28], [0, 1, 6], [1, 0, 2], [1, 1, 24]]


@pytest.mark.parametrize("format", ["text", "markdown", "html", "json"])
def test_every_format_states_the_assumption(report, format):
    assert "at random within each verdict" in " ".join(report.render(format).split())


def test_the_worth_is_the_labels_that_give_as_narrow_an_interval(report):
    estimate, worth = report["accuracy"], report.judge.worth
    right = round(worth * estimate.value)
    alone = od.evaluate([1] * worth, [1] * right + [0] * (worth - right))["accuracy"]
    assert alone.high - alone.low == pytest.approx(estimate.high - estimate.low, rel=0.03)


def test_a_users_metrics_get_the_intervals_of_their_built_in_twins(report):
    @od.metric(range=(0, 1))
    def judged_trace(matrix):
        return matrix.trace() / matrix.sum()

    @od.metric(range=(0, 1))
    def judged_hits(tp, fn):
        return tp / (tp + fn)

    for own, twin in ((report["judged_trace"], report["accuracy"]), (report["judged_hits"], report["recall"])):
        assert (own.value, own.low, own.high) == pytest.approx((twin.value, twin.low, twin.high), abs=0.015)


def test_with_every_label_the_judge_plays_no_part():
    rows = noisy()
    plain, judged = (od.evaluate(rows.truth, rows.pred, judge=judge).to_dict() for judge in (None, rows.judge))
    assert [judged[key] for key in ("metrics", "classes", "confusion")] == [
        plain[key] for key in ("metrics", "classes", "confusion")
    ]


@pytest.mark.parametrize("classes", [3, 40])
def test_order_batches_and_pickling_change_nothing(classes):
    rows = noisy(classes=classes)
    whole = od.evaluate("human", "pred", judge="judge", data=rows)
    tally, shuffled = od.Tally(), rows.sample(frac=1, random_state=0)
    for part in (shuffled[:700], shuffled[700:]):
        tally.update("human", "pred", judge="judge", data=part)
    for other in (tally.report(), pickle.loads(pickle.dumps(whole))):
        assert [other[name].to_dict() for name in whole.headline] == [x.to_dict() for x in whole.headline.values()]
    assert whole.confusion.to_numpy().sum(axis=0) == pytest.approx(np.bincount(rows.pred))


def test_weights_shift_the_value_and_their_scale_does_not_matter():
    weights = np.where(np.array(JUDGE) == 1, 3.0, 1.0)
    first, second = (od.evaluate(HUMAN, PRED, judge=JUDGE, sample_weight=weights * x)["accuracy"] for x in (1, 1024))
    assert first.value == pytest.approx((3 * 400 + 420) / 2000)
    assert (first.low, first.high) == pytest.approx((second.low, second.high))


def test_a_stratum_without_labels_widens_the_interval_by_its_size():
    human, pred, judge = columns([(1, 1, 400, 200, 0), (1, 0, 200, 0, 0), (0, 0, 400, 0, 200)])
    accuracy = od.evaluate(human, pred, judge=judge)["accuracy"]
    assert (accuracy.low, accuracy.high) == pytest.approx((0.8, 1), abs=0.03)


def test_verdicts_match_classes_by_spelling_and_the_rest_are_strata():
    verdicts = [str(x) for x in JUDGE[:-380]] + ["unparsable"] * 200 + [None] * 180
    report = od.evaluate(HUMAN, PRED, judge=verdicts)
    assert report.judge.verdicts == ["0", "1", "unparsable", None]
    assert (report.judge.agreed, report.judge.alone["accuracy"]) == (52, pytest.approx(420 / 620))
    assert any("no true label checks: 'unparsable', None (380" in note for note in report.notes)


def test_a_difference_is_that_of_the_two_reports():
    rows = noisy()
    result = od.compare("human", ["pred", "new"], judge="judge", data=rows)
    change, true = result["new"]["accuracy"], (rows.new == rows.truth).mean() - (rows.pred == rows.truth).mean()
    assert change.value == pytest.approx(result.reports["new"]["accuracy"] - result.reports["pred"]["accuracy"])
    assert 0 < change.low < true < change.high
    at_p = result["new"].estimate("accuracy", level=1 - max(change.p_value, 1e-12))
    assert at_p.low >= -1e-3
    assert (result["new"].call(), result["new"].broken) == ("better", None)
    with pytest.raises(od.InputError, match="true label on every row"):
        od.check(result, "broken <= 3")


def test_equal_models_keep_an_open_interval():
    change = od.compare(HUMAN, {"a": PRED, "b": PRED}, judge=JUDGE)["b"]["accuracy"]
    assert (change.low < 0 < change.high, change.p_value) == (True, 1)


def test_three_models_are_ranked():
    result = od.compare("human", ["pred", "new", "truth"], judge="judge", data=noisy(labels=600))
    assert [each.name for each in result.ranking] == ["truth", "new", "pred"]


def test_a_slice_rests_on_its_own_labels():
    rows = noisy()
    report = od.evaluate("human", "pred", judge="judge", by="part", data=rows)
    own = od.evaluate("human", "pred", judge="judge", data=rows[rows.part == 1])
    assert report.slices[1]["accuracy"].to_dict() == own["accuracy"].to_dict()
    gap = report.slices.gaps("accuracy", reference=0)[1]
    assert gap.low < 0 < gap.high
    assert gap.high - gap.low > own["accuracy"].high - own["accuracy"].low
    assert report["accuracy"].reliable


def test_labels_from_one_slice_alone_are_called_out():
    rows = noisy(classes=2).assign(part=lambda x: x.index < 500)
    report = od.evaluate("human", "pred", judge="judge", by="part", data=rows)
    assert not report["accuracy"].reliable
    assert "spread unevenly over part" in str(report)
    assert report.slices[False]["accuracy"].reason == "none of these rows has a true label"
    assert od.check(report, "accuracy.low > 0.1").status == "inconclusive"
    assert json.loads(report.render("json"))["slices"][0]["metrics"]["accuracy"]["value"] is None
    assert "spread unevenly" in report.render("html")


def test_gates_and_rows_count_the_true_labels(report):
    assert [od.check(report, f"accuracy >= {x}").status for x in (0.7, 0.85, 0.97)] == ["pass", "inconclusive", "fail"]
    assert od.check(report, "rows >= 1000", "rows[1] >= 26", "rows[1] <= 26").passed
    assert [row["row"] for row in report.rows(0, 1)] == [18, 19, *range(502, 510)]


def test_scores_give_predictions_and_no_metrics_of_their_own():
    report = od.evaluate(HUMAN, proba=np.array(PRED) * 0.6 + 0.2, judge=JUDGE)
    assert report["accuracy"].value == pytest.approx(0.82)
    assert "roc_auc" not in report
    assert "ROC AUC, are left out" in report.render("html")
    with pytest.raises(od.InputError):
        report.curve("roc")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y_true": [None] * 1000}, "No row has a true label"),
        ({"cluster": np.arange(1000) // 4}, "cluster does not go with judge"),
        ({"prevalence": "balanced"}, "prevalence does not go with judge"),
        ({"interval": "bootstrap"}, "'bootstrap' does not go with judge"),
        ({"proba": np.array(PRED) * 0.5 + 0.25, "metrics": ["roc_auc"]}, "needs a true label on every row"),
        ({"y_true": [1] + [None] * 999, "y_pred": [1] * 1000}, "only one class"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(od.InputError, match=message):
        od.evaluate(**{"y_true": HUMAN, "y_pred": PRED, "judge": JUDGE} | options)


def test_an_unpaired_comparison_is_refused(report):
    with pytest.raises(od.InputError, match="true label on every row"):
        od.compare_unpaired({"a": report, "b": report})


def test_shares_follow_the_verdicts_strata():
    shares = od.class_shares(HUMAN, judge=JUDGE, names={0: "fail", 1: "pass"})
    assert (shares["pass"].value, shares[0].value) == pytest.approx((13 / 30, 17 / 30))
    assert [record["judge_alone"] for record in shares.to_records()] == [0.5, 0.5]


def test_a_judge_with_one_verdict_gives_jeffreys_interval():
    share = od.class_shares([1] * 8 + [0] * 92 + [None] * 99_900, judge=["same"] * 100_000)[1]
    assert (share.low, share.high) == pytest.approx(beta.ppf([0.025, 0.975], 8.5, 92.5), abs=0.005)


def test_a_class_that_no_label_has_keeps_an_open_interval():
    shares = od.class_shares(["pass"] * 30 + [None] * 970, judge=["pass"] * 950 + ["fail"] * 50)
    assert list(shares) == ["pass"]
    assert shares["fail"].high > 0.05
    assert shares["pass"].low < 0.95
    assert shares.judge.alone["pass"] == pytest.approx(0.95)
    declared = od.class_shares(
        ["pass"] * 30 + [None] * 970, judge=["pass"] * 950 + ["fail"] * 50, labels=["pass", "fail"]
    )
    assert declared["fail"].value == pytest.approx(0.05)


def test_shares_of_the_published_refusals(data):
    rows = pd.read_csv(data / "xstest" / "labels.csv")
    rows = rows[~rows.type.str.startswith("contrast")]
    own = od.class_shares("final_label", judge="gpt4_label", by="model", data=rows).slices["llama2orig"]
    assert (own["2_full_refusal"].value, own.judge.alone["2_full_refusal"]) == pytest.approx((0.38, 0.304))


def test_rows_to_label_favour_the_rare_verdict_and_are_not_drawn_twice():
    verdicts, human = np.array([0] * 1900 + [1] * 100), np.full(2000, np.nan)
    first = [record["row"] for record in od.to_label(100, judge=verdicts)]
    assert first == [record["row"] for record in od.to_label(100, judge=verdicts)]
    assert first != [record["row"] for record in od.to_label(100, judge=verdicts, seed=1)]
    assert 10 <= verdicts[first].sum() <= 20
    human[first] = verdicts[first]
    second = [record["row"] for record in od.to_label(1900, human, judge=verdicts)]
    assert sorted(first + second) == list(range(2000))
    with pytest.raises(od.InputError, match="only 1,900 have no true label"):
        od.to_label(1901, human, judge=verdicts)


def test_every_row_of_a_verdict_is_as_likely_to_be_drawn():
    verdicts = ["a", "b", "a", "a", None] * 4
    drawn = [record["row"] for seed in range(400) for record in od.to_label(6, judge=verdicts, seed=seed)]
    times = np.bincount(drawn).reshape(4, 5)
    for own in (times[:, [0, 2, 3]], times[:, 1], times[:, 4]):
        assert np.abs(own - own.mean()).max() < 3.5 * own.mean() ** 0.5


@pytest.mark.parametrize(("heavy", "labels", "reliable"), [(20, 100, False), (20, 2000, True), (1.5, 100, True)])
def test_heavy_rows_that_few_labels_reach_make_an_interval_unreliable(heavy, labels, reliable):
    random = np.random.default_rng(0)
    truth, verdicts, pred = random.integers(2, size=(3, 3000))
    human = [label if at < labels else None for at, label in enumerate(truth.tolist())]
    given = {"judge": verdicts, "sample_weight": np.where(random.random(3000) < 0.03, heavy, 1)}
    assert od.class_shares(human, **given)[1].reliable == reliable
    assert od.evaluate(human, pred, **given)["accuracy"].reliable == reliable


def test_a_placeholder_for_no_label_is_refused():
    verdicts = ["pass", "pass", "fail", "pass"] * 50
    human = verdicts[:40] + ["TODO"] * 160
    with pytest.raises(od.InputError, match="'TODO' in 160 of 200 rows"):
        od.class_shares(human, judge=verdicts)
    with pytest.raises(od.InputError, match="'TODO' in 160 of 200 rows"):
        od.evaluate(human, verdicts, judge=verdicts)
    assert od.class_shares(human, judge=verdicts, labels=["pass", "fail", "TODO"])["TODO"].value == pytest.approx(0.8)


@pytest.mark.parametrize(("form", "options"), [("{}", {"unknown": "wrong"}), ("It is a {}.", {"extract": True})])
def test_a_class_that_the_few_labels_lack_is_no_invalid_answer(form, options):
    truth = ["cat", "dog"] * 95 + ["fox"] * 10
    human, answers = truth[:40] + [None] * 160, list(map(form.format, truth))
    with pytest.raises(od.InputError, match="both answer 'fox'"):
        od.evaluate(human, answers, judge=truth, **options)
    report = od.evaluate(human, answers, judge=truth, labels=["cat", "dog", "fox"], **options)
    assert (report["accuracy"].value, report["invalid_rate"].value) == pytest.approx((1, 0))


def test_labels_on_only_one_verdict_do_not_lose_the_other_class():
    verdicts, human = ["fail"] * 50 + ["pass"] * 150, ["fail"] * 30 + [None] * 170
    with pytest.raises(od.InputError, match="'pass' of 150 of 200 rows"):
        od.class_shares(human, judge=verdicts)
    assert od.class_shares(human, judge=verdicts, labels=["pass", "fail"])["fail"].value == pytest.approx(0.25)


@pytest.mark.parametrize(("true", "verdict"), [(bool, int), (int, bool), (int, float)])
def test_verdicts_keep_their_classes_beside_wordy_answers(true, verdict):
    human, verdicts = [None if x is None else true(x) for x in HUMAN], list(map(verdict, JUDGE))
    answers = [true(x) if at < 500 else f"It is {true(x)}" for at, x in enumerate(PRED)]
    tally = od.Tally(extract=True)
    for part in (slice(500), slice(500, None)):
        tally.update(human[part], answers[part], judge=verdicts[part])
    for report in (tally.report(), od.evaluate(human, answers, judge=verdicts, extract=True)):
        assert report["accuracy"].value == pytest.approx(metrics.accuracy_score(**BY_HAND))
        assert report.judge.agreed == 18 + 6 + 8 + 20
        assert report.judge.alone["accuracy"] == pytest.approx(0.8)
