"""Naming the columns of a frame."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import offdiag as od
from tests.read.cases import TABLE, assert_same, in_memory

FRAMES = {"pandas": TABLE.to_pandas(), "polars": pl.from_arrow(TABLE), "arrow": TABLE, "dict": TABLE.to_pydict()}


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
@pytest.mark.parametrize(
    ("truth", "pred", "arguments"),
    [
        ("truth", "pred", {"sample_weight": "weight", "by": "site", "id": "id"}),
        ("truth", None, {"proba": ["p_cat", "p_ant", "p_bee"], "cluster": "patient"}),
        ("truth", None, {"logits": "raw", "by": ["site", "is_cat"]}),
        (["ant", "bee", "cat"], "guessed_tags", {}),
    ],
    ids=["labels", "named scores", "lists of scores", "multilabel"],
)
def test_a_frame_gives_what_its_columns_give(frame, truth, pred, arguments):
    report = od.evaluate(truth, pred, data=frame, show="sure", **arguments)
    expected = in_memory(TABLE, truth, pred, show=["sure"], **arguments)
    assert_same(report, expected)
    assert report.rows() == expected.rows()


def test_pandas_names_need_not_be_text():
    frame = pd.DataFrame([[0, 0.9, 0.1], [1, 0.7, 0.3]])
    assert od.evaluate(np.int64(0), proba={0: 1, 1: 2}, data=frame)["accuracy"].value == 0.5
    frame.columns = ["truth", "p_0", "p_1"]
    assert od.evaluate("truth", proba=frame.columns[1:], data=frame)["accuracy"].value == 0.5
    frame.columns = pd.MultiIndex.from_tuples([("label", "true"), ("p", "no"), ("p", "yes")])
    assert od.evaluate(("label", "true"), proba=("p", "yes"), data=frame)["accuracy"].value == 0.5


@pytest.mark.parametrize("frame", [FRAMES["pandas"], FRAMES["polars"].lazy()], ids=["pandas", "lazy"])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            {"y_true": "truths", "y_pred": "pred"},
            "y_true: there is no column 'truths' in the data. Did you mean 'truth'",
        ),
        ({"y_true": "truth", "proba": ["p_ant", "p_bea"]}, "proba: .* Did you mean 'p_bee'"),
        ({"y_true": "truth", "proba": ["p_ant", "p_ant"]}, "each once"),
        ({"y_true": "truth", "y_pred": "pred", "by": []}, "one or more columns"),
        ({"y_true": "truth", "y_pred": np.zeros(len(TABLE))}, "y_pred takes the name of a column"),
        ({"y_true": "truth", "y_pred": "pred", "by": pd.Series([1, 2])}, "by takes the name of a column"),
        ({"y_true": "truth", "y_pred": pl.col("pred")}, "y_pred takes the name of a column"),
        ({"y_true": "truth", "y_pred": "pred", "id": ["id", "site"]}, "id takes the name of a column"),
    ],
)
def test_unclear_names_are_refused(frame, arguments, message):
    with pytest.raises(od.InputError, match=message):
        od.evaluate(data=frame, **arguments)


def test_data_that_is_no_frame_is_refused():
    with pytest.raises(od.InputError, match="data is a numpy ndarray"):
        od.evaluate(0, 1, data=np.zeros((3, 2)))
