import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.sparse import csr_array
from scipy.special import softmax

import offdiag as od
from offdiag.results import rereading
from offdiag.results.rows import changed_rows, rows_by_cell


@pytest.fixture(params=[7, 1 << 17], ids=["many chunks", "one chunk"])
def chunked(request, monkeypatch):
    monkeypatch.setattr(rereading, "ROWS_A_CHUNK", request.param)


def numbers(records):
    return [record["row"] for record in records]


def surest(chosen, sureness):
    return sorted(np.flatnonzero(chosen).tolist(), key=lambda row: -sureness[row])


def sample(classes=4, rows=200):
    random = np.random.default_rng(1)
    truth = np.sort(random.integers(classes, size=rows))
    return truth, random.normal(size=(rows, classes)) + np.eye(classes)[truth]


@pytest.mark.usefixtures("chunked")
@pytest.mark.parametrize("kind", ["proba", "logits"])
def test_a_cell_a_row_a_column_and_all_mistakes_come_most_confident_first(kind):
    codes, logits = sample()
    names, proba = np.array(["ant", "bee", "cat", "dog"]), softmax(logits, axis=1)
    truth, pred, top = names[codes], names[logits.argmax(axis=1)], proba.max(axis=1)
    report = od.evaluate(truth, **{kind: proba if kind == "proba" else logits})
    wrong = truth != pred
    assert numbers(report.rows(limit=None)) == surest(wrong, top)
    assert numbers(report.rows("cat", limit=5)) == surest(wrong & (truth == "cat"), top)[:5]
    assert numbers(report.rows(pred="cat", limit=5)) == surest(wrong & (pred == "cat"), top)[:5]
    assert numbers(report.rows("cat", "cat", limit=3)) == surest(~wrong & (truth == "cat"), top)[:3]
    first = surest((truth == "ant") & (pred == "dog"), top)[0]
    assert report.rows("ant", "dog")[0] == {
        "row": first,
        "true": "ant",
        "predicted": "dog",
        "confidence": pytest.approx(top[first], rel=1e-6),
    }


@pytest.mark.usefixtures("chunked")
def test_many_cells_at_once_equal_each_alone():
    truth, logits = sample()
    report = od.evaluate(truth, logits=logits)
    cells = [(3, 0), (1, 1), (0, 2)]
    assert rows_by_cell(report, cells, 4) == [report.rows(*cell, limit=4) for cell in cells]


@pytest.mark.usefixtures("chunked")
def test_without_scores_rows_come_in_order_and_dropped_rows_keep_their_numbers():
    truth, pred = [0, 9, 1, None, 1, 0, 9, 1, 1, 0], [1, 0, 0, 1, 0, 0, 1, 0, 0, 1]
    report = od.evaluate(truth, pred, ignore=9, missing="drop", sample_weight=[1, 1, 1, 1, 0, 1, 1, 2, 1, 1])
    assert numbers(report.rows()) == [0, 2, 7, 8, 9]
    assert numbers(report.rows(limit=3)) == [0, 2, 7]
    assert report.rows(1, 1) == []


def test_one_score_gives_the_confidence_of_the_side_that_was_predicted():
    truth, score = ["no", "yes", "yes", "no", "yes"], [0.8, 0.1, 0.3, 0.2, 0.9]
    found = od.evaluate(truth, proba=score, positive="yes").rows()
    assert [(x["row"], x["predicted"], x["confidence"]) for x in found] == [
        (1, "no", 0.9),
        (0, "yes", 0.8),
        (2, "no", 0.7),
    ]
    raw = od.evaluate([0, 1, 1, 0], scores=[12, 9, 3, 1], threshold=10).rows()
    assert [(x["row"], x["score"]) for x in raw] == [(2, 3), (0, 12), (1, 9)]


def test_classes_go_by_label_or_name_and_missing_predictions_have_a_column():
    report = od.evaluate([0, 1, 1], [1, None, 1], names=["cat", "dog"], missing="wrong")
    assert report.rows("cat", "dog") == report.rows(0, 1)
    assert report.rows("cat") == [{"row": 0, "true": 0, "true_name": "cat", "predicted": 1, "predicted_name": "dog"}]
    assert [(x["row"], x["predicted"]) for x in report.rows(pred="(none)")] == [(1, None)]
    with pytest.raises(od.InputError, match="Did you mean 'cat'"):
        report.rows("cats")


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_only_the_id_and_the_shown_columns_appear(frame):
    show = frame({"text": ["a", None, "c"], "true": [7, 8, 9]})
    report = od.evaluate([0, 1, 1], [1, 0, 1], id=["x", "y", "z"], show=show, by=["s", "s", "t"], cluster=[1, 2, 3])
    assert report.rows() == [
        {"row": 0, "id": "x", "true": 0, "predicted": 1, "text": "a", "input_true": 7},
        {"row": 1, "id": "y", "true": 1, "predicted": 0, "text": None, "input_true": 8},
    ]


def test_shown_columns_must_pair_up():
    with pytest.raises(od.InputError, match="show"):
        od.evaluate([0, 1, 1], [1, 0, 1], show=["a", "b"]).rows()
    truth = pd.Series([0, 1, 1])
    with pytest.raises(od.InputError, match="different order"):
        od.evaluate(truth, [1, 0, 1], show=pd.Series(list("abc"), index=[2, 1, 0])).rows()


@pytest.mark.usefixtures("chunked")
@pytest.mark.parametrize("form", ["matrix", "sparse", "frame", "sets"])
def test_multilabel(form):
    random = np.random.default_rng(2)
    truth, proba = random.random((60, 3)) < 0.4, random.random((60, 3))
    labels = {"frame": ["z", "m", "a"], "sets": ["a", "m", "z"]}.get(form, [0, 1, 2])
    given = {
        "matrix": truth,
        "sparse": csr_array(truth),
        "frame": pd.DataFrame(truth, columns=labels),
        "sets": [{labels[at] for at in np.flatnonzero(row)} for row in truth],
    }[form]
    report, pred = od.evaluate(given, proba=proba), proba >= 0.5
    missed, alarm = truth & ~pred, pred & ~truth
    assert numbers(report.rows(labels[0], limit=None)) == surest(missed[:, 0], -proba[:, 0])
    assert numbers(report.rows(pred=labels[1], limit=4)) == surest(alarm[:, 1], proba[:, 1])[:4]
    assert numbers(report.rows(labels[2], labels[2])) == surest(truth[:, 2] & pred[:, 2], proba[:, 2])
    assert numbers(report.rows(labels[0], labels[1])) == surest(missed[:, 0] & alarm[:, 1], proba[:, 1])
    worst = (np.maximum(proba, 1 - proba) * (truth != pred)).max(axis=1)
    assert numbers(report.rows(limit=9)) == surest(worst > 0, worst)[:9]
    first = report.rows()[0]
    assert first["true"] == [labels[at] for at in np.flatnonzero(truth[first["row"]])]


@pytest.mark.usefixtures("chunked")
def test_a_model_in_a_comparison_and_what_it_changed():
    truth, logits = sample()
    noisy = logits + np.random.default_rng(3).normal(size=logits.shape)
    old, new = softmax(logits, axis=1), softmax(noisy, axis=1)
    result = od.compare(truth, proba={"old": old, "other": old, "new": new})
    was, now = old.argmax(axis=1) == truth, new.argmax(axis=1) == truth
    assert result.reports["new"].rows() == od.evaluate(truth, proba=new).rows()
    broken = changed_rows(result["new"], "broken", None, None)
    assert numbers(broken) == surest(was & ~now, new.max(axis=1))
    assert len(broken) == result["new"].broken
    assert list(broken[0]) == ["row", "true", "baseline", "predicted", "confidence"]
    fixed = changed_rows(result["new"], "fixed", 2, 3)
    assert numbers(fixed) == surest(now & ~was & (truth == 2), old.max(axis=1))[:3]
    assert fixed[0]["baseline_confidence"] == pytest.approx(old[fixed[0]["row"]].max(), rel=1e-6)
    with pytest.raises(od.InputError, match="'broken' or 'fixed'"):
        changed_rows(result["new"], "worse", None, 5)


@pytest.mark.usefixtures("chunked")
def test_lists_are_read_as_they_were_when_counted():
    marks = od.evaluate([[1, 0, 1], [0, 1, 0]], proba={"cat": [0.2, 0.1], "ant": [0.1, 0.9], "bee": [0.8, 0.1]})
    assert [(x["row"], x["true"], x["predicted"]) for x in marks.rows()] == [(0, ["cat", "bee"], ["bee"])]
    ids = od.evaluate([[0, 1]] * 7 + [[2]], [[0]] * 7 + [[2]])
    assert numbers(ids.rows(1)) == list(range(7))


def test_multilabel_changes_go_by_the_whole_row_or_by_one_label():
    truth = [{"a"}, {"a", "b"}, set()]
    result = od.compare(truth, {"old": [{"a"}, {"a"}, {"b"}], "new": [{"b"}, set(), set()]})["new"]
    assert numbers(changed_rows(result, "broken", None, 9)) == [0]
    assert numbers(changed_rows(result, "broken", "a", 9)) == [0, 1]
    assert numbers(changed_rows(result, "fixed", "b", 9)) == [2]


@pytest.mark.usefixtures("chunked")
def test_rows_follow_a_chosen_threshold():
    truth, logits = sample(classes=2)
    score = softmax(logits, axis=1)[:, 1].astype(np.float32) / 3
    choice = od.choose_threshold(truth, proba=score)
    flagged = score >= np.float32(choice.threshold)
    assert numbers(choice.report.rows(0, 1, limit=None)) == surest(flagged & (truth == 0), score)


def test_rows_of_a_file(tmp_path):
    path = tmp_path / "predictions.csv"
    path.write_text("key,label,pred,confidence,text,secret\nk1,a,b,0.6,one,s\nk2,b,b,0.9,two,s\nk3,a,b,0.8,three,s\n")
    report = od.evaluate("label", "pred", confidence="confidence", id="key", show="text", data=path)
    assert report.rows("a", "b") == [
        {"row": 2, "id": "k3", "true": "a", "predicted": "b", "confidence": 0.8, "text": "three"},
        {"row": 0, "id": "k1", "true": "a", "predicted": "b", "confidence": 0.6, "text": "one"},
    ]


@pytest.mark.parametrize("change", ["truth", "new class", "score", "swap", "nan"])
def test_input_that_changed_is_refused(change):
    truth, score = np.array([0, 1, 1, 0]), np.array([0.8, 0.1, 0.7, 0.2])
    report = od.evaluate(truth, proba=score)
    assert len(report.rows()) == 2
    column, at, value = {
        "truth": (truth, 0, 1),
        "new class": (truth, 0, 5),
        "score": (score, 0, 0.9),
        "swap": (score, [0, 2], [0.7, 0.8]),
        "nan": (score, 0, np.nan),
    }[change]
    column[at] = value
    with pytest.raises(od.InputError, match="no longer holds"):
        report.rows()


def test_changed_labels_and_spent_iterators_are_refused():
    pred = ["b", "b", "a"]
    report = od.evaluate(["a", "b", "c"], pred)
    pred[0] = "new"
    for stale in (report, od.evaluate(iter([0, 1]), iter([1, 1]))):
        with pytest.raises(od.InputError, match="no longer holds"):
            stale.rows()


def test_results_without_rows_say_why():
    report = od.evaluate([0, 1], [1, 1], by=["s", "t"])
    tally = od.Tally()
    tally.update([0, 1], [1, 1])
    for bare in (tally.report(), report.slices["s"], pickle.loads(pickle.dumps(report))):
        with pytest.raises(od.InputError, match="counts and no rows"):
            bare.rows()
    with pytest.raises(od.InputError, match="only rank"):
        od.evaluate([0, 1], scores=[1, 2]).rows()
    with pytest.raises(od.InputError, match="limit is -1"):
        report.rows(limit=-1)


def test_memory_does_not_grow_with_the_input():
    truth = (np.arange(4_000_000) % 5).astype(np.int8)
    report = od.evaluate(truth, truth[::-1].copy())
    tracemalloc.start()
    found = report.rows(limit=3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert numbers(found) == [0, 1, 3]
    assert peak < 8 * len(truth)
