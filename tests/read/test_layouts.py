"""Runs as a column, a stack or files, and models in a long table, all give the counts of the plain layout."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import offdiag as od

ITEMS = 60
RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.integers(2, size=ITEMS)
SCORES = {
    name: np.clip(TRUTH * 0.3 + RANDOM.random((runs, ITEMS)) * 0.7, 0, 1) for name, runs in [("old", 3), ("new", 2)]
}
PREDS = {name: (scores >= 0.5).astype(int) for name, scores in SCORES.items()}
LONG = pd.concat(
    pd.DataFrame(
        {"prompt": name, "seed": run + 10, "item": [f"q{at}" for at in range(ITEMS)], "label": TRUTH}
        | {"pred": PREDS[name][run], "p": scores, "text": [f"{name} {run} {at}" for at in range(ITEMS)]}
    )
    for name in SCORES
    for run, scores in enumerate(SCORES[name])
).reset_index(drop=True)
OLD = LONG[LONG.prompt == "old"].reset_index(drop=True)
# The first row stays, since it names the baseline.
SHUFFLED = pd.concat([LONG[:1], LONG[1:].sample(frac=1, random_state=0)]).reset_index(drop=True)
ONE_RUN = SHUFFLED[SHUFFLED.seed == 10].reset_index(drop=True)


def same(one, other, metric="accuracy"):
    return one[metric].to_dict() == pytest.approx(other[metric].to_dict())


def saved(frame, path):
    path.parent.mkdir(exist_ok=True)
    frame.to_csv(path, index=False)
    return path


def files_of(name, folder):
    frames = LONG[LONG.prompt == name].groupby("seed")
    return [saved(own.sample(frac=1, random_state=seed), folder / name / f"{seed}.csv") for seed, own in frames]


def test_every_form_of_runs_agrees(tmp_path):
    expected = od.evaluate(OLD.label, OLD.pred, run=OLD.seed, id=OLD["item"])
    assert (expected.n, expected["accuracy"]) == (ITEMS, pytest.approx((PREDS["old"] == TRUTH).mean()))
    wide = pd.DataFrame({"label": TRUTH} | {f"seed_{at}": own for at, own in enumerate(PREDS["old"])})
    np.save(tmp_path / "stack.npy", PREDS["old"])
    np.save(tmp_path / "truth.npy", TRUTH)
    columns = {"y_true": "label", "y_pred": "pred", "run": "seed", "id": "item"}
    tally = od.Tally()
    for _, own in OLD.groupby("seed"):
        tally.update(**columns, data=own)
    tally.save(tmp_path / "runs.tally")
    gold = saved(OLD[:ITEMS][["item", "label"]], tmp_path / "gold.csv")
    for report in [
        od.evaluate(**columns, data=saved(OLD.sample(frac=1), tmp_path / "long.csv")),
        od.evaluate(**columns, data=saved(OLD.drop(columns="label"), tmp_path / "bare.csv"), truth_file=gold),
        od.evaluate(**columns, data=pl.from_pandas(OLD).lazy()),
        od.evaluate(TRUTH, PREDS["old"], run="stack"),
        od.evaluate(TRUTH, PREDS["old"].tolist(), run="stack"),
        od.evaluate(TRUTH, proba=SCORES["old"], run="stack"),
        od.evaluate(TRUTH, wide.drop(columns="label"), run="stack"),
        od.evaluate(TRUTH, dict(enumerate(PREDS["old"])), run="stack"),
        od.evaluate(correct=PREDS["old"] == TRUTH, run="stack"),
        od.evaluate("label", "seed_*", run="stack", data=saved(wide, tmp_path / "wide.csv")),
        od.evaluate(data=tmp_path / "stack.npy", truth_file=tmp_path / "truth.npy", run="stack"),
        od.evaluate("label", "pred", id="item", data=files_of("old", tmp_path), run="files"),
        od.evaluate("label", "pred", id="item", data=tmp_path / "old", run="files"),
        od.Tally.load(tmp_path / "runs.tally").report(),
    ]:
        assert same(report, expected)


def test_models_with_different_numbers_of_runs_agree_in_every_form(tmp_path):
    expected = od.compare(TRUTH, PREDS, run="stack")
    change = (PREDS["new"] == TRUTH).mean() - (PREDS["old"] == TRUTH).mean()
    assert expected["new"]["accuracy"] == pytest.approx(change)
    assert same(expected.reports["new"], od.evaluate(TRUTH, PREDS["new"], run="stack"))
    apart = {name: saved(own, tmp_path / f"{name}.csv") for name, own in LONG.groupby("prompt", sort=False)}
    columns = {"y_true": "label", "y_pred": "pred", "id": "item"}
    for result in [
        od.compare(**columns, model="prompt", run="seed", data=SHUFFLED),
        od.compare(**columns, model="prompt", run="seed", data=saved(SHUFFLED, tmp_path / "long.csv")),
        od.compare(LONG.label, LONG.pred, model=LONG.prompt, run=LONG.seed, id=LONG["item"]),
        od.compare(**columns, run="seed", data=apart),
        od.compare(**columns, run="files", data={name: files_of(name, tmp_path) for name in PREDS}),
    ]:
        assert same(result["new"], expected["new"])
        assert len(result.reports["new"].rows(limit=None)) == (PREDS["new"] != TRUTH).sum()


@pytest.mark.parametrize("route", ["frame", "file", "arrays"])
def test_a_long_table_equals_the_wide_one(route, tmp_path):
    expected = od.compare(TRUTH, proba={name: own[0] for name, own in SCORES.items()})
    columns = {"y_true": "label", "proba": "p", "model": "prompt", "id": "item", "show": "text"}
    if route == "arrays":
        result = od.compare(**{role: ONE_RUN[name] for role, name in columns.items()})
    else:
        result = od.compare(**columns, data=ONE_RUN if route == "frame" else saved(ONE_RUN, tmp_path / "a.csv"))
    assert same(result["new"], expected["new"], "roc_auc")
    broken = result["new"].rows(limit=None)
    assert len(broken) == expected["new"].broken > 0
    for row in broken:
        given = ONE_RUN.loc[row["row"]]
        assert (given.prompt, given["item"], given.text) == ("new", row["id"], row["text"])


def test_a_long_table_is_diagnosed():
    random, rows = np.random.default_rng(1), 600
    topic, right = random.choice(["law", "art", "maths"], rows), random.random(rows) < 0.9
    marks = np.append(right, right & ((topic != "law") | (random.random(rows) < 0.4)))
    long = pd.DataFrame(
        {"m": np.repeat(["old", "new"], rows), "id": [*range(rows)] * 2, "ok": marks, "topic": [*topic] * 2}
    )
    long = pd.concat([long[:rows], long[rows:][::-1]], ignore_index=True)
    assert od.diagnose(correct="ok", model="m", id="id", data=long).segments[0].text == "topic = law"
    found = od.diagnose(correct=long.ok, model=long.m, id=long.id, features=long[["topic"]])
    assert found.segments[0].text == "topic = law"


def test_multilabel_sets_in_a_long_table():
    truth = [["a", "b"], ["c"], ["b", "a"], ["c"]]
    result = od.compare(truth, [["a"], ["c"], ["a", "b"], ["c"]], model=list("xxyy"), id=[1, 2, 1, 2])
    assert result["y"]["accuracy"] == 0.5


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (ONE_RUN[:-1], {"model": "prompt"}, "There is no row of '(old|new)' for the id"),
        (LONG, {"model": "prompt"}, "comes more than once for 'old'.*run="),
        (OLD[:ITEMS], {"model": "prompt"}, "needs from 2 to"),
        (ONE_RUN.assign(label=ONE_RUN.pred), {"model": "prompt"}, "does not have the same y_true"),
        (ONE_RUN, {"model": "prompt", "sample_weight": "p"}, "does not have the same sample_weight"),
        (ONE_RUN, {"model": "prompt", "id": None}, "model needs id="),
        (ONE_RUN, {"model": "prompt", "run": "seed"}, "'old' has only one run"),
        (OLD[:ITEMS], {"run": "seed"}, "only one run"),
        (OLD[:-1], {"run": "seed"}, "'q59' is missing from the run 12"),
        (LONG, {"run": "seed"}, "more than once in the run 10.*model="),
        (OLD.assign(label=OLD.pred), {"run": "seed"}, "does not have the same y_true in every run"),
        (OLD, {"run": "files"}, "names no files"),
    ],
)
def test_an_uneven_table_is_refused(frame, options, message):
    call = od.compare if "model" in options else od.evaluate
    with pytest.raises(od.InputError, match=message):
        call("label", "pred", **{"id": "item", **options}, data=frame)


def test_items_that_some_model_lacks_are_dropped_on_request():
    result = od.compare("label", "pred", model="prompt", id="item", data=ONE_RUN[:-1], missing="drop")
    assert result.n == ITEMS - 1
    assert "Left out 1 item that some model or run lacks." in result.notes


@pytest.mark.parametrize("stack", [PREDS["old"].T, PREDS["old"][0]])
def test_a_stack_must_have_the_runs_first(stack):
    with pytest.raises(od.InputError, match="runs along its first axis"):
        od.evaluate(TRUTH, stack, run="stack")


def test_each_model_has_its_own_threshold(tmp_path):
    cuts, scores = {"old": 0.3, "new": 0.6}, {name: own[0] for name, own in SCORES.items()}
    expected = od.compare(TRUTH, {name: (scores[name] >= cut).astype(int) for name, cut in cuts.items()})
    apart = {name: saved(own, tmp_path / f"{name}.csv") for name, own in ONE_RUN.groupby("prompt", sort=False)}
    od.ComparisonTally(threshold=cuts).update(TRUTH, proba=scores).save(tmp_path / "a.tally")
    for result in [
        od.compare(TRUTH, proba=scores, threshold=cuts),
        od.compare(TRUTH, {"old": (scores["old"] >= 0.3) * 1}, proba={"new": scores["new"]}, threshold={"new": 0.6}),
        od.compare("label", proba="p", model="prompt", id="item", data=ONE_RUN, threshold=cuts),
        od.compare("label", proba="p", id="item", data=apart, threshold=cuts),
        od.compare("label", proba="p", id="item", data=apart, threshold=cuts, bins=100),
        od.ComparisonTally.load(tmp_path / "a.tally").update(TRUTH[:0], proba=dict.fromkeys(cuts, TRUTH[:0])).report(),
    ]:
        assert same(result["new"], expected["new"])
        assert "0.6 for new" in str(result)
    assert od.compare(TRUTH, proba=scores, threshold=cuts).render("html")
    with pytest.raises(od.InputError, match="cuts for the models"):
        od.compare(TRUTH, proba=scores, threshold={"old": 0.3, "nwe": 0.6})


def test_each_model_has_a_threshold_for_each_label():
    truth, scores = np.array([[1, 0], [0, 1], [1, 1]]), np.array([[0.4, 0.4], [0.2, 0.7], [0.4, 0.7]])
    result = od.compare(truth, proba={"a": scores, "b": scores}, threshold={"a": 0.5, "b": [0.3, 0.6]})
    assert [report["accuracy"] for report in result.reports.values()] == [pytest.approx(1 / 3), 1]


@pytest.mark.parametrize("models", [("old", "new"), ("new", "old")])
def test_one_table_has_numbers_and_the_other_text(models, tmp_path):
    numbered = LONG.assign(item=LONG.item.str[1:].astype(int))[["prompt", "seed", "item", "label", "pred"]]
    numbered[numbered.prompt == "old"].to_parquet(tmp_path / "old.parquet")
    new = numbered[numbered.prompt == "new"]
    wordy = saved(new.assign(pred=new.pred.map("So {}".format)), tmp_path / "new.csv")
    files = {"old": tmp_path / "old.parquet", "new": wordy}
    found = od.compare(data={name: files[name] for name in models}, run="seed", id="item", extract=True, labels=[0, 1])
    for name in models:
        assert found.reports[name]["accuracy"].value == pytest.approx((PREDS[name] == TRUTH).mean())


def test_runs_are_not_paired_in_order_against_their_names():
    with pytest.raises(od.InputError, match="The predictions have the runs 'a', 'b', and the scores 'b', 'c'"):
        od.evaluate([0, 1], {"a": [0, 1], "b": [1, 0]}, proba={"b": [0.9, 0.1], "c": [0.1, 0.9]}, run="stack")


def test_a_dropped_row_is_blamed_on_its_run_by_name():
    with pytest.raises(od.InputError, match="missing from the run 'second'"):
        od.evaluate([0, 1, 1], {"first": [0, 1, 1], "second": [0, None, 1]}, run="stack", missing="drop")


def test_a_numbered_key_of_threshold_may_be_a_model_or_a_class():
    def accuracies(threshold):
        found = od.compare([0, 1, 1, 0], proba=dict.fromkeys("12", (0.2, 0.4, 0.6, 0.1)), threshold=threshold)
        return [report["accuracy"].value for report in found.reports.values()]

    with pytest.raises(od.InputError, match="could be models or classes"):
        accuracies({1: 0.3})
    assert accuracies({"1": 0.3}) == [1, 0.75]
    assert accuracies({"1": {1: 0.3}, "2": {1: 0.3}}) == [1, 1]
