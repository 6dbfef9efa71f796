"""The pass that counts every condition, and every pair of features' levels."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

from offdiag.arrays import Array
from offdiag.diagnosis.blocks import Block
from offdiag.diagnosis.features import Feature, Levelled
from offdiag.kernels import kernel
from offdiag.kernels.threads import spread_out

# Features are counted in bundles with up to so many combinations of levels. One table for two bundles
# holds all the pairs between them, which spares most passes over the rows, and still fits in the cache.
BUNDLE_LEVELS = 230


@dataclass(frozen=True)
class Tables:
    """Each array starts with an axis for the sums that a block has: weight, weighted loss and squared weight."""

    rows: int
    total: Array
    # For each feature that is not paired, a sum for each condition.
    alone: Sequence[Array]
    # For each pair of bundles, sums for each combination of their levels: or just the right and the wrong rows.
    together: Mapping[tuple[int, int], Array]

    def __add__(self, other: Tables) -> Tables:
        alone = [ours + theirs for ours, theirs in zip(self.alone, other.alone, strict=True)]
        together = {pair: table + other.together[pair] for pair, table in self.together.items()}
        return Tables(self.rows + other.rows, self.total + other.total, alone, together)

    def __iadd__(self, other: Tables) -> Tables:
        """In place, since the tables are large enough for making new ones to show."""
        for pair, table in self.together.items():
            table += other.together[pair]
        alone = [ours + theirs for ours, theirs in zip(self.alone, other.alone, strict=True)]
        return Tables(self.rows + other.rows, self.total + other.total, alone, self.together)


@dataclass(frozen=True)
class TableCounter:
    alone: Sequence[Feature]
    bundles: Sequence[Sequence[Levelled]]

    @classmethod
    def of(cls, alone: Sequence[Feature], paired: Sequence[Levelled], rows: int) -> TableCounter:
        # Tables far larger than the rows would cost more to clear than to fill.
        most = min(BUNDLE_LEVELS, (rows / 10) ** 0.5)
        bundles: list[list[Levelled]] = []
        for feature in paired:
            fitting = (bundle for bundle in bundles if _size(bundle) * feature.size <= most)
            if (bundle := next(fitting, None)) is None:
                bundles.append(bundle := [])
            bundle.append(feature)
        # A lone bundle is counted beside an empty one.
        return cls(alone, bundles if len(bundles) != 1 else [*bundles, []])

    def __call__(self, block: Block) -> Tables:
        sizes = list(map(_size, self.bundles))
        codes = spread_out(partial(_codes, block=block), self.bundles, len(block.loss) * len(block.columns))
        if not block.amounts and block.loss.dtype == bool:
            rows = slice(None) if block.bearing is None else block.bearing
            count = partial(_right_and_wrong, [own[rows] for own in codes], sizes, block.loss[rows].view(np.uint8))
        else:
            is_weighted = "square" in block.amounts or block.bearing is not None
            count = partial(_summed, codes, sizes, block.sums if is_weighted else block.sums[:2])
        pairs = list(combinations(range(len(codes)), 2))
        together = dict(zip(pairs, spread_out(count, pairs, len(block.loss) * len(pairs) // 8), strict=True))
        alone = [feature.sums(block.columns[feature.column], block.sums) for feature in self.alone]
        return Tables(block.rows, block.sums.sum(axis=1), alone, together)

    def pairs(self, tables: Tables) -> Iterator[tuple[Levelled, Levelled, Array]]:
        """Each pair of features, with the sums for each level of the first and of the second."""
        for (first, second), table in tables.together.items():
            features = [*self.bundles[second], *self.bundles[first]]
            table = _with_three_sums(table).reshape(3, *(feature.size for feature in features))
            split = len(self.bundles[second])
            for one, other in combinations(range(len(features)), 2):
                # A pair within a bundle is in several tables, and is taken from one of them.
                within_first, within_second = one >= split, other < split
                if (within_first and (first, second) != (0, 1)) or (within_second and first != 0):
                    continue
                yield features[one], features[other], np.einsum(table, list(range(table.ndim)), [0, one + 1, other + 1])


def _right_and_wrong(codes: Sequence[Array], sizes: Sequence[int], wrong: Array, pair: tuple[int, int]) -> Array:
    first, second = pair
    table = np.zeros((2, sizes[second], sizes[first]), np.int64)
    kernel.count_levels(codes[first], codes[second], wrong, table)
    return table


def _summed(codes: Sequence[Array], sizes: Sequence[int], sums: Array, pair: tuple[int, int]) -> Array:
    first, second = pair
    cells = np.multiply(codes[second], sizes[first], dtype=np.intp) + codes[first]
    return np.array([np.bincount(cells, amount, sizes[first] * sizes[second]) for amount in sums])


def _with_three_sums(table: Array) -> Array:
    if table.dtype.kind == "i":
        rows = table.sum(axis=0)
        return np.array([rows, table[1], rows], float)
    # Without weights, the squared weights are the weights.
    return table if len(table) == 3 else table[[0, 1, 0]]


def _size(bundle: Sequence[Levelled]) -> int:
    return int(np.prod([feature.size for feature in bundle]))


def _codes(bundle: Sequence[Levelled], block: Block) -> Array:
    codes = np.zeros(len(block.loss), np.uint8)
    for feature in bundle:
        codes = codes * np.uint8(feature.size) + feature.levels(block.columns[feature.column])
    return codes
