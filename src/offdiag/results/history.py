"""How metrics moved over the epochs of one or more training runs."""

from __future__ import annotations

import math
from bisect import bisect
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, overload

from offdiag.errors import InputError, listed, quoted, suggestion
from offdiag.intervals.estimate import Estimate
from offdiag.lazy import cached_property
from offdiag.results.base import SCHEMA, Record, Result
from offdiag.results.best_epoch import BestEpoch, Contest, Epoch
from offdiag.results.readings import as_named_in, columns

__all__ = ["BestEpoch", "Entry", "Epoch", "History", "continued", "entries_of", "entry_dict", "held_out", "is_training"]

VALIDATION_NAMES = ("validation", "valid", "val", "dev", "eval")


@dataclass(frozen=True)
class Entry:
    """One split, scored at one epoch."""

    epoch: Epoch
    split: str
    n: int
    level: float
    metrics: Mapping[str, Estimate]
    # The metrics for which lower is better. A log can be read where a user's own metric is not registered.
    losses: frozenset[str]
    # Set where several logs are read together.
    run: str | None = None


class History(Result, Sequence[Record]):
    """A list of records, one for each epoch and split. `Evaluator.history` and `od.read_history` make these.

    `runs`, `splits` and `metrics` name what it holds.

    >>> evaluator = od.Evaluator(metrics=["accuracy"])
    >>> reports = [evaluator.evaluate([0, 1], pred, epoch=at) for at, pred in enumerate([[0, 0], [0, 1]])]
    >>> evaluator.history.series("accuracy")[0].value, evaluator.history.best().epoch
    (0.5, 1)
    """

    _view = "history"

    def __init__(self, entries: Iterable[Entry], notes: Iterable[str] = ()) -> None:
        entries = list(entries)
        self.runs = list(dict.fromkeys(entry.run for entry in entries))
        self._entries = tuple(sorted(entries, key=lambda entry: (self.runs.index(entry.run), entry.epoch)))
        self.notes = list(notes)
        self.splits = list(dict.fromkeys(entry.split for entry in entries))
        self.metrics = list(dict.fromkeys(name for entry in entries for name in entry.metrics))

    def __len__(self) -> int:
        return len(self._entries)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, History | list) and self[:] == other[:]

    @overload
    def __getitem__(self, index: int) -> Record: ...
    @overload
    def __getitem__(self, index: slice) -> list[Record]: ...
    def __getitem__(self, index: int | slice) -> Record | list[Record]:
        if isinstance(index, str):
            raise TypeError(f"A history is a list of records. For one metric, use .series({index!r}).")
        found = self._entries[index]
        return _record(found) if isinstance(found, Entry) else list(map(_record, found))

    def select(self, *, metrics: Sequence[str] | None = None, splits: Sequence[str] | None = None) -> History:
        """The history of only these `metrics` and `splits`. Either defaults to all."""
        kept = [_known("metric", as_named_in(self.metrics, x), self.metrics) for x in _names(metrics) or self.metrics]
        shown = [_known("split", name, self.splits) for name in _names(splits) or self.splits]
        entries = (
            replace(entry, metrics=chosen)
            for entry in self._entries
            if entry.split in shown and (chosen := {x: entry.metrics[x] for x in kept if x in entry.metrics})
        )
        return History(entries, self.notes)

    def series(
        self, metric: str | None = None, *, split: str | None = None, run: str | None = None
    ) -> dict[Epoch, Estimate]:
        """One `metric` of one `split` by epoch: by default the first, on validation. `run` picks among several."""
        metric, entries = self._series(metric, split, run)
        return {entry.epoch: entry.metrics[metric] for entry in entries}

    def best(self, metric: str | None = None, *, split: str | None = None, run: str | None = None) -> BestEpoch:
        """The best epoch, the earliest among equals. `metric`, `split` and `run` are as in `series`."""
        question = metric, split, run
        if not all(isinstance(name, str | None) for name in question):
            return self._contest(*question).best
        if question not in self._contests:
            self._contests[question] = self._contest(*question)
        return self._contests[question].best

    @cached_property
    def _contests(self) -> dict[tuple[str | None, ...], Contest]:
        """By the arguments of `best`."""
        return {}

    def _contest(self, metric: str | None, split: str | None, run: str | None) -> Contest:
        metric, entries = self._series(metric, split, run)
        defined = {x.epoch: x.metrics[metric] for x in entries if not math.isnan(x.metrics[metric].value)}
        if not defined:
            raise InputError(f"{metric} is undefined at every epoch: {entries[-1].metrics[metric].reason}.")
        return Contest.of(metric, entries[0].split, -1 if metric in entries[0].losses else 1, defined)

    def _series(self, metric: str | None, split: str | None, run: str | None) -> tuple[str, list[Entry]]:
        run = self._run(run)
        own = [entry for entry in self._entries if entry.run == run]
        if split is None:
            split, *others = held_out(self, run)
            if others:
                raise InputError(f"The splits {listed([split, *others])} could each be meant. Pass split=.")
        _known("split", split, list(dict.fromkeys(entry.split for entry in own)))
        own = [entry for entry in own if entry.split == split]
        names = list(dict.fromkeys(name for entry in own for name in entry.metrics))
        metric = names[0] if metric is None else _known("metric", as_named_in(names, metric), names)
        return metric, [entry for entry in own if metric in entry.metrics]

    def _run(self, run: str | None) -> str | None:
        if not self._entries:
            raise InputError("The history is empty. Call evaluate, or update and then end_epoch.")
        if run is None and len(self.runs) > 1:
            raise InputError(f"The history holds the runs {listed(self.runs)}. Pass run=.")
        return self.runs[0] if run is None else _known("run", run, self.runs)

    def to_records(self) -> list[Record]:
        return self[:]

    def to_dict(self) -> dict[str, Any]:
        epochs = [{"run": entry.run} | entry_dict(entry) for entry in self._entries]
        return {"schema": SCHEMA, "epochs": epochs, "notes": self.notes}


def entries_of(history: History) -> Sequence[Entry]:
    return history._entries


def continued(history: History, entries: Sequence[Entry]) -> History:
    """A copy of one run's history, with entries that each follow the last of their split and name no new metric.

    It keeps what `best` has found, so a look after every epoch does not search them all again.
    """
    longer = copy(history)
    for name in ("runs", "splits", "metrics", "notes"):
        setattr(longer, name, getattr(history, name).copy())
    # With the same entries, what either finds serves both.
    longer._contests = history._contests.copy() if entries else history._contests
    places = {split: at for at, split in enumerate(history.splits)}
    for entry in entries:
        at = bisect(longer._entries, (entry.epoch, places[entry.split]), key=lambda x: (x.epoch, places[x.split]))
        longer._entries = longer._entries[:at] + (entry,) + longer._entries[at:]  # noqa: RUF005
        for question, contest in longer._contests.items():
            if contest.best.split == entry.split and contest.best.metric in entry.metrics:
                longer._contests[question] = contest.plus(entry.epoch, entry.metrics[contest.best.metric])
    return longer


def is_training(split: str) -> bool:
    return split.lower().startswith("train")


def held_out(history: History, run: str | None) -> list[str]:
    """The splits that an epoch could be chosen by: validation, or else any but training."""
    splits = list(dict.fromkeys(entry.split for entry in history._entries if entry.run == run))
    validation = [split for split in splits if split.lower() in VALIDATION_NAMES]
    return validation or [split for split in splits if not is_training(split)] or splits


def entry_dict(entry: Entry) -> dict[str, Any]:
    metrics = {
        name: estimate.to_dict() | {"higher_is_better": name not in entry.losses}
        for name, estimate in entry.metrics.items()
    }
    return {"epoch": entry.epoch, "split": entry.split, "n": entry.n, "level": entry.level, "metrics": metrics}


def _record(entry: Entry) -> Record:
    run = {} if entry.run is None else {"run": entry.run}
    return run | {"epoch": entry.epoch, "split": entry.split, "n": entry.n} | columns(entry.metrics)


def _names(names: Sequence[str] | None) -> Sequence[str] | None:
    return [names] if isinstance(names, str) else names


def _known(noun: str, name: str, choices: Sequence[str | None]) -> str:
    if name not in choices:
        hint = suggestion(name, choices) if any(choices) else ""
        raise InputError(f"The history has no {noun} {quoted(name)}. {hint}".rstrip())
    return name
