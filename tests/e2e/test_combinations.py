"""Each task with each option gives one right answer by every route, or a clear refusal."""

import json
from functools import cache

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics

import offdiag as od
from offdiag.cli import run
from tests.samples import assert_same, close, multilabel, numbers, single_label

N = 150
TASKS = ["binary", "multiclass", "multilabel"]
COLUMNS = {
    "plain": {},
    "weights": {"sample_weight": "weight"},
    "counts": {"counts": "repeats"},
    "clusters": {"cluster": "patient"},
    "slices": {"by": "site"},
    "scores": {"proba": None},
    "everything": {"sample_weight": "weight", "counts": "repeats", "cluster": "patient", "by": "site", "proba": None},
}
SETTINGS = {
    "exclude": {"exclude": 0},
    "ignore": {"ignore": 0},
    "prevalence": {"prevalence": "balanced"},
    "class weights": {"class_weight": {0: 3}},
    "costs": {"costs": {"fp": 1, "fn": 4}},
    "level": {"level": 0.8},
    "classic": {"interval": "classic"},
    "bins": {"bins": 50},
}
VARIANTS = {name: (columns, {}) for name, columns in COLUMNS.items()}
VARIANTS |= {name: ({"proba": None, "by": "site"}, settings) for name, settings in SETTINGS.items()}
REFUSED = {("multilabel", "ignore"), ("multilabel", "prevalence"), ("multiclass", "costs")}


@cache
def table(task):
    rows = (
        multilabel(rows=N, labels=3)
        if task == "multilabel"
        else single_label(rows=N, classes=2 if task == "binary" else 3)
    )
    targets = [
        [np.flatnonzero(row).tolist() for row in column] if task == "multilabel" else column
        for column in (rows.truth, rows.pred)
    ]
    extras = {
        "weight": rows.weights,
        "repeats": np.arange(N) % 3 + 1,
        "patient": np.arange(N) // 3,
        "site": ["x", "y"] * (N // 2),
    }
    scores = {f"p_{at}": column for at, column in enumerate(rows.proba.T)}
    return rows, pd.DataFrame({"truth": targets[0], "pred": targets[1], **extras, **scores})


def named(task, variant):
    scores = ["p_1"] if task == "binary" else ["p_0", "p_1", "p_2"]
    return {option: column or scores for option, column in VARIANTS[variant][0].items()}


def arrays(task, variant, part=slice(None)):
    frame = table(task)[1][part]
    return frame.truth, frame.pred, {option: frame[column] for option, column in named(task, variant).items()}


def settings(task, variant):
    return {"task": task, **VARIANTS[variant][1]}


def by_arrays(task, variant, _):
    truth, pred, columns = arrays(task, variant)
    return od.evaluate(truth, pred, **columns, **settings(task, variant)).to_dict()


def by_tally(task, variant, folder):
    shards = []
    for at, part in enumerate([slice(100, N), slice(100)]):
        truth, pred, columns = arrays(task, variant, part)
        od.Tally(**settings(task, variant)).update(truth, pred, **columns).save(folder / str(at))
        shards.append(od.Tally.load(folder / str(at)))
    return sum(shards).report().to_dict()


def from_data(make):
    def route(task, variant, folder):
        table(task)[1].to_parquet(folder / "rows.parquet")
        return od.evaluate(
            "truth", "pred", data=make(folder / "rows.parquet"), **named(task, variant), **settings(task, variant)
        ).to_dict()

    return route


def by_command(task, variant, folder):
    frame = table(task)[1]
    frame.drop(columns=[] if "proba" in named(task, variant) else frame.filter(like="p_").columns).to_csv(
        folder / "rows.csv", index=False
    )
    flags = ["--truth", "truth", "--pred", "pred", "-o", str(folder / "out.json")]
    for option, value in (named(task, variant) | settings(task, variant)).items():
        for item in value if isinstance(value, list) else [value]:
            text = ",".join(f"{key}={x}" for key, x in item.items()) if isinstance(item, dict) else str(item)
            flags += [f"--{option.replace('_', '-')}", text]
    if run(["report", str(folder / "rows.csv"), *flags]) == 2:
        raise od.InputError("refused")
    return json.loads((folder / "out.json").read_text())


def compared(task, variant):
    truth, pred, columns = arrays(task, variant)
    if "proba" in columns:
        columns["proba"] = {"old": columns["proba"][::-1].reset_index(drop=True), "new": columns["proba"]}
    return od.compare(truth, {"old": pred[::-1].tolist(), "new": pred}, **columns, **settings(task, variant))


ROUTES = {
    "tally": by_tally,
    "frame": from_data(pd.read_parquet),
    "file": from_data(str),
    "duckdb": from_data(lambda path: duckdb.read_parquet(str(path))),
    "polars": from_data(pl.scan_parquet),
    "command": by_command,
    "comparison": lambda task, variant, _: compared(task, variant).reports["new"].to_dict(),
}
cases = pytest.mark.parametrize(
    ("task", "variant"), [(task, variant) for task in TASKS for variant in VARIANTS if (task, variant) not in REFUSED]
)


@cases
@pytest.mark.parametrize("route", ROUTES)
def test_every_route_agrees(task, variant, route, tmp_path):
    assert_same(ROUTES[route](task, variant, tmp_path), by_arrays(task, variant, tmp_path))


@pytest.mark.parametrize(("task", "variant"), sorted(REFUSED))
@pytest.mark.parametrize("route", [by_arrays, *ROUTES.values()], ids=["arrays", *ROUTES])
def test_every_route_refuses(task, variant, route, tmp_path):
    with pytest.raises(od.InputError):
        route(task, variant, tmp_path)


@cases
def test_a_gate_sees_the_same_numbers(task, variant):
    result = compared(task, variant)
    level, delta = (outcome.estimate for outcome in od.check(result, "f1_macro > 0.1", "delta(f1_macro) > 0").outcomes)
    expected = by_arrays(task, variant, None)["metrics"]["f1_macro"]
    assert numbers(level) == close([expected[key] for key in ("value", "low", "high")])
    assert delta.low < delta.value == close(level.value - result.reports["old"]["f1_macro"].value)


@pytest.mark.parametrize("task", TASKS)
def test_the_shared_answer_is_right(task):
    rows, frame = table(task)
    ours, weights = by_arrays(task, "everything", None), (frame.weight * frame.repeats).to_numpy()
    scores = rows.proba[:, 1] if task == "binary" else rows.proba
    assert ours["metrics"]["f1_macro"]["value"] == close(
        metrics.f1_score(rows.truth, rows.pred, average="macro", sample_weight=weights)
    )
    auc = metrics.roc_auc_score(rows.truth[::2], scores[::2], sample_weight=weights[::2], multi_class="ovr")
    assert ours["slices"][0]["metrics"]["roc_auc_macro"]["value"] == close(auc)


@cases
def test_no_option_is_ignored(task, variant):
    without = "scores" if variant in SETTINGS else "plain" if variant != "plain" else "weights"
    ours, theirs = (by_arrays(task, name, None) for name in (variant, without))
    key = "slices" if variant == "slices" else "metrics"
    assert ours[key] != theirs[key]
