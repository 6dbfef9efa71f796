"""The classes and confusions in which a new model got worse than the baseline."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from offdiag.arrays import Array, largest
from offdiag.diagnosis.findings.answers import Answered
from offdiag.diagnosis.findings.case import MOST_LISTED, MOST_TESTED, Case, Draft
from offdiag.diagnosis.findings.classes import MOSTLY
from offdiag.diagnosis.findings.confusions import confusion_cells, has_confusions, pair_count
from offdiag.diagnosis.findings.steps import Step
from offdiag.diagnosis.findings.wording import figure
from offdiag.intervals.estimate import Estimate, revised
from offdiag.intervals.share_tests import chance_of
from offdiag.render.numbers import percents
from offdiag.results.decisions import Decisions
from offdiag.results.diagnosis import Kind
from offdiag.results.notes import counted
from offdiag.results.rereading import Chunk

Marks = Callable[[Answered], Array]


@dataclass(frozen=True)
class _Mistake:
    """One sort of mistake, which either model may make in a row."""

    kind: Kind
    classes: tuple[int, ...]
    # The rows where it is made; where a model is wrong about this class in any way; and where it could be made.
    made: Marks
    wrong: Marks
    possible: Marks


def _miss(at: int) -> _Mistake:
    return _Mistake("class", (at,), lambda x: x.missed(at), lambda x: x.missed(at), lambda x: x.true(at))


def _false_alarm(at: int) -> _Mistake:
    return _Mistake(
        "false_alarms", (at,), lambda x: x.false_alarm(at), lambda x: x.false_alarm(at), lambda x: x.absent(at)
    )


def _confusion(true: int, pred: int) -> _Mistake:
    return _Mistake(
        "confusion", (true, pred), lambda x: x.confused(true, pred), lambda x: x.missed(true), lambda x: x.true(true)
    )


class Changes:
    def __init__(self, old: Case, new: Case) -> None:
        self.old, self.new = old, new
        self.baseline, self.name = (new.sample.layout.models[case.model].name for case in (old, new))
        # The decisions in a row that only the new model gets wrong.
        self.harm = (new.errors - old.errors).clip(0) if not new.multilabel else self._broken_labels()

    def _broken_labels(self) -> Array:
        """Where two sets of labels differ, exactly one of the models is wrong."""
        touches = self.new.sample.task.touches(self.old.cells.pred, self.new.cells.pred)
        differing = np.bincount(touches.cell[touches.outcome > 0], minlength=len(self.new.errors))
        return (differing + self.new.errors - self.old.errors) / 2

    def drafts(self) -> Iterator[Draft]:
        old, new, said = self.old, self.new, np.zeros((2, len(self.new.eligible)))
        all_harm = float(new.cells.table.mass @ self.harm)
        if has_confusions(new):
            true, pred, _ = confusion_cells(new, new.cells.table.mass * (self.harm > 0))
            growth = self._growth(true, pred)
            grown = (_confusion(true.item(at), pred.item(at)) for at in largest(growth, MOST_TESTED) if growth[at] > 0)
            for draft in self._passing(grown, pair_count(new)):
                said[[0, 1], list(draft.classes)] += draft.gain * all_harm
                yield draft
        sorts = [(_miss, new.counts.fn - old.counts.fn, said[0])]
        if new.multilabel:
            sorts.append((_false_alarm, new.counts.fp - old.counts.fp, said[1]))
        for mistake, growth, named in sorts:
            growth = growth * new.eligible * (named < MOSTLY * growth)
            grown = (mistake(at) for at in largest(growth, MOST_TESTED).tolist() if growth[at] > 0)
            yield from self._passing(grown, new.class_count)

    def _growth(self, true: Array, pred: Array) -> Array:
        """For each of these confusions, about how many more rows it has than before."""
        sums = []
        for case in (self.old, self.new):
            rows, columns, mass = confusion_cells(case, case.cells.table.mass * (self.old.errors != self.new.errors))
            by_cell = dict(zip(zip(rows.tolist(), columns.tolist(), strict=True), mass.tolist(), strict=True))
            sums.append(np.array([by_cell.get(cell, 0.0) for cell in zip(true.tolist(), pred.tolist(), strict=True)]))
        return sums[1] - sums[0]  # type: ignore[no-any-return]

    def _passing(self, mistakes: Iterator[_Mistake], tests: int) -> Iterator[Draft]:
        return islice(filter(None, (self._tested(mistake, tests) for mistake in mistakes)), MOST_LISTED)

    def _tested(self, mistake: _Mistake, tests: int) -> Draft | None:
        """A sign test on the rows that changed. If errors grew everywhere, they must have grown more here."""
        old, new, mass = self.old, self.new, self.new.cells.table.mass
        before, now = mistake.made(old.answered), mistake.made(new.answered)
        broken, fixed = now & ~mistake.wrong(old.answered), before & ~mistake.wrong(new.answered)
        changed = new.share(broken, broken | fixed)
        if not changed.part:
            return None
        here = float(mass @ before), float(mass @ now)
        rest_before, rest_now = old.all_errors - here[0], new.all_errors - here[1]
        growth = max(0.0, rest_now - rest_before) / (rest_now + rest_before + new.units.row_weight.mean())
        expected = 0.5 + growth * sum(here) / changed.whole / 2
        p_value = chance_of(changed.value, changed.trials(new.alpha / tests), expected) * tests
        return self._draft(mistake, broken, fixed, p_value, tests) if p_value <= new.alpha else None

    def _draft(self, mistake: _Mistake, broken: Array, fixed: Array, p_value: float, tests: int) -> Draft:
        old, new, first = self.old, self.new, mistake.classes[0]
        net = broken.astype(float) - fixed
        gain, rise = (
            new.net_gain(new.share(net, whole), tests) for whole in (self.harm, mistake.possible(new.answered))
        )
        rows = f"{counted(new.rows_in(broken), 'row')} that {self.baseline} got right"
        change: Estimate = rise
        mended = f"{new.rows_in(fixed):,}" if fixed.any() else "none"
        if mistake.kind == "class":
            change, subject = (
                revised(rise, value=-rise.value, low=-rise.high, high=-rise.low),
                f"{new.titled(first)} is missed",
            )
            what = f"misses {new.titled(first)} more often: recall changes by {figure(change, signed=True)}"
        elif mistake.kind == "false_alarms":
            subject = f"{new.titled(first)} is predicted wrongly"
            what = f"wrongly predicts {new.titled(first)} more often: fpr changes by {figure(rise, signed=True)}"
        else:
            other = new.name(mistake.classes[1])
            subject = f"{new.titled(first)} taken for {other}"
            what = f"takes {new.titled(first)} for {other} more often, in a further {percents(rise)} of its rows"
        text = (
            f"{self.name} {what}. It does so in {rows}, and mends {mended}. "
            f"Undoing the loss would win back {percents(gain)} of what {self.name} broke."
        )

        def pick(chunk: Chunk, made: Decisions) -> Array:
            newly = mistake.made(Answered.of(chunk, new.model)) & ~mistake.wrong(Answered.of(chunk, old.model))
            about = np.isin(made.true, mistake.classes) | np.isin(made.pred, mistake.classes)
            return made.wrong & about & newly[made.row]

        return Draft(mistake.kind, subject, text, gain, change, p_value, mistake.classes, Step("rows"), pick)
