"""The search for weak segments: what it finds, what it leaves out, and that its numbers are those of the rows."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import fisher_exact
from sklearn import metrics

import offdiag as od
from benchmarks import segments as simulation

ROWS = 6_000


def table(rows=ROWS):
    rng = np.random.default_rng(50)
    words = np.array(
        [
            "the",
            "a",
            "film",
            "was",
            "good",
            "bad",
            "plot",
            "actor",
            "long",
            "dull",
            "fun",
            "music",
            "and",
            "it",
            "very",
            "not",
        ]
    )
    return pd.DataFrame(
        {
            "age": rng.integers(18, 90, rows),
            "income": np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(10, 1, rows).round(2)),
            "site": rng.choice(["north", "south", "east", "west"], rows),
            "store": rng.integers(80, size=rows).astype(str).astype(object) + "th",
            "member": rng.random(rows) < 0.3,
            "seen": pd.Timestamp("2029-01-01") + pd.to_timedelta(rng.integers(365 * 24, size=rows), "h"),
            "review": [" ".join(rng.choice(words, size)) for size in rng.integers(3, 9, rows)],
            "评论": [
                "".join(rng.choice(["我们", "电影", "喜欢", "不好", "时间", "演员", "故事"], 3)) for _ in range(rows)
            ],
        }
    )


FRAME = table()


def outputs(weak, seed=0, errors=0.5):
    """The truth, the predictions and the probability of class 1, for a model that fails in the `weak` rows."""
    rng = np.random.default_rng(seed + 100)
    truth = (rng.random(len(weak)) < 0.4) * 1
    pred = truth ^ (rng.random(len(weak)) < np.where(weak, errors, 0.08))
    sure = rng.uniform(0.55, 0.95, len(weak)).round(3)
    return truth, pred, np.where(pred, sure, 1 - sure).round(3)


PLANTED = {
    "age >= 70": FRAME.age >= 70,
    "40 <= age < 55": FRAME.age.between(40, 54),
    "income is missing": FRAME.income.isna(),
    "site = east": FRAME.site == "east",
    "store = 7th": FRAME.store == "7th",
    "site = west and member = True": (FRAME.site == "west") & FRAME.member,
    "seen >= 2029-11-01": FRAME.seen >= "2029-11-01",
    "seen is at a weekend": FRAME.seen.dt.day_of_week > 4,
    "hour of seen < 6": FRAME.seen.dt.hour < 6,
    "review holds 'not'": FRAME.review.str.contains(r"\bnot\b"),
    "review holds 'not' and review holds 'bad'": FRAME.review.str.contains("not") & FRAME.review.str.contains("bad"),
    "length of review >= 30": FRAME.review.str.len() >= 30,
    "评论 holds '不好'": FRAME["评论"].str.contains("不好"),
}


@pytest.mark.parametrize("text", PLANTED)
def test_a_planted_segment_is_the_only_one(text):
    weak = PLANTED[text].to_numpy()
    [segment] = od.diagnose(*outputs(weak)[:2], features=FRAME).segments
    assert set(segment.text.split(" and ")) == set(text.split(" and "))
    assert (segment.mask(FRAME) == weak).all()
    assert (segment.mask(pl.from_pandas(FRAME)) == weak).all()
    assert segment.n == weak.sum()


WEAK = ((FRAME.site == "west") & FRAME.member).to_numpy()
TRUTH, PRED, PROBA = outputs(WEAK)
WEIGHTS = np.random.default_rng(1).uniform(0.5, 2, ROWS)
BY_HAND = {
    "accuracy": metrics.accuracy_score,
    "recall": metrics.recall_score,
    "precision": metrics.precision_score,
    "f1": metrics.f1_score,
    "fpr": lambda *sides, **weights: 1 - metrics.recall_score(*sides, pos_label=0, **weights),
    "log_loss": metrics.log_loss,
    "brier": metrics.brier_score_loss,
}


@pytest.mark.parametrize("metric", BY_HAND)
@pytest.mark.parametrize("weighted", [False, True])
def test_its_values_are_the_metric_of_its_rows(metric, weighted):
    weights = WEIGHTS if weighted else np.ones(ROWS)
    options = {"proba": PROBA, "metrics": metric, "sample_weight": weights if weighted else None}
    [segment] = od.diagnose(TRUTH, PRED, features=FRAME, **options).segments
    assert segment.text == "site = west and member = True"
    said = PROBA if metric in ("log_loss", "brier") else PRED
    for estimate, rows in ((segment.estimate, WEAK), (segment.rest, ~WEAK)):
        assert estimate.value == pytest.approx(BY_HAND[metric](TRUTH[rows], said[rows], sample_weight=weights[rows]))
        assert estimate.low < estimate.value < estimate.high


def test_its_share_of_the_errors_its_rows_and_its_p_value():
    found = od.diagnose(TRUTH, PRED, features=FRAME[["site", "member"]], show={"age": FRAME.age})
    [segment], wrong = found.segments, TRUTH != PRED
    assert segment.error_share == pytest.approx(wrong[WEAK].sum() / wrong.sum())
    assert segment.excess_share == pytest.approx(1 - wrong[~WEAK].mean() / wrong.mean())
    rows = segment.rows(limit=None)
    assert [row["row"] for row in rows] == np.flatnonzero(wrong & WEAK).tolist()
    assert list(rows[0]) == ["row", "true", "predicted", "age", "site", "member"]
    assert "site" not in found.report.rows()[0]
    # Pairs get 0.8 of the allowance. These two features split that among their 8 cells.
    alone = fisher_exact(pd.crosstab(WEAK, wrong), alternative="greater").pvalue
    assert segment.p_value == pytest.approx(alone / (0.8 / 8), rel=1e-6, abs=0)


def test_counts_equal_repeated_rows():
    repeats = np.random.default_rng(2).integers(3, size=ROWS)
    rows, features = np.arange(ROWS).repeat(repeats), FRAME[["site", "member", "age"]]
    [counted] = od.diagnose(TRUTH, PRED, features=features, counts=repeats).segments
    [repeated] = od.diagnose(TRUTH[rows], PRED[rows], features=features.iloc[rows]).segments
    assert counted.to_dict() == repeated.to_dict()


def test_huge_counts():
    counts = {"counts": np.full(4, 10**15), "features": {"site": ["a", "a", "b", "b"]}}
    [segment] = od.diagnose([0, 1, 0, 1], [0, 0, 0, 1], **counts).segments
    assert (segment.text, segment.n, segment.estimate.value) == ("site = a", 2 * 10**15, 0.5)


def test_dropped_rows_and_prevalence():
    truth = np.where(np.arange(ROWS) % 5, TRUTH, -100)
    [segment] = od.diagnose(truth, PRED, features=FRAME, ignore=-100, prevalence="balanced").segments
    rows, weights = WEAK & (truth >= 0), 1 / np.bincount(truth[truth >= 0])[TRUTH]
    assert segment.n == rows.sum()
    assert segment.estimate.value == pytest.approx(np.average((TRUTH == PRED)[rows], weights=weights[rows]))
    assert {row["site"] for row in segment.rows(limit=None)} == {"west"}


@pytest.mark.parametrize("only_the_mix", [False, True])
def test_a_harder_mix_of_classes_is_told_from_a_real_weakness(only_the_mix):
    rng, east = np.random.default_rng(0), (FRAME.site == "east").to_numpy()
    truth = rng.random(ROWS) < np.where(east & only_the_mix, 0.7, 0.1)
    pred = truth ^ (rng.random(ROWS) < np.where(truth if only_the_mix else east, 0.5, 0.05))
    [segment] = od.diagnose(truth, pred, features=FRAME).segments
    assert (segment.text, segment.class_mix) == ("site = east", pytest.approx(float(only_the_mix), abs=0.1))


def test_one_class_among_several():
    rng = np.random.default_rng(0)
    truth = rng.choice(["cat", "dog", "eel"], ROWS)
    pred = np.where(rng.random(ROWS) < np.where((truth == "eel") & FRAME.member, 0.6, 0.1), "dog", truth)
    [segment] = od.diagnose(truth, pred, features=FRAME, metrics="recall", label="eel").segments
    assert segment.estimate.value == pytest.approx((pred == "eel")[(truth == "eel") & FRAME.member].mean())
    assert {row["true"] for row in segment.rows()} == {"eel"}
    assert not od.diagnose(truth, pred, features=FRAME, metrics="recall", label="cat").segments


@pytest.mark.parametrize(
    ("options", "by_hand"),
    [
        ({}, metrics.accuracy_score),
        ({"metrics": "hamming_loss"}, metrics.hamming_loss),
        ({"metrics": "recall_micro"}, lambda *sides: metrics.recall_score(*sides, average="micro")),
        ({"metrics": "precision", "label": 2}, lambda true, pred: metrics.precision_score(true[:, 2], pred[:, 2])),
    ],
)
def test_multilabel(options, by_hand):
    rng = np.random.default_rng(0)
    truth = rng.random((ROWS, 4)) < 0.3
    pred = truth ^ (rng.random((ROWS, 4)) < np.where(WEAK, 0.3, 0.03)[:, None])
    [segment] = od.diagnose(truth * 1, pred * 1, features=FRAME, **options).segments
    assert (segment.n, segment.estimate.value) == (WEAK.sum(), pytest.approx(by_hand(truth[WEAK], pred[WEAK])))


def test_with_two_models_only_where_the_new_one_got_worse():
    rng, east, old_age = np.random.default_rng(0), (FRAME.site == "east").to_numpy(), (FRAME.age >= 70).to_numpy()
    old = TRUTH ^ (rng.random(ROWS) < np.where(old_age, 0.5, 0.15))
    new = TRUTH ^ (rng.random(ROWS) < np.where(old_age, 0.4, 0.05) + 0.3 * east)
    [segment] = od.diagnose(TRUTH, {"old": old, "new": new}, features=FRAME).segments
    change = (new == TRUTH)[east].mean() - (old == TRUTH)[east].mean()
    assert (segment.text, segment.estimate.value) == ("site = east", pytest.approx(change))
    assert all(row["baseline"] == row["true"] != row["predicted"] for row in segment.rows())
    less_improved = TRUTH ^ (rng.random(ROWS) < np.where(old_age, 0.5, 0.02))
    assert not od.diagnose(TRUTH, {"old": old, "new": less_improved}, features=FRAME).segments


def test_one_bad_cluster_is_no_segment():
    ward = np.arange(ROWS) // 200
    truth, pred, _ = outputs(ward == 3)
    assert od.diagnose(truth, pred, features={"wing": ward % 6}).segments
    assert not od.diagnose(truth, pred, features={"wing": ward % 6}, cluster=ward).segments


def test_columns_that_restate_the_outputs_and_ids_are_left_out():
    rng, wrong = np.random.default_rng(0), TRUTH != PRED
    names = np.array(["ham", "spam"])
    columns = {
        "a": (np.array(["no", "yes"])[TRUTH], "restates the truth"),
        "b": (np.where(rng.random(ROWS) < 0.9, names[TRUTH], names[1 - TRUTH]), "restates the truth"),
        "c": (PRED * 7, "restates the prediction"),
        "d": (np.where(wrong, "x", "y"), "restates the error"),
        "e": (-np.log(np.where(TRUTH, PROBA, 1 - PROBA)), "restates the error"),
        "f": (-(PROBA * np.log(PROBA) + (1 - PROBA) * np.log(1 - PROBA)), "restates the scores"),
        "g": (np.where(wrong & (PRED == 1), "alarm", "other"), "restates the error"),
        "h": (rng.permutation(ROWS) + 1000, "is an id"),
        "i": ([f"img_{at:x}.png" for at in range(ROWS)], "is an id"),
        "user_id": (rng.integers(10**9, size=2000)[np.arange(ROWS) % 2000], "is an id"),
        "j": (np.ones(ROWS), "has only one value"),
        "k": ([[0.5, 1.5]] * ROWS, "holds lists"),
    }
    features = {name: column for name, (column, _) in columns.items()}
    kept = {"credit_score": rng.integers(300, 850, ROWS), "site_id": rng.integers(9, size=ROWS), "member": FRAME.member}
    search = od.diagnose(names[TRUTH], names[PRED], proba=PROBA, positive="spam", features=features | kept).search
    assert (search.left_out, search.columns) == ({name: why for name, (_, why) in columns.items()}, list(kept))


@pytest.mark.parametrize(
    "spelling", ["%Y/%m/%d", "%d.%m.%Y", "%m/%d/%Y %I:%M %p", "%Y-%m-%dT%H:%M:%SZ", "%Y年%m月%d日"]
)
def test_dates_as_people_write_them(spelling):
    features = {"seen": FRAME.seen.dt.strftime(spelling)}
    [segment] = od.diagnose(*outputs(PLANTED["seen >= 2029-11-01"])[:2], features=features).segments
    assert segment.text == ("seen (UTC) >= 2029-11-01" if spelling.endswith("Z") else "seen >= 2029-11-01")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"features": FRAME[:10]}, "has 10. They must pair up"),
        ({"features": ["age", "site"]}, "with data="),
        ({"features": {"one": np.ones(ROWS), "copy": TRUTH}}, "'one' has only one value; 'copy' restates the truth"),
        ({"features": {"day": FRAME.seen.dt.strftime("%m/03/%Y")}}, "day and month could be swapped"),
        ({"features": np.zeros((ROWS, 2001), np.int8)}, "the limit is 2,000"),
        ({"metrics": "mcc"}, "which can be accuracy"),
        ({"metrics": "selection_rate"}, "which can be accuracy"),
        ({"metrics": "recall_macro"}, "which can be accuracy"),
        ({"label": 1}, "one number for all classes"),
        ({"task": "multiclass", "metrics": "recall"}, "with label="),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(od.InputError, match=cause):
        od.diagnose(TRUTH, PRED, **options)


@pytest.mark.parametrize("rows", [1, 3, 25])
@pytest.mark.parametrize("perfect", [False, True])
def test_few_rows_or_no_errors_give_no_segment(rows, perfect):
    frame = FRAME[:rows].assign(y_true=TRUTH[:rows], y_pred=(TRUTH if perfect else PRED)[:rows])
    assert not od.diagnose(data=frame).segments


def test_a_result_passes_between_processes():
    [segment] = pickle.loads(pickle.dumps(od.diagnose(TRUTH, PRED, features=FRAME).segments))
    assert (segment.mask(FRAME) == WEAK).all()
    with pytest.raises(od.InputError, match="no rows"):
        segment.rows()


@pytest.mark.parametrize("name", ["plain", "weights", "clusters of 10", "clusters of 10, 70% errors", "two models"])
def test_noise_seldom_gives_a_segment(name):
    assert simulation.shares(name, 0, 100)[0] <= 0.05


def test_a_planted_cell_comes_first_and_its_interval_holds():
    _, first, holds = simulation.shares("plain", 0.3, 150)
    assert first >= 0.85
    assert holds >= 0.9


def test_a_weakness_as_large_as_stated_would_have_shown():
    rng = np.random.default_rng(0)
    features, truth = simulation.four_valued(rng), rng.random(simulation.ROWS) < 0.5
    visible = od.diagnose(truth, simulation.predicted(rng, truth, 0.1), features=features).search.visible
    assert visible[0.05] < visible[0.2] < 0.9
    # The planted cell has a sixteenth of the rows.
    assert simulation.shares("plain", 1 - visible[0.05], 60)[1] >= 0.8


def test_on_adult_the_intervals_hold_on_fresh_rows(data):
    adult = pd.read_csv(data / "adult" / "adult.csv.gz")
    assert 3 <= len(od.diagnose(data=adult).segments) <= 5
    held = []
    for seed in range(10):
        searched = np.random.default_rng(seed).random(len(adult)) < 0.5
        found, fresh = od.diagnose(data=adult[searched]), adult[~searched]
        for segment in found.segments:
            rows = fresh[segment.mask(fresh)]
            held.append(segment.estimate.low <= (rows.y_true == rows.y_pred).mean() <= segment.estimate.high)
    assert len(held) > 30
    assert np.mean(held) >= 0.9


@pytest.mark.parametrize("heavy", ["sample_weight", "cluster"])
def test_missing_the_few_heavy_and_easy_units_by_luck_is_no_segment(heavy):
    alarms = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        sizes = np.where(rng.random(1500) < 0.05, 19, 1)
        unit = np.arange(1500).repeat(sizes if heavy == "cluster" else 1)
        features, truth = {name: rng.integers(4, size=1500)[unit] for name in "abcd"}, rng.integers(2, size=len(unit))
        pred = truth ^ (rng.random(len(unit)) < np.where(sizes > 1, 0.05, 0.9)[unit])
        options = {heavy: unit if heavy == "cluster" else sizes}
        alarms += bool(od.diagnose(truth, pred, features=features, **options).segments)
    assert alarms <= 3


def test_a_weak_segment_of_light_rows_is_found():
    east = (FRAME.site == "east").to_numpy()
    [segment] = od.diagnose(*outputs(east)[:2], features=FRAME, sample_weight=np.where(east, 1, 500)).segments
    assert segment.text == "site = east"


def test_a_weak_range_seldom_drags_in_a_column_of_noise():
    dragged = 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        features = {f"f{at}": rng.random(20_000) if at % 2 else rng.integers(4, size=20_000) for at in range(5)}
        features["x"], truth = rng.random(20_000), rng.integers(2, size=20_000)
        pred = truth ^ (rng.random(20_000) < np.where(features["x"] > 0.5, 0.2, 0.1))
        dragged += any(each.columns != ("x",) for each in od.diagnose(truth, pred, features=features).segments)
    assert dragged <= 5


def test_a_mapping_holds_models_unless_its_keys_are_the_classes():
    def is_one_model(*sides, **scores):
        return od.diagnose(*sides, **scores).comparison is None

    assert is_one_model(TRUTH, proba={0: 1 - PROBA, 1: PROBA})
    assert not is_one_model(TRUTH, proba={"old": 1 - PROBA, "new": PROBA})
    sets, flags = [{"a"} if x else {"b"} for x in TRUTH], {"a": PRED, "b": 1 - PRED}
    assert is_one_model(sets, flags)
    assert not is_one_model(sets, {"old": sets, "new": sets[::-1]})
    with pytest.raises(od.InputError, match="adds up to"):
        od.diagnose(TRUTH, proba={0: PROBA, 1: PROBA})
    with pytest.raises(od.InputError, match="a baseline and one more"):
        od.diagnose(TRUTH, proba=dict.fromkeys("abc", PROBA))
