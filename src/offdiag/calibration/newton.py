"""Newton's method, for the convex losses that every fit has."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from offdiag.arrays import Array

# The loss at a point, and a function that gives Newton's step from there with the gradient times that step.
Local = tuple[Array, Callable[[], tuple[Array, Array]]]
# In nats over all the rows. A last step this small is taken unchecked, and leaves far less again.
CLOSE_ENOUGH = 1e-2
MOST_STEPS = 60


def minimise(at: Callable[[Array], Local], start: Array) -> Array:
    """The minimum of each of several separate problems. A point has a row for each, and a loss an entry."""
    point, (loss, direction) = start, at(start)
    for _ in range(MOST_STEPS):
        step, promised = direction()
        if (promised < CLOSE_ENOUGH).all():
            return np.asarray(point - step)
        size = np.ones(len(point))
        for _ in range(MOST_STEPS):
            trial = point - size[:, None] * step
            new_loss, direction = at(trial)
            too_far = ~(new_loss <= loss - 0.1 * size * promised + 1e-12 * np.abs(loss))
            if not too_far.any():
                break
            size[too_far] /= 4
        point, loss = trial, new_loss
    return point


def conjugate_gradients(times: Callable[[Array], Array], roughly: Callable[[Array], Array], target: Array) -> Array:
    """Nearly the x for which `times(x)` is `target`. `roughly` is a cheap guess at the inverse of `times`."""
    found, left = np.zeros_like(target), target
    direction = roughly(left)
    size = first_size = np.vdot(left, direction)
    for _ in range(MOST_STEPS):
        if size <= 1e-2 * first_size:
            break
        pushed = times(direction)
        length = size / np.vdot(direction, pushed)
        found, left = found + length * direction, left - length * pushed
        guess = roughly(left)
        size, last_size = np.vdot(left, guess), size
        direction = guess + size / last_size * direction
    return found
