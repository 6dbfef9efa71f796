"""A hand-off applied to new rows, against confidences worked out with NumPy."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import offdiag as od

CLASSES = np.array(["fox", "cat", "dog"])
RULE = {"goal": "coverage", "subject_to": "accuracy >= 0.85"}


def drawn(seed, width=3):
    random = np.random.default_rng(seed)
    truth = random.integers(0, width, 600)
    logits = random.normal(size=(600, width)) + 1.2 * np.eye(width)[truth]
    return truth, logits, np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)


def frame(seed):
    truth, _, proba = drawn(seed)
    return pd.DataFrame(proba, columns=[f"prob_{x}" for x in CLASSES]).assign(y_true=CLASSES[truth])


def command(*arguments):
    line = [sys.executable, "-m", "offdiag", "threshold", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, check=False)


FORMS = {
    "matrix": (3, "proba", lambda logits, proba: proba),
    "rounded": (3, "proba", lambda logits, proba: proba.round(2)),
    "float32": (3, "proba", lambda logits, proba: proba.astype("float32")),
    "logits": (3, "logits", lambda logits, proba: logits),
    "two columns": (2, "proba", lambda logits, proba: proba),
    "one column": (2, "proba", lambda logits, proba: proba[:, 1]),
    "one logit": (2, "logits", lambda logits, proba: logits[:, 1] - logits[:, 0]),
    "confidence": (3, "confidence", lambda logits, proba: proba.max(axis=1)),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_kind_of_score_is_cut_as_it_was_when_chosen(form, tmp_path):
    width, kind, scores = FORMS[form]
    truth, logits, proba = drawn(0, width)
    y_pred = proba.argmax(axis=1) if kind == "confidence" else None
    handoff = od.choose_threshold(truth, y_pred, **{kind: scores(logits, proba)}, **RULE)
    assert 0 < handoff.apply(scores(logits, proba)).sum() == handoff.n_answered < 600

    _, logits, proba = drawn(1, width)
    expected = (proba.round(2) if form == "rounded" else proba).max(axis=1) >= handoff.threshold
    handoff.save(tmp_path / "handoff.json")
    for each in (handoff, od.HandoffPolicy.load(tmp_path / "handoff.json"), pickle.loads(pickle.dumps(handoff))):
        assert np.array_equal(each.apply(scores(logits, proba)), expected)


def test_tables_keep_their_columns_and_gain_one(tmp_path):
    handoff = od.choose_threshold(data=frame(0), **RULE)
    new = frame(1).drop(columns="y_true").iloc[::-1, ::-1]
    expected = new.max(axis=1) >= handoff.threshold
    assert handoff.apply(new).equals(new.assign(answered=expected))
    assert handoff.apply(pl.DataFrame(new.to_dict("list")))["answered"].to_list() == expected.tolist()
    assert handoff.apply(new.to_numpy()).tolist() == expected.tolist()
    new.to_csv(tmp_path / "new.csv", index=False)
    assert handoff.apply(tmp_path / "new.csv").tolist() == expected.tolist()
    with pytest.raises(od.InputError, match="already have a column 'answered'"):
        handoff.apply(handoff.apply(new))
    with pytest.raises(od.InputError, match=r"threshold was chosen on probabilities.*need a threshold of their own"):
        handoff.apply(new.rename(columns={"prob_fox": "prob_owl"}))


def test_predictions_that_are_not_the_likeliest_are_needed_and_used():
    truth, _, proba = drawn(0, 2)
    handoff = od.choose_threshold(truth, (proba[:, 1] > 0.2) * 1, proba=proba[:, 1], **RULE)
    p = pd.Series([0.99, 0.99, 0.01, 0.01, 0.99], index=list("abcde"))
    predictions, expected = [1, 0, 0, 1, None], [True, False, True, False, False]
    assert handoff.apply(p, y_pred=predictions).to_dict() == dict(zip("abcde", expected, strict=True))
    assert handoff.apply(pd.DataFrame({"proba": p, "y_pred": predictions}))["answered"].tolist() == expected
    for y_pred, message in [(None, "not always the likeliest"), ([1], "has 1 rows"), ([7] * 5, "hold '7'")]:
        with pytest.raises(od.InputError, match=message):
            handoff.apply(p, y_pred=y_pred)


def test_a_matrix_with_predictions_needs_the_order_of_named_columns():
    handoff = od.choose_threshold(data=frame(0), **RULE)
    proba, y_pred = [[0.98, 0.01, 0.01]] * 2, ["fox", "cat"]
    assert handoff.apply(proba, y_pred=y_pred, labels=CLASSES).tolist() == [True, False]
    with pytest.raises(od.InputError, match="order is unclear"):
        handoff.apply(proba, y_pred=y_pred)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda saved: saved.update(threshold="0.5"), "'threshold' makes no sense"),
        (lambda saved: saved.pop("policy"), "not a saved hand-off"),
        (lambda saved: saved["policy"].update(version=2), "Upgrade"),
        (lambda saved: saved["policy"].update(names=[]), "'names' makes no sense"),
        (lambda saved: saved["policy"]["scores"].update(kind="odds"), "damaged"),
    ],
)
def test_a_damaged_file_is_refused(damage, message, tmp_path):
    saved = json.loads(od.choose_threshold(data=frame(0), **RULE).render("json"))
    damage(saved)
    (tmp_path / "handoff.json").write_text(json.dumps(saved))
    with pytest.raises(od.InputError, match=message):
        od.HandoffPolicy.load(tmp_path / "handoff.json")


def test_the_command_agrees_with_python(tmp_path):
    saved, new, out = (tmp_path / name for name in ("handoff.json", "new.csv", "out.csv"))
    handoff = od.choose_threshold(data=frame(0), **RULE)
    handoff.save(saved)
    rows = frame(1).rename(columns={"y_true": "guess"})
    rows.to_csv(new, index=False)
    done = command(new, "--apply", saved, "--pred", "guess", "-o", out)
    expected = handoff.apply(rows, y_pred="guess")
    assert f"answers {expected['answered'].sum()} of 600 rows" in done.stderr
    pd.testing.assert_frame_equal(pd.read_csv(out), expected)
    assert expected["answered"].sum() < handoff.apply(rows)["answered"].sum()
    assert "cannot take --logits" in command(new, "--apply", saved, "--logits", "prob_*").stderr


def policy_at(threshold, tmp_path):
    """For one column of probabilities."""
    truth, _, proba = drawn(0, 2)
    saved = json.loads(od.choose_threshold(truth, proba=proba[:, 1], **RULE).render("json"))
    (tmp_path / "handoff.json").write_text(json.dumps(saved | {"threshold": threshold}))
    return od.HandoffPolicy.load(tmp_path / "handoff.json")


@pytest.mark.parametrize("others", [[], [0.123456789]])
def test_a_tie_with_the_threshold_is_answered_whatever_the_other_rows_are(others, tmp_path):
    assert policy_at(0.93, tmp_path).apply([0.93, 0.07, 0.08, *others])[:3].tolist() == [True, True, False]


def test_half_precision_does_not_round_the_threshold(tmp_path):
    # In half precision, 0.7501 is 0.75.
    assert policy_at(0.7501, tmp_path).apply(np.float16([0.75, 0.25, 0.8])).tolist() == [False, False, True]


def test_series_in_different_orders_are_refused(tmp_path):
    p = pd.Series([0.99, 0.01, 0.98])
    with pytest.raises(od.InputError, match="same index keys in a different order"):
        policy_at(0.9, tmp_path).apply(p, y_pred=(p > 0.5).sort_values())


def test_a_prediction_that_r_writes_as_na_is_handed_off(tmp_path):
    (tmp_path / "new.csv").write_text("y_pred,proba\n1,0.99\nNA,0.99\n0,0.01\n")
    assert policy_at(0.9, tmp_path).apply(tmp_path / "new.csv").tolist() == [True, False, True]


def test_a_missing_prediction_is_not_the_class_called_none():
    truth, _, proba = drawn(0)
    classes = np.array(["None", "mild", "severe"])
    handoff = od.choose_threshold(classes[truth], proba=proba, labels=classes, **RULE)
    assert handoff.apply([[0.98, 0.01, 0.01]] * 2, y_pred=["None", None]).tolist() == [True, False]


def test_a_bare_matrix_in_another_order_is_refused_beside_predictions():
    rng = np.random.default_rng(0)
    proba = rng.dirichlet([0.3] * 3, 400)
    truth, pred = (proba.cumsum(axis=1) < rng.random((400, 1))).sum(axis=1), proba.argmax(axis=1)
    handoff = od.choose_threshold(truth, proba=proba, goal="coverage", subject_to="accuracy >= 0.85")
    with pytest.raises(od.InputError, match=r"largest in none of them.*labels"):
        handoff.apply(proba[:, ::-1], y_pred=pred)
    answered = handoff.apply(proba[:, ::-1], y_pred=pred, labels=[2, 1, 0])
    assert (answered == (proba.max(axis=1) >= handoff.threshold)).all()
