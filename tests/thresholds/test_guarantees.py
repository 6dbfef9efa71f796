import re

import numpy as np
import pytest
from scipy import stats

import offdiag as od
from benchmarks.guarantees import Population, clustered, trial
from offdiag.tally.table import Table
from offdiag.thresholds.proving import in_sequence, p_values
from offdiag.thresholds.shares import BAD, GOOD, LEFT_OUT, Shares


def rows(count=2000, positive=0.3, seed=0):
    random = np.random.default_rng(seed)
    truth = (random.random(count) < positive).astype(int)
    return truth, random.normal(size=count) + 2 * truth


TRUTH, SCORES = rows()


def choose(rules, goal="recall", **options):
    return od.choose_threshold(TRUTH, scores=SCORES, goal=goal, subject_to=rules, **options)


def test_plain_rows_get_the_exact_binomial_test():
    right, steps = np.random.default_rng(0).random(300) < 0.93, np.arange(300)
    found = p_values(Shares.of(steps, 300, Table({"step": steps}, {}), right), 0.85)
    exact = stats.binom.sf(right.cumsum() - 1, steps + 1, 0.85)
    assert found[exact < 0.2] == pytest.approx(exact[exact < 0.2], abs=1e-12)
    assert (found[exact >= 0.2] >= 0.2).all()


def test_a_run_stops_at_its_first_failure_and_hands_on_its_risk_only_if_it_lasts():
    starts = {1: 0.02, 3: 0.03}
    assert in_sequence(np.array([0, 0.01, 0.01, 0.04, 0.06, 0]), starts).tolist() == [0, 1, 1, 1, 0, 0]
    assert in_sequence(np.array([0, 0.01, 0.03, 0.02, 0.04, 0]), starts).tolist() == [0, 1, 0, 1, 0, 0]


def test_the_sums_over_clusters_are_those_of_each_cut_alone():
    random = np.random.default_rng(0)
    steps, cluster, weight = random.integers(6, size=80), random.integers(9, size=80), random.random(80)
    before, after = random.choice([GOOD, BAD, LEFT_OUT], (2, 80))
    shares = Shares.of(steps, 6, Table({"cluster": cluster}, {"weight": weight, "square": weight**2}), after, before)
    for cut in range(6):
        now = np.where(steps <= cut, after, before)
        good, total = (np.bincount(cluster, weight * own) for own in (now == GOOD, now != LEFT_OUT))
        assert shares.values[cut] == pytest.approx(good.sum() / total.sum())
        assert [sums[cut] for sums in shares.products] == pytest.approx([good @ good, good @ total, total @ total])


def test_recall_and_fpr_stop_where_the_binomial_test_does():
    positives = TRUTH.sum()
    found = (SCORES[TRUTH == 1] >= choose("tpr.low >= 0.8", "specificity").threshold).sum()
    assert stats.binom.sf(found - 1, positives, 0.8) <= 0.05 < stats.binom.sf(found - 2, positives, 0.8)
    alarms = (SCORES[TRUTH == 0] >= choose("fpr.high <= 0.05", "selection_rate", level=0.9).threshold).sum()
    negatives = len(TRUTH) - positives
    assert stats.binom.cdf(alarms, negatives, 0.05) <= 0.1 < stats.binom.cdf(alarms + 1, negatives, 0.05)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("fpr.high <= 0.1", "tnr.low >= 0.9"),
        ("hamming_loss.high <= 0.2", "accuracy.low >= 0.8"),
        ("dice.low >= 0.6666666667", "iou.low >= 0.5"),
    ],
)
def test_two_spellings_of_a_rule_agree(one, other):
    assert choose(one).threshold == choose(other).threshold


def test_a_large_tie_at_the_top_can_be_proved():
    capped = SCORES.clip(max=2)
    choice = od.choose_threshold(TRUTH, scores=capped, goal="recall", subject_to="precision.low >= 0.8")
    assert choice.threshold == pytest.approx(choose("precision.low >= 0.8").threshold, abs=0.05)


def test_npv_is_the_precision_of_the_other_class():
    mirrored = od.choose_threshold(1 - TRUTH, scores=-SCORES, goal="recall", subject_to="precision.low >= 0.95")
    assert choose("npv.low >= 0.95", "specificity").threshold == -mirrored.threshold


def test_counts_are_rows_and_copies_in_a_cluster_are_not():
    rule, given = "precision.low >= 0.85", {"y_true": TRUTH.repeat(4), "scores": SCORES.repeat(4), "goal": "recall"}
    alone, repeated = choose(rule).threshold, od.choose_threshold(**given, subject_to=rule).threshold
    assert choose(rule, counts=np.full(2000, 4)).threshold == repeated < alone
    assert od.choose_threshold(**given, subject_to=rule, cluster=np.arange(8000) // 4).threshold == alone
    assert choose(rule, sample_weight=np.full(2000, 4.0)).threshold == alone


@pytest.mark.parametrize(
    ("population", "count", "goal", "rule"),
    [
        (Population(*rows(200_000)), 1000, "recall", "precision >= 0.8"),
        (Population(*rows(200_000, positive=0.03)), 3000, "recall", "precision >= 0.4"),
        (Population(*rows(200_000)), 1000, "recall", "f1 >= 0.65"),
        (clustered(), 1000, "precision", "recall >= 0.7"),
    ],
)
def test_a_guarantee_holds_and_a_plain_rule_states_its_chance(population, count, goal, rule):
    plain, sure = (trial(population, count, goal, [rule], 120, guaranteed=x) for x in (False, True))
    assert sure["missed"] <= 0.07
    assert sure["refused"] <= 0.2
    assert plain["held"] < 0.75
    assert plain["stated"] == pytest.approx(plain["held"], abs=0.12)


@pytest.mark.parametrize("rules", [["precision.low >= 0.99"], ["precision.low >= 0.8", "recall.low >= 0.65"]])
def test_the_advice_of_a_refusal_works(rules):
    with pytest.raises(od.InputError, match="2,000 rows cannot prove") as caught:
        choose(rules)
    weaker = re.search(r"can prove (precision.low >= 0\.\d+)", str(caught.value))[1]
    assert choose([weaker, *rules[1:]]).cuts[0].rules[0].guaranteed
    more = int(re.search(r"About ([\d,]+) more rows", str(caught.value))[1].replace(",", ""))
    assert choose(rules, counts=np.full(2000, 2 + more // 2000)).cuts[0].rules[0].guaranteed


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("mcc.low >= 0.3", "cannot guarantee .* write 'mcc >= 0.3'"),
        ("precision.high >= 0.8", "Write 'precision.low >= 0.8'"),
        ("fpr.low <= 0.1", "Write 'fpr.high <= 0.1'"),
        ("recall.high <= 0.8", "Did you mean 'recall.low >= 0.8'"),
        ("f1.low >= 0.95", "More rows are unlikely to help"),
    ],
)
def test_refusals(rule, message):
    with pytest.raises(od.InputError, match=message):
        choose(rule)


def test_the_result_says_what_holds():
    choice = choose(["precision >= 0.8", "recall.low >= 0.5"])
    plain, sure = choice.to_dict()["cuts"][0]["rules"]
    assert sure == {"rule": "recall.low >= 0.5", "guaranteed": True, "chance": 0.95, "guaranteed_form": None}
    (_, fp), (_, tp) = choice.confusion.to_numpy()
    flattery = tp / (tp + fp) - choice.expected("precision").value
    assert plain["chance"] == pytest.approx(stats.beta.sf(0.8 + flattery, tp + 0.5, fp + 0.5), abs=0.005)
    text = " ".join(str(choice).split())
    assert "recall.low >= 0.5 holds on new data, with 95% confidence." in text
    assert re.search(r"new data is about \d+%. To guarantee it, write precision.low >= 0.8", text)


def test_each_label_is_proved_on_its_known_cells():
    other = rows(seed=1)
    truth, scores = np.c_[TRUTH, other[0], 0 * TRUTH], np.c_[SCORES, other[1], SCORES]
    truth[:700, 1] = -1
    asked = {"goal": "recall", "subject_to": "precision.low >= 0.8"}
    choice = od.choose_threshold(truth, scores=scores, ignore=-1, **asked)
    known = od.choose_threshold(other[0][700:], scores=other[1][700:], **asked)
    assert choice.threshold == {0: choose(asked["subject_to"]).threshold, 1: known.threshold, 2: np.inf}
    assert [cut.rules[0].guaranteed for cut in choice.cuts] == [True, True, False]
    assert "not for all at once" in " ".join(str(choice).split())


def test_many_rows_lose_little_to_the_thinning_of_cuts():
    truth, scores = rows(100_000)
    choice = od.choose_threshold(truth, scores=scores, goal="specificity", subject_to="recall.low >= 0.8")
    least = stats.binom.isf(0.05, truth.sum(), 0.8) + 1
    assert least <= (scores[truth == 1] >= choice.threshold).sum() <= least + 15


def test_near_the_ceiling_a_plain_rule_gets_no_chance():
    # No threshold on these scores is right on more than 98% of new rows, so each one that is found is only lucky.
    chances = []
    for seed in range(10):
        truth, scores = rows(300, seed=seed)
        scores = scores + 2 * truth
        if max(((scores >= cut) == truth).mean() for cut in scores) >= 0.985:
            choice = od.choose_threshold(truth, scores=scores, goal="recall", subject_to="accuracy >= 0.985")
            chances.append(choice.to_dict()["cuts"][0]["rules"][0]["chance"])
    assert set(chances) == {None}
    assert "too near the best that they can show to give a chance" in " ".join(str(choice).split())
