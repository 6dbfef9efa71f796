"""A paired difference with its interval, beside SciPy's bootstrap over scikit-learn."""

import numpy as np
from scipy import stats
from sklearn.metrics import f1_score

import offdiag as od
from benchmarks import data
from benchmarks.harness import Case, Peer

RESAMPLES, TIMED_RESAMPLES = 2000, 20


def cases(scale):
    rows = int(1_000_000 * scale)
    truth, old = data.labels(rows, 10)
    new = data.predictions(truth, 10, np.random.default_rng(1), copied=0.81)

    def difference(truth, old, new):
        return f1_score(truth, new, average="macro") - f1_score(truth, old, average="macro")

    def bootstrap():
        options = {"paired": True, "vectorized": False, "method": "percentile", "batch": 1, "rng": 0}
        return stats.bootstrap((truth, old, new), difference, n_resamples=TIMED_RESAMPLES, **options)

    def agrees(ours, theirs):
        error = (ours.high - ours.low) / 3.92
        return np.isclose(ours.value, difference(truth, old, new)) and 0.5 < error / theirs.standard_error < 2

    name = f"scipy.stats.bootstrap, {RESAMPLES:,} resamples (scaled up from {TIMED_RESAMPLES})"
    peer = Peer(name, bootstrap, agrees, 1000, fraction=TIMED_RESAMPLES / RESAMPLES)
    yield Case(
        f"compare, {rows:,} rows", lambda: od.compare(truth, {"old": old, "new": new})["new"]["f1_macro"], [peer]
    )
