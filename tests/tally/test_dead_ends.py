"""A tally refuses the batch after which no report could ever be made, and no other."""

from itertools import product

import numpy as np
import pytest

import offdiag as od
from offdiag.cli import run

TWO, THIRD = {"y_true": ["a", "b"], "y_pred": ["a", "b"]}, {"y_true": ["c"], "y_pred": ["a"]}


def numbered(truth, pred):
    return {"y_true": np.array(truth), "y_pred": np.array(pred)}


CASES = {
    "binary": ({"task": "binary"}, TWO, THIRD, "two classes"),
    "only predicted": ({"task": "binary"}, TWO, {"y_true": ["a"], "y_pred": ["c"]}, "two classes"),
    "positive": ({"positive": "a"}, TWO, THIRD, "positive='a' suits two"),
    "positive unseen": ({"positive": "a"}, numbered(["b"], ["b"]), numbered(["c"], ["c"]), "two classes"),
    "integers": ({"task": "binary"}, numbered([0, 1], [0, 1]), numbered([2], [0]), "two classes"),
    "between integers": ({"positive": 1}, numbered([-1, 1], [-1, 1]), numbered([1], [0]), "two classes"),
    "one score column": (
        {"positive": "a"}, {"y_true": ["a", "b"], "proba": [0.9, 0.2]}, {"y_true": ["c"], "proba": [0.1]}, "One column",
    ),
    "numbered scores": ({}, {"y_true": [0, 1], "proba": [0.1, 0.9]}, {"y_true": [-1], "proba": [0.1]}, "One column"),
    "names": ({"names": ["no", "yes"]}, numbered([0, 1], [0, 1]), numbered([2], [0]), "names"),
    "prevalence": ({"prevalence": {0: 0.9, 1: 0.1}}, numbered([0, 1], [0, 2]), numbered([2], [0]), "no share to 2"),
    "no order": ({"metrics": "kappa_linear"}, TWO, THIRD, "order of the classes"),
}  # fmt: skip


@pytest.mark.parametrize(("options", "good", "bad", "message"), CASES.values(), ids=CASES)
def test_the_batch_or_the_merge_is_refused_and_the_tally_stays(options, good, bad, message):
    tally = od.Tally(**options).update(**good).update(**good)
    before = tally.report().to_dict()
    with pytest.raises(od.InputError, match=message):
        tally.update(**bad)
    with pytest.raises(od.InputError, match=message):
        tally + od.Tally(**options).update(**bad)
    assert tally.report().to_dict() == before
    assert tally.update(**good).n == 3 * len(good["y_true"])


@pytest.mark.parametrize(
    ("options", "bad", "good", "message"),
    [
        ({"metrics": "roc_auc"}, numbered([0, 1], [0, 1]), {"y_true": [0, 1], "proba": [0.2, 0.7]}, "needs scores"),
        ({"positive": "a"}, numbered([0], [0]), TWO, "mixes text"),
        ({"names": {"a": "x", "b": "y"}}, numbered([0], [0]), TWO, "mixes text"),
    ],
)
def test_a_first_batch_must_suit_the_options(options, bad, good, message):
    tally = od.Tally(**options)
    with pytest.raises(od.InputError, match=message):
        tally.update(**bad)
    assert tally.update(**good).report().n == 2


def test_the_advice_gives_the_right_answer():
    assert od.Tally().update(**TWO).update(**THIRD).report()["accuracy"].value == pytest.approx(2 / 3)
    assert od.Tally(task="binary", ignore="c").update(**TWO).update(**THIRD).report()["accuracy"].value == 1


def test_a_comparison_tally_looks_at_every_model():
    tally = od.ComparisonTally(task="binary").update([0, 1], dict.fromkeys("abc", (0, 1)))
    with pytest.raises(od.InputError, match="two classes"):
        tally.update([0], {"a": [0], "b": [0], "c": [2]})
    assert tally.report().n == 2


def test_the_command_saves_no_dead_end(tmp_path, capsys):
    (path := tmp_path / "rows.csv").write_text("y_true,y_pred\na,a\nb,b\nc,c\n")
    assert run(["tally", str(path), "--task", "binary", "-o", str(tmp_path / "saved.tally")]) == 2
    assert "two classes" in capsys.readouterr().err


OPTIONS = [
    {"task": "binary"},
    {"task": "binary", "ignore": 2},
    {"positive": 0, "ignore": 3},
    {"positive": 1, "labels": [0, 1, 3], "ignore": 3},
    {"task": "binary", "labels": [0, 1], "unknown": "wrong", "ignore": [2, 3]},
    {"names": ["x", "y", "z"]},
    {"names": {1: "x", 2: "y"}},
    {"prevalence": {1: 0.3}},
    {"prevalence": {0: 1, 1: 2, 2: 3}, "ignore": 3},
    {"metrics": "kappa_quadratic"},
]


@pytest.mark.parametrize(("options", "classes"), list(product(OPTIONS, [2, 3, 4])), ids=str)
def test_no_batch_is_refused_where_the_whole_can_be_reported(options, classes):
    random = np.random.default_rng(classes)
    for _ in range(20):
        truth, pred = random.integers(classes, size=(2, 6))
        try:
            expected = od.evaluate(truth, pred, **options).confusion.cells()
        except od.InputError:
            continue
        tally = od.Tally(**options)
        for row in range(6):
            tally.update(truth[row : row + 1], pred[row : row + 1])
        assert tally.report().confusion.cells() == expected
