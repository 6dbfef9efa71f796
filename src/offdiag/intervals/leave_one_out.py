"""The jackknife over a confusion matrix. A unit that leaves moves few classes, so each costs O(1)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array, for_kernel, share
from offdiag.intervals.units import Units
from offdiag.kernels import kernel
from offdiag.kernels.twins.matrix import CROSSED_LANES
from offdiag.lazy import cached_property
from offdiag.metrics.cells import Cells
from offdiag.metrics.counts import Counts
from offdiag.metrics.kinds import ClassRatio
from offdiag.tally.table import number_rows
from offdiag.tally.tasks import FALSE_ALARM, HIT, MISS

# Up to this many classes times units, adding up every class beats working out what changed.
FEW_STATES = 2000


def _losses(weight: Array | float, outcome: Array) -> list[Array]:
    """What a class's tp, support and predicted each lose when a row with this outcome leaves."""
    return [weight * (outcome == HIT), weight * (outcome != FALSE_ALARM), weight * (outcome != MISS)]


@dataclass(frozen=True)
class LeaveOneOut:
    """For each unit and each class that it touches, what that class loses when the unit leaves."""

    counts: Counts
    unit: Array
    label: Array
    tp: Array
    support: Array
    predicted: Array
    # For each unit, what n loses.
    removed: Array
    # How many classes each entry of `counts` stands for, where equal ones were merged.
    copies: Array | None = None
    # What each touch's class loses of its unknown rows, if any class has some.
    unknown: Array | None = None

    @classmethod
    def of(cls, cells: Cells, units: Units, scale: float) -> LeaveOneOut:
        """`scale` is the fraction of a unit that leaves: 1 for the jackknife, tiny for the delta method."""
        removed = units.removed * scale
        if units.clustered:
            own = cells.within(units.clusters)
            tp, support, predicted = own.tp * scale, (own.tp + own.fn) * scale, (own.tp + own.fp) * scale
            unknown = None if own.unknown is None else own.unknown * scale
            return cls(cells.counts, own.group, own.label, tp, support, predicted, removed, unknown=unknown)
        unit, label, unknown = cells.touches.cell, cells.touches.label, None
        losses = _losses(removed[unit], cells.touches.outcome)
        if (hidden := cells.unknown) is not None:
            # A row touches an unknown label too: when it leaves, n shrinks and that label's known rows do not.
            losses = [np.pad(loss, (0, len(hidden.members))) for loss in losses]
            unknown = np.pad(removed[hidden.owners()], (len(unit), 0))
            unit, label = np.append(unit, hidden.owners()), np.append(label, hidden.members)
        return cls(cells.counts, unit, label, losses[0], losses[1], losses[2], removed, unknown=unknown)

    @cached_property
    def _typical_weight(self) -> float:
        return float(np.sort(self.removed)[len(self.removed) // 2])

    @cached_property
    def stack(self) -> Counts:
        """Three sets of counts, end to end, so that one call of a formula serves for all of them.

        They are every class as it is; every class with n smaller by a typical unit; and each touch's class after it.
        """
        k, size = self.counts, len(self.counts.tp)
        source = np.concatenate([np.arange(size), np.arange(size), self.label])

        def after(margin: Array, loss: Array) -> Array:
            stacked: Array = margin[source]
            stacked[2 * size :] -= loss
            if k.noise:
                stacked[stacked < 1e-11 * margin[source]] = 0
            return stacked

        n = np.full(len(source), k.n)
        n[size : 2 * size] -= self._typical_weight
        n[2 * size :] -= self.removed[self.unit]
        margins = after(k.tp, self.tp), after(k.support, self.support), after(k.predicted, self.predicted)
        importance = k.importance[source] if np.ndim(k.importance) else k.importance
        unknown = None if self.unknown is None else after(k.unknown, self.unknown)
        return Counts(*margins, n, k.included[source], importance, k.noise, unknown)

    def split(self, term: Array) -> tuple[Array, Array | None, Array]:
        """A term on the stack as: its values; its slope as n shrinks, if any; and each touch's further change."""
        size = len(self.counts.tp)
        base = term[:size]
        slope = term[size : 2 * size] - base
        change = term[2 * size :] - base[self.label]
        if not slope.any():
            return base, None, change
        slope /= self._typical_weight
        change -= slope[self.label] * self.removed[self.unit]
        return base, slope, change

    def sum(self, term: Array) -> float:
        return float(term.sum() if self.copies is None else term @ self.copies)

    @cached_property
    def _sources(self) -> Array | None:
        """For a few equal units: where in the stack each class stands once each unit has left."""
        size, units = len(self.counts.tp), len(self.removed)
        if size * units > FEW_STATES or self.copies is not None or (self.removed != self._typical_weight).any():
            return None
        sources = np.arange(size, 2 * size).repeat(units).reshape(size, units)
        sources[self.label, self.unit] = np.arange(2 * size, 2 * size + len(self.unit))
        return sources

    def total(self, term: Array) -> Array:
        """The term's sum over the classes, with each unit left out."""
        if self._sources is not None:
            return np.add.reduce(term.take(self._sources))  # type: ignore[no-any-return]
        base, slope, change = self.split(term)
        totals = np.bincount(self.unit, change, len(self.removed)) + self.sum(base)
        return totals if slope is None else totals + self.sum(slope) * self.removed

    def class_changes(self, metric: ClassRatio) -> ClassChanges:
        values, size = metric.values(self.stack), len(self.counts.tp)
        # A value that becomes undefined has not moved.
        before = np.concatenate([values[:size], values[self.label]])
        values[size:] = np.where(np.isnan(values[size:]), before, values[size:])
        _, slope, change = self.split(np.nan_to_num(values))
        return ClassChanges(self.unit, self.label, change, np.zeros(size) if slope is None else slope)


@dataclass(frozen=True)
class ClassChanges:
    """A class's value changes by `slope` times the weight that leaves, plus `excess` if the unit touches it."""

    unit: Array
    label: Array
    excess: Array
    slope: Array

    @classmethod
    def weighted_sum(cls, terms: Sequence[ClassChanges], weights: Sequence[float]) -> ClassChanges:
        unit, label = np.concatenate([x.unit for x in terms]), np.concatenate([x.label for x in terms])
        groups, examples = number_rows([unit, label])
        excesses = np.concatenate([x.excess * weight for x, weight in zip(terms, weights, strict=True)])
        slope = np.dot(weights, [x.slope for x in terms])
        return cls(unit[examples], label[examples], np.bincount(groups, excesses, len(examples)), slope)

    def minus(self, other: ClassChanges) -> ClassChanges:
        return self.weighted_sum([self, other], [1, -1])

    def of_class(self, index: int, units: Units, divisor: float) -> Array:
        """The change in one class's value when each unit leaves."""
        own = self.label == index
        excess = np.bincount(self.unit[own], self.excess[own], len(units.removed)) / divisor
        return excess + self.slope[index] * units.removed  # type: ignore[no-any-return]

    def sums(self, units: Units, divisor: float) -> tuple[Array, Array]:
        """For each class, the sum over units of its changes, and of their squares."""
        size, many, removed = len(self.slope), units.multiplicity, units.removed
        excess = self.excess / divisor
        own = many[self.unit] * excess
        total = self.slope * (many @ removed) + np.bincount(self.label, own, size)
        crossed = own * (excess + 2 * self.slope[self.label] * removed[self.unit])
        squares = self.slope**2 * (many @ removed**2) + np.bincount(self.label, crossed, size)
        if units.stratified:
            squares += total * total / units.size - self._between_strata(units, own)
        return total, squares

    def _between_strata(self, units: Units, own: Array) -> Array:
        """The part of the squares that each stratum's mean change accounts for, which fixed totals take away."""
        assert units.strata is not None
        rows, weights = np.bincount(units.strata, units.rows), np.bincount(units.strata, units.table.mass)
        groups, examples = number_rows([self.label, units.strata[self.unit]])
        label, stratum, excess = self.label[examples], units.strata[self.unit[examples]], np.bincount(groups, own)
        crossed = share(excess * (excess + 2 * self.slope[label] * weights[stratum]), rows[stratum])
        return self.slope**2 * share(weights**2, rows).sum() + np.bincount(label, crossed, len(self.slope))  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Moves:
    """A faster jackknife for many unweighted cells, exact but for terms that vanish as the cells grow.

    A row moves each class that it touches in one of three ways. Each way is worked out once, and once for all
    the classes with equal counts; a cell's change is then the sum of its moves.
    """

    cells: Cells
    scale: float

    @cached_property
    def kinds(self) -> tuple[Array, Array]:
        """Classes with equal counts are one kind. Gives the kind of each class, and a class of each kind."""
        k = self.cells.counts
        traits = [k.tp, k.fn, k.fp, *([] if k.included.all() else [k.included])]
        traits += [np.unique(k.importance, return_inverse=True)[1]] if np.ndim(k.importance) else []
        return number_rows([trait.astype(np.int64) for trait in traits])

    @cached_property
    def leave_one_out(self) -> LeaveOneOut:
        """Its units are the moves: each outcome for each kind of class, and a last one that touches no class."""
        kind, examples = self.kinds
        merged, size = self.cells.counts.of_classes(examples), len(examples)
        way = np.repeat([HIT, MISS, FALSE_ALARM], size)
        losses = _losses(self.scale, way)
        removed = np.full(3 * size + 1, self.scale)
        label, copies = np.tile(np.arange(size), 3), np.bincount(kind).astype(float)
        return LeaveOneOut(merged, np.arange(3 * size), label, losses[0], losses[1], losses[2], removed, copies)

    @cached_property
    def _made(self) -> tuple[Array, Array]:
        """With one label a row, each cell's two moves. With several, each touch's cell and move."""
        kind, size, cells = self.kinds[0], len(self.kinds[1]), self.cells
        if not cells.sample.task.has_class_matrix:
            return cells.touches.cell, cells.touches.outcome.astype(np.intp) * size + kind[cells.touches.label]
        kind, hits = kind.astype(np.int32), cells.right.nonzero()[0]
        first, second = (kind + size).take(cells.truth), (kind + 2 * size).take(cells.pred)
        first[hits] -= size
        second[hits] = 3 * size
        return first, second

    def sums(self, changes: Array) -> list[tuple[float, float]]:
        """For each row of `changes`, which has a metric's change for each move: the sum over rows of their changes,
        and of the squares. One label a row.

        The margins say how often each move is made. Only the product of a wrong row's two moves needs the cells.
        """
        merged, cells = self.leave_one_out, self.cells
        k, size = merged.counts, len(merged.counts.tp)
        moves = changes[:, :-1].copy()
        moves[:, 2 * size :] -= changes[:, -1:]
        made = (np.array([k.tp, k.fn, k.fp]) * merged.copies).ravel()
        totals, squares = np.einsum("mi,i->m", moves, made), np.einsum("mi,mi,i->m", moves, moves, made)
        misses, alarms = moves[:, size : 2 * size], moves[:, 2 * size :]
        crossing = np.flatnonzero(alarms.any(axis=1))
        columns = (
            for_kernel(cells.truth),
            for_kernel(cells.pred),
            for_kernel(cells.table.count),
            for_kernel(self.kinds[0]),
        )
        for start in range(0, len(crossing), CROSSED_LANES):
            chosen, tables = crossing[start : start + CROSSED_LANES], np.zeros((2, size, CROSSED_LANES))
            tables[:, :, : len(chosen)] = misses[chosen].T, alarms[chosen].T
            squares[chosen] += 2 * kernel.crossed_sums(*columns, tables[0], tables[1])[: len(chosen)]
        return list(zip(totals.tolist(), squares.tolist(), strict=True))

    def by_cell(self, changes: Array) -> Array:
        """From the change for each move, the change when one row leaves each cell."""
        further = changes - changes[-1]
        if not self.cells.sample.task.has_class_matrix:
            return np.bincount(self._made[0], further.take(self._made[1]), len(self.cells.table)) + changes[-1]  # type: ignore[no-any-return]
        result = changes.take(self._made[0])
        result += further.take(self._made[1])
        return result
