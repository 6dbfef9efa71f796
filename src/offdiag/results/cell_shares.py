"""Intervals for a cell's shares, where its count alone does not give them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from offdiag.arrays import Array
from offdiag.inputs.layout import of_model
from offdiag.intervals.analysis import Analysis
from offdiag.intervals.designs import analysis_of
from offdiag.intervals.estimate import Estimate
from offdiag.intervals.judged import JudgedAnalysis
from offdiag.intervals.limits import quantile
from offdiag.metrics import lookup
from offdiag.results.lookup import answer
from offdiag.results.report import Report
from offdiag.results.span_confusion import counted_pairs, matrix_cells
from offdiag.results.sweeps import analysis_at, blank_binary, clusters_of
from offdiag.tally.sample import Sample
from offdiag.tally.table import Table

MOST_CELLS = 200
# Each cell takes a pass over the counted entries. This bounds all those passes together.
MOST_ENTRIES = 2_000_000

# From a cell's true and predicted class, to its share of the true class, of the predicted class and of all.
Shares = Callable[[int, int], list[Estimate]]


def level_of(report: Report) -> float:
    return report._sample.options.level


def critical_value(report: Report) -> float:
    """How many standard errors an interval reaches at the report's level."""
    return quantile(level_of(report))


def counts_suffice(report: Report) -> bool:
    """Whether each share is a plain proportion of independent rows."""
    sample = report._sample
    special = sample.layout.has_runs or sample.layout.spans or sample.corrected or sample.options.prevalence
    return not (special or sample.cells.weighted or sample.layout.clustered)


def why_no_interval(report: Report) -> str:
    """For the cells and shares to which `cell_shares` gives none."""
    if refusal := _refusal(report._sample):
        return refusal
    reason = "Only the largest cells have intervals, and only at the report's own threshold."
    if report._sample.layout.has_runs:
        reason += " A share of the predicted class has none if some run never predicts that class."
    return reason


def _refusal(sample: Sample) -> str | None:
    if sample.layout.spans and sample.layout.has_runs:
        return "The shares of spans have no intervals over several runs. The table of types has them."
    if not (sample.layout.spans or sample.task.has_class_matrix):
        return "These rows are not a plain sample, so a label's shares have no intervals. The table of labels has them."
    return None


def cell_shares(report: Report, cells: Sequence[tuple[int, int]]) -> list[list[Estimate]]:
    """For as many of the first cells as is quick: the share of the true class, of the predicted class and of all."""
    sample, analysis = report._sample, report._analysis
    if not cells or _refusal(sample):
        return []
    table, most = sample.cells, MOST_CELLS
    shares: Shares
    if isinstance(analysis, JudgedAnalysis):
        shares = partial(_judged, analysis, blank_binary(sample))
    elif sample.layout.has_runs or sample.options.prevalence:
        shares = partial(_as_diagonal, report)
        # Each run is analysed by itself.
        most //= len(report.runs) if report.runs else 1
    else:
        table = _spans(analysis) if sample.layout.spans else table
        shares = partial(_counted, blank_binary(sample), table, table.keys[sample.pred_keys[0]])
    return [shares(*cell) for cell in cells[: min(max(1, most), MOST_ENTRIES // len(table))]]


def _wholes(truth: Array, pred: Array, true: int, predicted: int) -> tuple[list[Array], Array]:
    """The entries in the cell's row, in its column and anywhere; and those in the cell."""
    in_row, in_column = truth == true, pred == predicted
    return [in_row, in_column, np.ones(len(truth), bool)], in_row & in_column


def _counted(base: Sample, table: Table, pred: Array, true: int, predicted: int) -> list[Estimate]:
    """Each share is the recall of a task in which the whole is the positive class, and the cell was found."""
    wholes, part = _wholes(table.keys["truth"], pred, true, predicted)
    groups = (Table({"hit": whole, **clusters_of(table)}, table.amounts) for whole in wholes)
    return [answer(analysis_at(base, each, part, (0, 1)), "recall") for each in groups]


def _spans(analysis: Analysis) -> Table:
    """An entry for each span in the matrix, with the cluster of its sentence."""
    cells = analysis.cells
    sets, _ = counted_pairs(cells)
    places, rows, columns = matrix_cells(*sets.unpacked(), len(cells.sample.classes))
    sentences = cells.table.take(sets.owners()[places])
    keys = {"truth": rows, cells.sample.pred_keys[0]: columns, **clusters_of(sentences)}
    return Table(keys, sentences.amounts)


def _judged(analysis: JudgedAnalysis, base: Sample, true: int, predicted: int) -> list[Estimate]:
    table, (pred_key,) = analysis.sample.cells, analysis.sample.pred_keys
    if_all_labelled = _counted(base, table, table.keys[pred_key], true, predicted)
    keys, _ = analysis.cell_draws
    wholes, part = _wholes(keys["truth"], keys[pred_key], true, predicted)
    shares = [analysis.share(part, whole, least) for whole, least in zip(wholes, if_all_labelled, strict=True)]
    if true == predicted:
        # So that they agree with the table of classes.
        shares[:2] = [analysis.estimate(lookup(name), true) for name in ("recall", "precision")]
    return shares


def _as_diagonal(report: Report, true: int, predicted: int) -> list[Estimate]:
    """With two predicted classes swapped, the cell lies on the diagonal, and its shares are a recall and a precision.

    That keeps the runs, and the true classes whose mix `prevalence` fixes.
    """
    sample, recall = report._sample, lookup("recall")
    counted = sample.state.table("cells", sample.models[0])
    assert counted is not None
    truth, pred = (sample.task.keys(counted.keys[key]) for key in ("truth", *sample.pred_keys))
    swapped = np.where(pred == predicted, true, np.where(pred == true, predicted, pred))
    analysis = _recoded(sample, counted, truth, swapped)
    of_true, of_predicted = analysis.estimate(recall, true), analysis.estimate(lookup("precision"), true)
    counts = analysis.cells.counts
    if sample.options.prevalence:
        mix = float(counts.support[true] / counts.support.sum())
        of_all = _moved(of_true, of_true.value * mix, of_true.low * mix, of_true.high * mix)
    else:
        in_cell = (truth == true) & (pred == predicted)
        of_all = _recoded(sample, counted, np.ones_like(truth), in_cell.astype(pred.dtype)).estimate(recall, 1)
    if sample.layout.has_runs and of_predicted.method:
        of_predicted = _pooled(of_predicted, float(counts.tp[true] / counts.predicted[true]))
    return [of_true, of_predicted, of_all]


def _recoded(sample: Sample, counted: Table, truth: Array, pred: Array) -> Analysis:
    """Of the same rows with other classes, which are given as positions."""
    (model,) = sample.models
    keys = {key: codes for key, codes in counted.keys.items() if key in ("run", "item", "cluster", "image")}
    table = Table({"truth": truth, of_model("pred", model): pred, **keys}, counted.amounts).grouped()
    state = replace(sample.state, tables={of_model("cells", model): table})
    # A bootstrap for every cell would take minutes.
    options = replace(sample.options, interval="auto") if sample.options.interval == "bootstrap" else sample.options
    return analysis_of(Sample(state, replace(sample.classes, lookup=None), options, sample.models))


def _pooled(mean: Estimate, value: float) -> Estimate:
    """The matrix shows the share over all the runs, not the mean of their shares. The interval reaches round both."""
    shift = value - mean.value
    return _moved(mean, value, max(0, mean.low + min(0, shift)), min(1, mean.high + max(0, shift)))


def _moved(x: Estimate, value: float, low: float, high: float) -> Estimate:
    return Estimate(value, low, high, x.method, x.reason, x.reliable)
