import numpy as np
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
