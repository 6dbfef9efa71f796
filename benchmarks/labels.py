"""The printed report on labels, and streaming updates."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pycm
import rapidstats.metrics
import torch
from sklearn import metrics
from torchmetrics.classification import MulticlassConfusionMatrix
from torchmetrics.functional.classification import multiclass_confusion_matrix

import offdiag as od
from benchmarks import data
from benchmarks.harness import Case, Peer, one_read, same_matrix

UPDATES = 2000
LOOPS = 50


def printed(*columns, **options):
    report = od.evaluate(*columns, **options)
    str(report)
    return report


def sklearn_report(truth, pred, target):
    def agrees(report, text):
        macro = next(line for line in text.splitlines() if "macro avg" in line).split()[2:5]
        return np.allclose(
            [float(report[f"{x}_macro"]) for x in ("precision", "recall", "f1")], list(map(float, macro)), atol=1e-6
        )

    run = partial(metrics.classification_report, truth, pred, digits=6, zero_division=0)
    return Peer("scikit-learn classification_report", run, agrees, target)


def integer_cases(rows):
    truth, pred = data.labels(rows, 10)
    tensors = torch.from_numpy(pred), torch.from_numpy(truth)
    unvalidated = partial(multiclass_confusion_matrix, *tensors, 10, validate_args=False)
    peers = [sklearn_report(truth, pred, 200), Peer("torchmetrics matrix, unvalidated", unvalidated, same_matrix)]
    peers.append(one_read(truth, pred, most=1.5))
    yield Case(f"Report, {rows:,} rows, 10 classes", partial(printed, truth, pred), peers)
    for tail, long_tail in (("", False), (", long tail", True)):
        truth, pred = data.labels(rows, 1000, long_tail=long_tail)
        peers = [sklearn_report(truth, pred, 50), one_read(truth, pred, most=5)]
        yield Case(f"Report, {rows:,} rows, 1,000 classes{tail}", partial(printed, truth, pred), peers)
    truth, pred = data.labels(rows, rows // 10)
    run = partial(metrics.precision_recall_fscore_support, truth, pred, zero_division=0)
    peer = Peer(
        "scikit-learn precision_recall_fscore_support",
        run,
        lambda ours, theirs: np.isclose(ours["f1_macro"].value, theirs[2].mean()),
        30,
    )
    yield Case(
        f"Report, {rows:,} rows, {rows // 10:,} classes",
        partial(printed, truth, pred),
        [peer, one_read(truth, pred)],
        400,
    )


def string_cases(rows):
    names = np.array([f"class_{at:03}" for at in range(100)])
    codes = data.labels(rows, 100)
    forms = {
        "list": (lambda column: names[column].tolist(), 20),
        "list of shared objects": (lambda column: names.astype(object)[column].tolist(), 100),
        "object array": (lambda column: names[column].astype(object), 20),
        "U array": (lambda column: names[column], 20),
        "pandas": (lambda column: pd.Series(names[column]), 20),
        "Polars": (lambda column: pl.Series(names[column]), 20),
        "Arrow": (lambda column: pa.array(names[column].tolist()), 20),
    }
    for form, (convert, target) in forms.items():
        columns = [convert(column) for column in codes]
        peer = Peer("scikit-learn confusion_matrix", partial(metrics.confusion_matrix, *columns), same_matrix, target)
        yield Case(f"Report, {rows:,} strings, {form}", partial(printed, *columns), [peer])


def update_case():
    truth, pred = (column.reshape(UPDATES, 256) for column in data.labels(256 * UPDATES, 10))
    batches = [(torch.from_numpy(t), torch.from_numpy(p)) for t, p in zip(truth, pred, strict=True)]

    def ours():
        tally = od.Tally()
        for batch in batches:
            tally.update(*batch)
        return tally.report()

    def theirs():
        matrix = MulticlassConfusionMatrix(10)
        for true, predicted in batches:
            matrix.update(predicted, true)
        return matrix.compute()

    return Case(
        "Tally.update, 256 rows as tensors", ours, [Peer("torchmetrics update", theirs, same_matrix, 10)], calls=UPDATES
    )


def in_a_loop(run):
    for _ in range(LOOPS):
        answer = run()
    return answer


def small_cases(rows):
    def pycm_peer(truth, pred):
        run = partial(pycm.ConfusionMatrix, truth, pred)
        return Peer("PyCM", run, lambda ours, theirs: np.isclose(ours["f1_macro"].value, theirs.F1_Macro), 1)

    truth, pred = data.labels(100, 10)
    yield Case(
        "Report, 100 rows", partial(printed, truth, pred), [sklearn_report(truth, pred, 6), pycm_peer(truth, pred)]
    )
    # A call this short runs much slower after a pause, so it is also timed as timeit would.
    peer = sklearn_report(truth, pred, 6)
    looped = replace(peer, run=partial(in_a_loop, peer.run))
    yield Case("Report, 100 rows, in a loop", partial(in_a_loop, partial(printed, truth, pred)), [looped], calls=LOOPS)
    truth, pred = (column.astype(bool) for column in data.labels(rows, 2))
    run = partial(rapidstats.metrics.confusion_matrix, pl.Series(truth), pl.Series(pred))
    peer = Peer("rapidstats confusion_matrix", run, lambda ours, theirs: np.isclose(ours["mcc"].value, theirs.mcc))
    yield Case(f"Report, {rows:,} booleans", partial(printed, truth, pred), [peer])


def cases(scale):
    yield from integer_cases(int(10_000_000 * scale))
    yield from string_cases(int(2_000_000 * scale))
    yield update_case()
    yield from small_cases(int(10_000_000 * scale))
