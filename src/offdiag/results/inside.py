"""What share of a model's errors a roll-up forgives, because they stay inside a group."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from offdiag.arrays import Array
from offdiag.intervals.designs import analysis_of
from offdiag.intervals.estimate import Estimate
from offdiag.metrics.cells import Cells
from offdiag.metrics.kinds import CellRatio
from offdiag.tally.rollup import Rollup, rollup_behind
from offdiag.tally.sample import Sample

if TYPE_CHECKING:
    from offdiag.results.report import Report


def whole_rollup(sample: Sample) -> Rollup | None:
    """The roll-up behind a sample. A slice shares the classes of the whole, but not its fine counts."""
    rollup = rollup_behind(sample)
    return rollup if rollup is not None and rollup.state.n == sample.state.n else None


def errors_inside(sample: Sample) -> Estimate | None:
    rollup = whole_rollup(sample)
    if rollup is None:
        return None
    if sample.corrected:
        return Estimate(math.nan, reason="it needs a true label on every row")
    return analysis_of(rollup.fine(sample.models)).estimate(_share_inside(rollup.of_key))


def _share_inside(group_of: Array) -> CellRatio:
    def formula(cells: Cells, removed: Array) -> tuple[float, Array, float]:
        wrong, mass = ~cells.right, cells.table.mass
        inside = wrong & (group_of[cells.truth] == group_of[cells.pred])
        errors, forgiven = mass[wrong].sum(), mass[inside].sum()
        if not errors:
            return math.nan, removed, 1.0
        errors_after = errors - removed * wrong
        after = np.where(errors_after > 1e-12 * errors, (forgiven - removed * inside) / errors_after, np.nan)
        return forgiven / errors, after, mass.sum() / errors

    meaning = "The share of the errors that stay inside a group."
    return CellRatio(name="errors_inside", meaning=meaning, formula=formula, undefined="there are no errors to share")


@dataclass(frozen=True)
class Merged:
    """What a report says about the roll-up that made it."""

    # How many classes were merged into how many groups, less any that are ignored.
    classes: int
    groups: int
    errors_inside: Estimate
    # The labels of each group's classes.
    members: dict[Any, list[Any]]

    def to_dict(self) -> dict[str, Any]:
        groups = [{"label": label, "classes": members} for label, members in self.members.items()]
        return {"errors_inside": self.errors_inside.to_dict(), "groups": groups}


def merged_in(report: Report) -> Merged | None:
    sample = report._sample
    rollup, inside = whole_rollup(sample), report.errors_inside
    if rollup is None or inside is None:
        return None
    members: dict[Any, list[Any]] = {label: [] for label in rollup.labels if label not in sample.options.ignore}
    for at, group in enumerate(rollup.groups[rollup.codes].tolist()):
        members.get(group, []).append(rollup.classes.label(at))
    return Merged(sum(map(len, members.values())), len(members), inside, members)
