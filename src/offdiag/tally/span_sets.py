"""What a tally keeps of a sentence: the types in each pair of aligned spans, and whether their boundaries agree.

The truth is kept as the pairs that a perfect model would make. So a sentence is wholly right just where its two keys
are equal, as a row of any other task is.
"""

from __future__ import annotations

import numpy as np

from offdiag.arrays import Array, offsets_of
from offdiag.errors import InputError
from offdiag.inputs.label_sets import LabelSets
from offdiag.tally.alignment import NO_SPAN

# A pair is packed into 31 bits: two types, each plus one, and whether it is shifted.
MOST_TYPES = 2**15 - 1
KINDS = ("found", "wrong type", "wrong boundary", "missed", "spurious")
FOUND, WRONG_TYPE, WRONG_BOUNDARY, MISSED, SPURIOUS = range(len(KINDS))


def kinds_of(true: Array, pred: Array, shifted: Array) -> Array:
    """Each pair's place in KINDS."""
    cases = [true == NO_SPAN, pred == NO_SPAN, shifted, true != pred]
    return np.select(cases, [SPURIOUS, MISSED, WRONG_BOUNDARY, WRONG_TYPE], FOUND)


class SpanSets(LabelSets):
    """Each set is a sentence, and each member a packed pair of spans. Members may repeat."""

    @classmethod
    def of_pairs(cls, sentence: Array, true: Array, pred: Array, shifted: Array, count: int) -> SpanSets:
        """From pairs in any order."""
        if max(true.max(initial=0), pred.max(initial=0)) >= MOST_TYPES:
            raise InputError(f"The spans have over {MOST_TYPES:,} types, which is the limit. Merge the rare ones.")
        packed = sentence.astype(np.int64) << 32 | (true.astype(np.int64) + 1) << 16 | (pred + 1) << 1 | shifted
        packed.sort()
        return cls(offsets_of(np.bincount(sentence, minlength=count)), packed.astype(np.int32))

    def unpacked(self) -> tuple[Array, Array, Array]:
        """Each member's true type, its predicted type, and whether it is shifted."""
        return (self.members >> 16) - 1, (self.members >> 1 & MOST_TYPES) - 1, (self.members & 1).astype(bool)

    def types(self) -> Array:
        """Every type that occurs."""
        both = np.concatenate(self.unpacked()[:2])
        return np.bincount(both[both != NO_SPAN]).nonzero()[0]

    def take(self, chosen: Array) -> SpanSets:
        sets = super().take(chosen)
        return SpanSets(sets.offsets, sets.members)

    def recoded(self, lookup: Array) -> SpanSets:
        true, pred, shifted = self.unpacked()
        lookup = np.append(lookup, NO_SPAN).astype(np.int64)
        return SpanSets.of_pairs(self.owners(), lookup[true], lookup[pred], shifted, len(self))
