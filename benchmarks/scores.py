"""ROC AUC with its interval, beside rapidstats without one."""

import numpy as np
import polars as pl
import rapidstats.metrics

import offdiag as od
from benchmarks import data
from benchmarks.harness import Case, Peer, Yardstick


def agrees(ours, theirs):
    return abs(ours.value - theirs) < 1e-7


def binary_case(rows):
    truth, scores = data.binary_scores(rows)
    series = pl.Series(truth.astype(bool)), pl.Series(scores)
    peers = [
        Peer("rapidstats roc_auc", lambda: rapidstats.metrics.roc_auc(*series), agrees),
        Yardstick("np.sort of the scores", lambda: np.sort(scores), 1.4),
    ]
    return Case(f"roc_auc, {rows:,} rows", lambda: od.evaluate(truth, proba=scores)["roc_auc"], peers)


def matrix_case(rows, classes):
    truth, proba = data.probabilities(rows, classes)
    columns = np.ascontiguousarray(proba.T)
    series = [(pl.Series(truth == at), pl.Series(column)) for at, column in enumerate(columns)]
    peers = [
        Peer(
            "rapidstats over the columns", lambda: np.mean([rapidstats.metrics.roc_auc(*x) for x in series]), agrees, 10
        ),
        Yardstick("np.sort of each column", lambda: np.sort(columns)),
    ]
    return Case(
        f"roc_auc_macro, {rows:,} x {classes:,}", lambda: od.evaluate(truth, proba=proba)["roc_auc_macro"], peers
    )


def cases(scale):
    yield binary_case(int(10_000_000 * scale))
    yield matrix_case(int(50_000 * scale), 1000)
