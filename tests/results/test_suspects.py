"""The expected lists are worked by hand, or by a plain loop over the rows."""

import csv
import json
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit, logit, softmax

import offdiag as od
from benchmarks import label_noise
from offdiag.results import rereading
from tests.samples import multilabel, single_label

NAMES = np.array(["ant", "bee", "cat", "dog"])


@pytest.fixture(params=[7, 1 << 17], ids=["many chunks", "one chunk"])
def chunked(request, monkeypatch):
    monkeypatch.setattr(rereading, "ROWS_A_CHUNK", request.param)


def column(records, key="row"):
    return [record[key] for record in records]


def by_loop(truth, proba):
    """(row, suggested, p(given), p(suggested)), strongest first."""
    found = [
        (row, int(p.argmax()), p[label], p.max())
        for row, (label, p) in enumerate(zip(truth, proba, strict=True))
        if p.max() > p[label]
    ]
    return sorted(found, key=lambda entry: entry[2] / entry[3])


def assert_lists(found, expected, spell=int):
    rows, suggested, given, other = zip(*expected, strict=True)
    assert column(found) == list(rows)
    assert column(found, "suggested") == list(map(spell, suggested))
    assert column(found, "given_probability") == pytest.approx(given, rel=1e-6)
    assert column(found, "suggested_probability") == pytest.approx(other, rel=1e-6)


@pytest.mark.usefixtures("chunked")
@pytest.mark.parametrize("limit", [1, 9, None])
@pytest.mark.parametrize("form", ["proba", "logits", "columns in another order"])
def test_multiclass(form, limit):
    rows = single_label()
    scores = {
        "proba": {"proba": rows.proba},
        "logits": {"logits": np.log(rows.proba) + 3},
        "columns in another order": {"proba": rows.proba[:, ::-1], "labels": NAMES[::-1]},
    }[form]
    found, expected = od.evaluate(NAMES[rows.truth], **scores).suspects(limit=limit), by_loop(rows.truth, rows.proba)
    assert_lists(found, expected[:limit], NAMES.item)
    assert (found.total, found.n) == (len(expected), 120)


@pytest.mark.usefixtures("chunked")
@pytest.mark.parametrize("form", ["one", "two", "negative", "logit", "logits", "confidence"])
def test_every_form_of_a_binary_score_gives_one_list(form):
    rows = single_label(classes=2, skill=0.7)
    p = rows.proba
    scores = {
        "one": {"proba": p[:, 1]},
        "two": {"proba": p},
        "negative": {"proba": {0: p[:, 0]}},
        "logit": {"logits": logit(p[:, 1])},
        "logits": {"logits": np.log(p)},
        "confidence": {"y_pred": p.argmax(axis=1), "confidence": p.max(axis=1)},
    }[form]
    assert_lists(od.evaluate(rows.truth, **scores).suspects(), by_loop(rows.truth, p))


def test_a_record_is_that_of_rows_with_more():
    report = od.evaluate(
        [0, 1, -1, 2],
        proba=[[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8], [0.7, 0.2, 0.1]],
        ignore=-1,
        names=["ant", "bee", "cat"],
        id=list("wxyz"),
        show={"suggested": list("abcd")},
    )
    (row,), (suspect,) = report.rows(), report.suspects()
    added = {"suggested": 0, "suggested_name": "ant", "given_probability": 0.1, "suggested_probability": 0.7}
    assert suspect == row | added | {"input_suggested": "d"}
    assert (suspect["row"], suspect["id"], suspect["true_name"]) == (3, "z", "cat")


@pytest.mark.usefixtures("chunked")
def test_confidence_alone_leaves_the_labels_probability_unknown():
    rows = single_label()
    pred, top = rows.proba.argmax(axis=1), rows.proba.max(axis=1)
    found = od.evaluate(rows.truth, pred, confidence=top).suspects()
    assert column(found) == sorted(np.flatnonzero(pred != rows.truth), key=lambda row: -top[row])
    assert set(column(found, "given_probability")) == {None}
    assert column(found, "suggested_probability") == pytest.approx(top[column(found)])


@pytest.mark.parametrize(("threshold", "expected"), [(0.2, [2, 3]), (0.5, [2, 3, 1]), (0.8, [2, 1])])
def test_a_suspect_is_both_a_mistake_and_less_likely_than_not(threshold, expected):
    report = od.evaluate([0, 1, 1, 0, 1, 0], proba=[0.3, 0.4, 0.1, 0.7, 0.7, 0.5], threshold=threshold)
    assert column(report.suspects()) == expected


def test_the_suggestion_follows_the_probabilities_where_predictions_differ():
    proba = [[0.1, 0.2, 0.7], [0.6, 0.3, 0.1], [0.2, 0.4, 0.4], [0.1, 0.8, 0.1]]
    found = od.evaluate([0, 0, 0, 0], [1, 1, 2, 0], proba=proba, labels=[0, 1, 2]).suspects()
    assert [(x["row"], x["predicted"], x["suggested"]) for x in found] == [(0, 1, 2), (2, 2, 2)]


def test_extremes_keep_their_order():
    assert column(od.evaluate([0, 0, 1, 0], logits=[50.0, 90.0, -70.0, -3.0]).suspects()) == [1, 2, 0]
    proba = [[0, 0.6, 0.4], [0, 1, 0], [1e-9, 0, 1], [1, 0, 0]]
    assert column(od.evaluate([0, 0, 0, 0], proba=proba, labels=[0, 1, 2]).suspects()) == [1, 0, 2]


def test_a_class_that_the_model_does_not_know_is_not_judged():
    found = od.evaluate(["ant", "bee", "cat"], proba={"ant": [0.2, 0.1, 0.9], "bee": [0.8, 0.9, 0.1]}).suspects()
    assert column(found) == [0]
    assert "'cat' are not judged" in str(found)


def test_a_missing_prediction_suggests_nothing():
    report = od.evaluate(list("abca"), ["b", None, "c", None], confidence=[0.6, 0.9, 0.9, 0.8], missing="wrong")
    assert column(report.suspects()) == [0]


@pytest.mark.usefixtures("chunked")
@pytest.mark.parametrize("kind", ["proba", "logits"])
def test_multilabel(kind):
    rows = multilabel()
    scores = logit(rows.proba)
    found = od.evaluate(rows.truth, **{kind: scores if kind == "logits" else expit(scores)}).suspects(limit=30)
    given = np.where(rows.truth, rows.proba, 1 - rows.proba)
    order = [row for row in given.min(axis=1).argsort() if given[row].min() < 0.5]
    assert (column(found), found.total) == (order[:30], len(order))
    for record in found:
        row = record["row"]
        assert record["doubted"] == given[row].argmin()
        assert record["suggested"] == np.flatnonzero(rows.proba[row] > 0.5).tolist()
        assert record["given_probability"] == pytest.approx(given[row].min(), rel=1e-6)


def test_narrowing():
    rows = single_label()
    report, every = od.evaluate(NAMES[rows.truth], proba=rows.proba), by_loop(rows.truth, rows.proba)
    assert_lists(report.suspects(true="bee"), [x for x in every if rows.truth[x[0]] == 1], NAMES.item)
    assert_lists(report.suspects(pred="cat", limit=2), [x for x in every if x[1] == 2][:2], NAMES.item)
    cell = report.suspects(true="bee", pred="cat")
    assert_lists(cell, [x for x in every if (rows.truth[x[0]], x[1]) == (1, 2)], NAMES.item)
    assert f"{len(cell)} suspects labelled bee and predicted cat in 120 rows" in str(cell)


def test_narrowing_a_multilabel_list_ranks_by_that_label():
    report = od.evaluate(np.array([[1, 0], [1, 0], [0, 1]]), proba=np.array([[0.4, 0.99], [0.2, 0.1], [0.9, 0.9]]))
    assert column(report.suspects()) == [0, 2, 1]
    assert [(x["row"], x["doubted"], x["suggested"]) for x in report.suspects(true=0)] == [(1, 0, []), (0, 0, [1])]
    assert column(report.suspects(pred=0)) == [2]
    assert column(report.suspects(true=0, pred=1)) == [0]


@pytest.mark.usefixtures("chunked")
@pytest.mark.parametrize("held", ["id", "show", None])
def test_ties_at_the_limit_do_not_follow_the_order_of_the_rows(held):
    random = np.random.default_rng(0)
    truth, proba = random.integers(2, size=200), random.choice([0.1, 0.9], size=200)

    def listed(order):
        found = od.evaluate(truth[order], proba=proba[order], **({held: order} if held else {})).suspects(limit=15)
        return [record | {"row": None} for record in found]

    assert listed(np.arange(200)) == listed(random.permutation(200)) == listed(np.arange(200)[::-1])


@pytest.mark.parametrize("route", ["pandas", "polars", "csv", "parquet", "binned"])
def test_every_route_gives_the_same_rows(route, tmp_path):
    rows = single_label(ties=True)
    frame = pd.DataFrame(rows.proba, columns=NAMES).assign(label=NAMES[rows.truth], key=np.arange(120)[::-1])
    frame.to_csv(tmp_path / "csv.csv", index=False)
    frame.to_parquet(tmp_path / "parquet.parquet")
    data = {"pandas": frame, "polars": pl.from_pandas(frame), "binned": frame}.get(route, tmp_path / f"{route}.{route}")
    options = {"bins": 10} if route == "binned" else {}
    found = od.evaluate("label", proba=NAMES.tolist(), id="key", data=data, **options).suspects(limit=12)
    expected = od.evaluate(frame.label, proba=rows.proba, id=frame.key).suspects(limit=12)
    assert [x | {"id": int(x["id"])} for x in found] == expected


@pytest.mark.usefixtures("chunked")
@pytest.mark.parametrize("models", [2, 3])
def test_a_comparison_ranks_what_all_models_agree_on_by_their_mean(models):
    random, truth = np.random.default_rng(0), single_label().truth
    shared = random.normal(size=(120, 4)) + np.eye(4)[truth]
    each = softmax(shared + random.normal(size=(models, 120, 4)) / 2, axis=2)
    preds = each.argmax(axis=2)
    agreed = (preds == preds[0]).all(axis=0) & (preds[0] != truth)
    assert 5 < agreed.sum() < (preds[-1] != truth).sum()
    found = od.compare(truth, proba=dict(zip("abc", each, strict=False))).suspects()
    assert_lists(found, [entry for entry in by_loop(truth, each.mean(axis=0)) if agreed[entry[0]]])
    unranked = od.compare(truth, dict(zip("abc", preds, strict=False))).suspects()
    assert sorted(column(unranked)) == np.flatnonzero(agreed).tolist()
    assert set(column(unranked, "given_probability") + column(unranked, "suggested_probability")) == {None}
    assert (found.ranked, unranked.ranked) == (True, False)


def test_a_multilabel_comparison_suggests_only_what_all_agree_on():
    old, new = [{"b", "c"}, {"a"}, set()], [{"a", "b"}, {"a", "c"}, set()]
    found = od.compare([{"a"}, {"a"}, {"c"}], {"old": old, "new": new}).suspects()
    assert {x["row"]: (x["doubted"], x["suggested"]) for x in found} == {0: ("b", ["a", "b"]), 2: ("c", [])}


@pytest.mark.parametrize("model", "abc")
def test_changed_predictions_of_any_model_are_noticed(model):
    preds = {name: np.array([1, 1, 0, 0]) for name in "abc"}
    result = od.compare([0, 1, 0, 1], preds)
    preds[model][0] = 0
    with pytest.raises(od.InputError, match="no longer holds"):
        result.suspects()


@pytest.mark.usefixtures("chunked")
def test_rows_may_move_but_not_change():
    rows = single_label()
    truth, proba = rows.truth.tolist(), rows.proba.tolist()
    report = od.evaluate(truth, proba=proba)
    before = column(report.suspects())
    truth.reverse()
    proba.reverse()
    assert column(report.suspects()) == [119 - row for row in before]
    proba[50] = [0.999 * p for p in proba[50]]
    with pytest.raises(od.InputError, match="no longer holds"):
        report.suspects()


@pytest.mark.parametrize("row", [0, 3500, 6999])
def test_one_changed_score_among_many_is_noticed(row):
    proba = np.random.default_rng(0).dirichlet(np.ones(100), 7000)
    report = od.evaluate(np.arange(7000) % 100, proba=proba)
    proba[row, proba[row].argmin()] *= 0.5
    with pytest.raises(od.InputError, match="no longer holds"):
        report.suspects()


def test_added_rows_are_noticed():
    truth, proba = [0, 1], [0.8, 0.3]
    report = od.evaluate(truth, proba=proba)
    truth.append(1)
    proba.append(0.2)
    with pytest.raises(od.InputError, match="no longer holds"):
        report.suspects()


TRUTH, PROBA = [0, 1, 1], [0.9, 0.2, 0.8]
REFUSALS = {
    "only predicted labels": lambda: od.evaluate(TRUTH, [1, 1, 1]).suspects(),
    "scores that only rank": lambda: od.evaluate(TRUTH, scores=[4, 1, 3], threshold=2).suspects(),
    "agree by their predictions": lambda: od.compare(TRUTH, scores={"a": [4, 1, 3], "b": [1, 2, 3]}).suspects(),
    "as a tally": lambda: od.Tally().update(TRUTH, proba=PROBA).report().suspects(),
    "a matrix": lambda: od.from_confusion([[1, 2], [3, 4]], truth="rows").suspects(),
    "a slice": lambda: od.evaluate(TRUTH, proba=PROBA, by=list("aab")).slices["a"].suspects(),
    "limit is 0": lambda: od.evaluate(TRUTH, proba=PROBA).suspects(limit=0),
    "no class 7": lambda: od.evaluate(TRUTH, proba=PROBA).suspects(true=7),
    "is no suspect": lambda: od.evaluate(TRUTH, proba=PROBA).suspects(true=1, pred=1),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals(message):
    with pytest.raises(od.InputError, match=message):
        REFUSALS[message]()


def test_saving(tmp_path):
    shown = {"text": ["=1+1", "<b>x</b>", "fine"], "corrected": [np.inf, 1.0, 2.0]}
    found = od.evaluate(TRUTH, proba=PROBA, show=shown).suspects()
    for suffix in ("csv", "json", "md", "html", "png"):
        found.save(tmp_path / f"found.{suffix}")
    sheet = list(csv.DictReader((tmp_path / "found.csv").read_text().splitlines()))
    assert [(x["text"], x["corrected"], x["corrected_"]) for x in sheet] == [
        ("'=1+1", "inf", ""),
        ("<b>x</b>", "1.0", ""),
    ]
    assert column(json.loads((tmp_path / "found.json").read_text())["suspects"]) == [0, 1]
    for suffix in ("md", "html"):
        text = (tmp_path / f"found.{suffix}").read_text("utf-8")
        assert "for a person to check" in text
        assert "<b>x" not in text
    assert found.to_frame().corrected_.isna().all()
    assert found.to_frame("polars")["suggested"].to_list() == [1, 0]
    assert str(pickle.loads(pickle.dumps(found))) == str(found)


def test_an_empty_list_says_so():
    found = od.evaluate([0, 1], proba=[0.1, 0.9]).suspects()
    assert found == []
    assert str(found).startswith("No suspects in 2 rows")
    assert "No suspects" in found.render("html")


def test_memory_does_not_grow_with_the_rows(monkeypatch):
    # Chunks large enough that what the interpreter's other threads allocate is lost beside them.
    monkeypatch.setattr(rereading, "ROWS_A_CHUNK", 30_000)
    random, peaks = np.random.default_rng(0), []
    for size in (300_000, 300_000, 3_000_000):
        report = od.evaluate(random.integers(2, size=size), proba=random.random(size), bins=10)
        tracemalloc.start()
        report.suspects()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


@pytest.mark.parametrize("noise", ["any other class", "the nearest class"])
def test_planted_errors_come_first(noise):
    _, ours, _, margin, lowest, at_random = np.mean([label_noise.one_run(x, noise, 10, 0.75) for x in range(3)], axis=0)
    assert ours >= max(2 * at_random, margin - 0.02, lowest - 0.02)


def test_cifar10_errors_that_crowd_workers_confirmed(data):
    folder = data / "cifar10_npy"
    truth, proba = (np.load(folder / f"cifar10_test_set_{name}.npy") for name in ("original_labels", "pyx"))
    checked = pd.read_csv(folder / "checked.csv")
    assert checked.is_error[checked.row.isin(column(od.evaluate(truth, proba=proba).suspects()))].sum() >= 24
