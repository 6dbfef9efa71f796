"""Pairs each true span with at most one predicted span, whatever the order in which they were given."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array, offsets_of
from offdiag.inputs.spans import Spans
from offdiag.tally.table import number_rows

# In place of a span, or of its type, on the side that has none.
NO_SPAN = -1


@dataclass(frozen=True)
class Alignment:
    """Every span is in exactly one pair. A missed or a spurious span is paired with NO_SPAN."""

    sentence: Array
    # Places among the true spans, and among the predicted.
    true: Array
    pred: Array
    true_type: Array
    pred_type: Array
    # Whether the two spans overlap without having the same start and end.
    shifted: Array


def aligned(truth: Spans, pred: Spans) -> Alignment:
    """Equal spans are paired first, then those that differ only in type, and last those that overlap."""
    columns = [np.concatenate([getattr(truth, x), getattr(pred, x)]) for x in ("sentence", "start", "end", "type")]
    sentence, start, end, kind = (column.astype(np.int64, copy=False) for column in columns)
    size, numbers = len(truth.sentence), number_rows(columns)[0]
    # From here on, a span is its place in those columns. Each side is sorted by all four.
    true, said = np.arange(size), np.arange(size, len(numbers))
    partner, taken = np.full(size, NO_SPAN), np.zeros(len(numbers), bool)

    def pair(ours: Array, theirs: Array) -> tuple[Array, Array]:
        """Gives the spans of each side that are still unpaired."""
        partner[true[ours]] = said[theirs]
        taken[true[ours]] = taken[said[theirs]] = True
        return true[~taken[true]], said[~taken[said]]

    true, said = pair(*_equal(numbers[true], numbers[said]))
    left = np.concatenate([true, said])
    bounds = number_rows([sentence[left], start[left], end[left]])[0]
    true, said = pair(*_equal(bounds[: len(true)], bounds[len(true) :]))
    unsettled = true
    # With the sentences laid end to end, one search serves for all of them.
    origin = sentence * (int(end.max(initial=0)) + 1)
    true, said = pair(*_overlapping(*([(origin + start)[x], (origin + end)[x], kind[x]] for x in (true, said))))
    shifted = np.zeros(size + len(said), bool)
    shifted[unsettled] = taken[unsettled]
    ours, theirs = np.append(np.arange(size), np.full(len(said), NO_SPAN)), np.append(partner, said)
    types = np.append(kind, NO_SPAN)
    places = np.where(theirs == NO_SPAN, NO_SPAN, theirs - size)
    return Alignment(np.append(sentence[:size], sentence[said]), ours, places, types[ours], types[theirs], shifted)


def _equal(ours: Array, theirs: Array) -> tuple[Array, Array]:
    """The places of equal numbers in two sorted arrays. Of repeats, the first pairs with the first, and so on."""
    turn = np.arange(len(ours)) - ours.searchsorted(ours)
    partner = theirs.searchsorted(ours) + turn
    found = (np.append(theirs, -1)[partner.clip(max=len(theirs))] == ours).nonzero()[0]
    return found, partner[found]


def _overlapping(true: list[Array], said: list[Array]) -> tuple[Array, Array]:
    """A side is its starts, ends and types. Pairs of one type go first, then the longest overlap, then the earliest."""
    (true_start, true_end, true_type), (said_start, said_end, said_type) = true, said
    # Of two spans that overlap, one starts inside the other.
    around_said, inner_said = _ranges(said_start.searchsorted(true_start), said_start.searchsorted(true_end))
    around_true, inner_true = _ranges(true_start.searchsorted(said_start, "right"), true_start.searchsorted(said_end))
    ours, theirs = np.append(around_said, inner_true), np.append(inner_said, around_true)
    overlap = np.minimum(true_end[ours], said_end[theirs]) - np.maximum(true_start[ours], said_start[theirs])
    order = np.lexsort((theirs, ours, -overlap, true_type[ours] != said_type[theirs]))
    partners: dict[int, int] = {}
    taken = set()
    for one, other in zip(ours[order].tolist(), theirs[order].tolist(), strict=True):
        if one not in partners and other not in taken:
            partners[one] = other
            taken.add(other)
    return np.array(list(partners), np.intp), np.array(list(partners.values()), np.intp)


def _ranges(firsts: Array, ends: Array) -> tuple[Array, Array]:
    """For every integer in every range: the range's place, and the integer."""
    sizes = (ends - firsts).clip(0)
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) + (firsts - offsets_of(sizes)[:-1])[owners]
