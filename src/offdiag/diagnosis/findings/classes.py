"""Classes that are missed more often than the others, and those that are predicted wrongly more often."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from offdiag.arrays import Array, largest, share
from offdiag.diagnosis.findings.case import MOST_LISTED, MOST_TESTED, Case, Draft, complement, picking
from offdiag.diagnosis.findings.steps import Step
from offdiag.diagnosis.findings.wording import capitalised, figure
from offdiag.intervals.share_tests import worth_testing
from offdiag.render.numbers import percent, percents
from offdiag.results.notes import counted

# A class says nothing new once the listed confusions hold this much of its excess errors.
MOSTLY = 0.7


def weak_classes(case: Case, confusions: Sequence[tuple[int, int]]) -> Iterator[Draft]:
    """`confusions` are the cells that other findings already name."""
    counts, squares, size = case.counts, case.cells.squares, len(case.eligible)
    said = np.zeros((2, size))
    for true, pred in confusions:
        said[[0, 1], [true, pred]] += case.cells.table.mass[case.answered.confused(true, pred)].sum()
    yield from _costliest(case, _often_missed, counts.fn, counts.support, squares.support, said[0])
    # Between two classes, one's false alarms are the other's misses.
    if case.multilabel or np.count_nonzero(counts.predicted[: case.sample.classes.real]) > 2:
        yield from _costliest(case, _often_false, counts.fp, counts.predicted, squares.predicted, said[1])


def _costliest(
    case: Case, test: Callable[[Case, int], Draft | None], wrong: Array, whole: Array, squares: Array, said: Array
) -> Iterator[Draft]:
    elsewhere = share(wrong.sum() - wrong, whole.sum() - whole)
    excess = wrong - elsewhere * whole
    candidates = worth_testing(wrong, whole, squares, elsewhere, case.alpha / case.class_count)
    candidates = candidates[case.eligible[candidates] & (said < MOSTLY * excess)[candidates]]
    drafts = (test(case, at) for at in candidates[largest(excess[candidates], MOST_TESTED)].tolist())
    return islice(filter(None, drafts), MOST_LISTED)


def _often_missed(case: Case, at: int) -> Draft | None:
    true, missed, tests = case.answered.true(at), case.answered.missed(at), case.class_count
    own, rest = case.share(missed, true), case.share(case.misses - missed, case.hits + case.misses - true)
    if (p_value := own.above_that_of(rest, case.alpha / tests) * tests) > case.alpha:
        return None
    rate, elsewhere = case.picked_high(own, tests), case.picked_low(rest, tests)
    gain = case.gain_of_closing(missed, own, rest, tests)
    others = f"the other {case.sample.task.noun if tests == 2 else case.sample.task.plural}"
    text = (
        f"{capitalised(case.titled(at))} is often missed: recall is {figure(complement(rate))} in its "
        f"{counted(own.rows, 'row')}, against {figure(complement(elsewhere))} for {others}. Its misses are "
        f"{percent(own.part / case.all_errors)} of the errors, and closing the gap would remove {percents(gain)}."
    )
    step, rows = Step("cell", true=case.sample.classes.label(at)), picking(lambda x: x.missed(at), case.model, at)
    return Draft("class", f"{case.titled(at)} is missed", text, gain, complement(rate), p_value, (at,), step, rows)


def _often_false(case: Case, at: int) -> Draft | None:
    """A rare class has low precision, and a common one many false alarms, by its size alone. So it needs both."""
    answered, tests = case.answered, case.class_count
    said, wrong, absent = answered.said(at), answered.false_alarm(at), answered.absent(at)
    other_alarms, negatives = case.false_alarms - wrong, tests - case.hits - case.misses
    if (unknown := case.cells.unknown) is not None:
        in_play = case.counts.support + case.counts.predicted > 0
        negatives = negatives - np.bincount(unknown.owners(), in_play[unknown.members], len(unknown))
    own, rest = case.share(wrong, said), case.share(other_alarms, case.hits + case.false_alarms - said)
    among_negatives = case.share(wrong, absent), case.share(other_alarms, negatives - absent)
    p_value = tests * max(
        ours.above_that_of(theirs, case.alpha / tests) for ours, theirs in ((own, rest), among_negatives)
    )
    if p_value > case.alpha:
        return None
    rate, elsewhere = case.picked_high(own, tests), case.picked_low(rest, tests)
    gain = case.gain_of_closing(wrong, own, rest, tests)
    text = (
        f"{capitalised(case.titled(at))} is often predicted wrongly: precision is {figure(complement(rate))} in the "
        f"{counted(own.rows, 'row')} given it, against {figure(complement(elsewhere))} for the other "
        f"{case.sample.task.plural}. Its false alarms are {percent(own.part / case.all_errors)} of the errors, and "
        f"closing the gap would remove {percents(gain)}."
    )
    step, rows = Step("cell", pred=case.sample.classes.label(at)), picking(lambda x: x.false_alarm(at), case.model, at)
    subject = f"{case.titled(at)} is predicted wrongly"
    return Draft("false_alarms", subject, text, gain, complement(rate), p_value, (at,), step, rows)
