"""Finds the labels of a chunk that the models speak against, and how strongly."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array
from offdiag.inputs.scores import log_odds
from offdiag.results.confusion import ABSENT
from offdiag.results.decisions import Decisions, decisions_of, score_column_of
from offdiag.results.rereading import Chunk
from offdiag.tally.sample import Sample
from offdiag.tally.scored import sigmoid


@dataclass(frozen=True)
class Doubts:
    """Labels in doubt: at most one a row, or if multilabel one for each label that is wrongly there or not there."""

    # The last model's mistake.
    made: Decisions
    # A position among the classes, or if multilabel ABSENT to take the label away.
    suggested: Array
    # NaN where the input does not say.
    given_probability: Array
    suggested_probability: Array

    def __len__(self) -> int:
        return len(self.suggested)

    @property
    def log_ratio(self) -> Array:
        """How much likelier the suggestion is than the label: the weight of the evidence against the label.

        A label whose probability is unknown has at most what the suggestion leaves. Minus infinity with no evidence.
        """
        given, suggested = self.given_probability, self.suggested_probability
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = np.log(suggested) - np.log(np.where(np.isnan(given), 1 - suggested, given))
        return np.where(np.isnan(ratio), -np.inf, ratio)

    def take(self, chosen: Array) -> Doubts:
        numbers = self.suggested, self.given_probability, self.suggested_probability
        return Doubts(self.made.take(chosen), *(column[chosen] for column in numbers))


def states_probabilities(sample: Sample, model: int) -> bool:
    return sample.layout.models[model].kind in ("proba", "logits", "confidence")


def doubts_in(sample: Sample, chunk: Chunk) -> Doubts:
    """One model's mistakes where it finds another answer likelier than the label; or several models' common ones."""
    made = _common_mistakes(sample, chunk)
    alone = len(sample.models) == 1
    suggested = _likeliest(sample, chunk, made) if alone else made.pred
    opinions = [
        _opinion(sample, model, chunk.scores[model], made, suggested)
        for model in sample.models
        if states_probabilities(sample, model)
    ]
    given, other = np.mean(opinions, axis=0) if opinions else np.full((2, len(suggested)), np.nan)
    doubts = Doubts(made, suggested, given, other)
    if not alone:
        return doubts
    only_winner = sample.layout.models[sample.models[0]].kind == "confidence" and not _has_two_classes(sample)
    return doubts.take(~np.isnan(other) if only_winner else other > given)


def _common_mistakes(sample: Sample, chunk: Chunk) -> Decisions:
    """Where every model gives the same answer, which is a class and is not the label."""
    *others, made = (decisions_of(chunk.truth, chunk.preds[model]) for model in sample.models)
    made = made.take(made.wrong & (made.pred < sample.classes.real))
    for other in others:
        if sample.task.decides_each_label:
            made = made.take(np.isin(made.keys, other.take(other.wrong).keys))
        else:
            made = made.take(other.pred[made.row] == made.pred)
    return made


def _has_two_classes(sample: Sample) -> bool:
    return sample.classes.real == 2 == len(sample.classes)


def _likeliest(sample: Sample, chunk: Chunk, made: Decisions) -> Array:
    """The prediction, unless it was given beside scores that put another class ahead of it."""
    (model,) = sample.models
    own, scores = sample.layout.models[model], chunk.scores[model]
    if scores.ndim == 1 or sample.task.decides_each_label or own.predictions != "given":
        return made.pred
    classes = np.array([sample.classes.position.get(label, -1) for label in own.columns])
    scores, rows = scores[made.row], np.arange(len(made.row))
    # The column of an ignored label is no class to suggest.
    scores[:, classes < 0] = -np.inf
    best, predicted = scores.argmax(axis=1), score_column_of(sample, model)[made.pred]
    return np.where((predicted >= 0) & (scores[rows, predicted] == scores[rows, best]), made.pred, classes[best])


def _opinion(sample: Sample, model: int, scores: Array, made: Decisions, suggested: Array) -> list[Array]:
    """One model's probability of the label, and of the suggestion."""
    kind, column_of = sample.layout.models[model].kind, score_column_of(sample, model)
    if kind == "confidence":
        other = scores[made.row].astype(float).clip(max=1)
        given = 1 - other if _has_two_classes(sample) else np.full(len(other), np.nan)
    elif scores.ndim == 1:
        given, other = _for_and_against(scores[made.row], column_of[made.true] == 0, logits=kind == "logits")
    elif sample.task.decides_each_label:
        values = _at(scores, made.row, column_of[made.label])
        given, other = _for_and_against(values, made.true != ABSENT, logits=kind == "logits")
    else:
        rows = made.row
        if kind == "logits":
            with np.errstate(invalid="ignore"):
                scores, rows = log_odds(scores[rows]), np.arange(len(rows))
        given, other = (
            _probability(_at(scores, rows, column_of[answer]), logits=kind == "logits")
            for answer in (made.true, suggested)
        )
    return [given, other]


def _at(scores: Array, rows: Array, columns: Array) -> Array:
    """NaN for a class that has no column: the model has no opinion of it."""
    return np.where(columns >= 0, scores[rows, columns], np.nan)


def _probability(values: Array, *, logits: bool) -> Array:
    with np.errstate(invalid="ignore"):
        return sigmoid(values) if logits else values.astype(float).clip(max=1)


def _for_and_against(values: Array, affirmed: Array, *, logits: bool) -> tuple[Array, Array]:
    """The probabilities of a yes-or-no label and of its opposite, from scores that speak for yes."""
    yes = _probability(values, logits=logits)
    no = _probability(-values, logits=True) if logits else 1 - yes
    return np.where(affirmed, yes, no), np.where(affirmed, no, yes)
