"""One table with every kind of column, and the answer that the same rows give as plain Python values."""

import numpy as np
import pyarrow as pa
import pytest

import offdiag as od

ROWS = 240
CLASSES = ["ant", "bee", "cat"]
COLUMNS = ("proba", "logits", "scores", "confidence", "sample_weight", "counts", "by", "cluster", "id", "show")


def _table():
    rng = np.random.default_rng(5)
    # Sorted by class, so that no partition sees them all.
    truth = np.sort(rng.integers(3, size=ROWS))
    logits = rng.normal(size=(ROWS, 3)) + 1.5 * np.eye(3)[truth]
    proba = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    pred, other = proba.argmax(axis=1), np.where(rng.random(ROWS) < 0.8, truth, 0)
    names, gap = np.array(CLASSES), np.arange(ROWS) % 17 == 3
    marks, guesses = rng.random((2, ROWS, 3)) < 0.4
    return pa.table(
        {
            "truth": names[truth],
            "pred": names[pred],
            "other": names[other],
            "code": truth * 10,
            "is_cat": truth == 2,
            "kind": np.where(truth == 2, "cat", "insect"),
            "gappy": pa.array(names[pred], mask=gap),
            "nan_code": np.where(gap, np.nan, pred * 10.0),
            "weight": rng.integers(4, size=ROWS) * 0.7,
            "repeats": rng.integers(4, size=ROWS),
            "fold": pa.array(rng.integers(3, size=ROWS), mask=gap),
            "site": rng.choice(["north", "south"], ROWS),
            "patient": rng.integers(40, size=ROWS),
            "id": np.arange(ROWS),
            "vector": proba.tolist(),
            "raw": logits.tolist(),
            "single": np.round(proba[:, 2], 1).astype(np.float32),
            "gappy_score": pa.array(proba[:, 2], mask=gap),
            "sure": proba.max(axis=1),
            "tags": [names[row].tolist() for row in marks],
            "guessed_tags": [names[row].tolist() for row in guesses],
            # The first partitions alone look like a 0/1 matrix.
            "tag_ids": [[0, 1]] * (ROWS - 40) + [[2], [1, 2]] * 20,
            "marks": marks.astype(int).tolist(),
            "one_hot": np.eye(3, dtype=int)[truth].tolist(),
            **{f"p_{name}": proba[:, at] for at, name in enumerate(CLASSES)},
            **{name: marks[:, at].astype(int) for at, name in enumerate(CLASSES)},
        }
    )


TABLE = _table()


def in_memory(table, y_true, y_pred=None, call=od.evaluate, **arguments):
    """The result of the same call with lists in place of the names."""

    def values(names):
        if isinstance(names, str):
            single = table[names].type == pa.float32()
            return table[names].to_numpy() if single else table[names].to_pylist()
        pairs = names.items() if isinstance(names, dict) else zip(names, names, strict=True)
        return {key: values(name) for key, name in pairs}

    if isinstance(arguments.get("by"), str):
        arguments["by"] = [arguments["by"]]
    given = {key: values(value) if key in COLUMNS else value for key, value in arguments.items()}
    return call(values(y_true), y_pred and values(y_pred), **given)


def _loosened(value):
    if isinstance(value, dict):
        return {key: _loosened(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_loosened(item) for item in value]
    return pytest.approx(value, rel=1e-9, abs=1e-12) if isinstance(value, float) else value


def assert_same(result, expected):
    """Sums of floats differ in their last digits with the order of adding. Nothing else may."""
    assert result.to_dict() == _loosened(expected.to_dict())
