"""How sure the model is of its prediction for each row, whichever kind of score it gave."""

from __future__ import annotations

import math

import numpy as np

from offdiag.arrays import Array
from offdiag.inputs.batch import ScoreKind
from offdiag.inputs.coding import positions, vocabulary
from offdiag.inputs.layout import of_model
from offdiag.inputs.scores import log_odds
from offdiag.tally.sample import Sample
from offdiag.tally.scored import sigmoid

# Probabilities with no more decimals than this were rounded on purpose.
FEW_DECIMALS = 6
# Nearer to 1 than this, two programs that turn logits into probabilities do not agree on their order.
SUREST = 1 - 1e-13
# In place of a column, where the prediction is no class that has a score.
NO_CLASS = -1


def confidences(sample: Sample, divisor: int = 1) -> Array:
    """The probability of the predicted class, and 0 where no class was predicted. `divisor` is for logits."""
    own, rows = sample.layout.models[0], sample.rows
    scores = rows.values[of_model("scores", 0)]
    if own.kind == "confidence":
        return scores
    predicted = sample.task.keys(rows.keys[of_model("pred", 0)])
    scored = sample.task.keys(positions(vocabulary(own.columns, "labels"), sample.state.vocab["class"]))
    column_of = np.full(len(sample.classes), 1 if scores.ndim == 1 else NO_CLASS)
    column_of[scored] = np.arange(len(scored))
    column_of[sample.classes.real :] = NO_CLASS
    return confidence_in(own.kind, scores if divisor == 1 else scores / divisor, column_of[predicted])


def divisor_that_unties(sample: Sample) -> int:
    """What to divide logits by so that no confidence reaches `SUREST`. It is 1 if there is no need."""
    if sample.layout.models[0].kind != "logits":
        return 1
    scores = sample.rows.values[of_model("scores", 0)]
    finite = scores[np.isfinite(scores)]
    widest = float(finite.max(initial=0)) - float(finite.min(initial=0))
    return math.ceil(min(widest / -math.log(1 - SUREST), 1e300)) or 1


def confidence_in(kind: ScoreKind | None, scores: Array, columns: Array | None) -> Array:
    """The probability of the class in each row's column, or else of the likeliest class.

    A lone column of scores is column 0, and the other class is then 1.
    """
    if kind == "confidence":
        return scores
    if scores.ndim == 1:
        by_class = np.column_stack([scores, -scores if kind == "logits" else _complement(scores)])
    else:
        by_class = log_odds(scores) if kind == "logits" else scores
    columns = by_class.argmax(axis=1) if columns is None else columns
    stated = by_class[np.arange(len(scores)), columns]
    return np.where(columns == NO_CLASS, 0, _from_log_odds(stated) if kind == "logits" else stated)


def _from_log_odds(values: Array) -> Array:
    return np.minimum(sigmoid(values.astype(float)), SUREST)


def _complement(proba: Array) -> Array:
    """So that 0.07 for one class ties with 0.93 for the other, which 1 - 0.07 just misses.

    Each row is judged by itself, so that its answer does not depend on the rows that come with it.
    """
    return np.where(proba.round(FEW_DECIMALS) == proba, (1 - proba).round(FEW_DECIMALS), 1 - proba)
