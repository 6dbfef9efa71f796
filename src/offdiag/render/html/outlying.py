"""The cells that the views of some classes need, beyond those that the page draws."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from offdiag.arrays import Array, largest
from offdiag.results.facts import Facts
from offdiag.results.matrix import MatrixPart
from offdiag.results.report import Report

# About what a cell takes in the page, with the class that it may bring along, less that class's name.
CELL_BYTES = 120


def outlying_cells(report: Report, drawn: MatrixPart, named: Sequence[int], room: int) -> tuple[Array, MatrixPart]:
    """The classes to add after the drawn ones, and their cells. The cells go by the classes' own positions."""
    facts = Facts(report.confusion)
    part = MatrixPart(report.confusion, np.arange(facts.class_count))
    true, pred = part.rows, part.columns
    undrawn = ~(np.isin(true, drawn.positions) & np.isin(pred, drawn.positions))
    name_bytes = sum(min(len(facts.name_of(at)), 400) for at in named) // max(len(named), 1)
    mistakes = np.flatnonzero(undrawn & (true != pred) & (np.isin(true, named) | np.isin(pred, named)))
    mistakes = mistakes[largest(part.amounts[mistakes], room // (CELL_BYTES + 2 * name_bytes))]
    added = np.setdiff1d(np.concatenate([np.array(named, int), true[mistakes], pred[mistakes]]), drawn.positions)
    # Every view states a recall and a precision, so each added class needs its right cell.
    kept = np.append(mistakes, np.flatnonzero((true == pred) & np.isin(true, added)))
    part.rows, part.columns, part.amounts = true[kept], pred[kept], part.amounts[kept]
    return added, part
