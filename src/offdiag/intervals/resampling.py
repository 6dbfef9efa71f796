"""Seeded resamples of a tally's entries or clusters."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from offdiag.arrays import Array, share
from offdiag.intervals.units import Units
from offdiag.lazy import cached_property
from offdiag.tally.sample import Sample
from offdiag.tally.state import ROWS
from offdiag.tally.table import Table

SEED = 20_260_101
RESAMPLES = 1000
# A batch holds about this many numbers: its resamples times the entries or the classes.
BATCH_VALUES = 1 << 18


def in_fixed_order(sample: Sample, name: str) -> Sample:
    """The sample with one table's entries sorted, so that seeded draws do not depend on the order of the rows."""
    table = sample.raw(name)
    columns = list(table.keys.values())
    # Sums of weights round differently by each route, so they must not decide the order. Cells differ in their keys.
    if name == ROWS or not table.weighted:
        columns += [table.count, table.mass]
        columns += [x if x.ndim == 1 else _as_bytes(x) for x in table.values.values()]
    return replace(sample, counted={name: table.take(np.lexsort(columns))})


def _as_bytes(scores: Array) -> Array:
    """Each row of a matrix as one key, which is the same in any precision and on any machine."""
    return np.ascontiguousarray(scores, ">f8").view(f"S{8 * scores.shape[1]}")[:, 0]


def with_factors(sample: Sample, name: str, factors: Array) -> Sample:
    """The sample with each entry of one table multiplied by its factor."""
    table = sample.raw(name)
    if table.weighted:
        scaled = {"weight": table.mass * factors, "square": table.square * factors}
    else:
        scaled = {"count": np.rint(table.count * factors).astype(np.int64)}
        if sample.layout.image_key:
            # An image that is drawn twice must count twice, and not as one of twice the size.
            scaled["drawn_from"] = table.count
    return replace(sample, counted={name: Table(table.keys, {**table.values, **scaled})})


@dataclass(frozen=True)
class Resamples:
    """A batch of resamples of one table."""

    sample: Sample
    name: str
    # A row for each resample, with what each entry of the table is multiplied by.
    factors: Array

    def samples(self) -> Iterator[Sample]:
        return (with_factors(self.sample, self.name, own) for own in self.factors)

    @cached_property
    def mass(self) -> Array:
        """What each entry counts for in each of `samples`."""
        sample, table = self.sample, self.sample.raw(self.name)
        if sample.options.prevalence is not None:
            return np.array([(own.rows if self.name == ROWS else own.cells).mass for own in self.samples()])
        if not table.amounts:
            return self.factors
        return self.factors * table.mass if table.weighted else np.rint(self.factors * table.mass)


def resamples(sample: Sample, name: str) -> Iterator[Resamples]:
    """All RESAMPLES of them, the same at every call. The sample must be `in_fixed_order`."""
    units, random = Units(sample.raw(name)), np.random.default_rng(SEED)
    # The last digits of a sum of weights depend on the rows' order, and they could change every draw.
    multiplicity = units.multiplicity.astype(np.float32).astype(np.float64)
    total, all_single = float(multiplicity.sum()), bool((multiplicity == 1).all())
    draws = max(1, round(total))
    size = max(1, BATCH_VALUES // max(len(units.table), len(sample.classes)))
    for start in range(0, RESAMPLES, size):
        count = min(size, RESAMPLES - start)
        if all_single:
            # Several times faster than the multinomial, which draws a binomial for each unit.
            factors = np.empty((count, draws))
            for own in factors:
                own[:] = np.bincount(random.integers(draws, size=draws), minlength=draws)
        else:
            drawn = random.multinomial(draws, multiplicity / total, count)
            factors = share(drawn, multiplicity) * (total / draws)
        yield Resamples(sample, name, factors.take(units.cluster, axis=1) if units.clustered else factors)
