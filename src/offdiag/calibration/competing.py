"""The fits that take three or more classes together: one temperature, or a multinomial regression."""

from __future__ import annotations

import numpy as np

from offdiag.arrays import Array, share
from offdiag.calibration.examples import Examples
from offdiag.calibration.newton import Local, conjugate_gradients, minimise
from offdiag.calibration.yes_or_no import FLATTEST, TEMPERATURE_PENALTY
from offdiag.maps.formulas import Parameters

# The precision of a normal prior on each change to the temperature fit, in units of the scores' spread.
WEIGHT_PENALTY, INTERCEPT_PENALTY = 1.0, 0.1
# So many rows give a good enough guess at the curvature.
ROWS_FOR_A_GUESS = 2000


def _softmax_loss(lines: Array, examples: Examples) -> tuple[Array, float]:
    """From logits by class and row, which it overwrites: their probabilities, and the total log loss."""
    lines -= lines.max(axis=0)
    own = lines[examples.truth, np.arange(lines.shape[1])]
    stated = np.exp(np.maximum(lines, -700, out=lines), out=lines)
    totals = stated.sum(axis=0)
    stated /= totals
    return stated, float(np.einsum("r,r->", examples.weight, np.log(totals) - own))


def _spread(centred: Array, weight: Array) -> float:
    return float(np.sqrt(share(np.einsum("kr,kr,r->", centred, centred, weight), weight.sum() * len(centred)))) or 1.0


def temperature(examples: Examples) -> Parameters:
    x, weight = examples.z.T - examples.z.mean(axis=1), examples.weight
    spread = _spread(x, weight)
    x /= spread
    own = x[examples.truth, np.arange(len(weight))]
    prior = 1.0 if examples.raw else spread
    penalty = TEMPERATURE_PENALTY / max(prior, 1) ** 2

    def at(point: Array) -> Local:
        stated, loss = _softmax_loss(x * point, examples)

        def direction() -> tuple[Array, Array]:
            mean = np.einsum("kr,kr->r", stated, x)
            variance = np.einsum("kr,kr,kr->r", stated, x, x) - mean**2
            gradient = (weight * (mean - own)).sum() + penalty * (point - prior)
            step = gradient / ((weight * variance).sum().clip(min=0) + penalty)
            return step, (step * gradient)[0]

        return loss + penalty * (point[0] - prior) ** 2 / 2, direction

    return {"temperature": [spread / max(minimise(at, np.array([[min(prior, 2)]])).item(), FLATTEST)]}


def multinomial(examples: Examples, near: Parameters | None = None) -> Parameters:
    """The temperature fit, plus a penalised change that draws on every class's score.

    `near` is a fit on similar rows. Starting there saves steps, and the minimum is the same.
    """
    z, weight, width = examples.z.T, examples.weight, examples.z.shape[1]
    sharpness = 1 / temperature(examples)["temperature"][0]
    centre = share(z @ weight, weight.sum())
    spread = _spread(z - centre[:, None], weight)
    features = np.vstack([(z - centre[:, None]) / spread, np.ones(len(weight))])
    base, true = sharpness * z, examples.truth == np.arange(width)[:, None]
    penalty = np.append(np.full(width, WEIGHT_PENALTY), INTERCEPT_PENALTY)
    stride = max(1, len(weight) // ROWS_FOR_A_GUESS)
    some = np.ascontiguousarray(features[:, ::stride])

    def at(point: Array) -> Local:
        change = point.reshape(width, -1)
        stated, loss = _softmax_loss(base + change @ features, examples)

        def direction() -> tuple[Array, Array]:
            weighed = stated * weight
            gradient = (weighed - true * weight) @ features.T + penalty * change
            each_class = weighed[:, ::stride] * (1 - stated[:, ::stride]) * stride
            inverses = np.linalg.inv([(some * own) @ some.T + np.diag(penalty) for own in each_class])

            def curvature_times(vector: Array) -> Array:
                moved = vector @ features
                moved -= np.einsum("kr,kr->r", stated, moved)
                moved *= weighed
                return np.asarray(moved @ features.T + penalty * vector)

            step = conjugate_gradients(curvature_times, lambda x: np.einsum("kij,kj->ki", inverses, x), gradient)
            return step.reshape(1, -1), np.array([np.vdot(step, gradient)])

        return np.array([loss + (penalty * change**2).sum() / 2]), direction

    start = np.zeros((width, width + 1))
    if near is not None:
        weights = near["weights"] - sharpness * np.eye(width)
        start = np.column_stack([weights * spread, near["intercept"] + weights @ centre])
    change = minimise(at, start.reshape(1, -1)).reshape(width, -1)
    weights = change[:, :-1] / spread
    intercept = change[:, -1] - weights @ centre
    return {"weights": (weights + sharpness * np.eye(width)).tolist(), "intercept": intercept.tolist()}
