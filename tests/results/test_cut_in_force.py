import numpy as np
import pandas as pd
import pytest

import offdiag as od
from offdiag.results.sweeps import cut_in_force


@pytest.mark.parametrize("saved", [False, True])
def test_a_list_of_thresholds_follows_the_columns_of_the_input(saved, tmp_path):
    random = np.random.default_rng(0)
    truth, proba = random.random((80, 3)) < 0.4, random.random((80, 3))
    tally = od.Tally(task="multilabel", labels=["c", "a", "b"], threshold=[0.2, 0.333, 0.9])
    tally.update(truth, proba=proba)
    if saved:
        tally.save(tmp_path / "counts.npz")
        tally = od.Tally.load(tmp_path / "counts.npz")
    report = tally.report()
    assert {label: cut_in_force(report, at) for at, label in enumerate(report.labels)} == {
        "c": 0.2,
        "a": 0.333,
        "b": 0.9,
    }


def test_a_list_of_thresholds_refuses_columns_in_another_order():
    random = np.random.default_rng(0)
    truth = pd.DataFrame(random.random((80, 3)) < 0.4, columns=list("cab"))
    proba = pd.DataFrame(random.random((80, 3)), columns=list("cab"))
    first, second = (od.Tally(task="multilabel", threshold=[0.2, 0.333, 0.9]) for _ in range(2))
    first.update(truth, proba=proba)
    first.update(truth, proba=proba)
    second.update(truth[list("abc")], proba=proba[list("abc")])
    with pytest.raises(od.InputError, match=r"order 'c', 'a'.*order 'a', 'b'"):
        first + second
    with pytest.raises(od.InputError, match="two thresholds"):
        first.update(truth[list("abc")], proba=proba[list("abc")])
    assert first.report().n == 160


def test_thresholds_by_name_take_columns_in_any_order():
    random = np.random.default_rng(0)
    truth = pd.DataFrame(random.random((80, 3)) < 0.4, columns=list("cab"))
    proba = pd.DataFrame(random.random((80, 3)), columns=list("cab"))
    cuts = {"c": 0.2, "a": 0.333, "b": 0.9}
    tally = od.Tally(task="multilabel", threshold=cuts)
    for order in ("cab", "abc"):
        tally.update(truth[list(order)], proba=proba[list(order)])
    assert tally.report()["accuracy"].value == pytest.approx(((proba >= pd.Series(cuts)) == truth).all(axis=1).mean())
