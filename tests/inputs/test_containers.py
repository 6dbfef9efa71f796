"""Every way of holding the same labels gives the same matrix."""

import enum
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import offdiag as od

TRUTH, PRED = [0, 1, 2, 2, 1, 0, 2], [0, 2, 2, 1, 1, 0, 2]
MATRIX = np.array([[2, 0, 0], [0, 1, 1], [0, 1, 2]])
Level = enum.Enum("Level", {"LOW": 0, "MID": 1, "HIGH": 2})


def words(labels):
    return [["c1", "c2", "c10"][label] for label in labels]


class OnAnotherDevice:
    """Like a tensor that needs a gradient and sits on a GPU."""

    def __init__(self, values, attached=True, on_cpu=False):
        self.values, self.attached, self.on_cpu = values, attached, on_cpu

    def detach(self):
        return OnAnotherDevice(self.values, False, self.on_cpu)

    def cpu(self):
        return OnAnotherDevice(self.values, self.attached, True)

    def is_floating_point(self):
        return False

    def __array__(self, *_, **__):
        raise TypeError("not on the CPU")

    def numpy(self):
        return np.array(self.values) if self.on_cpu and not self.attached else self.__array__()


FORMS = {
    "tuple": tuple,
    "generator": iter,
    "floats": lambda x: np.array(x, np.float32),
    "half floats": lambda x: np.array(x, np.float16),
    "big-endian": lambda x: np.array(x, ">i4"),
    "strided": lambda x: np.repeat(x, 3)[::-3][::-1],
    "column vector": lambda x: np.array(x)[:, None],
    "one-element lists": lambda x: [[label] for label in x],
    "numpy scalars": lambda x: list(np.array(x)),
    "0-d arrays": lambda x: [np.array(label) for label in x],
    "enums": lambda x: [Level(label) for label in x],
    "masked": np.ma.array,
    "huge": lambda x: np.array(x, np.uint64) + np.uint64(2**64 - 3),
    "beyond 64 bits": lambda x: [label + 10**30 for label in x],
    "far apart": lambda x: (np.array(x) - 1) * (2**63 - 1),
    "words": words,
    "U": lambda x: np.array(words(x)),
    "S": lambda x: np.array(words(x), "S"),
    "StringDType": lambda x: np.array(words(x), np.dtypes.StringDType()),
    "objects": lambda x: np.array(words(x), object),
    "pandas": pd.Series,
    "pandas nullable": lambda x: pd.Series(x, dtype="Int8"),
    "pandas text": lambda x: pd.Series(words(x)),
    "pandas python text": lambda x: pd.Series(words(x), dtype="string[python]"),
    "pandas categorical": lambda x: pd.Categorical(x),
    "pandas index": pd.Index,
    "pandas frame": lambda x: pd.DataFrame({"y": x}),
    "polars": pl.Series,
    "polars text": lambda x: pl.Series(words(x)),
    "polars categorical": lambda x: pl.Series(words(x), dtype=pl.Categorical),
    "polars enum": lambda x: pl.Series(words(x), dtype=pl.Enum(words([0, 1, 2]))),
    "arrow": pa.array,
    "arrow chunks": lambda x: pa.chunked_array([words(x[:3]), words(x[3:])]),
    "arrow dictionary": lambda x: pa.array(words(x)).dictionary_encode(),
    "device": OnAnotherDevice,
    "one-hot": lambda x: np.eye(3)[x],
    "sparse one-hot": lambda x: sparse.coo_array(np.eye(3)[x]),
    "dummies": lambda x: pd.get_dummies(x),
}


@pytest.mark.parametrize("repeat", [1, 400])
@pytest.mark.parametrize("form", FORMS)
def test_forms(form, repeat):
    report = od.evaluate(FORMS[form](TRUTH * repeat), FORMS[form](PRED * repeat))
    assert report.confusion.to_numpy().tolist() == (MATRIX * repeat).tolist()


def test_torch():
    torch = pytest.importorskip("torch")
    logits = (torch.eye(3)[PRED] * 3).requires_grad_().bfloat16()
    for truth in (torch.tensor(TRUTH), list(torch.tensor(TRUTH))):
        assert od.evaluate(truth, logits=logits).confusion.to_numpy().tolist() == MATRIX.tolist()


INTEGERS = st.sampled_from([f"{order}{kind}{size}" for order in "<>" for kind in "iu" for size in (1, 2, 4, 8)])


@given(
    INTEGERS,
    INTEGERS,
    st.sampled_from([2, 40, 3000, 2**70]),
    st.sampled_from(["lowest", "zero", "highest"]),
    st.booleans(),
)
def test_every_integer_type_and_range(true_type, pred_type, spread, where, outlier):
    random, columns = np.random.default_rng(0), []
    for kind in (np.dtype(true_type), np.dtype(pred_type)):
        low, high = np.iinfo(kind).min, np.iinfo(kind).max
        start = {"lowest": low, "zero": 0, "highest": max(low, high - spread)}[where]
        column = random.integers(start, min(high, start + spread), 5000, kind.newbyteorder("="), endpoint=True).astype(
            kind
        )
        column[1] = (high if where != "highest" else low) if outlier else column[1]
        columns.append(column)
    expected = Counter(zip(*(column.tolist() for column in columns), strict=True))
    # The largest value of an unsigned type is also a mark for "no label".
    marks = {255, 65535} & (set(columns[0].tolist()) - set(columns[1].tolist()))
    assert od.evaluate(*columns, exclude=marks).confusion.cells() == sorted(
        (*cell, count) for cell, count in expected.items()
    )


@pytest.mark.parametrize(
    "column",
    [
        [1, None, 0],
        np.array([1, np.nan, 0]),
        np.ma.array([1, 5, 0], mask=[0, 1, 0]),
        pd.Series([1, None, 0], dtype="Int64"),
        pd.Series([True, pd.NA, False], dtype=object),
        pd.Categorical([1, None, 0]),
        pl.Series([1, None, 0]),
        pa.array([1, None, 0]),
    ],
)
def test_missing_values(column):
    with pytest.raises(od.InputError, match=r"y_pred is missing .* row 1"):
        od.evaluate([1, 1, 0], column)
    dropped, wrong = (od.evaluate([1, 1, 0], column, missing=how) for how in ("drop", "wrong"))
    assert (dropped.n, dropped["accuracy"].value, dropped.notes[0]) == (2, 1, "Left out 1 row with a missing value.")
    assert (wrong["accuracy"].value, wrong["recall"].value, wrong["precision_macro"].value) == (2 / 3, 0.5, 1)
    assert (wrong.labels, wrong.confusion.top()) == ([0, 1], [(1, None, 1)])


def test_class_order():
    ordered = pd.Categorical(["low", "high"], ["low", "mid", "high"])
    assert od.evaluate(ordered, ["low", "extra"]).labels == ["low", "mid", "high", "extra"]
    assert od.evaluate(ordered, ordered, labels=["high", "low"]).labels == ["high", "low"]
    assert od.evaluate(["c10", "c2"], ["c1", "c2"]).labels == ["c1", "c2", "c10"]


def test_segmentation_masks():
    masks = np.random.default_rng(0).integers(4, size=(2, 3, 40, 40), dtype=np.uint8)
    assert od.evaluate(*masks)["accuracy"].value == (masks[0] == masks[1]).mean()
    with pytest.raises(od.InputError, match="task='binary'"):
        od.evaluate(*masks % 2)
    assert od.Tally(task="binary").update(*masks % 2).n == masks[0].size


MULTILABEL = {
    "sets": lambda rows: [set(row) for row in rows],
    "polars": lambda rows: pl.Series(rows),
    "arrow": pa.array,
    "pandas": pd.Series,
    "arrays": lambda rows: [np.array(row, int) for row in rows],
    "matrix": lambda rows: np.array([[label in row for label in range(3)] for row in rows]),
    "nested lists": lambda rows: MULTILABEL["matrix"](rows).astype(int).tolist(),
    "sparse": lambda rows: sparse.csc_matrix(MULTILABEL["matrix"](rows)),
    "frame": lambda rows: pd.DataFrame(MULTILABEL["matrix"](rows))[[2, 0, 1]],
}


@pytest.mark.parametrize("truth_form", MULTILABEL)
@pytest.mark.parametrize("pred_form", ["sets", "frame"])
def test_multilabel_forms(truth_form, pred_form):
    truth, pred = MULTILABEL[truth_form]([[0, 2], [], [1], [2, 1]]), MULTILABEL[pred_form]([[2], [1], [1], [0, 1, 2]])
    report = od.evaluate(truth, pred, labels=[0, 1, 2])
    assert report.confusion.to_numpy().tolist() == [[[2, 1], [1, 0]], [[1, 1], [0, 2]], [[2, 0], [0, 2]]]
