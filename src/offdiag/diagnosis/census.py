"""Every value of a column that has few, counted on all the rows. A sample would miss the rare ones."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array
from offdiag.diagnosis.values import NO_TEXT, Values

MOST_NUMBERS = 24
MOST_TEXTS = 1_000
# The first so many cells show which numbers are common.
_GLANCE = 500


@dataclass(frozen=True)
class Census:
    """The rows that have each value."""

    numbers: Counter[float]
    texts: Counter[str]
    missing: int

    @classmethod
    def of(cls, values: Values, counts: Array | None) -> Census | None:
        """None if there are too many values. `counts` is None where each cell is one row."""
        numbers = _count_numbers(values.numbers, counts)
        if numbers is None:
            return None
        texts: Counter[str] = Counter()
        if values.codes is not None:
            each_text = np.bincount(values.codes + 1, counts, len(values.texts) + 1)[1:]
            # A categorical may list texts that no row has.
            used = np.flatnonzero(each_text)
            if len(used) > MOST_TEXTS:
                return None
            texts = Counter({values.texts[at]: int(each_text[at]) for at in used.tolist()})
        rows = len(values) if counts is None else int(counts.sum())
        return cls(numbers, texts, rows - numbers.total() - texts.total())

    def plus(self, other: Census) -> Census | None:
        both = Census(self.numbers + other.numbers, self.texts + other.texts, self.missing + other.missing)
        return both if len(both.numbers) <= MOST_NUMBERS and len(both.texts) <= MOST_TEXTS else None

    def as_values(self, *, categorical: bool) -> tuple[Values, Array]:
        """Each value once, and its rows."""
        texts, numbers, gaps = sorted(self.texts), sorted(self.numbers), int(self.missing > 0)
        each_number = np.array([math.nan] * len(texts) + numbers + [math.nan] * gaps)
        codes = np.array([*range(len(texts)), *[NO_TEXT] * (len(numbers) + gaps)])
        counts = [*map(self.texts.get, texts), *map(self.numbers.get, numbers), *[self.missing] * gaps]
        return Values(each_number, texts, codes if texts else None, categorical), np.array(counts)


def _count_numbers(numbers: Array, counts: Array | None) -> Counter[float] | None:
    """Comparing with a few numbers is much quicker than sorting them all."""
    found: Counter[float] = Counter()
    glanced = np.unique(numbers[:_GLANCE])
    if np.count_nonzero(~np.isnan(glanced)) > MOST_NUMBERS:
        return None
    unseen = ~np.isnan(numbers) if numbers.dtype.kind == "f" else np.ones(len(numbers), bool)
    while unseen.any():
        start = int(unseen.argmax())
        glance = slice(start, start + _GLANCE)
        new = np.unique(numbers[glance][unseen[glance]])
        if len(found) + len(new) > MOST_NUMBERS:
            return None
        for number in new:
            same = numbers == number
            found[float(number)] += int(np.count_nonzero(same) if counts is None else counts[same].sum())
            unseen ^= same
    return found
