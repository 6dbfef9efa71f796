"""Seeded resamples of a tally's entries or clusters."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from offdiag.arrays import Array, share
from offdiag.intervals.units import Units
from offdiag.tally.sample import Sample
from offdiag.tally.table import Table

SEED = 20_260_101
RESAMPLES = 1000


def in_fixed_order(sample: Sample, name: str) -> Sample:
    """The sample with one table's entries sorted, so that seeded draws do not depend on the order of the rows."""
    table = sample.raw(name)
    columns = [*table.keys.values(), table.count, table.mass]
    columns += [x if x.ndim == 1 else x @ np.arange(1, x.shape[1] + 1) for x in table.values.values()]
    return replace(sample, counted={name: table.take(np.lexsort(columns))})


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


def resamples(sample: Sample, name: str) -> Iterator[Sample]:
    sample = in_fixed_order(sample, name)
    units, random = Units(sample.raw(name)), np.random.default_rng(SEED)
    draws = max(1, round(units.size))
    for _ in range(RESAMPLES):
        factors = share(random.multinomial(draws, units.multiplicity / units.size), units.multiplicity)
        yield with_factors(sample, name, factors[units.cluster] if units.clustered else factors * (units.size / draws))
