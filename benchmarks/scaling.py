"""Other shapes of work, each at a usual size and at ten times that, to show how time and memory grow."""

from functools import partial

import numpy as np
from scipy import sparse

import offdiag as od
from benchmarks import data
from benchmarks.harness import growth
from benchmarks.labels import printed


def masks(pixels):
    random = np.random.default_rng(0)
    truth = random.integers(21, size=pixels // 50, dtype=np.uint8).repeat(50)
    pred = np.roll(truth, 5)
    return partial(printed, truth.reshape(-1, 250, 200), pred.reshape(-1, 250, 200))


def weights(rows):
    return partial(printed, *data.labels(rows, 100), sample_weight=np.random.default_rng(1).lognormal(size=rows))


def long_tail(rows):
    return partial(printed, *data.labels(rows, rows // 100, long_tail=True))


def sparse_ids(rows):
    ids = np.random.default_rng(1).integers(2**63, size=1000)
    return partial(printed, *(ids[column] for column in data.labels(rows, 1000)))


def multilabel(rows):
    def matrix(columns):
        marked = sparse.csr_array((np.ones(5 * rows, np.int8), columns, np.arange(rows + 1) * 5), (rows, 100_000))
        marked.sum_duplicates()
        return marked.sign()

    return partial(printed, *map(matrix, data.labels(5 * rows, 100_000)))


def slices(rows):
    return partial(printed, *data.labels(rows, 10), by=np.random.default_rng(1).integers(1000, size=rows))


def stream(updates):
    truth, pred = (column.reshape(updates, 256) for column in data.labels(256 * updates, 1_000_000))

    def run():
        tally = od.Tally()
        for batch in zip(truth, pred, strict=True):
            tally.update(*batch)
        return tally.n

    return run


def cases(scale):
    shapes = {
        "uint8 masks in runs, {:,} pixels": (masks, 1_000_000_000, None),
        "Weights, {:,} rows, 100 classes": (weights, 10_000_000, None),
        "Long tail, {:,} rows, a class for each 100": (long_tail, 10_000_000, None),
        "1,000 sparse 64-bit ids, {:,} rows": (sparse_ids, 10_000_000, None),
        "Multilabel, {:,} rows, 100,000 labels": (multilabel, 1_000_000, 1000),
        "1,000 slices, {:,} rows": (slices, 10_000_000, None),
        "{:,} updates of 256 rows, a million classes": (stream, 40_000, None),
    }
    for name, (build, size, most_megabytes) in shapes.items():
        yield growth(name, build, int(size * scale), most_megabytes=most_megabytes)
