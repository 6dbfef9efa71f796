"""The runs behind a mean: each one's value, their spread, and what would narrow the interval most."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from offdiag.arrays import Label
from offdiag.errors import InputError, listed, quoted
from offdiag.intervals.runs import ModelRuns, RunsAnalysis
from offdiag.lazy import cached_property
from offdiag.metrics import selection
from offdiag.results.base import Displayed, Library, data_frame, unused_name
from offdiag.results.groups import question
from offdiag.results.lookup import Measured
from offdiag.tally.runs import as_if_alone, runs_of

if TYPE_CHECKING:
    from offdiag.results.report import Report

# Gains that are closer than this share of the interval's width are not told apart.
ABOUT_EQUAL = 0.03


class Runs(Displayed):
    """The runs behind a report or a difference. `report.runs` gives it.

    `metric` is the one that `advice` speaks of. A difference has two models' runs: name one as `model`.

    >>> runs = od.evaluate([0, 1, 0, 1], [0, 1, 0, 0], run=[1, 1, 2, 2], id=["a", "b", "a", "b"]).runs
    >>> len(runs), runs.values("accuracy"), round(runs.spread("accuracy"), 2)
    (2, {1: 1.0, 2: 0.5}, 0.35)
    """

    _view = "runs"

    def __init__(self, result: Measured, analysis: RunsAnalysis, metric: str) -> None:
        self.metric, self._result, self._analysis = metric, result, analysis
        self._models = {analysis.sample.layout.models[at].name: own for at, own in analysis.runs.items()}

    def __len__(self) -> int:
        """The number of runs, of both models together in a difference."""
        return sum(len(own.names) for own in self._models.values())

    def _of(self, model: str | None) -> ModelRuns:
        if model is None and len(self._models) == 1:
            return next(iter(self._models.values()))
        if model is None or model not in self._models:
            raise InputError(f"Say whose runs, with model= one of {listed(self._models)}.")
        return self._models[model]

    def values(self, metric: str | None = None, label: Label = None, *, model: str | None = None) -> dict[Label, float]:
        """Each run's own value of `metric`, for the class `label` if given. `model` is a difference's."""
        own, name = self._of(model), metric or self.metric
        asked, index = question(self._analysis, name, label)
        if asked.averages and index is None:
            return dict.fromkeys(own.names, math.nan)
        return {run: analysis.value(asked, index) for run, analysis in zip(own.names, own.analyses, strict=True)}

    def spread(self, metric: str | None = None, label: Label = None, *, model: str | None = None) -> float:
        """The standard deviation of `values`, which takes the same `metric`, `label` and `model`."""
        return float(np.std(list(self.values(metric, label, model=model).values()), ddof=1))

    @cached_property
    def reports(self) -> Mapping[Label, Report]:
        """Each run's own report, with its curves, and with intervals that cover the rows alone."""
        if len(self._models) > 1:
            raise InputError("These are two models' runs. Ask one model's, as in comparison.reports[name].runs.")
        return _Reports(self._result)

    @cached_property
    def narrowing(self) -> dict[str, float] | None:
        """About what share of the interval's width would go with twice the "runs", and with twice the "rows".

        Where two models have unequal numbers of runs, that is twice the smaller. None if there is no interval.
        """
        if self._result[self.metric].method is None:
            return None
        noise, level = self._analysis.noise(*question(self._analysis, self.metric, None)), self._level
        now = noise.reach(level)
        later = {"runs": noise.reach(level, runs=2 * self._fewest), "rows": noise.reach(level, times_rows=2)}
        return {what: max(0.0, 1 - reach / now) for what, reach in later.items()} if now > 0 else None

    @property
    def _level(self) -> float:
        return self._analysis.sample.options.level

    @property
    def _fewest(self) -> int:
        return min(len(own.names) for own in self._models.values())

    @property
    def helps_more(self) -> Literal["runs", "rows", "either"] | None:
        """Whether more runs or more rows would narrow the interval more. None if there is no interval."""
        if self.narrowing is None:
            return None
        lead = self.narrowing["runs"] - self.narrowing["rows"]
        return "either" if abs(lead) < ABOUT_EQUAL else "runs" if lead > 0 else "rows"

    @property
    def advice(self) -> str | None:
        """`helps_more` and `narrowing` in a sentence."""
        if self.narrowing is None:
            return None
        opening = {
            "runs": "More runs would help more than more rows",
            "rows": "More rows would help more than more runs",
            "either": "More runs and more rows would help about equally",
        }[self.helps_more or "either"]
        runs = f"{2 * self._fewest} runs{' of each' * (len(self._models) > 1)}"
        return (
            f"{opening}: {runs} would narrow the interval of {self.metric} by about {self.narrowing['runs']:.0%}, "
            f"and twice the rows by about {self.narrowing['rows']:.0%}."
        )

    @property
    def models(self) -> list[str]:
        """The names that `model` takes."""
        return list(self._models)

    @property
    def metrics(self) -> list[str]:
        """The metrics of the frame and the JSON: `metric`, and the rest of the headline."""
        return list(dict.fromkeys([self.metric, *selection.headline(self._analysis.sample)]))

    def to_dict(self) -> dict[str, Any]:
        """Plain data, exactly as in the JSON. A difference's runs are in the JSON of its two reports."""
        facts = {"metric": self.metric, "helps_more": self.helps_more, "narrowing": self.narrowing}
        facts["advice"] = self.advice
        if len(self._models) > 1:
            return facts
        values = {name: list(map(_finite, self.values(name).values())) for name in self.metrics}
        spread = {name: _finite(self.spread(name)) for name in self.metrics}
        return {"names": self._of(None).names, "values": values, "spread": spread, **facts}

    def to_frame(self, library: Library = "pandas") -> Any:
        """A row for each run and a column for each of `metrics`, as a "pandas" or "polars" frame, as `library` says."""
        columns: dict[str, list[Any]] = {"run": [run for own in self._models.values() for run in own.names]}
        if len(self._models) > 1:
            columns = {"model": [name for name, own in self._models.items() for _ in own.names], **columns}
        for name in self.metrics:
            values = [x for model in self._models for x in self.values(name, model=model).values()]
            columns[unused_name(name, columns)] = values
        return data_frame(library, columns)


class UnknownRunError(InputError, KeyError):
    __str__ = ValueError.__str__


class _Reports(Mapping[Label, "Report"]):
    """Makes each report when it is asked for."""

    def __init__(self, whole: Measured) -> None:
        self._sample = whole._sample
        self._codes = runs_of(whole._sample.state, whole._sample.models[0])

    def __getitem__(self, run: Label) -> Report:
        from offdiag.results.report import Report

        if run not in self._codes:
            raise UnknownRunError(f"There is no run {quoted(run)}. The runs are {listed(self._codes)}.")
        sample = self._sample
        state = as_if_alone(sample.state, self._codes[run])
        return Report(state, sample.options, model=sample.models[0], classes=sample.classes)

    def __iter__(self) -> Iterator[Label]:
        return iter(self._codes)

    def __len__(self) -> int:
        return len(self._codes)


def runs_behind(result: Measured, metric: str | None = None) -> Runs | None:
    """None without runs. `metric` defaults to the one that the result leads with."""
    if not isinstance(result._analysis, RunsAnalysis):
        return None
    sample = result._sample
    leading = next(iter(selection.headline(sample)), None) or f"{selection.table_metrics(sample)[0]}_macro"
    return Runs(result, result._analysis, metric or leading)


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
