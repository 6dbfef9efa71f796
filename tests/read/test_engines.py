"""Every engine gives the results and the refusals that the same rows give in memory."""

import re

import pyarrow as pa
import pyarrow.csv
import pytest

import offdiag as od
from tests.read.cases import CLASSES, TABLE, assert_same, in_memory

WIDE = ["p_cat", "p_ant", "p_bee"]
LABEL_CASES = {
    "plain": ("truth", "pred", {}),
    "weights, slices and ids": ("truth", "pred", {"sample_weight": "weight", "by": ["fold", "site"], "id": "id"}),
    "counts and weights": ("truth", "pred", {"counts": "repeats", "sample_weight": "weight", "ignore": "ant"}),
    "counts and clusters": ("truth", "pred", {"counts": "repeats", "cluster": "patient", "by": "truth"}),
    "nulls dropped": ("gappy", "pred", {"missing": "drop", "sample_weight": "weight"}),
    "NaN as a miss": ("code", "nan_code", {"missing": "wrong"}),
    "lists": ("tags", "guessed_tags", {"sample_weight": "weight"}),
    "wide truth": (CLASSES, "guessed_tags", {}),
}
SCORE_CASES = {
    "lists of scores": ("truth", None, {"proba": "vector", "sample_weight": "weight", "by": "fold"}),
    "declared order": ("truth", "pred", {"logits": "raw", "labels": ["cat", "ant", "bee"], "counts": "repeats"}),
    "named columns": ("truth", None, {"proba": WIDE, "id": "id"}),
    "a mapping": ("code", None, {"proba": {20: "p_cat", 0: "p_ant", 10: "p_bee"}}),
    "a cut in single precision": ("is_cat", None, {"proba": "single", "threshold": 0.7}),
    "a column that names its class": ("kind", None, {"proba": ["p_cat"]}),
    "missing scores": ("is_cat", None, {"proba": "gappy_score", "missing": "drop"}),
    "confidence": ("truth", "pred", {"confidence": "sure"}),
    "label ids in lists": ("tag_ids", None, {"proba": "vector"}),
    "indicator lists": ("marks", None, {"proba": WIDE}),
    "wide truth": (["cat", "ant", "bee"], None, {"proba": "vector"}),
    "wide truth and labels": (["cat", "ant", "bee"], None, {"proba": "vector", "labels": ["bee", "cat", "ant"]}),
    "one-hot truth": ("one_hot", "pred", {"proba": "vector"}),
}


@pytest.mark.parametrize(("truth", "pred", "arguments"), LABEL_CASES.values(), ids=LABEL_CASES)
def test_labels(load, truth, pred, arguments):
    assert_same(od.evaluate(truth, pred, data=load(TABLE), **arguments), in_memory(TABLE, truth, pred, **arguments))


@pytest.mark.parametrize(("truth", "pred", "arguments"), SCORE_CASES.values(), ids=SCORE_CASES)
def test_binned_scores(load, truth, pred, arguments):
    report = od.evaluate(truth, pred, data=load(TABLE), bins=50, **arguments)
    assert_same(report, in_memory(TABLE, truth, pred, bins=50, **arguments))


@pytest.mark.parametrize(("truth", "pred", "arguments"), SCORE_CASES.values(), ids=SCORE_CASES)
def test_exact_scores(load_locally, truth, pred, arguments):
    report = od.evaluate(truth, pred, data=load_locally(TABLE), **arguments)
    assert_same(report, in_memory(TABLE, truth, pred, **arguments))


@pytest.mark.parametrize(("truth", "pred", "arguments"), list(SCORE_CASES.values())[::4], ids=list(SCORE_CASES)[::4])
def test_the_rows_of_binned_scores(load, truth, pred, arguments):
    rows = od.evaluate(truth, pred, data=load(TABLE), show="site", bins=50, **arguments).rows(limit=None)
    assert rows == in_memory(TABLE, truth, pred, show=["site"], **arguments).rows(limit=None)


@pytest.mark.parametrize(("truth", "pred", "arguments"), SCORE_CASES.values(), ids=SCORE_CASES)
def test_the_rows_behind_the_errors(load_locally, truth, pred, arguments):
    rows = od.evaluate(truth, pred, data=load_locally(TABLE), show="site", **arguments).rows(limit=None)
    assert len(rows) > 10
    assert rows == in_memory(TABLE, truth, pred, show=["site"], **arguments).rows(limit=None)


@pytest.mark.parametrize(
    "arguments",
    [
        {"y_pred": {"old": "pred", "new": "other"}, "sample_weight": "weight"},
        {"proba": {"old": "vector", "new": {"ant": "p_bee", "bee": "p_ant", "cat": "p_cat"}}, "bins": 20},
    ],
    ids=["labels", "scores"],
)
def test_comparison(load, arguments):
    result = od.compare("truth", data=load(TABLE), **arguments)
    assert_same(result, in_memory(TABLE, "truth", call=od.compare, **arguments))


def test_a_tally_adds_an_engines_rows_to_others(load):
    first, rest = TABLE.slice(0, 100), TABLE.slice(100)
    tally = od.Tally(labels=CLASSES, bins=20).update("truth", proba="vector", data=load(first))
    tally.update(rest["truth"].to_pylist(), proba=rest["vector"].to_pylist())
    assert_same(tally.report(), in_memory(TABLE, "truth", proba="vector", labels=CLASSES, bins=20))


def test_names_stay_text(load):
    names = ['a"b', "c`d.e", "[f]", "'); DROP TABLE t; --", "^.*$", "*", "c0"]
    plain = TABLE.select(["truth", "pred", "weight", "site", "fold", "id", "sure"])
    truth, pred, weight, site, fold, identifier, _ = names
    arguments = {"sample_weight": weight, "by": [site, fold], "id": identifier}
    table = plain.rename_columns(names)
    assert_same(od.evaluate(truth, pred, data=load(table), **arguments), in_memory(table, truth, pred, **arguments))


def small(**columns):
    return pa.table({"truth": [0, 1, 1, 1], "pred": [0, 1, 1, 1], **columns})


BAD = {
    "a negative weight that the sum would hide": (small(w=[1.0, 5.0, -1.0, 1.0]), {"sample_weight": "w"}),
    "a NaN weight": (small(w=[1.0, 5.0, float("nan"), 1.0]), {"sample_weight": "w"}),
    "a null weight": (small(w=[1.0, 5.0, None, 1.0]), {"sample_weight": "w"}),
    "a vanishing weight": (small(w=[1.0, 5.0, 1e-99, 1.0]), {"sample_weight": "w"}),
    "fractions that add up to a whole count": (small(n=[1.0, 1.0, 0.5, 0.5]), {"counts": "n"}),
    "a negative count": (small(n=[1, 5, -1, 1]), {"counts": "n"}),
    "a null label": (small(pred=[0, 1, None, None]), {}),
    "text against numbers": (small(pred=["0", "1", "1", "1"]), {}),
    "a repeated id": (small(id=["a", "b", "c", "a"]), {"id": "id"}),
    "a null id": (small(id=["a", None, "c", "d"]), {"id": "id"}),
    "a NaN id": (small(id=[1.0, float("nan"), 2.0, 3.0]), {"id": "id"}),
    "a null cluster": (small(c=["a", None, "c", "d"]), {"cluster": "c"}),
    "a probability above 1": (small(p=[0.1, 0.2, 0.3, 1.5]), {"proba": "p", "bins": 10}),
    "too many score columns": (small(p=[[0.2, 0.3, 0.5]] * 4), {"proba": "p", "bins": 10}),
    "only weightless rows": (small(w=[0, 0, 0, 0]), {"sample_weight": "w"}),
    "no rows": (small().slice(0, 0), {}),
    "no rows, with scores": (small(p=[0.5] * 4).slice(0, 0), {"proba": "p", "bins": 10}),
}


@pytest.mark.parametrize(("table", "arguments"), BAD.values(), ids=BAD)
def test_refusals_are_those_in_memory_without_row_numbers(load, table, arguments):
    with pytest.raises(od.InputError) as expected:
        in_memory(table, "truth", "pred", **arguments)
    with pytest.raises(od.InputError) as refusal:
        od.evaluate("truth", "pred", data=load(table), **arguments)
    message = str(refusal.value).replace(" in one or more rows", "")
    assert message == re.sub(r" in row \d(, counting from 0, and in 1 more)?", "", str(expected.value))


def test_a_missing_label_in_a_weightless_row_is_no_error(load):
    table = small(pred=[0, 1, None, 0], w=[1.0, 2.0, 0.0, 1.0])
    assert od.evaluate("truth", "pred", data=load(table), sample_weight="w")["accuracy"].value == 0.75


def test_counts_stay_exact_past_double_precision(load):
    assert od.evaluate("truth", "pred", data=load(small(n=[1, 2**55 + 1, 1, 2])), counts="n").n == 2**55 + 5


def test_weights_must_be_numbers(load):
    with pytest.raises(od.InputError, match="sample_weight must hold numbers"):
        od.evaluate("truth", "pred", data=load(TABLE), sample_weight="site")


def test_lists_of_scores_must_be_equally_long(load):
    with pytest.raises(od.InputError, match=r"Some rows have \d scores and others \d"):
        od.evaluate("truth", data=load(small(p=[[0.5, 0.5]] * 3 + [[1.0]])), proba="p", bins=10)


@pytest.mark.parametrize("first", [None, [None, 1.0]])
def test_null_lists_and_null_scores_in_lists_are_missing(load, first):
    table = small(p=[first, [0.8, 0.2], [0.1, None], [0.4, 0.6]])
    report = od.evaluate("truth", data=load(table), proba="p", bins=10, missing="drop")
    assert (report.n, report["accuracy"].value) == (2, 0.5)


def test_too_many_exact_scores_are_refused(load_locally, monkeypatch):
    monkeypatch.setattr("offdiag.read.limits.MAX_EXACT_SCORES", 3 * len(TABLE) - 1)
    with pytest.raises(od.InputError, match="bins="):
        od.evaluate("truth", proba="vector", data=load_locally(TABLE))
    assert od.evaluate("truth", proba="vector", data=load_locally(TABLE.slice(1))).n == len(TABLE) - 1


def test_a_tally_finds_ids_that_repeat_between_sources(load_locally):
    tally = od.Tally().update("truth", "pred", id="id", data=load_locally(TABLE.slice(0, 100)))
    with pytest.raises(od.InputError, match="id repeats: 99"):
        tally.update("truth", "pred", id="id", data=load_locally(TABLE.slice(99)))


def test_what_needs_the_rows_is_refused_on_a_cluster(load_remotely):
    frame = load_remotely(TABLE)
    with pytest.raises(od.InputError, match="bins="):
        od.evaluate("truth", proba="vector", data=frame)
    with pytest.raises(od.InputError, match="Drop id="):
        od.Tally().update("truth", "pred", id="id", data=frame)
    assert "The rows are on a cluster" in od.evaluate("truth", "pred", data=frame).render("html")
    assert "The rows are on a cluster" not in od.evaluate("truth", "pred", show="site", data=frame).render("html")


def test_published_values(load, data):
    """yardstick's figures for its hpc_cv predictions."""
    table = pyarrow.csv.read_csv(data / "hpc_cv" / "hpc_cv.csv")
    report = od.evaluate("obs", proba=["VF", "F", "M", "L"], bins=2000, by="Resample", data=load(table))
    assert report["accuracy"].value == pytest.approx(0.7086818575)
    assert report["f1_macro"].value == pytest.approx(0.5704512091)
    assert len(report.slices) == 10
