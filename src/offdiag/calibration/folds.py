"""Deals rows into folds, and draws samples of them. Neither depends on the order in which the rows came."""

from __future__ import annotations

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError
from offdiag.tally.table import Table

FOLDS = 5
# Copies are looked for if this share of the rows are repeats. A score that more rows than that have is merely common.
REPEATS = 0.05
# An odd number whose bits are well mixed.
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def dealt(rows: Table, facts: list[Array]) -> tuple[Table, int]:
    """The rows with a "fold" and a uniform "draw" each, and the number of folds.

    `facts` are matrices that tell one row from another, whatever its place. The first holds the scores.
    Where rows are copies of each other, each also gets the number of its "original".
    """
    random = np.random.default_rng(0)
    prints = _fingerprints(facts)
    # Weights only break ties, so that their scale cannot change the folds.
    order = np.lexsort((rows.mass, rows.count, prints)) if rows.amounts else prints.argsort()
    places = np.empty(len(rows), np.intp)
    places[order] = random.permutation(len(rows))
    values = dict(rows.values)
    if "cluster" in rows.keys:
        present, clusters = np.unique(rows.keys["cluster"], return_inverse=True)
        folds = _fold_count(len(present), "cluster")
        fold = random.permutation(len(present))[clusters] % folds
    elif (original := _originals(rows, prints, order, facts[0])) is not None:
        values["original"], folds = original, FOLDS
        fold = random.permutation(original.max() + 1)[original] % folds
    elif rows.total > len(rows):
        return _with_counts_split(rows.take(order), random)
    else:
        folds = _fold_count(len(rows), "row")
        fold = places % folds
    draw = random.random(len(rows))[places]
    return Table(rows.keys, {**values, "fold": fold, "draw": draw}), folds


def _originals(rows: Table, prints: Array, order: Array, scores: Array) -> Array | None:
    """A number for each row that its copies share, as after oversampling; None if there are few.

    A fit that saw a row's copy would be rewarded for learning it by heart. Equal scores with different outcomes are
    no copies: such scores are only coarse.
    """
    ranked, many = prints[order], REPEATS * rows.total
    is_first = np.append(True, ranked[1:] != ranked[:-1])
    if rows.total - np.count_nonzero(is_first) < many:
        return None
    starts = np.flatnonzero(is_first)
    count = rows.count[order]
    sizes = np.add.reduceat(count, starts)
    _, score, outcomes = np.unique(_fingerprints([scores[order[starts]]]), return_inverse=True, return_counts=True)
    copied = (outcomes[score] == 1) & (sizes <= many)
    in_copied = copied[is_first.cumsum() - 1]
    # Any other entry that stands for several rows must be split among the folds.
    if (sizes[copied] - 1).sum() < many or (count[~in_copied] > 1).any():
        return None
    originals = np.empty(len(prints), np.intp)
    originals[order] = (is_first | ~in_copied).cumsum() - 1
    return originals


def _fold_count(units: int, noun: str) -> int:
    if units < 2:
        raise InputError(f"A calibration is checked on {noun}s that it was not fitted on, so it needs two or more.")
    return min(FOLDS, units)


def _fingerprints(facts: list[Array]) -> Array:
    prints = np.zeros(len(facts[0]), np.uint64)
    for start in range(0, len(prints), 1 << 13):
        block = prints[start : start + (1 << 13)]
        for matrix in facts:
            for column in matrix[start : start + len(block)].T:
                block ^= column.astype(np.float64).view(np.uint64)
                block ^= block >> np.uint64(32)
                block *= _MIXER
    return prints


def _with_counts_split(rows: Table, random: np.random.Generator) -> tuple[Table, int]:
    """Each of an entry's repeated rows takes its own chance. Even shares would make every fold a copy of the rest."""
    parts = random.multinomial(rows.count, np.full(FOLDS, 1 / FOLDS))
    while np.count_nonzero(parts.any(axis=0)) < 2:
        parts = random.multinomial(rows.count, np.full(FOLDS, 1 / FOLDS))
    parts = parts[:, parts.any(axis=0)]
    entries, fold = parts.nonzero()
    split, count = rows.take(entries), parts[entries, fold]
    amounts = {name: column * (count / split.count) for name, column in split.amounts.items()} | {"count": count}
    values = {**split.values, **amounts, "fold": fold, "draw": random.random(len(fold))}
    return Table(split.keys, values), parts.shape[1]


def sampling_rates(strata: Array, weight: Array, most: int) -> Array:
    """Each row's chance to be among about `most`. Small strata are kept whole, and heavy rows are likelier."""
    if len(strata) <= most:
        return np.ones(len(strata))
    sizes = np.bincount(strata)
    rising = np.sort(sizes)
    even_shares = (most - (rising.cumsum() - rising)) / np.arange(len(rising), 0, -1)
    quota = even_shares[(even_shares < rising).argmax()]
    rates = np.minimum(1, quota * weight / np.bincount(strata, weight)[strata])
    return np.where(sizes[strata] <= quota, 1, rates)
