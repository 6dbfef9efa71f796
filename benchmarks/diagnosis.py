"""The whole of diagnose, beside NumPy's bare count of each pair of columns that are already small integers."""

from itertools import combinations

import numpy as np

import offdiag as od
from benchmarks.harness import Case, Peer


def diagnosis_case(rows, kind):
    rng = np.random.default_rng(0)
    size = {"four-valued": 4, "numeric": 10}[kind]
    codes = rng.integers(size, size=(20, rows))
    features = {f"f{at}": own if size == 4 else own + rng.random(rows) for at, own in enumerate(codes)}
    truth, cell = rng.integers(2, size=rows), (codes[0] == 1) & (codes[1] == 2)
    pred = truth ^ (rng.random(rows) < np.where(cell, 0.4, 0.1))

    def bare():
        return [np.bincount(one * size + other) for one, other in combinations(codes, 2)]

    def agrees(ours, theirs):
        return ours.segments[0].n == theirs[0][size + 2]

    peer = Peer("numpy.bincount of each pair", bare, agrees, 1)
    return Case(f"diagnose, {rows:,} x 20 {kind} columns", lambda: od.diagnose(truth, pred, features=features), [peer])


def cases(scale):
    for kind in ("four-valued", "numeric"):
        yield diagnosis_case(int(1_000_000 * scale), kind)
