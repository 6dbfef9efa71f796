"""Puts scores in order: into slots of tied rank for the metrics, or along every threshold for the curves."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from offdiag.arrays import Array, offsets_of, run_starts, sorted_distinct
from offdiag.kernels import kernel
from offdiag.kernels.threads import row_blocks, spread_out
from offdiag.lazy import cached_property


@dataclass(frozen=True)
class Slotted:
    """One class's scores as slots of rising rank. A positive entry's slot is its rank plus `size`."""

    slots: Array
    size: int
    # The entries of the table that it covers: all of them, unless the scores are binned or some truths are unknown.
    entries: Array | slice = field(default_factory=lambda: slice(None))

    def sides(self, amounts: Array) -> tuple[Array, Array]:
        """The negative and the positive amount in each slot."""
        totals = np.zeros(2 * self.size)
        kernel.add_by_slot(self.slots, amounts[self.entries], totals)
        return totals[: self.size], totals[self.size :]

    def among(self, entries: Array | slice) -> Slotted:
        return Slotted(self.slots[entries], self.size, entries)

    def mirrored(self) -> Slotted:
        """The other class of a binary task, which the same scores rank in reverse."""
        return Slotted(np.int32(2 * self.size - 1) - self.slots, self.size, self.entries)


def slotted(scores: Array, rows: Array, columns: Array, *, pooled: bool = False) -> list[Slotted]:
    """Rank each column, given where its positives are. Only their scores are sorted: negatives that lie
    between the same two positives share a slot. `pooled` gives all columns the same slots."""
    width = scores.shape[1]
    order = np.argsort(columns.astype(np.min_scalar_type(width)), kind="stable")
    positives = np.split(rows[order], offsets_of(np.bincount(columns, minlength=width))[1:-1])
    # A class has at most four slots for each positive, and two more. Narrow ones halve the memory to go through.
    most_positives = len(rows) if pooled else max(map(len, positives))
    slots = np.empty((width, len(scores)), np.int16 if 4 * most_positives + 2 < 2**15 else np.int32)
    if pooled:
        cuts = [sorted_distinct(scores[rows, columns])] * width
        ends = np.array([0, len(cuts[0])])
        columns_apart = [slice(at, at + 1) for at in range(width)]
        spread_out(lambda own: kernel.place(scores[:, own], cuts[0], ends, slots[own]), columns_apart, scores.size)
    else:
        cuts = [sorted_distinct(scores[own, at]) for at, own in enumerate(positives)]
        flat, offsets = np.concatenate(cuts), offsets_of(np.array([len(own) for own in cuts]))
        blocks = row_blocks(len(scores), width, max(1 << 20, 1024 * width))
        spread_out(lambda block: kernel.place(scores[block], flat, offsets, slots[:, block]), blocks, scores.size)
    ranked = [Slotted(own, 2 * len(own_cuts) + 1) for own, own_cuts in zip(slots, cuts, strict=True)]
    for column, own in zip(ranked, positives, strict=True):
        column.slots[own] += column.size
    return ranked


@dataclass(frozen=True)
class Sweep:
    """The weight of positives and negatives with a score at or above each distinct score, highest first."""

    thresholds: Array
    tp: Array
    fp: Array

    @cached_property
    def positives(self) -> float:
        return float(self.tp[-1])

    @cached_property
    def negatives(self) -> float:
        return float(self.fp[-1])


def sweep(scores: Array, hit: Array, weights: Array | None = None) -> Sweep:
    if weights is None:
        ordered = np.sort(scores)
        starts = run_starts(ordered)
        thresholds = ordered[starts]
        own = np.bincount(thresholds.searchsorted(np.sort(scores.compress(hit))), minlength=len(starts))
        tp = own[::-1].cumsum().astype(float)
        return Sweep(thresholds[::-1], tp, len(scores) - starts[::-1] - tp)
    order = scores.argsort()[::-1]
    ordered, weights, hit = scores[order], weights[order], hit[order]
    ends = np.append(run_starts(ordered)[1:], len(ordered)) - 1
    return Sweep(ordered[ends], (weights * hit).cumsum()[ends], (weights * ~hit).cumsum()[ends])
