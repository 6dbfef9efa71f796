"""Sets each token's label beside the output that predicts it, and refuses outputs that are out of step."""

from __future__ import annotations

import math
from collections import Counter

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, option
from offdiag.training.trainer_setup import TrainerSetup

PADDING = -100
# With more classes a token than this, the model is likelier a language model than a tagger.
MOST_TAGS = 200
# In standard errors.
STRONG_EVIDENCE = 4
_FOR_GENERATED = (
    "Generated tokens have a start token, padding and a length of their own, so they do not line up with the labels. "
    "Set predict_with_generate=False to score each token, or decode the answers and pass those to od.evaluate."
)


def require_not_generated(truth: Array, values: Array, setup: TrainerSetup, *, as_sent: bool) -> None:
    """`as_sent` says that the arrays are as Trainer made them. A user's own wrapper may have lined them up."""
    if truth.ndim != 2 or values.ndim != 2 or values.dtype.kind == "f":
        return
    if setup.generates and as_sent:
        raise InputError(f"Trainer has predict_with_generate=True. {_FOR_GENERATED}")
    # An untrained model may echo its input, which looks the same. So a Trainer that does not generate is believed.
    if (setup.started is not None and not setup.generates) or not values.size or not truth.size:
        return
    has_start_token = (values[:, 0] == values[0, 0]).all() and (truth[:, 0] != values[0, 0]).all()
    width = min(truth.shape[1], values.shape[1])
    if has_start_token and _fits_far_better(values[:, 1:width], truth[:, : width - 1], truth[:, 1:width]):
        raise InputError(f"The predictions run one token late, as with predict_with_generate=True. {_FOR_GENERATED}")


def aligned(truth: Array, values: Array, next_token: bool | None, setup: TrainerSetup) -> tuple[Array, Array]:
    if next_token is None and truth.ndim == 2 and (reason := _why_causal(truth, values, setup)):
        raise InputError(
            f"{reason}, and Trainer does not shift a causal model's labels. Pass {option('next_token', True)} if each "
            f"output predicts the next token, or else {option('next_token', False)}."
        )
    return (truth[:, 1:], values[:, :-1]) if next_token else (truth, values)


def most_likely_tags(scores: Array, truth: Array, named: int) -> Array:
    """`named` is how many tags were given a name."""
    if named and scores.shape[-1] != named:
        raise InputError(
            f"The model scores {scores.shape[-1]} tags, but {named} are named. Pass "
            f"{option('names')}model.config.id2label."
        )
    if np.isnan(scores[truth != PADDING]).any():
        raise InputError("The model's outputs hold NaN, so they show no tag. Training may have diverged.")
    return np.asarray(scores.argmax(axis=-1))


def _why_causal(truth: Array, values: Array, setup: TrainerSetup) -> str | None:
    if setup.causal is not None:
        return "The model is a causal language model" if setup.causal else None
    scored = values.ndim > truth.ndim
    if (values.shape[-1] if scored else truth.max(initial=0) + 1) > MOST_TAGS:
        return "With this many classes a token, this may be a causal language model"
    predicted = values.argmax(axis=-1) if scored else values
    if _fits_far_better(predicted[:, :-1], truth[:, 1:], truth[:, :-1]):
        return "The outputs match the next token's label far better than their own"
    return None


def _fits_far_better(predicted: Array, neighbours: Array, own: Array) -> bool:
    """Whether the predictions match a neighbouring label far more often than their own, and than chance would."""
    labelled = (neighbours != PADDING) & (own != PADDING)
    if not labelled.any():
        return False
    predicted, neighbours, own = predicted[labelled], neighbours[labelled], own[labelled]
    hits, own_hits = predicted == neighbours, predicted == own
    gained, lost = (hits & ~own_hits).sum(), (own_hits & ~hits).sum()
    if gained <= 10 * lost or gained - lost <= STRONG_EVIDENCE * math.sqrt(gained + lost):
        return False
    # Among few classes, a model that is simply wrong matches many neighbours too.
    totals = Counter(neighbours.tolist())
    by_chance = sum(totals[label] * count for label, count in Counter(predicted.tolist()).items()) / len(own)
    misses = len(own) - by_chance
    return bool(hits.sum() - by_chance > max(misses / 4, STRONG_EVIDENCE * math.sqrt(by_chance * misses / len(own))))
