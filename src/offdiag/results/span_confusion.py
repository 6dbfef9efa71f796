"""The confusion matrix of spans: the types, and a last row and column each for wrong boundaries and for no span."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from offdiag.arrays import Array, object_array
from offdiag.inputs.layout import Layout, ModelLayout, of_model
from offdiag.inputs.options import Options
from offdiag.metrics.cells import Cells
from offdiag.results.confusion import Confusion
from offdiag.results.lookup import Measured
from offdiag.tally.alignment import NO_SPAN
from offdiag.tally.classes import NO_PREDICTION
from offdiag.tally.sample import Sample
from offdiag.tally.span_sets import SpanSets
from offdiag.tally.state import State
from offdiag.tally.table import Table

BOUNDARY = "(boundary)"


def matrix_cells(true: Array, pred: Array, shifted: Array, types: int) -> tuple[Array, Array, Array]:
    """Where pairs of spans fall: each one's place, row and column.

    A wrong boundary falls in two cells, so that a type's row adds up to its true spans, and its column to its
    predicted ones.
    """
    boundary, none, again = types, types + 1, shifted.nonzero()[0]
    rows = np.where(true == NO_SPAN, none, true)
    columns = np.where(shifted, boundary, np.where(pred == NO_SPAN, none, pred))
    places = np.append(np.arange(len(true)), again)
    return places, np.append(rows, np.full(len(again), boundary)), np.append(columns, pred[again])


def counted_pairs(cells: Cells) -> tuple[SpanSets, Array]:
    """The aligned spans in each of a model's cells, and what each pair counts for."""
    sets, table = cells.sample.task.answers(cells.pred), cells.table
    assert isinstance(sets, SpanSets)
    return sets, (table.mass if table.weighted else table.count)[sets.owners()]


class SpanConfusion(Confusion):
    """The matrix of a report on spans. After the types come "(boundary)" and "(none)".

    A true span falls under "(boundary)" if a predicted one only overlaps it, and under "(none)" if it is missed. Those
    two rows hold the predicted spans with a wrong boundary, and the spurious ones.
    """

    def __init__(self, cells: Cells) -> None:
        sample, (sets, amounts) = cells.sample, counted_pairs(cells)
        places, rows, columns = matrix_cells(*sets.unpacked(), len(sample.classes))
        amounts = amounts[places]
        values = {"weight": amounts, "square": amounts**2} if cells.table.weighted else {"count": amounts}
        table = Table({"truth": rows, of_model("pred", 0): columns}, values).grouped()
        # Seen so, each span is a row with one class, and the ordinary matrix serves.
        labels = object_array([*sample.classes.labels.tolist(), BOUNDARY, NO_PREDICTION])
        included = np.append(sample.classes.included, [False, False])
        classes = replace(sample.classes, labels=labels, task="multiclass", lookup=None, included=included)
        layout = Layout((ModelLayout(sample.layout.models[cells.model].name),), weighted=table.weighted)
        state = State(layout, {"class": labels}, {of_model("cells", 0): table})
        super().__init__(Cells(Sample(state, classes, Options()), 0))
        self._sentences = sample


def sample_behind(result: Measured | Confusion) -> Sample:
    """The sample as it was counted, which for spans is not the one that their matrix is drawn from."""
    return result._sentences if isinstance(result, SpanConfusion) else result._sample
