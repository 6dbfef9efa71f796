"""The bias of an average over classes whose sizes were chosen, as by a stratified split, and not drawn."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from offdiag.arrays import Array, share
from offdiag.intervals.units import SizesLook
from offdiag.metrics.averages import weights_of_classes
from offdiag.metrics.cells import Cells
from offdiag.metrics.counts import Counts
from offdiag.metrics.kinds import Average, ClassRatio
from offdiag.tally.table import number_rows

# Biases add up over the classes while noise averages out. So the shift, in standard errors, is about a quarter of the
# root of sum(1 / size). Below these limits it costs less than a point of coverage.
FEWEST_CLASSES = 20
LEAST_SUM_OF_INVERSES = 0.5
# The variance of the sizes over their mean is near 0 if they were chosen to be equal, and near 1 if rows were drawn
# from equally common classes.
EVEN_DISPERSION = 0.1
DRAWN_DISPERSION = (0.8, 1.25)


def sizes_matter(draws: Array) -> bool:
    """`draws` is the number of independent rows or clusters in each class."""
    sizes = draws[draws > 0]
    return len(sizes) >= FEWEST_CLASSES and float((1 / sizes).sum()) >= LEAST_SUM_OF_INVERSES


def look_of(draws: Array) -> SizesLook:
    sizes = draws[draws > 0]
    dispersion, (least, most) = sizes.var() / sizes.mean(), DRAWN_DISPERSION
    if dispersion <= EVEN_DISPERSION:
        return "chosen"
    return "drawn" if least <= dispersion <= most else "unclear"


@dataclass(frozen=True)
class ChosenSizes:
    """A jackknife in which each row is the mean row of its class. It finds the bias that varying sizes alone cause.

    A row that leaves is, for each class, one of its own, a false alarm or neither. Each way is worked out once.
    """

    counts: Counts
    copies: Array
    # For each of the three ways: the counts afterwards, and how often it happens.
    ways: list[tuple[Counts, Array]]

    @classmethod
    def of(cls, cells: Cells, draws: Array, kinds: tuple[Array, Array] | None) -> ChosenSizes:
        """`kinds` merges classes with equal counts: it gives the kind of each class, and a class of each kind."""
        kind, examples = kinds or (np.arange(len(draws)), np.arange(len(draws)))
        k, copies = cells.counts.of_classes(examples), np.bincount(kind)
        # A class's false alarms leave in pieces of one size, which have the real pieces' sum and sum of squares.
        alarm = share(np.bincount(kind, _squared_alarms(cells, draws)), k.fp * copies)
        row, part = float(k.n / draws.sum()), share(1.0, draws[examples])
        hit, own = k.tp * part, k.support * part
        ways = [
            (_less(k, hit, own, hit, own), draws[examples]),
            (_less(k, 0, 0, alarm, alarm), share(k.fp, alarm)),
            (_less(k, 0, 0, 0, row), k.tn / row),
        ]
        return cls(k, copies, ways)

    def bias(self, base: ClassRatio, how: Average, value: float) -> float:
        """What to add to the jackknife's bias of this average."""

        def pulls(k: Counts) -> Array:
            return (share(*base.formula(k)) - value) * weights_of_classes(k, how)

        before = pulls(self.counts)
        changes = sum(times * (pulls(after) - before) for after, times in self.ways)
        return -float(np.sum(changes * self.copies) / np.sum(weights_of_classes(self.counts, how) * self.copies))


def _squared_alarms(cells: Cells, draws: Array) -> Array:
    """For each class, the sum over all mean rows of the square of the part that is taken for it."""
    truth, pred, amounts = cells.truth, cells.pred, cells.table.mass * ~cells.right
    if len(cells.table.keys) > 2:
        # Clusters or another model split a cell into several entries.
        cell, examples = number_rows([truth, pred])
        truth, pred, amounts = truth[examples], pred[examples], np.bincount(cell, amounts)
    return np.bincount(pred, share(1.0, draws).take(truth) * amounts * amounts, len(draws))


def _less(k: Counts, tp: Array | float, support: Array | float, predicted: Array | float, n: Array | float) -> Counts:
    def left(before: Array, loss: Array | float) -> Array:
        # Rounding must not keep a class alive whose last row has left.
        return np.where(before - loss > 1e-9 * before, before - loss, 0)

    margins = left(k.tp, tp), left(k.support, support), left(k.predicted, predicted)
    return replace(k, tp=margins[0], support=margins[1], predicted=margins[2], n=k.n - n)
