"""The calibration of multilabel probabilities. All known cells are pooled, and a row's cells stay together."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array, share
from offdiag.intervals.units import Influence, Units, mean_influence
from offdiag.kernels.threads import row_blocks
from offdiag.lazy import cached_property
from offdiag.tally.binning import confidence_bins
from offdiag.tally.scored import Scored
from offdiag.tally.table import number_rows


@dataclass(frozen=True)
class BinnedLabels:
    """Each row's known labels in bins of stated probability. The arrays have an entry for each row and filled bin."""

    units: Units
    bins: int
    row: Array
    bin: Array
    # How many labels are there, how many of them are true, and the sums of their p and of their p(1 - p).
    labels: Array
    true: Array
    stated: Array
    promised_variance: Array

    @classmethod
    def of(cls, scored: Scored, units: Units, bins: int) -> BinnedLabels:
        parts = []
        for block in row_blocks(len(scored.values), max(bins, scored.values.shape[1]), 1 << 17):
            known, stated = scored.known(block), scored.probabilities(block)
            places = (np.arange(len(known))[:, None] * bins + confidence_bins(stated, bins))[known]
            labels, stated = np.bincount(places), stated[known]
            filled = labels.nonzero()[0]
            sums = (
                np.bincount(places, x)[filled] for x in (scored.indicator(block)[known], stated, stated - stated**2)
            )
            parts.append((filled // bins + block.start, filled % bins, labels[filled], *sums))
        return cls(units, bins, *map(np.concatenate, zip(*parts, strict=True)))

    def total(self, values: Array, amounts: Array | None = None) -> Array:
        """Each bin's sum over the rows, by their weight or by other `amounts`."""
        return np.bincount(
            self.bin, (self.units.table.mass if amounts is None else amounts)[self.row] * values, self.bins
        )

    def variance(self, surplus: Array) -> Array:
        """Of each bin's total, for values that are centred on 0. The rows or the clusters are independent."""
        if not self.units.clustered:
            return self.total(surplus**2, self.units.table.square)
        groups, examples = number_rows([self.units.cluster[self.row], self.bin])
        sums = np.bincount(groups, self.units.table.mass[self.row] * surplus)
        return np.bincount(self.bin[examples], sums**2, self.bins)

    @cached_property
    def mass(self) -> Array:
        return self.total(self.labels)

    @cached_property
    def observed(self) -> Array:
        return share(self.total(self.true), self.mass)

    def effective_labels(self) -> Array:
        """For each bin, the independent labels whose share would vary as much as the observed one does."""
        square, observed = self.units.table.square, self.observed
        apart = share(self.mass**2, self.total(self.labels, square))
        together = share(self.mass**2, self.total(self.labels**2, square)) / self.units.step_factor
        variance = share(self.variance(self.true - observed[self.bin] * self.labels), self.mass**2)
        return np.minimum(apart, np.where(variance > 0, share(observed * (1 - observed), variance), together))

    def error(self) -> tuple[Influence, Array, Array]:
        """The calibration error; and each bin's signed part of it, with that part's standard error."""
        gaps, whole = self.true - self.stated, self.mass.sum()
        bin_gaps, known = self.total(gaps) / whole, np.bincount(self.row, self.labels)
        values = np.bincount(self.row, gaps * np.where(bin_gaps < 0, -1, 1)[self.bin]) / known
        # A row gets few of its labels badly wrong.
        reach = max(float(np.abs(values).max()), 1 / known.max())
        spread = np.maximum(self.variance(gaps), self.total(self.promised_variance, self.units.table.square))
        return mean_influence(values, self.units.counted_by(known), (0, 1), reach), bin_gaps, np.sqrt(spread) / whole
