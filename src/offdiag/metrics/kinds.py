"""The kinds of metric. Each kind says what its formula takes; intervals are written once for each kind."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from offdiag.arrays import Array
from offdiag.metrics.cells import Cells
from offdiag.metrics.counts import Counts, Sizes, Total
from offdiag.tally.tasks import Task

Average = Literal["macro", "micro", "weighted", "custom", "samples", "ovo"]
OVER_CLASSES: tuple[Average, ...] = ("macro", "micro", "weighted", "custom")


@dataclass(frozen=True, eq=False, kw_only=True)
class Metric:
    name: str
    meaning: str
    # Its other names; and, where it was asked for by one of them, its main name.
    aliases: tuple[str, ...] = ()
    alias_of: str | None = None
    built_in: bool = True
    low: float = 0.0
    high: float = 1.0
    higher_is_better: bool = True
    # False where neither way is better. Such a metric is sorted as a score is, but never judged.
    has_direction: bool = True
    # "labels", or the facet of the scores that it reads.
    needs: str = "labels"
    # An option that must be given.
    option: Literal["costs", "class_weight", "unknown"] | None = None
    # The kind of task that it applies to.
    suits: type = Task
    # Why the value can be NaN.
    undefined: str = "its formula divides by zero on these rows"
    # Whether it averages over classes, and so leans on the smallest.
    class_average: bool = False
    # Whether the order of the classes matters to it.
    ordinal: bool = False
    # The suffixes that it takes. A metric has some only if it has a value for each class.
    averages: tuple[Average, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassRatio(Metric):
    """For each class, a part over a whole. The whole is also the number of rows that the value rests on."""

    formula: Callable[[Counts], tuple[Array, Array]]
    # Successes and trials, if the metric is a rising function of a plain proportion; and that function.
    proportion: Callable[[Counts], tuple[Array, Array]] | None = None
    from_proportion: Callable[[float], float] = float
    # Whether it reads the true negatives, of which spans have none.
    needs_negatives: bool = False
    averages: tuple[Average, ...] = (*OVER_CLASSES, "samples")

    def values(self, counts: Counts) -> Array:
        part, whole = self.formula(counts)
        if type(whole) is np.ndarray and whole.size and whole.item(whole.argmin()) > 0:
            # A plain division costs a fraction of a masked one.
            return np.divide(part, whole, dtype=float)
        return np.divide(part, whole, out=np.full(np.shape(whole), np.nan), where=whole > 0)  # type: ignore[no-any-return]


@dataclass(frozen=True, eq=False, kw_only=True)
class Summed(Metric):
    """A function of sums over the classes."""

    formula: Callable[[Counts, Total], Any]
    # About how far one row can move the value. It keeps an interval open when no error has been seen.
    step: Callable[[Sizes], float]
    # The lowest value that the margins allow, if that is above `low`.
    floor: Callable[[Counts, Total], float] | None = None
    # The ratio that this averages, and how.
    of: tuple[ClassRatio, Average] | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class CellMean(Metric):
    """The mean over rows of a number that follows from a row's truth and prediction."""

    formula: Callable[[Cells], Array]
    # The range of that number, where the options decide it.
    bounds: Callable[[Cells], tuple[float, float]] | None = None
    # Whether that number is a mean over the row's labels. A row then counts by how many of them are known.
    over_labels: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class CellRatio(Metric):
    """Any other function of the matrix. It gives its value, its value less some weight from each cell, and
    how many times further than accuracy one row can move it."""

    formula: Callable[[Cells, Array], tuple[float, Array, float]]


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoreMean(Metric):
    """The mean over rows of a function of the facet that it needs."""

    formula: Callable[[Array], Array]


@dataclass(frozen=True, eq=False, kw_only=True)
class TopLabels(Metric):
    """The mean over rows of a share that follows from a row's k highest scores. A row with no whole is left out."""

    k: int
    # From the true labels among the highest, how many the highest are, and all the true labels: a part and a whole.
    formula: Callable[[Array, Array, Array], tuple[Array, Array]]
    needs: str = "top_labels"


@dataclass(frozen=True)
class Ranked:
    """A ranking metric's value, and how it changes for each unit of weight that leaves a slot."""

    value: float
    # Gives the slopes of the negative and the positive side. A resample needs only the value.
    slopes: Callable[[], tuple[Array, Array]]


@dataclass(frozen=True, eq=False, kw_only=True)
class Ranking(Metric):
    """For each class, a function of the negative and positive weight in each slot of rising, tied scores."""

    # The last argument is the weight of a typical row.
    formula: Callable[[Array, Array, float], Ranked]
    # The most that the value can fall and rise when the order within each slot is not known.
    slack: Callable[[Array, Array], tuple[float, float]]
    # Whether it is a mean over pairs of one positive and one negative, which DeLong's variance suits.
    pairwise: bool = False
    needs: str = "ranking"
    averages: tuple[Average, ...] = OVER_CLASSES


@dataclass(frozen=True, eq=False, kw_only=True)
class RankingAverage(Metric):
    of: tuple[Ranking, Average]
    needs: str = "ranking"


@dataclass(frozen=True, eq=False, kw_only=True)
class Calibration(Metric):
    bins: int
    needs: str = "calibration"


@dataclass(frozen=True, eq=False, kw_only=True)
class UserMetric(Metric):
    """A user's function of the matrix or the rows. Its interval comes from calling it again on fewer rows."""

    function: Callable[..., Any]
    parameters: tuple[str, ...]
