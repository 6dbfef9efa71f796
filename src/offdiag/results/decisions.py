"""Where a model's answers fall in the matrix, and what its scores say of each."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array
from offdiag.inputs.label_sets import LabelSets
from offdiag.inputs.scores import log_odds
from offdiag.results.confusion import ABSENT
from offdiag.results.rereading import Answers
from offdiag.tally.sample import Sample
from offdiag.tally.scored import sigmoid


@dataclass(frozen=True)
class Decisions:
    """Where a model's answers fall in the matrix: one for each row, or if multilabel one for each label in play."""

    row: Array
    true: Array
    pred: Array

    @property
    def wrong(self) -> Array:
        return self.true != self.pred  # type: ignore[no-any-return]

    @property
    def label(self) -> Array:
        """The label that a multilabel decision is about."""
        return np.maximum(self.true, self.pred)

    @property
    def keys(self) -> Array:
        """The row and the label of each multilabel decision, as one number."""
        return self.row.astype(np.int64) << 32 | self.label  # type: ignore[no-any-return]

    def take(self, chosen: Array) -> Decisions:
        return Decisions(self.row[chosen], self.true[chosen], self.pred[chosen])


def decisions_of(truth: Answers, pred: Answers) -> Decisions:
    if not isinstance(truth, LabelSets):
        assert not isinstance(pred, LabelSets)
        return Decisions(np.arange(len(truth)), truth, pred)
    assert isinstance(pred, LabelSets)
    true_keys, pred_keys = (sets.owners().astype(np.int64) << 32 | sets.members for sets in (truth, pred))
    hit = np.isin(true_keys, pred_keys, assume_unique=True)
    alarm = np.isin(pred_keys, true_keys, assume_unique=True, invert=True)
    return Decisions(
        np.concatenate([truth.owners(), pred.owners()[alarm]]),
        np.concatenate([truth.members, np.full(alarm.sum(), ABSENT)]),
        np.concatenate([np.where(hit, truth.members, ABSENT), pred.members[alarm]]),
    )


def score_column_of(sample: Sample, model: int) -> Array:
    """Each class's score column, or -1. The extra last entry answers for ABSENT."""
    columns, classes = sample.layout.models[model].columns, sample.classes
    if list(columns) == classes.labels.tolist():
        return np.append(np.arange(len(classes)), -1)
    column_of = np.full(len(classes) + 1, -1)
    column_of[[classes.position.get(label, -1) for label in columns]] = np.arange(len(columns))
    return column_of


def confidence_in(sample: Sample, model: int, scores: Array | None, made: Decisions) -> tuple[Array, Array]:
    """The probability that the model gave its answer, or else its raw score; and how sure that is, to sort by."""
    own, classes = sample.layout.models[model], sample.classes
    if scores is None:
        return np.full(len(made.row), np.nan), np.zeros(len(made.row))
    column_of = score_column_of(sample, model)
    # Whether the answer is the class that the score speaks for.
    affirmed = np.ones(len(made.row), bool)
    if scores.ndim == 1:
        values = np.where(made.pred < classes.real, scores[made.row].astype(float), np.nan)
        affirmed = affirmed if own.kind == "confidence" else column_of[made.pred] == 0
    else:
        rows = made.row
        if sample.task.decides_each_label:
            affirmed = made.pred != ABSENT
        elif own.kind == "logits":
            scores, rows = log_odds(scores[rows]), np.arange(len(rows))
        columns = column_of[made.label if sample.task.decides_each_label else made.pred]
        values = np.where(columns >= 0, scores[rows, columns].astype(float), np.nan)
    if own.kind in ("proba", "confidence"):
        stated = sureness = np.where(affirmed, values, 1 - values).clip(0, 1)
    elif own.kind == "logits":
        sureness = np.where(affirmed, values, -values)
        with np.errstate(invalid="ignore"):
            stated = sigmoid(sureness)
    else:
        # A raw score is surer the further it lies from the threshold.
        cut = sample.options.for_model(sample.layout.models[model].name).threshold
        beyond = values - (cut if isinstance(cut, float) and np.isfinite(cut) and scores.ndim == 1 else 0)
        stated, sureness = values, np.where(affirmed, beyond, -beyond)
    return stated, np.where(np.isnan(sureness), -np.inf, sureness)
