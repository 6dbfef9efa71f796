"""What one model's scores say about each row: the raw material of every score metric."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array, share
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
        "calibration": probable,
        "top_labels": not compete,
    }
    return tuple(facet for facet, present in available.items() if present)


def binned_facets(layout: Layout, at: int) -> tuple[str, ...]:
    """Those that bins keep. The others need to know which of a row's several labels had which score."""
    exact_only = () if task_of(layout).scores_compete else ("calibration", "top_labels")
    return tuple(facet for facet in facets_of(layout, at) if facet not in exact_only)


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

    @cached_property
    def _unknown(self) -> tuple[Array, Array] | None:
        unknown = self.truth.unknown if isinstance(self.truth, LabelSets) else None
        return None if unknown is None else (unknown.owners(), unknown.members)

    @cached_property
    def known_labels(self) -> Array | None:
        """Under a multilabel `ignore`, how many of each row's labels are known."""
        if not isinstance(self.truth, LabelSets) or self.truth.unknown is None:
            return None
        return self.values.shape[1] - self.truth.unknown.sizes  # type: ignore[no-any-return]

    def known_rows(self, column: int) -> Array | slice:
        """The rows whose truth is known for one column."""
        if self._unknown is None:
            return slice(None)
        return np.delete(np.arange(len(self.values)), self._unknown_by_column[column])

    @cached_property
    def _unknown_by_column(self) -> list[Array]:
        assert self._unknown is not None
        return self._by_column(*self._unknown)

    def is_hit(self, column: int) -> Array:
        """Whether each row belongs to one column's class."""
        if not isinstance(self.truth, LabelSets):
            return self.truth.astype(bool) if self.values.ndim == 1 else self.truth == column
        hit = np.zeros(len(self.values), bool)
        hit[self._hits_by_column[column]] = True
        return hit

    @cached_property
    def _hits_by_column(self) -> list[Array]:
        return self._by_column(*self.hits)

    def _by_column(self, rows: Array, columns: Array) -> list[Array]:
        """One sort, so that going through all the columns does not read every cell for each of them."""
        width = self.ranked.shape[1]
        order = np.argsort(columns.astype(np.min_scalar_type(width)), kind="stable")
        return np.split(rows[order], np.bincount(columns, minlength=width).cumsum()[:-1])

    def known(self, block: slice) -> Array:
        """Whether the truth of each cell of these rows is known."""
        return np.ones(self.ranked[block].shape, bool) if self._unknown is None else ~self._mask(self._unknown, block)

    def indicator(self, block: slice) -> Array:
        if self.values.ndim == 1 and not isinstance(self.truth, LabelSets):
            return self.truth[block, None].astype(bool)
        return self._mask(self.hits, block)

    def _mask(self, cells: tuple[Array, Array], block: slice) -> Array:
        rows, columns = cells
        start, stop = rows.searchsorted([block.start, block.stop])
        indicator = np.zeros(self.ranked[block].shape, bool)
        indicator[rows[start:stop] - block.start, columns[start:stop]] = True
        return indicator

    def blocks(self) -> list[slice]:
        return row_blocks(len(self.ranked), self.ranked.shape[1], 1 << 17)

    def log_loss(self) -> Array:
        """Each row's loss; with several labels, the mean over those that are known."""
        if self.compete:
            return self._surprise(self.ranked[self.hits], np.True_)
        parts = []
        for block in self.blocks():
            losses = self._surprise(self.ranked[block], self.indicator(block))
            parts.append(losses.mean(axis=1, where=self._unknown is None or self.known(block)))
        return np.concatenate(parts)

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
        for block in self.blocks():
            gaps = self.probabilities(block)
            gaps -= self.indicator(block)
            if self._unknown is not None:
                gaps *= self.known(block)
            parts.append(np.einsum("ij,ij->i", gaps, gaps))
        width = self.ranked.shape[1]
        labels = width if self.known_labels is None else self.known_labels
        errors: Array = np.concatenate(parts) / (1 if self.compete and width > 2 else labels)
        return errors

    def rank(self) -> Array:
        """How many classes come before the true one. A tie goes to the later column, as in scikit-learn."""
        truth = self.hits[1]
        own, columns = self.values[self.hits], np.arange(self.values.shape[1])
        parts = []
        for block in self.blocks():
            values, mine = self.values[block], own[block, None]
            ahead = (values > mine) | ((values == mine) & (columns > truth[block, None]))
            parts.append(np.count_nonzero(ahead, axis=1))
        return np.concatenate(parts)

    def top_labels(self, k: int) -> tuple[Array, Array, Array]:
        """For each row: the true labels among its k highest known ones, how many those are, and all its true labels.

        Labels that tie for the last places share them, which gives the mean over every order of the tie.
        """
        parts, k = [], min(k, self.values.shape[1])
        for block in self.blocks():
            known, true = self.known(block), self.indicator(block)
            scores = np.where(known, self.values[block], -np.inf)
            last = np.partition(scores, -k, axis=1)[:, [-k]]
            above, tied, places = scores > last, (scores == last) & known, np.minimum(k, known.sum(axis=1))
            each_tied = share(places - above.sum(axis=1), tied.sum(axis=1))
            found = (true & above).sum(axis=1) + (true & tied).sum(axis=1) * each_tied
            parts.append((found, places, true.sum(axis=1)))
        found, places, true = map(np.concatenate, zip(*parts, strict=True))
        return found, places, true

    def calibration(self) -> tuple[Array, Array]:
        """A stated probability and whether it came true: of the positive class, or else of the likeliest."""
        assert not isinstance(self.truth, LabelSets)
        if self.confidence is not None:
            return self.confidence.calibration()
        if self.values.ndim == 1:
            as_given = self.kind == "proba" and self.values.dtype == np.float64 and self.values.max(initial=0) <= 1
            return self.values if as_given else self.probabilities()[:, 0], self.truth
        column = self.ranked.argmax(axis=1) if self.positive is None else self.positive
        stated = self.ranked[np.arange(len(self.truth)), column]
        return self._as_probabilities(stated), self.truth == column
