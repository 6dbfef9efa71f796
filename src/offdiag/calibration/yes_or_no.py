"""The fits that take each column by itself: a temperature, a sigmoid, or a spline."""

from __future__ import annotations

import numpy as np

from offdiag.arrays import Array, share
from offdiag.calibration.examples import Examples
from offdiag.calibration.newton import Local, minimise
from offdiag.maps.formulas import Parameters, against_the_rest

# Among several columns, one with fewer rows of either outcome gets no fit of its own.
FEW_ROWS = 5
# Just enough to keep a temperature finite when the scores part the classes perfectly.
TEMPERATURE_PENALTY = 0.1
# The least that 1 / temperature may be, in units of the scores' spread.
FLATTEST = 1e-4
KNOTS = 9
BEND_PENALTY = 0.3


def _logistic_fit(features: Array, target: Array, weight: Array, prior: Array, penalty: Array, start: Array) -> Array:
    """Penalised logistic regressions. `features` runs over problems, features and rows."""

    def at(point: Array) -> Local:
        line = np.einsum("pf,pfr->pr", point, features)
        tail = np.exp(-np.minimum(np.abs(line), 700))
        each = np.log1p(tail) + np.maximum(line, 0) - target * line
        loss = np.einsum("pr,pr->p", weight, each) + (penalty * (point - prior) ** 2).sum(axis=1) / 2

        def direction() -> tuple[Array, Array]:
            larger = 1 / (1 + tail)
            stated = 0.5 + np.copysign(larger - 0.5, line)
            gradient = np.einsum("pfr,pr->pf", features, weight * (stated - target)) + penalty * (point - prior)
            curvature = (features * (weight * tail * larger**2)[:, None]) @ features.transpose(0, 2, 1)
            curvature += np.eye(point.shape[1]) * (penalty + 1e-10 * weight.sum(axis=1, keepdims=True))[:, None]
            step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
            return step, (step * gradient).sum(axis=1)

        return loss, direction

    return minimise(at, start)


def _outcomes(examples: Examples) -> tuple[Array, Array, Array, Array]:
    """By column and row, what came true and its weight; and each column's weight of yes and of no."""
    true, weight = (cells.T for cells in examples.cells())
    return true, weight, (weight * true).sum(axis=1), (weight * ~true).sum(axis=1)


def _smoothed(true: Array, yes: Array, no: Array) -> Array:
    """Platt's targets: just short of 0 and 1, so that a fit stays finite and few rows make it no surer than that."""
    targets: Array = np.where(true, ((yes + 1) / (yes + 2))[:, None], (1 / (no + 2))[:, None])
    return targets


def _without_own_fit(examples: Examples, yes: Array, no: Array) -> Array:
    can_do_without = len(yes) > 1 and (examples.compete or not examples.raw)
    return np.asarray((np.minimum(yes, no) < FEW_ROWS) & can_do_without)


def _spread(x: Array, weight: Array) -> Array:
    """The root mean square of each row of x, or 1 where that is 0."""
    spread = np.sqrt(share(np.einsum("pr,pr,pr->p", weight, x, x), weight.sum(axis=1)))
    return np.where(spread > 0, spread, 1)


def temperatures(examples: Examples) -> Parameters:
    true, weight, yes, no = _outcomes(examples)
    z = examples.z.T
    spread = _spread(z, weight)[:, None]
    prior = np.ones_like(spread) if examples.raw else spread
    penalty = TEMPERATURE_PENALTY / np.maximum(prior, 1) ** 2
    found = _logistic_fit((z / spread)[:, None], true, weight, prior, penalty, np.minimum(prior, 2))
    temperature = (spread / found.clip(min=FLATTEST))[:, 0]
    return {"temperature": np.where(_without_own_fit(examples, yes, no), 1, temperature).tolist()}


def _lines(x: Array, true: Array, weight: Array, yes: Array, no: Array) -> tuple[Array, Array]:
    centre = share((weight * x).sum(axis=1), yes + no)
    x = x - centre[:, None]
    spread = _spread(x, weight)
    # Rounding can leave equal scores a little apart.
    spread[spread < 1e-12 * np.abs(centre)] = 1
    features = np.stack([x / spread[:, None], np.ones_like(x)], axis=1)
    start = np.column_stack([np.zeros(len(x)), np.log((yes + 1) / (no + 1))])
    nothing = np.zeros_like(start)
    slope, intercept = _logistic_fit(features, _smoothed(true, yes, no), weight, nothing, nothing + 1e-8, start).T
    return slope / spread, intercept - slope * centre / spread


def sigmoids(examples: Examples) -> Parameters:
    true, weight, yes, no = _outcomes(examples)
    x = (against_the_rest(examples.z) if examples.compete and not examples.raw else examples.z).T
    own = ~_without_own_fit(examples, yes, no)
    slope, intercept = np.ones(len(x)), np.zeros(len(x))
    if examples.compete and not own.all():
        # Such a class must still compete on the others' scale, so it takes the line of all the classes together.
        pooled = x.reshape(1, -1), true.reshape(1, -1), weight.reshape(1, -1)
        slope[:], intercept[:] = _lines(*pooled, yes.sum(keepdims=True), no.sum(keepdims=True))
    if own.any():
        slope[own], intercept[own] = _lines(x[own], true[own], weight[own], yes[own], no[own])
    return {"slope": slope.tolist(), "intercept": intercept.tolist()}


def splines(examples: Examples) -> Parameters:
    """Each column's sigmoid, with its line bent at some knots. Beyond them it keeps the line's slope."""
    true, weight, yes, no = _outcomes(examples)
    lines, target = sigmoids(examples), _smoothed(true, yes, no)
    slopes, intercepts = np.maximum(lines["slope"], 0), np.array(lines["intercept"])
    all_knots, all_bends = [], []
    for at, (z, thin) in enumerate(zip(examples.z.T, _without_own_fit(examples, yes, no), strict=True)):
        knots, bends = np.zeros(1), np.zeros(1)
        if not thin and yes[at] and no[at]:
            # Each outcome counts for half, so that a rare one has knots among its own scores.
            knots = _knots(z, weight[at] / np.where(true[at], yes[at], no[at]))
            line = slopes[at] * knots + intercepts[at]
            bends = _heights(z, target[at], weight[at], knots, line) - line
        all_knots.append(knots.tolist())
        all_bends.append(bends.tolist())
    return {"slope": slopes.tolist(), "intercept": intercepts.tolist(), "knots": all_knots, "bends": all_bends}


def _knots(z: Array, weight: Array) -> Array:
    z, weight = z[weight > 0], weight[weight > 0]
    order = z.argsort()
    running = weight[order].cumsum()
    # The shares fall just short, so that rounding cannot tip one over the edge of a row.
    return np.unique(z[order][running.searchsorted(np.linspace(0, 1 - 1e-11, KNOTS) * running[-1])])


def _heights(z: Array, target: Array, weight: Array, knots: Array, line: Array) -> Array:
    """The log-odds at each knot, drawn towards `line`. They never fall."""
    ramps = ((z - knots[:-1, None]) / np.diff(knots)[:, None]).clip(0, 1)
    features = np.vstack([np.ones(len(z)), ramps])
    # The first height, and then each rise.
    prior = np.diff(line, prepend=0)
    penalty = np.append(1e-8, np.full(len(ramps), BEND_PENALTY))
    free = np.ones(len(knots), bool)
    while True:
        rises, start = np.zeros(len(knots)), prior[None, free]
        found = _logistic_fit(features[None, free], target[None], weight[None], start, penalty[None, free], start)
        rises[free] = found[0]
        if (rises[1:] >= 0).all():
            return rises.cumsum()
        free[1 + rises[1:].argmin()] = False
