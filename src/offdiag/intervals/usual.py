"""The metrics that every report shows, worked out together. tests/laws holds them equal to their formulas."""

from __future__ import annotations

from offdiag.arrays import for_kernel
from offdiag.kernels import kernel
from offdiag.metrics.averages import averaged
from offdiag.metrics.cells import Cells
from offdiag.metrics.kinds import Average, Summed
from offdiag.metrics.overall import balanced_accuracy, kappa, mcc
from offdiag.metrics.per_class import f1, precision, recall

# Below this many rows, the kernel's products of counts are exact.
MOST_ROWS = 2**26
_AVERAGES: tuple[Average, ...] = ("macro", "weighted")
_MEANS = [averaged(base, how) for how in _AVERAGES for base in (precision, recall, f1)]
# In the kernel's order.
USUAL = (balanced_accuracy, mcc, kappa, *(mean for mean in _MEANS if isinstance(mean, Summed)))


def _identity(metric: Summed) -> object:
    """An alias shares this with its metric, and a user's metric of the same name does not."""
    return (metric.of[0].formula, metric.of[1]) if metric.of else metric.formula


_PLACES = {_identity(metric): place for place, metric in enumerate(USUAL)}


def usual_place(metric: Summed) -> int | None:
    return _PLACES.get(_identity(metric))


def jackknifed(cells: Cells, *, with_changes: bool) -> list[tuple[float, ...]]:
    """For each of USUAL: its value, step and floor, and the sums over rows of its changes and of their squares.

    The rows are unweighted, with one label each. Without changes, those sums are left at 0.
    """
    k, leaving = cells.counts, slice(None if with_changes else 0)
    columns = for_kernel(cells.truth[leaving]), for_kernel(cells.pred[leaving]), for_kernel(cells.table.count[leaving])
    return kernel.usual_metrics(*columns, k.tp, k.support, k.predicted, cells.sample.classes.included)
