"""Turns what a user asks for, such as "f1" or ("recall", "cat"), into a metric and a class."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from offdiag.arrays import Label
from offdiag.errors import InputError, option, quoted, worded
from offdiag.intervals.analysis import Analysis
from offdiag.intervals.designs import analysis_of
from offdiag.intervals.estimate import Estimate
from offdiag.lazy import cached_property
from offdiag.metrics import lookup, selection
from offdiag.tally.runs import item_count
from offdiag.tally.sample import Sample

if TYPE_CHECKING:
    from offdiag.results.judge import Judge


class Measured:
    """What gives estimates by name: one model's report, or the difference between two models."""

    def __init__(self, sample: Sample) -> None:
        self._sample, self._analysis = sample, analysis_of(sample)

    def _drop_workings(self) -> None:
        """Frees the arrays behind the estimates so far. They are worked out again if they are needed."""
        # A judge's draws and the bootstrap are too slow to repeat, and runs share their workings between results.
        if type(self._analysis) is Analysis and self._sample.options.interval != "bootstrap":
            self._sample = replace(self._sample, counted={})
            self._analysis = Analysis(self._sample)

    def __getitem__(self, key: str | tuple[str, Label]) -> Estimate:
        """`result["f1_macro"]`, or `result["recall", "cat"]` for one class."""
        name, label = key if isinstance(key, tuple) and len(key) == 2 else (key, None)
        if not isinstance(name, str):
            raise InputError(f"Ask for a metric, as in ['f1_macro'] or ['recall', label]; {quoted(key)} is neither.")
        return self.estimate(name, label)

    def __contains__(self, key: Any) -> bool:
        """Whether indexing by `key` gives an estimate."""
        try:
            self[key]
        except InputError:
            return False
        return True

    def __iter__(self) -> Iterator[str]:
        """The names of the metrics in the JSON. Others can be asked for too."""
        return iter(selection.recorded(self._sample))

    def estimate(self, metric: str, label: Label = None, *, level: float | None = None) -> Estimate:
        """Like indexing: `metric`, for the class `label` if given. `level`, such as 0.99, is the interval's."""
        return answer(self._analysis, metric, label, level)

    @property
    def n(self) -> int:
        """The rows counted; where there are runs, those of one run."""
        state = self._sample.state
        return item_count(state) if self._sample.layout.has_runs else state.n

    @cached_property
    def judge(self) -> Judge | None:
        """How the judge errs, what it would have claimed alone, and what it was worth. None without `judge`."""
        if not self._sample.layout.judged:
            return None
        from offdiag.results.judge import judge_of

        return judge_of(self)

    @cached_property
    def headline(self) -> dict[str, Estimate]:
        """The single numbers that the printed result leads with."""
        return {name: self.estimate(name) for name in selection.headline(self._sample)}


def obstacle(result: Measured, metric: str) -> str | None:
    """Why these rows cannot give the metric, as the end of a sentence; None if they can."""
    return selection.obstacle(lookup(metric), result._sample)


def require(result: Measured, metric: str) -> None:
    selection.supported(metric, result._sample)


def per_class_metric(result: Measured, name: str) -> str:
    """The metric's own name, after checking that it has a value for each class."""
    metric = selection.supported(name, result._sample)
    if not metric.averages:
        raise InputError(f"{metric.name} is one number for all classes. Name a per-class metric, such as recall.")
    return metric.name


def answer(analysis: Analysis, name: str, label: Any = None, level: float | None = None) -> Estimate:
    metric, classes = selection.supported(name, analysis.sample), analysis.sample.classes
    if level is not None and not 0 < level < 1:
        raise InputError(f"level is {quoted(level)}. It must lie between 0 and 1, such as 0.95.")
    if not metric.averages:
        if label is not None:
            raise InputError(f"{name} is one number for all classes, so it has no value for {quoted(label)}.")
        return analysis.estimate(metric, None, level)
    if label is not None:
        return analysis.estimate(metric, classes.find(label), level)
    if classes.positive is not None:
        return analysis.estimate(metric, classes.positive, level)
    if classes.positive_label is not None:
        return Estimate(math.nan, reason=f"the positive class, {classes.positive_label}, is in no row")
    if classes.task == "binary" and "ovo" in metric.averages:
        # Between two classes, ROC AUC is the same whichever is positive.
        return answer(analysis, f"{name}_macro", None, level)
    positive = f", or pass {option('positive')} to say which class the bare name means" * (classes.task == "binary")
    indexed = worded(f"report[{name!r}, {quoted(classes.label(0))}] or ", "")
    raise InputError(
        f"{name} has a value for each class. Ask for {name}_macro, {name}_micro or {name}_weighted; or name a "
        f"class, as in {indexed}the rule {name}[{classes.name(0)}]{positive}."
    )
