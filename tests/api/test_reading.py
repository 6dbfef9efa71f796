"""The options that read files reach the reader from every call."""

import pickle

import numpy as np
import pytest

import offdiag as od
from offdiag.api import tally as tally_module

MIXED_CASE = "y_true,y_pred\ncat,Cat\ndog,dog\ncat,dog\ndog,dog\n"


@pytest.fixture
def write(tmp_path):
    def write(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "call",
    [
        od.evaluate,
        od.Evaluator().evaluate,
        lambda **options: od.Tally().update(**options).report(),
        lambda **options: od.Evaluator().update(**options).end_epoch()["validation"],
    ],
)
def test_one_model(call, write):
    data, gold = write("pred.txt", "кот\nпёс\nкот\n", "koi8-r"), write("gold.txt", "кот\nпёс\nпёс\n", "koi8-r")
    report = call(data=data, truth_file=gold, encoding="koi8-r", header=False)
    assert (set(report.labels), report["accuracy"]) == ({"кот", "пёс"}, 2 / 3)


def test_a_threshold(write):
    data = write("scores.txt", "y_true!proba\n" + "0!0.1\n0!0.2\n1!0.4\n1!0.9\n" * 5)
    assert od.choose_threshold(data=data, separator="!").threshold == pytest.approx(0.3)


@pytest.mark.parametrize(
    "call", [od.compare, lambda *x, **options: od.ComparisonTally().update(*x, **options).report()]
)
def test_a_file_for_each_model(call, write):
    data = {
        "old": write("old.csv", "y_true,y_pred,other\na,b,a\nb,a,a\na,a,a\nb,b,a\n"),
        "new": write("new.csv", "y_true,y_pred,other\na,a,b\nb,b,a\na,a,b\nb,b,a\n"),
    }
    assert call(data=data)["new"]["accuracy"] == 0.5
    assert call("y_true", "other", data=data)["new"]["accuracy"] == -0.5
    each_its_own = call("y_true", {"new": "y_pred", "old": "other"}, data=data)
    assert (each_its_own.baseline, each_its_own["new"]["accuracy"]) == ("old", 0.5)
    with pytest.raises(od.InputError, match="names the model 'olde'"):
        call("y_true", {"olde": "other"}, data=data)
    with pytest.raises(od.InputError, match="two or more models"):
        call(data={"old": data["old"]})
    with pytest.raises(od.InputError, match="use compare"):
        od.evaluate(data=data)


@pytest.mark.parametrize(
    "copied", [lambda x: x, lambda x: sum([x]), lambda x: od.Tally() + x, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_tally_keeps_its_defaults_for_each_update(copied, write):
    tally, data = copied(od.Tally(ignore_case=True)), write("mixed.csv", MIXED_CASE)
    assert tally.update(data=data).report()["accuracy"] == 0.75
    with pytest.raises(od.InputError, match=r"ignore.case"):
        copied(od.Tally(ignore_case=True)).update(data=data, ignore_case=False).report()


def test_integer_batches_do_not_go_round_the_defaults(monkeypatch):
    readings, count_input = [], tally_module.count_input

    def watched(batch, data, options, reading, **settings):
        readings.append(reading.ignore_case)
        return count_input(batch, data, options, reading, **settings)

    monkeypatch.setattr(tally_module, "count_input", watched)
    tally, y = od.Tally(ignore_case=True), np.arange(4)
    assert tally.update(y, y).update(y, y).update(y, y).n == 12
    assert readings == [True] * 3
