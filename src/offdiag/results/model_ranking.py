"""Models in order of merit, each with the ranks that it may plausibly hold."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from offdiag.arrays import Label
from offdiag.errors import InputError, listed, quoted, suggestion
from offdiag.inputs.spelling import natural_key
from offdiag.intervals.estimate import Estimate
from offdiag.intervals.pair_tests import pair_tests
from offdiag.intervals.ranks import proven_leads
from offdiag.results.base import SCHEMA, Record, Result
from offdiag.results.facts import Facts
from offdiag.results.groups import question
from offdiag.results.lookup import obstacle
from offdiag.results.report import Report
from offdiag.results.worst import direction
from offdiag.tally.sample import Sample

# Values that agree to this many decimals differ only by rounding, and tie.
DECIMALS = 12


@dataclass(frozen=True)
class RankedModel:
    """One entry of a ranking. Ranks start from 1, and are None if the model's value is undefined.

    Parameters
    ----------
    name : str
        The model's name.
    estimate : Estimate
        Its own value, with its own interval.
    rank : int or None
        Its place on these rows. Models with equal values share one.
    best, worst : int or None
        The range in which its true rank plausibly lies. The ranges of all the models hold together.
    ahead_of : tuple of str
        The models that it really is better than.
    """

    name: str
    estimate: Estimate
    rank: int | None
    best: int | None
    worst: int | None
    ahead_of: tuple[str, ...]


class ModelRanking(Result, Sequence[RankedModel]):
    """Models, best first. `Comparison.ranking` and `Comparison.rank` make these. Index it by position or by name.

    It is by `metric`, for the class `label` if there is one, on `n` rows. The ranks hold together at `level`.

    >>> truth = [0, 1] * 20
    >>> models = {"coin": [0, 0, 1, 1] * 10, "good": truth, "close": [1, *truth[1:]]}
    >>> ranking = od.compare(truth, models).ranking
    >>> [(entry.name, entry.best, entry.worst) for entry in ranking], ranking.contenders
    ([('good', 1, 2), ('close', 1, 2), ('coin', 3, 3)], ['good', 'close'])
    """

    _view = "model_ranking"

    def __init__(self, sample: Sample, reports: Mapping[str, Report], metric: str, label: Label = None) -> None:
        estimates = _estimates(reports, metric, label)
        defined = [name for name, own in estimates.items() if not math.isnan(own)]
        merits = {name: round(estimates[name].value * direction(metric), DECIMALS) for name in defined}
        order = sorted(defined, key=lambda name: (-merits[name], natural_key(name)))
        first = next(iter(reports.values()))
        self.metric, self.label, self.n, self.level = metric, label, first.n, sample.options.level
        self._facts, self._subject = Facts(first), metric
        if label is not None:
            self._subject = f"{metric} of class {sample.classes.name(sample.classes.find(label))}"
        self._tested, self._bounded = sample.options.interval is not None, False

        leads = np.zeros((len(order), len(order)), bool)
        if self._tested and len(order) > 1:
            place = {name: at for at, name in enumerate(reports)}
            ranked = Sample(sample.state, sample.classes, sample.options, tuple(place[name] for name in order))
            asked = question(reports[order[0]]._analysis, metric, label)
            tests = pair_tests(ranked, *asked, [estimates[name].value for name in order])
            leads = proven_leads(tests, np.array([merits[name] for name in order]), self.level)
            self._bounded = tests.errors is None
        self._entries = {
            name: RankedModel(
                name,
                estimates[name],
                rank=1 + sum(other > merits[name] for other in merits.values()),
                best=1 + int(leads[:, at].sum()),
                worst=len(order) - int(leads[at].sum()),
                ahead_of=tuple(order[behind] for behind in np.flatnonzero(leads[at])),
            )
            for at, name in enumerate(order)
        }
        for name in sorted(estimates.keys() - merits.keys(), key=natural_key):
            self._entries[name] = RankedModel(name, estimates[name], None, None, None, ())

    @overload
    def __getitem__(self, key: int | str) -> RankedModel: ...
    @overload
    def __getitem__(self, key: slice) -> list[RankedModel]: ...
    def __getitem__(self, key: int | str | slice) -> RankedModel | list[RankedModel]:
        if not isinstance(key, str):
            return list(self)[key]
        if key not in self._entries:
            raise InputError(f"{quoted(key)} is no model. {suggestion(key, self._entries)}")
        return self._entries[key]

    def __iter__(self) -> Iterator[RankedModel]:
        return iter(self._entries.values())

    def __len__(self) -> int:
        return len(self._entries)

    def __contains__(self, key: object) -> bool:
        """Whether `key` is one of the entries, or the name of one."""
        return key in self._entries if isinstance(key, str) else key in self._entries.values()

    @property
    def contenders(self) -> list[str]:
        """The models that cannot be told from the best, best first. The true best is among them, at `level`."""
        return [entry.name for entry in self if entry.best == 1]

    @property
    def winner(self) -> str | None:
        """The model that really is ahead of all the others; None unless there is one, and every model has a value."""
        return self[0].name if len(self[0].ahead_of) == len(self) - 1 else None

    @property
    def notes(self) -> list[str]:
        """What a careful colleague would point out, as sentences."""
        notes, unranked = [], [entry for entry in self if entry.rank is None]
        for reason in dict.fromkeys(entry.estimate.reason for entry in unranked):
            names = listed([entry.name for entry in unranked if entry.estimate.reason == reason])
            notes.append(f"Left out of the ranking, as {self._subject} is undefined: {names} ({reason}).")
        if self._facts.interval not in (None, "auto"):
            notes.append(f"The ranks rest on the default intervals, since {self._facts.interval} ones can fall short.")
        if self._bounded:
            notes.append(
                "These counts pair each model with the baseline only, as they were saved by an older offdiag or are "
                "too many to keep for every pair. The ranks hold, but are wider than they need be."
            )
        return notes

    def to_dict(self) -> dict[str, Any]:
        models = [
            {"name": x.name, "estimate": x.estimate.to_dict(), "rank": x.rank, "best": x.best, "worst": x.worst}
            | {"ahead_of": list(x.ahead_of)}
            for x in self
        ]
        facts = {"schema": SCHEMA, "metric": self.metric, "label": self.label, "n": self.n, "level": self.level}
        return facts | {"winner": self.winner, "contenders": self.contenders, "models": models, "notes": self.notes}

    def to_records(self) -> list[Record]:
        return [
            {"model": x.name, "metric": self.metric, "label": self.label}
            | {"value": x.estimate.value, "low": x.estimate.low, "high": x.estimate.high}
            | {"rank": x.rank, "best_rank": x.best, "worst_rank": x.worst}
            for x in self
        ]


def subject_of(ranking: ModelRanking) -> str:
    """What it ranks by, such as "accuracy" or "recall of class cat"."""
    return ranking._subject


def is_tested(ranking: ModelRanking) -> bool:
    """False where intervals are turned off, so that any model may hold any rank."""
    return ranking._tested


def facts_of(ranking: ModelRanking) -> Facts:
    return ranking._facts


def _estimates(reports: Mapping[str, Report], metric: str, label: Label) -> dict[str, Estimate]:
    """A model that cannot give the metric has an undefined one, unless no model can."""
    if not isinstance(metric, str):
        raise InputError(f"Rank by one metric, as in rank('f1_macro') or rank('recall', label), not {quoted(metric)}.")
    obstacles = {name: obstacle(report, metric) for name, report in reports.items()}
    if all(obstacles.values()):
        raise InputError(f"{metric} {next(iter(obstacles.values()))}.")
    return {
        name: Estimate(math.nan, reason=f"it {why}") if (why := obstacles[name]) else report.estimate(metric, label)
        for name, report in reports.items()
    }
