"""A long sample drops each row's value once it has the moments. Nothing may change by that."""

import numpy as np

import offdiag as od
from offdiag.intervals import scores


def test_dropping_the_rows_values_changes_no_estimate_or_ranking(monkeypatch):
    random = np.random.default_rng(0)
    truth = random.integers(0, 2, 500)
    models = {f"m{at}": (random.random(500) + lead * truth) / (1 + lead) for at, lead in enumerate([0, 0.3, 0.35])}

    def results():
        comparison = od.compare(truth, proba=models)
        return comparison.to_dict(), comparison.rank("log_loss").to_dict()

    kept = results()
    monkeypatch.setattr(scores, "MOST_ROWS_KEPT", 10)
    assert results() == kept
