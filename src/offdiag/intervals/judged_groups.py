"""One metric in one slice, where a judge stands in for most true labels."""

from __future__ import annotations

from offdiag.intervals.groups import Group
from offdiag.intervals.limits import Limits
from offdiag.lazy import cached_property
from offdiag.metrics.kinds import ClassRatio


class JudgedGroup(Group):
    """A slice whose limits come from its own true labels."""

    @cached_property
    def rows(self) -> float:
        """The true labels that the value rests on."""
        counts = self.analysis.cells.row_counts
        return float(self.metric.formula(counts)[1][self.index] if isinstance(self.metric, ClassRatio) else counts.n)

    def reach(self, alpha: float) -> Limits:
        estimate = self.analysis.estimate(self.metric, self.index, 1 - alpha)
        floor, ceiling = self.influence.bounds
        rare = self.unjudged_share and self.unjudged_share * (ceiling - floor)
        return self.value - max(floor, estimate.low - rare), min(ceiling, estimate.high + rare) - self.value
