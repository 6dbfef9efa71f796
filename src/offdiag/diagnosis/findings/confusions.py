"""Pairs of classes that are confused more often than the spread of the errors would give."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from offdiag.arrays import Array, largest, share
from offdiag.diagnosis.findings.case import MOST_LISTED, MOST_TESTED, Case, Draft, picking
from offdiag.diagnosis.findings.steps import Step
from offdiag.diagnosis.findings.wording import capitalised
from offdiag.intervals.share_tests import worth_testing
from offdiag.render.numbers import percents
from offdiag.results.notes import counted
from offdiag.tally.table import Table
from offdiag.tally.tasks import FALSE_ALARM, MISS

# A pair is confused both ways only if the rarer way is at least this share of the commoner.
BOTH_WAYS = 0.25
# Only the largest cells can cost the most.
MOST_SCREENED = 2000


def pair_count(case: Case) -> int:
    return case.class_count * (case.class_count - 1)


def confusion_cells(case: Case, amounts: Array) -> tuple[Array, Array, Array]:
    """The class missed, the class given instead, and the sum of `amounts`, for each two that findings may name."""
    if case.multilabel:
        from scipy.sparse import csr_array

        touches, shape = case.cells.touches, (len(amounts), len(case.eligible))
        missed, given = (
            csr_array((own[touches.cell[kept]], (touches.cell[kept], touches.label[kept])), shape)
            for own, kept in (
                (amounts, touches.outcome == MISS),
                (np.ones(len(amounts)), touches.outcome == FALSE_ALARM),
            )
        )
        cells = (missed.T @ given).tocoo()
        true, pred, sums = cells.row, cells.col, cells.data
    else:
        wrong = np.flatnonzero(~case.cells.right)
        table = Table({"true": case.cells.truth[wrong], "pred": case.cells.pred[wrong]}, {"sum": amounts[wrong]})
        table = table.grouped() if len(case.cells.table.keys) > 2 else table
        true, pred, sums = table.keys["true"], table.keys["pred"], table.values["sum"]
    # In one order, so that ties fall alike whatever the order of the rows.
    kept = np.flatnonzero(case.eligible[true] & case.eligible[pred] & (sums > 0))
    if len(kept) > MOST_SCREENED:
        kept = kept[sums[kept] >= np.partition(sums[kept], -MOST_SCREENED)[-MOST_SCREENED]]
    kept = kept[np.lexsort((pred[kept], true[kept]))]
    return true[kept], pred[kept], sums[kept]


def has_confusions(case: Case) -> bool:
    """Between two classes, a confusion is the same as its class."""
    in_play = (case.counts.support + case.counts.predicted)[: case.sample.classes.real]
    return case.multilabel or int(np.count_nonzero(in_play)) > 2


def costly_confusions(case: Case) -> Iterator[Draft]:
    if not has_confusions(case):
        return
    true, pred, mass = confusion_cells(case, case.cells.table.mass)
    tests = pair_count(case)
    candidates = np.arange(len(mass))
    if not case.multilabel:
        misses, squares = case.counts.fn[true], case.cells.squares.fn[true]
        candidates = worth_testing(mass, misses, squares, _even_share(case, true, pred), case.alpha / tests)
    by_cell = dict(zip(zip(true.tolist(), pred.tolist(), strict=True), mass.tolist(), strict=True))
    cells = list(zip(true[candidates].tolist(), pred[candidates].tolist(), strict=True))
    # The commoner way of a pair comes first.
    both = np.array([by_cell[a, b] + (1 - 1e-9) * by_cell.get((b, a), 0) for a, b in cells])
    found: list[Draft] = []
    for a, b in (cells[at] for at in largest(both, 2 * MOST_TESTED).tolist()):
        if any({a, b} == set(draft.classes) for draft in found):
            continue
        if (p_value := _p_value(case, a, b, case.alpha / tests) * tests) <= case.alpha:
            # The way back rests on other rows, so it need allow only for the pairs that come this far.
            back = _p_value(case, b, a, case.alpha / MOST_TESTED) * MOST_TESTED
            mutual = back <= case.alpha and by_cell.get((b, a), 0) >= BOTH_WAYS * by_cell[a, b]
            found.append(_both_ways(case, a, b, max(p_value, back)) if mutual else _one_way(case, a, b, p_value))
        if len(found) == 2 * MOST_LISTED:
            break
    yield from sorted(found, key=lambda draft: -draft.gain)[:MOST_LISTED]


def _even_share(case: Case, true: Array, pred: Array) -> Array:
    """Of a class's misses, if they went to all other classes alike, or by their sizes: whichever gives more."""
    support = case.counts.support
    return np.maximum(1 / (case.class_count - 1), share(support[pred], case.counts.n - support[true]))


def _p_value(case: Case, true: int, pred: int, tail: float) -> float:
    missed, given = case.answered.missed(true), case.answered.false_alarm(pred)
    if not case.multilabel:
        return case.share(missed & given, missed).above(float(_even_share(case, np.array(true), np.array(pred))), tail)
    absent = case.answered.absent(pred)
    return case.share(given & missed, absent & missed).above_that_of(
        case.share(given & ~missed, absent & ~missed), tail
    )


def _one_way(case: Case, true: int, pred: int, p_value: float) -> Draft:
    cell, tests, classes = case.answered.confused(true, pred), pair_count(case), case.sample.classes
    own = case.share(cell, case.answered.true(true))
    rate = case.picked_high(own, tests)
    # With several labels, such a row has two errors.
    gain = case.picked_high(case.share(cell * (1 + case.multilabel), case.errors), tests)
    text = (
        f"{capitalised(case.titled(true))} is taken for {case.name(pred)} in {case.rows_in(cell):,} of its "
        f"{counted(own.rows, 'row')}, or {percents(rate)}{' by weight' * case.cells.table.weighted}. "
        f"Mending that would remove {percents(gain)} of the errors."
    )
    step = Step("cell", classes.label(true), classes.label(pred))
    rows = picking(lambda x: x.confused(true, pred), case.model, pred)
    return Draft(
        "confusion",
        f"{case.titled(true)} taken for {case.name(pred)}",
        text,
        gain,
        rate,
        p_value,
        (true, pred),
        step,
        rows,
    )


def _both_ways(case: Case, one: int, other: int, p_value: float) -> Draft:
    answered, tests, names = case.answered, pair_count(case), (case.name(one), case.name(other))
    there, back = answered.confused(one, other), answered.confused(other, one)
    rate = case.picked_high(case.share(there | back, answered.true(one) | answered.true(other)), tests)
    gain = case.picked_high(case.share((there | back) * (1 + case.multilabel), case.errors), tests)
    text = (
        f"{capitalised(case.sample.task.plural)} {names[0]} and {names[1]} are confused both ways, in "
        f"{percents(rate)} of their {'weight' if case.cells.table.weighted else 'rows'}: {names[0]} is taken for "
        f"{names[1]} in {counted(case.rows_in(there), 'row')}, and the reverse in {case.rows_in(back):,}. "
        f"Telling them apart would remove {percents(gain)} of the errors."
    )
    rows = picking(lambda x: x.confused(one, other) | x.confused(other, one), case.model, one, other)
    return Draft(
        "pair",
        f"{case.sample.task.plural} {names[0]} and {names[1]} confused",
        text,
        gain,
        rate,
        p_value,
        (one, other),
        Step("rows"),
        rows,
    )
