"""Intervals for a cell's shares where rows are weighted or clustered, so that its count alone does not give them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from offdiag.arrays import Array
from offdiag.intervals.estimate import Estimate
from offdiag.intervals.limits import quantile
from offdiag.results.lookup import answer
from offdiag.results.report import Report
from offdiag.results.sweeps import analysis_at, blank_binary, clusters_of
from offdiag.tally.table import Table

MOST_CELLS = 200
# Each cell takes a pass over the counted entries. This bounds all those passes together.
MOST_ENTRIES = 2_000_000


def level_of(report: Report) -> float:
    return report._sample.options.level


def critical_value(report: Report) -> float:
    """How many standard errors an interval reaches at the report's level."""
    return quantile(level_of(report))


def counts_suffice(report: Report) -> bool:
    """Whether each share is a plain proportion of independent rows."""
    sample = report._sample
    return _counts_rows(report) and not (sample.cells.weighted or sample.layout.clustered)


def _counts_rows(report: Report) -> bool:
    sample = report._sample
    return not (sample.layout.has_runs or sample.layout.spans or sample.corrected or sample.options.prevalence)


def cell_shares(report: Report, cells: Sequence[tuple[int, int]]) -> list[list[Estimate]]:
    """For as many of the first cells as is quick: the share of the true class, of the predicted class and of all."""
    sample = report._sample
    if not (_counts_rows(report) and sample.task.has_class_matrix):
        return []
    table, base = sample.cells, blank_binary(sample)
    truth, pred = table.keys["truth"], sample.pred(sample.models[0])

    def share_of(whole: Array, part: Array) -> Estimate:
        groups = Table({"hit": whole, **clusters_of(table)}, table.amounts)
        return answer(analysis_at(base, groups, part, (0, 1)), "recall")

    shares = []
    for true, predicted in cells[: min(MOST_CELLS, MOST_ENTRIES // len(table))]:
        in_row, in_column = truth == true, pred == predicted
        wholes = (in_row, in_column, np.ones(len(table), bool))
        shares.append([share_of(whole, in_row & in_column) for whole in wholes])
    return shares
