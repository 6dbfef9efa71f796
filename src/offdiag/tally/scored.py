"""What one model's scores say about each row: the raw material of every score metric."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array
from offdiag.inputs.batch import ScoreKind
from offdiag.inputs.label_sets import LabelSets
from offdiag.inputs.layout import Layout
from offdiag.inputs.scores import log_odds
from offdiag.kernels.threads import row_blocks
from offdiag.lazy import cached_property
from offdiag.tally.tasks import task_of

# A probability of 0 for the true class costs -log(SMALLEST), about 36, as in scikit-learn.
SMALLEST = float(np.finfo(np.float64).eps)


def facets_of(layout: Layout, at: int) -> tuple[str, ...]:
    """The facts about each row that one model's scores can give."""
    model, compete = layout.models[at], task_of(layout).scores_compete
    if model.kind is None:
        return ()
    if model.kind == "confidence":
        return ("calibration",)
    probable = model.kind != "scores"
    available = {
        "ranking": True,
        "rank": len(model.columns) > 1 and compete,
        "log_loss": probable,
        "brier": probable,
        "calibration": probable and compete,
    }
    return tuple(facet for facet, present in available.items() if present)


def sigmoid(logits: Array) -> Array:
    result: Array = np.exp(-np.logaddexp(0, -logits.astype(np.float64)))
    return result


@dataclass(frozen=True)
class Scored:
    kind: ScoreKind
    values: Array
    # For a matrix, each row's true column, or columns if multilabel. For one column of scores, whether the
    # row is positive; for confidence, whether the prediction is right.
    truth: Array | LabelSets
    # The positive class's column, in a binary task with two.
    positive: int | None = None
    # Whether the columns share one probability. If not, each is a yes or no of its own.
    compete: bool = False
    # The winner's confidence, if these scores follow from that.
    confidence: Scored | None = None

    @cached_property
    def ranked(self) -> Array:
        """A matrix whose columns rank the rows for each class."""
        if self.values.ndim == 1:
            return self.values[:, None]
        return log_odds(self.values) if self.kind == "logits" and self.compete else self.values

    @cached_property
    def hits(self) -> tuple[Array, Array]:
        """The row and column of each score that belongs to a true class."""
        if isinstance(self.truth, LabelSets):
            return self.truth.owners(), self.truth.members
        if self.values.ndim == 1:
            rows = self.truth.nonzero()[0]
            return rows, np.zeros(len(rows), np.intp)
        return np.arange(len(self.truth)), self.truth

    def probabilities(self, block: slice = slice(None)) -> Array:
        return self._as_probabilities(self.ranked[block])

    def _as_probabilities(self, scores: Array) -> Array:
        return sigmoid(scores) if self.kind == "logits" else np.minimum(scores, 1, dtype=np.float64)

    def _indicator(self, block: slice) -> Array:
        rows, columns = self.hits
        start, stop = rows.searchsorted([block.start, block.stop])
        indicator = np.zeros(self.ranked[block].shape, bool)
        indicator[rows[start:stop] - block.start, columns[start:stop]] = True
        return indicator

    def _blocks(self) -> list[slice]:
        return row_blocks(len(self.ranked), self.ranked.shape[1], 1 << 17)

    def log_loss(self) -> Array:
        """Each row's loss; with several labels, the mean over them."""
        if self.compete:
            return self._surprise(self.ranked[self.hits], np.True_)
        parts = [self._surprise(self.ranked[block], self._indicator(block)) for block in self._blocks()]
        return np.concatenate([part.mean(axis=1) for part in parts])

    def _surprise(self, scores: Array, happened: Array | np.bool_) -> Array:
        scores = scores.astype(np.float64)
        if self.kind == "logits":
            loss = np.logaddexp(0, np.where(happened, -scores, scores))
            return np.where(np.isinf(loss), -np.log(SMALLEST), loss)
        result: Array = -np.log(np.where(happened, scores, 1 - scores).clip(SMALLEST, 1 - SMALLEST))
        return result

    def brier(self) -> Array:
        """Each row's squared error, summed over three or more classes and otherwise averaged."""
        parts = []
        for block in self._blocks():
            gaps = self.probabilities(block)
            gaps -= self._indicator(block)
            parts.append(np.einsum("ij,ij->i", gaps, gaps))
        width = self.ranked.shape[1]
        errors: Array = np.concatenate(parts) / (1 if self.compete and width > 2 else width)
        return errors

    def rank(self) -> Array:
        """How many classes come before the true one. A tie goes to the later column, as in scikit-learn."""
        truth = self.hits[1]
        own, columns = self.values[self.hits], np.arange(self.values.shape[1])
        parts = []
        for block in self._blocks():
            values, mine = self.values[block], own[block, None]
            ahead = (values > mine) | ((values == mine) & (columns > truth[block, None]))
            parts.append(np.count_nonzero(ahead, axis=1))
        return np.concatenate(parts)

    def calibration(self) -> tuple[Array, Array]:
        """A stated probability and whether it came true: of the positive class, or else of the likeliest."""
        assert not isinstance(self.truth, LabelSets)
        if self.confidence is not None:
            return self.confidence.calibration()
        if self.values.ndim == 1:
            return self.probabilities()[:, 0], self.truth
        column = self.ranked.argmax(axis=1) if self.positive is None else self.positive
        stated = self.ranked[np.arange(len(self.truth)), column]
        return self._as_probabilities(stated), self.truth == column
