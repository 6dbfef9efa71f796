"""Whether probabilities are too sure or too unsure. A report's note and a diagnosis share this test."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array, largest
from offdiag.errors import worded
from offdiag.intervals.analysis import Analysis
from offdiag.intervals.share_tests import Share
from offdiag.intervals.units import Units
from offdiag.kernels.threads import row_blocks
from offdiag.lazy import cached_property
from offdiag.results.curves import class_scores
from offdiag.tally.binning import confidence_bins, edges_for
from offdiag.tally.scored import sigmoid

# The most often that calibrated probabilities get the note, whatever the level of the intervals.
FALSE_ALARMS = 0.01
# A smaller gap between what is stated and what happens, as a share of all the rows, is worth no remark.
NOTABLE_GAP = 0.02
# Probabilities can be right on average, yet too high in one range and too low in another.
RANGES = 5
LABELS_LOOKED_AT = 5


@dataclass(frozen=True)
class Stated:
    """For each entry, the probability that the model gave to something, and whether it happened."""

    # The two are the same array, unless only the probability's bin is known.
    low: Array
    high: Array
    happened: Array
    units: Units
    # Whether it speaks for one class against the rest, and not for the model's own answer.
    of_one_class: bool
    # The position of the label, where each is a yes or no of its own.
    label: int | None = None

    @cached_property
    def _affirmed(self) -> Array:
        """Where the likeliest answer is that it happens."""
        if not self.of_one_class:
            return np.ones(len(self.low), bool)
        return self.low > 0.5 if self.label is None else self.low >= 0.5

    @cached_property
    def wrong(self) -> Array:
        return self.happened != self._affirmed  # type: ignore[no-any-return]

    @cached_property
    def doubt(self) -> Array:
        """The chance that the model gave its likeliest answer of being wrong; for a bin, the most that it can be."""
        if self.low is self.high and self.of_one_class:
            # The lesser of the two chances, found without a second array as long as the rows.
            against = 1 - self.low
            return np.minimum(against, self.low, out=against)  # type: ignore[no-any-return]
        return np.where(self._affirmed, 1 - self.low, self.high)

    @property
    def least_doubt(self) -> Array:
        return self.doubt if self.low is self.high else np.where(self._affirmed, 1 - self.high, self.low)

    def mean(self, values: Array, chosen: Array | None = None) -> float:
        mass = self.units.table.mass if chosen is None else self.units.table.mass * chosen
        return float(np.einsum("i,i", mass, values) / (mass.sum() or 1))

    def share(self, events: Array, chosen: Array | None = None) -> Share:
        """The share of the chosen rows that are events, to be tested against the mean of their probabilities.

        Rows with unequal chances vary less than a binomial with their mean (Hoeffding), so its tail is safe.
        """
        chosen = np.ones(len(events), bool) if chosen is None else chosen
        return Share.of(self.units, events & chosen, chosen)


def stated_by(analysis: Analysis, labels: Iterable[int]) -> Iterator[Stated]:
    """What the last model states, if it gives probabilities: once, or if multilabel for each of `labels`."""
    sample = analysis.sample
    model = sample.models[-1]
    kind, multilabel = sample.layout.models[model].kind, sample.task.decides_each_label
    if "calibration" in sample.facets(model) and not multilabel:
        stated, happened, units = analysis.scores[model].calibration
        yield Stated(
            stated, stated, happened, units, sample.classes.positive_label is not None and kind != "confidence"
        )
    elif multilabel and kind in ("proba", "logits"):
        for at in labels:
            floors, hit, table = class_scores(analysis, at)
            low = high = _probabilities(floors, kind)
            if sample.options.bins is not None:
                edges = np.append(edges_for(sample.options.bins, kind), 1 if kind == "proba" else np.inf)
                high = _probabilities(edges[edges.searchsorted(floors, "right").clip(max=len(edges) - 1)], kind)
            yield Stated(low, high, hit, Units(table), True, at)


def _probabilities(scores: Array, kind: str) -> Array:
    return sigmoid(scores) if kind == "logits" else scores.astype(float).clip(0, 1)


def most_mistaken(analysis: Analysis, eligible: Array, most: int) -> list[int]:
    """Of several labels, those with scores that have the most errors."""
    sample, counts = analysis.sample, analysis.cells.counts
    scored = np.isin(np.arange(len(eligible)), list(map(sample.classes.find, sample.score_columns(sample.models[-1]))))
    errors = (counts.fn + counts.fp) * (scored & eligible)
    return [at for at in largest(errors, most).tolist() if errors[at] > 0]


def sureness_notes(analysis: Analysis) -> Iterator[str]:
    """At most one note. It is not for runs or a judge, where an entry is not one model's answer to a known truth."""
    sample = analysis.sample
    kind, multilabel = sample.layout.models[sample.models[-1]].kind, sample.task.decides_each_label
    if kind in (None, "scores") or sample.layout.has_runs or sample.layout.judged or not sample.state.n:
        return
    # Any label could have been among those looked at.
    tail = FALSE_ALARMS / (len(sample.score_columns(sample.models[-1])) if multilabel else 1)
    labels = most_mistaken(analysis, sample.classes.included, LABELS_LOOKED_AT) if multilabel else []
    for stated in stated_by(analysis, labels):
        if fault := _fault_overall(stated, tail / 2) or _fault_in_a_range(stated, tail / 2 / RANGES):
            of_label = "" if stated.label is None else f" for label {sample.classes.short_name(stated.label)}"
            remedy = worded("od.calibrate", "`offdiag calibrate`")
            yield f"The probabilities{of_label} are {fault}. To mend them, see {remedy}."
            return


def _fault_overall(stated: Stated, tail: float) -> str | None:
    wrong, most, least = (stated.mean(x) for x in (stated.wrong, stated.doubt, stated.least_doubt))
    # Where mistakes are rare, twice as many as promised is notable too.
    if wrong > min(most + NOTABLE_GAP, 2 * most):
        fault, promised, is_clear = "too sure", most, stated.share(stated.wrong).is_above(most, tail)
    elif wrong < least - NOTABLE_GAP:
        fault, promised, is_clear = "too unsure", least, stated.share(~stated.wrong).is_above(1 - least, tail)
    else:
        return None
    size = (
        f"they expect the likeliest answer to be wrong in {_percent(promised)} of rows, and it is in {_percent(wrong)}"
    )
    return f"{fault}: {size}" if is_clear else None


def _fault_in_a_range(stated: Stated, tail: float) -> str | None:
    mass, where, gaps = stated.units.table.mass, np.empty(len(stated.low), np.int8), np.zeros(RANGES)
    # A block at a time, so that no product is as long as the input.
    for block in row_blocks(len(where), 8):
        where[block] = confidence_bins(stated.low[block], RANGES)
        gaps += np.bincount(where[block], mass[block] * (stated.happened[block] - stated.low[block]), RANGES)
    gaps /= mass.sum()
    for at in (at for at in np.argsort(-np.abs(gaps)) if abs(gaps[at]) > NOTABLE_GAP):
        chosen, too_low = where == at, bool(gaps[at] > 0)
        promised = stated.mean(stated.high if too_low else stated.low, chosen)
        events, allowed = (stated.happened, promised) if too_low else (~stated.happened, 1 - promised)
        if stated.share(events, chosen).is_above(allowed, tail):
            return (
                f"too {'low' if too_low else 'high'} between {at / RANGES:.0%} and {(at + 1) / RANGES:.0%}: there they "
                f"state {_percent(promised)} on average, and {_percent(stated.mean(stated.happened, chosen))} come true"
            )
    return None


def _percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.001 or share == 0 else f"{share:.3%}" if share >= 1e-5 else "under 0.001%"
