"""Rankings: against independent answers, by every route, and in every format."""

import json
import pickle
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import offdiag as od
from benchmarks.ranking import LEADS, TIES, share_holding, shares_with_a_best
from offdiag.intervals.pair_tests import pair_tests
from offdiag.intervals.ranks import PairTests, proven_leads
from offdiag.metrics import lookup
from offdiag.tally import joint, storage

ROWS = 600
RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.choice(2, ROWS, p=[0.65, 0.35])
HARDNESS = RANDOM.normal(size=ROWS)
SCORES = {
    f"m{at}": 1 / (1 + np.exp(-(skill * (2 * TRUTH - 1) + HARDNESS + RANDOM.normal(0, 0.6, ROWS))))
    for at, skill in enumerate([0.9, 0.5, 1.4, 1.0, 0.2, 1.35, 0.7])
}
ANSWERS = {name: (scores >= 0.5) * 1 for name, scores in SCORES.items()}
WEIGHTS, CLUSTERS, SITES = RANDOM.lognormal(0, 0.5, ROWS), RANDOM.integers(60, size=ROWS), np.arange(ROWS) % 3
RUNS = {
    name: np.concatenate([np.where(RANDOM.random(ROWS) < 0.04, 1 - own, own) for _ in range(3)])
    for name, own in ANSWERS.items()
}
VERDICTS = np.where(RANDOM.random(ROWS) < 0.95, TRUTH, 1 - TRUTH)
# For each design: the argument that holds the models, the models, and the other arguments.
DESIGNS = {
    "plain": ("y_pred", ANSWERS, {}),
    "weights": ("y_pred", ANSWERS, {"sample_weight": WEIGHTS}),
    "clusters": ("y_pred", ANSWERS, {"cluster": CLUSTERS}),
    "prevalence": ("y_pred", ANSWERS, {"prevalence": "balanced"}),
    "scores": ("proba", SCORES, {}),
    "binned": ("proba", SCORES, {"bins": 500}),
    "scored clusters": ("proba", SCORES, {"cluster": CLUSTERS}),
    "runs": (
        "y_pred",
        RUNS,
        {"y_true": np.tile(TRUTH, 3), "run": np.arange(3).repeat(ROWS), "id": np.tile(np.arange(ROWS), 3)},
    ),
    "judge": ("y_pred", ANSWERS, {"y_true": np.where(np.arange(ROWS) < 200, TRUTH, np.nan), "judge": VERDICTS}),
}


def compared(design="plain", names=tuple(ANSWERS), **options):
    argument, models, others = DESIGNS[design]
    return od.compare(**{"y_true": TRUTH, argument: {name: models[name] for name in names}, **others, **options})


def ranks(ranking):
    return [(entry.name, entry.rank, entry.best, entry.worst) for entry in ranking]


def p_values_of(result, metric, label=None):
    values = [report.estimate(metric, label).value for report in result.reports.values()]
    return pair_tests(result._every_model, lookup(metric), label, values).p_values


@pytest.mark.parametrize("models", [4, 7])
def test_accuracy_is_tested_as_mcnemar_would(models):
    names = list(ANSWERS)[:models]
    found = p_values_of(compared(names=names), "accuracy")
    for (i, first), (j, second) in combinations(enumerate(ANSWERS[name] == TRUTH for name in names), 2):
        fewer, more = sorted([(first & ~second).sum(), (second & ~first).sum()])
        mid_p = 2 * stats.binom.cdf(fewer, fewer + more, 0.5) - stats.binom.pmf(fewer, fewer + more, 0.5)
        change = 1.0 * second - first
        by_interval = 2 * stats.norm.sf(abs(change.mean()) / np.sqrt(stats.sem(change) ** 2 + 2 / ROWS**2))
        assert found[i, j] == found[j, i] == pytest.approx(max(mid_p, by_interval), rel=1e-6)


@pytest.mark.parametrize(
    ("design", "metric", "label"),
    [
        *((design, "f1_macro", None) for design in ("plain", "weights", "clusters", "prevalence", "scores", "runs")),
        *((design, "recall", 1) for design in ("plain", "clusters", "runs")),
        *((design, "log_loss", None) for design in ("scores", "binned", "scored clusters")),
        *((design, "average_precision", 1) for design in ("scores", "binned")),
    ],
)
def test_many_models_are_tested_as_each_pair_alone_is(design, metric, label):
    found = stats.norm.isf(p_values_of(compared(design), metric, label) / 2)
    for i, j in [(0, 3), (1, 6), (2, 5), (3, 6)]:
        alone = compared(design, [f"m{i}", f"m{j}"])[f"m{j}"].estimate(metric, label).p_value
        # Student's t on 599 degrees of freedom takes off a little.
        assert found[i, j] == pytest.approx(stats.norm.isf(alone / 2), rel=0.02, abs=1e-6)


@pytest.mark.parametrize("bins", [None, 200])
@pytest.mark.parametrize("metric", ["kappa_quadratic", "mcc", "roc_auc_macro", "brier", "ece", "top2_accuracy"])
def test_so_it_is_with_a_score_for_each_class(metric, bins):
    random = np.random.default_rng(0)
    truth = random.integers(4, size=ROWS)
    logits = {str(at): random.normal(size=(ROWS, 4)) + np.eye(4)[truth] * (1 + at / 5) for at in range(6)}
    found = p_values_of(od.compare(truth, logits=logits, bins=bins), metric)[2, 5]
    alone = od.compare(truth, logits={name: logits[name] for name in "25"}, bins=bins)["5"][metric].p_value
    assert stats.norm.isf(found / 2) == pytest.approx(stats.norm.isf(alone / 2), rel=0.04, abs=1e-6)


def test_the_step_down_reaches_tukey_s_critical_value():
    def found(statistic):
        p_values = np.ones((10, 10))
        p_values[0, 9] = p_values[9, 0] = 2 * stats.norm.sf(statistic)
        return proven_leads(PairTests(p_values, 1 - np.eye(10)), -np.arange(10), 0.95).sum()

    tukey = stats.studentized_range.ppf(0.95, 10, np.inf) / 2**0.5
    assert tukey + 0.03 < stats.norm.isf(0.025 / 45)
    assert (found(tukey - 0.03), found(tukey + 0.03)) == (0, 1)


def test_claims_follow_from_each_other():
    p_values = np.ones((4, 4))
    p_values[0, 1] = p_values[1, 2] = 1e-9
    leads = proven_leads(PairTests(p_values, None), -np.arange(4), 0.95)
    assert np.argwhere(leads).tolist() == [[0, 1], [0, 2], [1, 2]]


@pytest.mark.parametrize("models", [3, 7])
@pytest.mark.parametrize("design", DESIGNS)
def test_the_order_of_the_models_does_not_matter(design, models):
    names = list(ANSWERS)[:models]
    ranking = compared(design, names).ranking
    assert ranks(ranking) == ranks(compared(design, names[::-1]).ranking)
    assert ranking[0].name in ("m2", "m5")
    assert "m1" in ranking["m2"].ahead_of
    assert all(entry.best <= entry.rank <= entry.worst for entry in ranking)
    assert not ranking.notes


@pytest.mark.parametrize("design", DESIGNS)
def test_two_models_are_ranked_as_their_verdict_says(design):
    calls = set()
    for first, second in combinations(["m0", "m2", "m3", "m5", "m6"], 2):
        result = compared(design, [first, second])
        calls.add(call := result[second].call())
        assert result.ranking.winner == {"better": second, "worse": first}.get(call)
    assert len(calls) == 3


def test_runs_are_not_ranked_as_rows():
    right = np.concatenate([np.arange(ROWS) < share * ROWS for share in (0.6, 0.8, 1.0)])
    marks = {"lucky": right, "steady": np.tile(np.arange(ROWS) < 0.7 * ROWS, 3), "poor": np.zeros(3 * ROWS, bool)}
    assert od.compare(correct=marks).ranking.winner == "lucky"
    runs = od.compare(correct=marks, run=np.arange(3).repeat(ROWS), id=np.tile(np.arange(ROWS), 3))
    assert (runs.ranking.contenders, runs.n) == (["lucky", "steady"], ROWS)


def test_other_metrics():
    result = compared("scores")
    assert result.ranking.metric == "roc_auc"
    losses = [entry.estimate for entry in result.rank("log_loss")]
    assert losses == sorted(losses)
    assert "(lower is better)" in str(result.rank("log_loss"))
    assert compared("scores", metrics="log_loss").ranking.to_dict() == result.rank("log_loss").to_dict()
    assert result.rank("recall", 0)["m2"].estimate == pytest.approx(1 - ANSWERS["m2"][TRUTH == 0].mean())
    assert "highest" in str(result.rank("selection_rate"))
    with pytest.raises(od.InputError, match="roc_auc needs scores"):
        compared().rank("roc_auc")
    with pytest.raises(od.InputError, match="'m9' is no model"):
        result.ranking["m9"]


def test_a_user_s_metric():
    def hit_rate(y_true, y_pred):
        return (y_true == y_pred).mean()

    result = compared(names=["m0", "m1", "m2"], metrics=[od.metric(hit_rate)])
    assert ranks(result.ranking) == ranks(result.rank("accuracy"))


def test_a_model_without_a_value_is_not_ranked():
    models = {"silent": np.zeros(ROWS, int), **{name: ANSWERS[name] for name in ("m2", "m4")}}
    result = od.compare(TRUTH, models, metrics="precision")
    assert ranks(result.ranking) == [("m2", 1, 1, 1), ("m4", 2, 2, 2), ("silent", None, None, None)]
    assert result.ranking.winner is None
    assert "best of 2 models that have a value" in str(result)
    assert "Left out of the ranking, as precision is undefined: 'silent'" in str(result)
    mixed = od.compare(TRUTH, {"m4": ANSWERS["m4"]}, proba={name: SCORES[name] for name in ("m1", "m2")})
    assert [entry.best for entry in mixed.rank("roc_auc")] == [1, 2, None]
    assert all(x.render(format) for x in (result, mixed.rank("roc_auc")) for format in ("json", "html", "csv"))


def test_ties_and_perfect_models():
    ranking = od.compare(TRUTH, {"b": TRUTH, "a": TRUTH, "c": ANSWERS["m4"]}).ranking
    assert ranks(ranking) == [("a", 1, 1, 2), ("b", 1, 1, 2), ("c", 3, 3, 3)]
    assert str(ranking).startswith("Of 3 models, a and b tie for first")
    assert od.compare([1], {"a": [1], "b": [0], "c": [1]}).ranking.contenders == ["a", "c", "b"]


def test_without_intervals_nothing_is_ruled_out():
    result = compared(interval=None)
    assert {(entry.best, entry.worst) for entry in result.ranking} == {(1, 7)}
    assert [entry.name for entry in result.ranking] == [entry.name for entry in compared().ranking]
    assert "no telling that from noise" in " ".join(str(result).split())
    assert "plausible" not in str(result)


def test_other_intervals_say_what_the_ranks_rest_on():
    ranking = compared(interval="classic").ranking
    assert ranks(ranking) == ranks(compared().ranking)
    assert "default intervals" in ranking.notes[0]


def test_a_slice_is_ranked_on_its_own_rows():
    result, rows = compared(by={"site": SITES}), SITES == 1
    alone = od.compare(TRUTH[rows], {name: own[rows] for name, own in ANSWERS.items()}).ranking
    assert ranks(result.slices[1].ranking) == ranks(alone)
    assert result.to_dict()["ranking"]["slices"][1]["contenders"] == alone.contenders
    assert "May be first, by site" in str(result)


def test_the_differences_share_each_slice_s_comparison():
    result = compared(by={"site": SITES})
    assert all(result[name].slices[1] is result.slices[1][name] for name in result)


def tally_of(design, names, rows):
    argument, models, options = DESIGNS[design]
    tally = od.ComparisonTally(**options)
    tally.update(TRUTH[rows], **{argument: {name: models[name][rows] for name in names}})
    return tally


def without_joint_tables(tally, path):
    """As formats 1 and 2 saved it."""
    state, options = storage.load(tally.save(path) or path)
    tables = {name: table for name, table in state.tables.items() if not name.startswith(joint.PREFIX)}
    storage.save(path, replace(state, tables=tables), options)
    return od.ComparisonTally.load(path)


@pytest.mark.parametrize("models", [4, 7])
@pytest.mark.parametrize("design", ["plain", "binned"])
def test_tallies_merge_and_older_ones_rank_more_widely(design, models, tmp_path):
    names = list(ANSWERS)[:models]
    exact = compared(design, names).ranking
    first, second = (tally_of(design, names, rows) for rows in (slice(250), slice(250, None)))
    assert ranks((pickle.loads(pickle.dumps(first)) + second).report().ranking) == ranks(exact)
    older = without_joint_tables(first, tmp_path / "old.tally")
    for merged in (older + second, second + older):
        wide = merged.report().ranking
        assert all(set(wide[entry.name].ahead_of) <= set(entry.ahead_of) for entry in exact)
        assert "m1" in wide["m2"].ahead_of
        assert "wider than they need be" in wide.notes[0]


def test_a_stored_comparison_of_format_1_is_ranked():
    result = od.ComparisonTally.load(Path(__file__).parents[1] / "tally/saved/comparison-v1.tally").report()
    assert {entry.name for entry in result.ranking} == set(result.reports)


@pytest.mark.parametrize("damage", ["rows", "column", "code"])
def test_a_damaged_joint_table_is_refused(damage):
    state, options = (result := compared())._state, result._options
    table = state.tables["joint.cells.all"]
    broken = {
        "rows": table.take(slice(1, None)),
        "column": replace(table, keys={key: x for key, x in table.keys.items() if key != "pred@3"}),
        "code": replace(table, keys={**table.keys, "pred@3": table.keys["pred@3"] + 5}),
    }[damage]
    saved = storage.to_bytes(replace(state, tables={**state.tables, "joint.cells.all": broken}), options)
    with pytest.raises(od.InputError, match="damaged"):
        storage.from_bytes(saved, "file")


def test_a_stream_stays_bounded(monkeypatch):
    random = np.random.default_rng(0)

    def streamed(models):
        tally = od.ComparisonTally()
        for _ in range(4):
            tally.update(
                random.integers(4, size=2000), {str(at): random.integers(4, size=2000) for at in range(models)}
            )
        return tally.report()

    assert sum(map(len, streamed(5)._state.tables.values())) == 10 * 4**3
    assert streamed(8)._state.tables["joint.cells.all"].keys["pred@7"].itemsize == 1
    monkeypatch.setattr(joint, "MAX_JOINT_ANSWERS", 8 * 5000)
    assert "wider than they need be" in streamed(8).ranking.notes[0]


def test_a_verdict_that_the_ranks_do_not_repeat_is_explained():
    def marks(start, stop):
        return (np.arange(400) < 200) | ((start <= np.arange(400)) & (np.arange(400) < stop))

    models = {"base": marks(200, 210), "new": marks(210, 235), "a": marks(200, 217), "b": marks(203, 220)}
    result = od.compare(correct=models)
    assert result["new"].call() == "better"
    assert "base" not in result.ranking["new"].ahead_of
    assert "from base, and the ranks do not. A verdict allows for 3" in " ".join(str(result).split())
    assert result.to_dict()["ranking"]["disagreements"]


def test_every_format_leads_with_it():
    result = compared(names=["m0", "m1", "m2"])
    for format in ("text", "markdown", "html"):
        page = result.render(format)
        assert page.index("m2 is the best of 3 models") < page.index("m1 is worse than m0")
    assert [x["best"] for x in json.loads(result.render("json"))["ranking"]["models"]] == [1, 2, 3]
    frame = result.to_frame().set_index(["model", "metric"])
    assert frame.loc[("m1", "accuracy"), ["best_rank", "baseline_worst_rank"]].tolist() == [3, 2]
    assert pd.isna(frame.loc[("m1", "mcc"), "best_rank"])
    assert result.ranking.to_frame()["model"].tolist() == ["m2", "m0", "m1"]
    assert ranks(pickle.loads(pickle.dumps(result.ranking))) == ranks(result.ranking)
    assert "Ranking" not in str(compared(names=["m0", "m1"]))


def test_a_hundred_models_fit_a_screen_and_a_plot():
    from matplotlib.figure import Figure

    random = np.random.default_rng(0)
    marks = {f"model {at}": HARDNESS + random.normal(size=ROWS) < at / 50 for at in range(100)}
    result = od.compare(correct=marks)
    lines = str(result).splitlines()
    assert len(lines) <= 35
    assert max(map(len, lines)) <= 100
    assert all(f" {name} " in result.render(all_classes=True) for name in ("model 0", "model 50"))
    bars = result.plot(ax=Figure().add_subplot()).patches
    drawn = [(bar.get_x() + 0.5, bar.get_x() + bar.get_width() - 0.5) for bar in bars]
    assert drawn == [(entry.best, entry.worst) for entry in result.ranking]


@pytest.mark.parametrize("name", ["Accuracy, 2,000 rows", "AUC, 40 rows", "Macro F1, 40 rows"])
def test_ranks_hold_together_when_models_tie(name):
    # 90% is three standard errors under 95%.
    assert share_holding(TIES[name], 10, 170) >= 0.9


def test_a_clear_best_is_named():
    held, alone = shares_with_a_best(*LEADS["Accuracy +0.05, 2,000 rows"], 3, 100)
    assert held >= 0.88
    assert alone >= 0.95


def test_real_models(data):
    frames = {path.stem: pd.read_csv(path) for path in (data / "income_models").glob("*.csv")}
    ranking = od.compare(frames["3_Linear"].target, proba={name: x.prediction for name, x in frames.items()}).ranking
    assert ranking.winner == "5_Default_Xgboost"
    assert [(entry.best, entry.worst) for entry in ranking[3:]] == [(4, 5), (4, 5), (6, 6)]


def test_models_without_an_item_in_common_are_not_told_to_drop():
    long = {"model": ["a", "a", "b", "b"], "item": [1, 2, 3, 4], "label": [0, 1, 0, 1], "pred": [0, 1, 0, 1]}
    with pytest.raises(od.InputError, match="No id has a row for every one of 'a', 'b'"):
        od.compare("label", "pred", model="model", id="item", data=long, missing="drop")
