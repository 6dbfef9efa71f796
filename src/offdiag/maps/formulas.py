"""The arithmetic of each method. Fitting and applying both go through it.

Scores first become `z`, a matrix. Where three or more classes compete, it holds log-probabilities. Otherwise each
column is a yes or no of its own, and holds log-odds. Scores that only rank are taken as they are.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from offdiag.arrays import Array
from offdiag.inputs.batch import ScoreKind

# Each name's value is a number, a list of numbers, or a list of such lists.
Parameters = Mapping[str, Any]
# Single precision can tell these from 0 and 1.
LOWEST, HIGHEST = 1e-12, 1 - 1e-7


def row_sums(values: Array) -> Array:
    sums: Array = np.einsum("ij->i", values)[:, None]
    return sums


def softmax(z: Array) -> Array:
    weights: Array = np.exp(z - z.max(axis=1, keepdims=True))
    weights /= row_sums(weights)
    return weights


def logistic(z: Array) -> Array:
    result: Array = 1 / (1 + np.exp(-z.clip(-700, 700)))
    return result


def to_z(values: Array, kind: ScoreKind, *, compete: bool) -> Array:
    """A probability of 0 or 1 gives an infinite z, until the map's limits are applied."""
    values = values.astype(np.float64)
    if kind == "scores" or (kind == "logits" and not compete):
        return values
    if kind == "logits":
        values -= values.max(axis=1, keepdims=True)
        values -= np.log(row_sums(np.exp(values)))
        return values
    np.minimum(values, 1, out=values)
    with np.errstate(divide="ignore"):
        z: Array = np.log(values) if compete else np.log(values) - np.log1p(-values)
    return z


def pair_to_z(values: Array, kind: ScoreKind, positive: int) -> Array:
    """The one column of z that the two columns of a binary task give."""
    values = values.astype(np.float64)
    with np.errstate(divide="ignore", invalid="ignore"):
        both = np.log(values) if kind == "proba" else values
        margin = np.where(both[:, 0] == both[:, 1], 0, both[:, positive] - both[:, 1 - positive])
    return margin[:, None]


def against_the_rest(z: Array) -> Array:
    """Each class's log-odds against all the others, from log-probabilities."""
    top = np.arange(len(z)), z.argmax(axis=1)
    z = z - z[top][:, None]
    weights = np.exp(z.clip(min=-700))
    # The top class's rivals are summed without it, since taking it from the total would cancel them.
    weights[top] = 0
    rivals = row_sums(weights)
    rest = rivals + 1 - weights
    rest[top] = rivals[:, 0]
    odds: Array = z - np.log(rest)
    return odds


def mapped(method: str, parameters: Parameters, z: Array, *, compete: bool, raw: bool) -> Array:
    """The probabilities that a method gives. `raw` says that z holds scores that only rank."""
    if method == "multinomial":
        return softmax(z @ np.asarray(parameters["weights"]).T + parameters["intercept"])
    if method in ("none", "temperature"):
        scaled = z / np.asarray(parameters.get("temperature", 1.0))
        return softmax(scaled) if compete else logistic(scaled)
    odds = against_the_rest(z) if compete and not raw else z
    line = odds * parameters["slope"] + parameters["intercept"]
    if method == "spline":
        for column, (knots, bends) in enumerate(zip(parameters["knots"], parameters["bends"], strict=True)):
            line[:, column] += np.interp(z[:, column], knots, bends)
    each = logistic(line)
    return each / row_sums(each) if compete else each


def shifted(probabilities: Array, factors: Array, *, compete: bool) -> Array:
    """Under another mix of classes. A factor multiplies a class's probability, or a lone column's odds."""
    scaled = probabilities * factors
    result: Array = scaled / (row_sums(scaled) if compete else scaled + (1 - probabilities))
    return result


def kept_possible(probabilities: Array, *, compete: bool) -> Array:
    """With no outcome ruled out."""
    return probabilities.clip(LOWEST, 1 if compete else HIGHEST)
