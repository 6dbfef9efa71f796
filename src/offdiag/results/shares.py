"""How common each class is, from a judge's verdicts and a few true labels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from offdiag.arrays import Array, Label, object_array
from offdiag.errors import InputError, listed, option
from offdiag.inputs.coding import MISSING, plain_label
from offdiag.inputs.layout import of_model
from offdiag.inputs.options import Options
from offdiag.intervals.estimate import Estimate
from offdiag.intervals.limits import agresti_coull, quantile
from offdiag.intervals.shares import corrected_shares, share_estimate
from offdiag.lazy import cached_property
from offdiag.results.base import SCHEMA, Record, Result
from offdiag.results.judge import Judge, claimed_shares, labels_worth
from offdiag.results.judge_notes import IN_NO_CLASS, NOTABLE_SHARE, unchecked_verdicts, verdict_notes
from offdiag.results.notes import dropped_notes
from offdiag.results.slice_names import slice_name, slice_values
from offdiag.tally.classes import Classes, classes_of
from offdiag.tally.slices import Slices
from offdiag.tally.state import State
from offdiag.tally.strata import NO_CLASS
from offdiag.tally.table import Table
from offdiag.tally.verdicts import strata_of, uneven_labelling, verdict_classes


class Shares(Result):
    """Each class's share of the rows, corrected for the judge's errors. `od.class_shares` makes these.

    Index it by a class for an `Estimate`. It iterates over the classes. `n` counts the rows, `level` is that of the
    intervals, and `columns` names those of `by`.

    >>> human = ["pass"] * 27 + ["fail"] * 13 + [None] * 360
    >>> verdicts = (["pass"] * 30 + ["fail"] * 10) * 10
    >>> shares = od.class_shares(human, judge=verdicts)
    >>> list(shares), round(shares["pass"], 3), shares.judge.alone["pass"]
    (['fail', 'pass'], 0.675, 0.75)
    """

    _view = "shares"

    def __init__(
        self,
        state: State,
        options: Options,
        *,
        notes: Sequence[str] = (),
        origin: str | None = None,
        classes: Classes | None = None,
    ) -> None:
        # A slice is given the `classes` of the whole.
        self._classes = classes or classes_of(_judge_as_model(state), options)
        assert state.layout is not None
        self._state, self._options, self._given_notes = state, options, tuple(notes)
        self.n, self.level, self.origin, self.columns = state.n, options.level, origin, state.layout.by
        self._weighted = state.layout.weighted
        self._strata = strata_of(state, self._classes, ())
        self._uneven = uneven_labelling(state, 0, ())
        self._estimates: dict[int, Estimate] = {}
        if classes is None and options.labels is None:
            self._check_no_class_is_lost()

    def _check_no_class_is_lost(self) -> None:
        """A verdict that is no class has its rows shared among the classes, which needs some true labels."""
        verdicts, strata = self._state.vocab["judge"], self._strata
        lost = unchecked_verdicts(strata) & (strata.verdict_classes == NO_CLASS)
        # A missing verdict is no class.
        lost[-1] = False
        rows = strata.everyone.count[lost[strata.key("judge")]].sum()
        if rows > NOTABLE_SHARE * self.n:
            raise InputError(
                f"The judge says {listed(verdicts[lost[:-1]].tolist())} of {rows:,.0f} of {self.n:,} rows. None of "
                "those has a true label, and no true label says so, so it is unclear whether that is a class. Label "
                f"some rows of every verdict, or list the classes in {option('labels')}."
            )

    @property
    def labels(self) -> list[Label]:
        """The classes: those that `labels` listed, or else those of the true labels."""
        return list(self._classes.labels[: self._classes.real].tolist())

    @property
    def names(self) -> list[str]:
        """What each of `labels` is shown as."""
        return list(map(self._classes.name, range(self._classes.real)))

    def __iter__(self) -> Iterator[Label]:
        return iter(self.labels)

    def __len__(self) -> int:
        return self._classes.real

    def __getitem__(self, label: Any) -> Estimate:
        label = plain_label(label, "The class")
        if self._options.labels is None and label in self._stray_verdicts:
            # A few labels may well lack a rare class.
            more = replace(self._classes, labels=object_array([*self.labels, label]))
            return share_estimate(strata_of(self._state, more, ()), len(self), 0.0, self.level, self._uneven)
        return self._estimate(self._classes.find(label))

    @cached_property
    def _stray_verdicts(self) -> list[Label]:
        return list(self._state.vocab["judge"][self._strata.verdict_classes[:-1] == NO_CLASS].tolist())

    @cached_property
    def _values(self) -> Array:
        return corrected_shares(self._strata)

    def _estimate(self, index: int) -> Estimate:
        if index not in self._estimates:
            value = self._values.item(index)
            self._estimates[index] = share_estimate(self._strata, index, value, self.level, self._uneven)
        return self._estimates[index]

    @cached_property
    def judge(self) -> Judge:
        """How the judge errs, the shares that it would have claimed alone, and what it was worth."""
        names, commonest = self.names, int(self._values.argmax())
        estimate = self._estimate(commonest)

        def width(labels: int) -> float:
            low, high = agresti_coull(estimate.value, labels, quantile(self.level))
            return high - low

        corrected = {name: self._estimate(at) for at, name in enumerate(names)}
        alone = dict(zip(names, claimed_shares(self._strata).tolist(), strict=True))
        worth = f"the share of {names[commonest]}", labels_worth(estimate, width, self._strata)
        return Judge(self._strata, self._state.vocab["judge"], self._classes, corrected, alone, worth)

    @cached_property
    def slices(self) -> dict[Any, Shares]:
        """The shares in each slice of `by`, each corrected by its own true labels. Empty without `by`."""
        return {key: Shares(own, self._options, classes=self._classes) for key, own in Slices(self._state).items()}

    @property
    def notes(self) -> list[str]:
        """What a careful colleague would point out, as sentences."""
        notes = [*self._given_notes, *self._classes.notes, *dropped_notes(self._state)]
        if self._strata.unlabelled.count.any():
            notes += verdict_notes(self._strata, self._state.vocab["judge"], self._uneven, IN_NO_CLASS)
        if self._stray_verdicts and self._options.labels is None:
            notes.append(f"The classes are those of the true labels. To add another, list all in {option('labels')}.")
        return notes

    def _entries(self) -> list[Record]:
        return [
            {"label": label, "name": name, "share": self._estimate(at).to_dict()}
            for at, (label, name) in enumerate(zip(self.labels, self.names, strict=True))
        ]

    def to_dict(self) -> dict[str, Any]:
        slices = [
            {"slice": slice_name(key), "by": dict(zip(self.columns, slice_values(key), strict=True))}
            | {"n": part.n, "classes": part._entries(), "judge": part.judge.to_dict()}
            for key, part in self.slices.items()
        ]
        return {
            "schema": SCHEMA,
            "n": self.n,
            "level": self.level,
            "origin": self.origin,
            "classes": self._entries(),
            "judge": self.judge.to_dict(),
            "slices": slices,
            "notes": self.notes,
        }

    def to_records(self) -> list[Record]:
        parts = [(None, self), *((slice_name(key), part) for key, part in self.slices.items())]
        return [
            {"class": name, "slice": key, "share": x.value, "low": x.low, "high": x.high}
            | {"judge_alone": part.judge.alone[name], "rows": part.n, "labelled": part.judge.labelled}
            for key, part in parts
            for name, x in part.judge.corrected.items()
        ]


def is_weighted(shares: Shares) -> bool:
    return shares._weighted


def _judge_as_model(state: State) -> State:
    """With the verdicts for predictions, so that the checks on misread labels set the truth against the judge."""
    if (cells := state.table("cells", 0)) is None:
        return state
    spelt = verdict_classes(state.vocab["judge"], state.vocab["class"].tolist(), {})[cells.keys["judge"]]
    keys = {**cells.keys, of_model("pred", 0): np.where(spelt == NO_CLASS, MISSING, spelt)}
    return replace(state, tables={of_model("cells", 0): Table(keys, cells.values)})
