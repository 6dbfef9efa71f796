"""Each class's counts within each cluster or image. All that a clustered report needs follows from them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array, for_kernel
from offdiag.inputs.label_sets import LabelSets
from offdiag.kernels import kernel
from offdiag.tally.table import Partition, number_rows
from offdiag.tally.tasks import FALSE_ALARM, HIT, MISS, Touches

# A full table of groups by classes is used while it has at most this many places for each cell. Beyond, sorting pays.
MOST_PLACES_A_CELL = 4


@dataclass(frozen=True)
class GroupCounts:
    """One entry for each class that a group's cells bear on, in order of group and then of class."""

    group: Array
    label: Array
    tp: Array
    fn: Array
    fp: Array
    # The amount whose truth about the class is not known, if any class has some.
    unknown: Array | None = None

    @classmethod
    def of_matrix(cls, groups: Partition, truth: Array, pred: Array, amounts: Array, classes: int) -> GroupCounts:
        """For one label a row, in one pass through a full table."""
        group, truth, pred, amounts = map(for_kernel, (groups.group, truth, pred, amounts.astype(float, copy=False)))
        sums, touched = kernel.group_outcomes(group, truth, pred, amounts, len(groups), classes)
        places = touched.nonzero()[0]
        return cls(*np.divmod(places, classes), *sums.take(places, axis=1))

    @classmethod
    def of_touches(cls, groups: Partition, touches: Touches, amounts: Array, hidden: LabelSets | None) -> GroupCounts:
        """For any task and size. `hidden` holds each cell's labels whose truth is not known."""
        cell, label, known = touches.cell, touches.label, len(touches.cell)
        if hidden is not None:
            cell, label = np.append(cell, hidden.owners()), np.append(label, hidden.members)
        group, amounts = groups.group[cell], amounts[cell]
        entry, examples = number_rows([group, label])
        size = len(examples)
        sums = np.bincount(touches.outcome.astype(np.intp) * size + entry[:known], amounts[:known], 3 * size)
        sums = sums.astype(float, copy=False).reshape(3, size)
        unknown = None if hidden is None else np.bincount(entry[known:], amounts[known:], size)
        return cls(group[examples], label[examples], sums[HIT], sums[MISS], sums[FALSE_ALARM], unknown)
