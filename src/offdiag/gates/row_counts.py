"""What `rows` and `broken` count. Weights play no part."""

from __future__ import annotations

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, option, quoted
from offdiag.gates.cases import Case
from offdiag.gates.rules import Rule
from offdiag.metrics.cells import Cells
from offdiag.results.comparison import Difference
from offdiag.tally.tasks import HIT


def row_count(rule: Rule, case: Case) -> int:
    measured, at = case.measured, case.position(rule)
    if not isinstance(measured, Difference):
        return measured.n if at is None else int(measured._analysis.cells.row_counts.support[at])
    if measured.broken is None:
        raise InputError(
            f"The rule {quoted(rule.text)} needs each model's predictions, and these scores only rank. "
            f"Pass {option('threshold')}."
        )
    if at is None:
        return measured.broken
    before, now = (evidence.cells for evidence in measured._analysis.labels.values())
    return int(now.table.count[_wrong_about(now, at) & ~_wrong_about(before, at)].sum())


def _wrong_about(cells: Cells, at: int) -> Array:
    """The mistakes among the cells of one true class; or if multilabel, the cells that get that label wrong."""
    if not cells.sample.task.decides_each_label:
        return (cells.truth == at) & ~cells.right  # type: ignore[no-any-return]
    touches = cells.touches
    return np.isin(np.arange(len(cells.table)), touches.cell[(touches.label == at) & (touches.outcome != HIT)])
