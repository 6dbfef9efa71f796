"""How sure the model is of its prediction for each row, whichever kind of score it gave."""

from __future__ import annotations

import numpy as np

from offdiag.arrays import Array
from offdiag.inputs.coding import positions, vocabulary
from offdiag.inputs.layout import of_model
from offdiag.tally.sample import Sample
from offdiag.tally.scored import sigmoid

# Probabilities with no more decimals than this were rounded on purpose.
FEW_DECIMALS = 6
# Nearer to 1 than this, two programs that turn logits into probabilities do not agree on their order.
SUREST = 1 - 1e-13


def confidences(sample: Sample) -> Array:
    """The probability of the predicted class, and 0 where no class was predicted."""
    own, rows = sample.layout.models[0], sample.rows
    scores = rows.values[of_model("scores", 0)]
    if own.kind == "confidence":
        return scores
    predicted = sample.task.keys(rows.keys[of_model("pred", 0)])
    scored = sample.task.keys(positions(vocabulary(own.columns, "labels"), sample.state.vocab["class"]))
    if scores.ndim == 1:
        positive = predicted == scored[0]
        if own.kind == "logits":
            stated = _from_log_odds(np.where(positive, scores, -scores))
        else:
            stated = np.where(positive, scores, _complement(scores))
        return np.where(predicted < sample.classes.real, stated, 0)
    column_of = np.full(len(sample.classes), -1)
    column_of[scored] = np.arange(len(scored))
    column_of[sample.classes.real :] = -1
    columns = column_of[predicted]
    stated = sample.scored(0).ranked[np.arange(len(rows)), columns]
    return np.where(columns >= 0, _from_log_odds(stated) if own.kind == "logits" else stated, 0)


def _from_log_odds(log_odds: Array) -> Array:
    return np.minimum(sigmoid(log_odds.astype(float)), SUREST)


def _complement(proba: Array) -> Array:
    """So that 0.07 for one class ties with 0.93 for the other, which 1 - 0.07 just misses."""
    rounded = np.array_equal(proba.round(FEW_DECIMALS), proba)
    return (1 - proba).round(FEW_DECIMALS) if rounded else 1 - proba
