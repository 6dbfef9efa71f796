"""Which epoch is the best, and which cannot be told from it. One more epoch does not mean a search through all."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from offdiag.arrays import Array
from offdiag.intervals.estimate import Estimate

Epoch = int | float


@dataclass(frozen=True)
class BestEpoch:
    """The `epoch` with the best `estimate` of `metric` on `split`, and in `ties` those that cannot be told from it."""

    metric: str
    split: str
    epoch: Epoch
    estimate: Estimate
    ties: tuple[Epoch, ...]

    @property
    def earliest(self) -> Epoch:
        """The first epoch that cannot be told from the best."""
        return min((self.epoch, *self.ties[:1]))


@dataclass(frozen=True)
class Contest:
    """The epochs at which one metric of one split is defined, in order, and the best of them."""

    best: BestEpoch
    # -1 where lower is better, and otherwise 1.
    sign: int
    epochs: tuple[Epoch, ...]
    # For each epoch, a row of `_merit`.
    merits: Array

    @classmethod
    def of(cls, metric: str, split: str, sign: int, defined: Mapping[Epoch, Estimate]) -> Contest:
        epochs, merits = tuple(defined), np.array([_merit(x, sign) for x in defined.values()])
        top = int(merits[:, 0].argmax())
        tied = _tied(merits[top], merits)
        tied[top] = False
        best = BestEpoch(metric, split, epochs[top], defined[epochs[top]], tuple(compress(epochs, tied.tolist())))
        return cls(best, sign, epochs, merits)

    def plus(self, epoch: Epoch, estimate: Estimate) -> Contest:
        """With an epoch that is later than all the others."""
        if math.isnan(estimate.value):
            return self
        best, new = self.best, np.array([_merit(estimate, self.sign)])
        if self.sign * estimate.value > self.sign * best.estimate.value:
            ties = tuple(compress(self.epochs, _tied(new[0], self.merits).tolist()))
            best = replace(best, epoch=epoch, estimate=estimate, ties=ties)
        elif _tied(np.array(_merit(best.estimate, self.sign)), new).item():
            best = replace(best, ties=best.ties + (epoch,))  # noqa: RUF005 (unpacking copies twice)
        return Contest(best, self.sign, self.epochs + (epoch,), np.concatenate([self.merits, new]))  # noqa: RUF005


def _merit(x: Estimate, sign: int) -> tuple[float, float, float]:
    """The value, signed so that more is better, and how far its interval reaches towards worse and towards better."""
    down, up = x.value - x.low, x.high - x.value
    return (x.value, down, up) if sign > 0 else (-x.value, up, down)


def _tied(best: Array, others: Array) -> Array:
    """Whether the interval of each difference, built from the two reaches that face each other, holds 0."""
    with np.errstate(invalid="ignore"):
        # Without intervals the reach is NaN, and only equal values tie.
        reach = np.fmax(np.hypot(best[1], others[:, 2]), 0)
        return ~(best[0] - others[:, 0] > reach)  # type: ignore[no-any-return]
