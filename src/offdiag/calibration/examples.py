"""Rows as the methods see them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array
from offdiag.maps.formulas import Parameters, kept_possible, mapped, row_sums

# In the truth of yes-or-no columns.
UNKNOWN = -1


@dataclass(frozen=True)
class Examples:
    # Within the map's limits. Laid out by column, which is far faster for few classes.
    z: Array
    # Each row's true column if the classes compete. Otherwise 1, 0 or UNKNOWN for each cell.
    truth: Array
    # Scaled so that a total is worth that many independent rows. `square` sums the squares of an entry's weights.
    weight: Array
    square: Array
    fold: Array
    cluster: Array | None
    # Whether z holds scores that only rank.
    raw: bool

    @property
    def compete(self) -> bool:
        return self.truth.ndim == 1

    def take(self, wanted: Array) -> Examples:
        rows = wanted.nonzero()[0]
        z = self.z.T.take(rows, axis=1).T
        cluster = None if self.cluster is None else self.cluster[rows]
        return Examples(z, self.truth[rows], self.weight[rows], self.square[rows], self.fold[rows], cluster, self.raw)

    def cells(self) -> tuple[Array, Array]:
        """For each cell: whether it came true, and its weight."""
        truth = np.asfortranarray(self.truth[:, None] == np.arange(self.z.shape[1]) if self.compete else self.truth)
        return truth == 1, (truth != UNKNOWN) * self.weight[:, None]

    def losses(self, method: str, parameters: Parameters) -> Array:
        """Each row's log loss under a fit; with several labels, the mean over those that are known."""
        stated = mapped(method, parameters, self.z, compete=self.compete, raw=self.raw)
        stated = kept_possible(stated, compete=self.compete)
        if self.compete:
            return np.asarray(-np.log(stated[np.arange(len(stated)), self.truth]))
        known = self.truth != UNKNOWN
        surprise = -np.log(np.where(self.truth == 1, stated, 1 - stated)) * known
        return np.asarray(row_sums(surprise)[:, 0] / known.sum(axis=1).clip(min=1))
