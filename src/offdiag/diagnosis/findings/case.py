"""One model's counts as the findings see them, and a finding before it has its rank."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array
from offdiag.diagnosis.findings.answers import Answered
from offdiag.diagnosis.findings.steps import Step
from offdiag.intervals.analysis import Analysis
from offdiag.intervals.estimate import Estimate, revised
from offdiag.intervals.share_tests import Share
from offdiag.lazy import cached_property
from offdiag.results.decisions import Decisions
from offdiag.results.diagnosis import Kind
from offdiag.results.rereading import Chunk
from offdiag.results.segments import Segment
from offdiag.shortening import one_among
from offdiag.tally.tasks import FALSE_ALARM, HIT, MISS

# Of each kind. Only the costliest few are put to the test, though the allowance is for all.
MOST_LISTED, MOST_TESTED = 3, 12
NAME_WIDTH = 60
# Which of the model's decisions in a chunk lie behind a finding.
Pick = Callable[[Chunk, Decisions], Array]


@dataclass(frozen=True)
class Draft:
    kind: Kind
    subject: str
    text: str
    gain: Estimate
    estimate: Estimate
    p_value: float
    # Positions among the classes.
    classes: tuple[int, ...]
    step: Step
    # Its rows are those that are picked, or the segment's.
    rows: Pick | Segment


class Case:
    """One of the models in an analysis. The arrays have a value for each of its cells."""

    def __init__(self, analysis: Analysis, model: int) -> None:
        self.analysis, self.model, self.sample = analysis, model, analysis.sample
        self.cells, self.units = analysis.labels[model].cells, analysis.labels[model].units
        self.counts, self.alpha = self.cells.counts, 1 - self.sample.options.level
        self.multilabel = self.sample.task.decides_each_label
        # The classes that findings may be about.
        self.eligible = self.sample.classes.included & (np.arange(len(self.sample.classes)) < self.sample.classes.real)
        self.class_count = int(np.count_nonzero(self.counts.support + self.counts.predicted))

    @cached_property
    def answered(self) -> Answered:
        return Answered(*map(self.sample.task.answers, (self.cells.truth, self.cells.pred)))

    @cached_property
    def _outcomes(self) -> Array:
        size = len(self.cells.table)
        if not self.multilabel:
            return np.array([self.cells.right, ~self.cells.right, ~self.cells.right], float)
        touches = self.cells.touches
        return np.bincount(touches.outcome.astype(np.intp) * size + touches.cell, minlength=3 * size).reshape(3, size)

    @property
    def hits(self) -> Array:
        return self._outcomes[HIT]  # type: ignore[no-any-return]

    @property
    def misses(self) -> Array:
        return self._outcomes[MISS]  # type: ignore[no-any-return]

    @property
    def false_alarms(self) -> Array:
        return self._outcomes[FALSE_ALARM]  # type: ignore[no-any-return]

    @cached_property
    def errors(self) -> Array:
        """The wrong decisions in one row."""
        return self.sample.task.errors(self.misses, self.false_alarms)

    @cached_property
    def all_errors(self) -> float:
        return float(self.cells.table.mass @ self.errors)

    def share(self, part: Array, whole: Array) -> Share:
        return Share.of(self.units, part, whole)

    def rows_in(self, mask: Array) -> int:
        return int(self.cells.table.count[mask].sum())

    def name(self, at: int) -> str:
        classes = self.sample.classes
        return one_among(classes.name(at), map(classes.name, range(len(classes))), NAME_WIDTH)

    def titled(self, at: int) -> str:
        """As in "class cat"."""
        return f"{self.sample.task.noun} {self.name(at)}"

    def estimate(self, value: float, low: float, high: float) -> Estimate:
        if self.sample.options.interval is None:
            return Estimate(value)
        return Estimate(value, min(low, value), max(high, value), "adjusted for the search")

    def picked_high(self, share: Share, tests: float) -> Estimate:
        """Picking the highest of many can only make it look higher, so only the lower limit allows for that."""
        return self.estimate(share.value, *share.limits(self.alpha / 2 / tests, self.alpha / 2))

    def picked_low(self, share: Share, tests: float) -> Estimate:
        return self.estimate(share.value, *share.limits(self.alpha / 2, self.alpha / 2 / tests))

    def net_gain(self, share: Share, tests: float) -> Estimate:
        """Errors that would go, less those that would come, which a test has shown to be more than none."""
        low, high = share.ratio_limits(self.alpha / 2 / tests, self.alpha / 2)
        return self.estimate(share.value, max(low, 0.0), high)

    def gain_of_closing(self, wrong: Array, own: Share, rest: Share, tests: float) -> Estimate:
        """If these errors were as rare as the rest's. It moves with their share of all errors, which gives limits."""
        held = self.picked_high(self.share(wrong, self.errors), tests)
        gain, slope = (own.value - rest.value) * own.whole / self.all_errors, 1 + own.whole / rest.whole
        low, high = (gain + slope * (limit - held.value) for limit in (held.low, held.high))
        return self.estimate(gain, max(0.0, low), min(1.0, high))


def complement(estimate: Estimate) -> Estimate:
    """From a rate of errors to the rate of right answers."""
    return revised(estimate, value=1 - estimate.value, low=1 - estimate.high, high=1 - estimate.low)


def picking(where: Callable[[Answered], Array], model: int, *labels: int) -> Pick:
    """The mistakes in the rows that `where` marks; if a row has several, those about `labels`."""

    def pick(chunk: Chunk, made: Decisions) -> Array:
        about = np.isin(made.true, labels) | np.isin(made.pred, labels)
        return made.wrong & about & where(Answered.of(chunk, model))[made.row]

    return pick
