"""A model's answers that were not plainly a class: those in which one was found, and the invalid ones."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, quoted
from offdiag.inputs.layout import of_model
from offdiag.results.base import Displayed, Record
from offdiag.tally.runs import shared_runs
from offdiag.tally.state import State
from offdiag.tally.table import Table

if TYPE_CHECKING:
    from offdiag.results.report import Report
    from offdiag.results.rereading import Chunk

MOST_LISTED = 10


def all_cells(state: State, model: int) -> Table:
    """Every row that a model answered, in all its runs and whether labelled or not."""
    cells = state.table("cells", model)
    assert cells is not None
    runs = shared_runs(state, (model,))
    return cells if runs is None else cells.take(cells.keys["run"] < runs)


class Answers(Displayed):
    """What became of one model's answers, under `unknown="wrong"` or `extract`. Amounts are rows, in all runs.

    `exact` were a class as they stood, in `extracted` a class was found, and `invalid` count as misses.
    `commonest_invalid` lists the most frequent of those, each with its rows. A missing answer is None there.

    >>> answers = od.evaluate(["A", "B", "B"], ["A", "Answer: B", "A or B"], extract=True).answers
    >>> answers.exact, answers.extracted, answers.commonest_invalid
    (1, 1, [('A or B', 1)])
    """

    _view = "answers"

    def __init__(self, report: Report) -> None:
        self._report, sample = report, report._sample
        (self._model,), state, classes = sample.models, sample.state, sample.classes
        cells = all_cells(state, self._model)
        # The codes NEGATIVE and MISSING count from the end.
        values = [*state.vocab["class"].tolist(), classes.positive_label, None]
        rows = np.bincount(cells.keys[of_model("pred", self._model)] % len(values), cells.count, len(values))
        invalid, extracted = self._marks(values)
        invalid[-2] = False
        self.invalid, self.extracted = int(rows[invalid].sum()), int(rows[extracted].sum())
        self.exact = int(rows.sum()) - self.invalid - self.extracted
        commonest = np.argsort(-rows * invalid, kind="stable")[:MOST_LISTED].tolist()
        self.commonest_invalid = [(values[at], int(rows[at])) for at in commonest if invalid[at] and rows[at]]

    def _marks(self, values: list[Any]) -> tuple[Array, Array]:
        """Which of these answers are invalid, and in which a class was found."""
        classes = self._report._sample.classes
        extracted = np.array([value in classes.extracted for value in values])
        return np.array([value is None or value not in classes.position for value in values]) & ~extracted, extracted

    def rows(self, kind: Literal["invalid", "extracted"] = "invalid", *, limit: int | None = 20) -> list[Record]:
        """The rows whose answer is of this `kind`, with its text. At most `limit` come back, or with None all."""
        from offdiag.results.rows import rows_where

        if kind not in ("invalid", "extracted"):
            raise InputError(f"kind is {quoted(kind)}. It must be 'invalid' or 'extracted'.")

        def picked(chunk: Chunk) -> Array:
            invalid, extracted = self._marks([*chunk.rows.vocab["class"].tolist(), None, None])
            invalid[-2] = False
            marks = invalid if kind == "invalid" else extracted
            return np.asarray(marks[chunk.rows.keys[of_model("pred", self._model)]])

        return rows_where(self._report, picked, limit)

    def to_dict(self) -> dict[str, Any]:
        """Plain data, exactly as in the report's JSON."""
        commonest = [{"answer": answer, "rows": rows} for answer, rows in self.commonest_invalid]
        return {
            "exact": self.exact,
            "extracted": self.extracted,
            "invalid": self.invalid,
            "commonest_invalid": commonest,
        }
