"""One model of a comparison, set against the baseline."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from offdiag.arrays import Label, largest
from offdiag.errors import InputError, option
from offdiag.intervals.estimate import Estimate, revised
from offdiag.intervals.runs import RunsAnalysis
from offdiag.intervals.significance import holm
from offdiag.lazy import cached_property
from offdiag.metrics import lookup
from offdiag.results.base import Record
from offdiag.results.groups import question
from offdiag.results.lookup import Measured, answer, per_class_metric
from offdiag.results.runs import Runs, runs_behind
from offdiag.results.slices import SliceResults
from offdiag.results.verdict_metric import verdict_metric
from offdiag.results.worse import Shortfall, followed_metric
from offdiag.results.worst import direction
from offdiag.tally.sample import Sample
from offdiag.tally.table import Table

if TYPE_CHECKING:
    from offdiag.results.comparison import Comparison

# Only the classes that lost most are tested, though the correction is for all of them.
MOST_TESTED = 1000
Call = Literal["better", "worse", "higher", "lower", "too close to call"]


def real_call(metric: str, change: float) -> Call:
    """The word for a change that is more than chance."""
    if not lookup(metric).has_direction:
        return "higher" if change > 0 else "lower"
    return "better" if change * direction(metric) > 0 else "worse"


class Difference(Measured):
    """The model `name` minus the baseline, paired row by row. Index it as a report; each estimate has a `p_value`.

    `report` and `baseline_report` hold the two models' own numbers.
    """

    def __init__(self, comparison: Comparison, name: str, sample: Sample) -> None:
        super().__init__(sample)
        self.name, self._comparison = name, comparison
        self.baseline_report, self.report = comparison.reports[comparison.baseline], comparison.reports[name]
        self._estimates: dict[str, Estimate] = {}
        if isinstance(self._analysis, RunsAnalysis):
            self._analysis.reuse(self.baseline_report._analysis, self.report._analysis)

    def estimate(self, metric: str, label: Label = None, *, level: float | None = None) -> Estimate:
        """The difference in `metric`, for the class `label` if given. `level`, such as 0.99, is the interval's.

        The p-value is Holm-corrected across the models.
        """
        own = super().estimate(metric, label, level=level)
        return revised(own, p_value=self._comparison._corrected_p_value(self.name, metric, label))

    @cached_property
    def metric(self) -> str:
        """The metric that the verdict rests on: the first of `metrics`, or else the usual one for the task."""
        if (metric := verdict_metric(self._sample)) is None:
            remedy = f"Pass {option('threshold')}, or scores for both."
            raise InputError(f"{self.name!r} and the baseline have no metric in common. {remedy}")
        return metric

    def call(self, metric: str | None = None) -> Call:
        """The verdict, or the call on another `metric`.

        It is "better" or "worse" only where the interval excludes 0 and the corrected p-value agrees.
        For a metric such as `selection_rate`, where neither way is better, it is then "higher" or "lower".
        """
        metric = metric or self.metric
        estimate = self[metric]
        if not (estimate.low > 0 or estimate.high < 0) or not (estimate.p_value or 0) < 1 - self._comparison.level:
            return "too close to call"
        return real_call(metric, estimate.value)

    @property
    def rows_needed(self) -> int | None:
        """About how many rows in all would tell, if the verdict is too close to call and there is a difference.

        It is None too where the runs differ so much that no number of rows would.
        """
        if (needed := self._narrowing_needed()) is None:
            return None
        return self._analysis.rows_needed(*question(self._analysis, self.metric, None), self.n, *needed)

    @property
    def runs_needed(self) -> int | None:
        """The same, in runs of each model on these rows. None without `run`, or where no number of runs would tell."""
        if not isinstance(self._analysis, RunsAnalysis) or (needed := self._narrowing_needed()) is None:
            return None
        return self._analysis.noise(*question(self._analysis, self.metric, None)).runs_needed(*needed)

    def _narrowing_needed(self) -> tuple[float, float] | None:
        """The share of its reach at which the interval would leave out 0, and the level of that interval."""
        if self.call() != "too close to call":
            return None
        level = 1 - (1 - self._comparison.level) / len(self._comparison.differences)
        strict = answer(self._analysis, self.metric, None, level)
        reach = strict.value - strict.low if strict.value > 0 else strict.high - strict.value
        return (abs(strict.value) / reach, level) if abs(strict.value) > 1e-12 and 0 < reach < math.inf else None

    @cached_property
    def runs(self) -> Runs | None:
        """Both models' runs, and whether more runs or more rows would help more. None without `run`."""
        return runs_behind(self, self.metric)

    @property
    def _knows_each_row(self) -> bool:
        is_split = getattr(self.report._source, "splits_changes", False)
        return self._sample.predicts and not self._sample.corrected and not is_split

    @property
    def fixed(self) -> int | None:
        """How many rows the baseline gets wrong and this model right.

        It is None where scores only rank, where a judge stands in for true labels, or where one answer in a log would
        count several times. With `run`, it is the mean over every pairing of the two models' runs, rounded.
        """
        return round(self._analysis.discordant[1]) if self._knows_each_row else None

    @property
    def broken(self) -> int | None:
        """How many rows the baseline gets right and this model wrong. Otherwise it is like `fixed`."""
        return round(self._analysis.discordant[0]) if self._knows_each_row else None

    def class_changes(self, metric: str = "f1", count: int = 3) -> tuple[list[Label], list[Label]]:
        """The `count` classes that gained most in `metric`, and those that lost most."""
        classes = self._sample.classes
        changes = np.nan_to_num(self._analysis.class_values(lookup(per_class_metric(self, metric))))
        gains = changes * classes.included[: classes.real] * direction(metric)
        gained = [classes.label(at) for at in largest(gains, count).tolist() if gains[at] > 1e-12]
        lost = [classes.label(at) for at in largest(-gains, count).tolist() if gains[at] < -1e-12]
        return gained, lost

    def worse_classes(self, metric: str = "recall") -> list[Label]:
        """The classes that really lost in `metric`, after Holm's correction for their number. Largest loss first."""
        _, lost = self.class_changes(metric=metric, count=MOST_TESTED)
        tested = max(len(lost), int(np.count_nonzero(self._analysis.cells.counts.averaged)))
        p_values = _corrected([answer(self._analysis, metric, label) for label in lost], tested)
        return [label for label, p in zip(lost, p_values, strict=True) if p < 1 - self._comparison.level]

    def new_confusions(self, count: int = 5) -> list[tuple[Label, Label, float, float]]:
        """The `count` errors that grew most, as (true label, predicted label, count before, count now)."""
        if not self._sample.predicts:
            return []
        before, now = self.baseline_report.confusion, self.report.confusion
        true, pred, amounts = map(np.concatenate, zip(before._entries, now._entries, strict=True))
        earlier = np.arange(len(true)) < len(before._entries[0])
        cells = Table({"true": true, "pred": pred}, {"old": amounts * earlier, "new": amounts * ~earlier}).grouped()
        true, pred, old, new = cells.keys["true"], cells.keys["pred"], cells.values["old"], cells.values["new"]
        growth = (new - old) * (true != pred)
        grown = [at for at in largest(growth, count).tolist() if growth[at] > 0]
        return [(now._label(true[at]), now._label(pred[at]), old.item(at), new.item(at)) for at in grown]

    def rows(
        self, change: Literal["broken", "fixed"] = "broken", label: Label = None, *, limit: int | None = 20
    ) -> list[Record]:
        """The rows that this model has "broken" or "fixed", as `change` says, the most confident mistakes first.

        `label` keeps one true class. At most `limit` rows come back, or with None all.
        """
        from offdiag.results.rows import changed_rows

        return changed_rows(self, change, label, limit)

    @cached_property
    def _class_losses(self) -> list[Shortfall]:
        """The evidence that recall fell in the classes where it likeliest did, allowing for the number of classes."""
        classes, recall = self._sample.classes, lookup("recall")
        rows = self._analysis.cells.row_counts.support[: classes.real] * classes.included[: classes.real]
        losses = -np.nan_to_num(self._analysis.class_values(recall)) * np.sqrt(rows)
        found = [Shortfall(1.0, "recall")]
        for at in (at for at in largest(losses, 3).tolist() if losses[at] > 0):
            p_value = self.estimate("recall", classes.label(at)).p_value or 0
            found.append(Shortfall(min(1.0, p_value * int(np.count_nonzero(rows))), "recall", classes.short_name(at)))
        return found

    def _kept(self, metric: str) -> Estimate:
        """An estimate that outlasts its workings."""
        if metric not in self._estimates:
            self._estimates[metric] = self[metric]
        return self._estimates[metric]

    @property
    def _slices_test_classes(self) -> bool:
        return not followed_metric(self._sample) and slice_metric(self) == "accuracy"

    def _slice_entry(self, part: Difference) -> dict[str, Any]:
        """One slice's differences, for the JSON. It also settles all that the test for worse slices asks of it."""
        part._kept(slice_metric(self))
        if self._slices_test_classes and self._sample.predicts and self._sample.options.interval:
            _ = part._class_losses
        return {metric: estimate.to_dict() for metric, estimate in part.headline.items()}

    @cached_property
    def slices(self) -> SliceResults[Difference]:
        """The difference in each slice. `.worse` names those where this model really is worse than the baseline."""

        def test(parts: Iterable[Difference]) -> list[Shortfall] | None:
            metric, parts = slice_metric(self), list(parts)
            estimates = [part._kept(metric) for part in parts]
            if all(x.p_value is None or math.isnan(x.p_value) for x in estimates):
                return None
            p_values = [1.0 if x.p_value is None or x * direction(metric) >= 0 else x.p_value for x in estimates]
            found = [Shortfall(p, metric) for p in p_values]
            if not self._slices_test_classes:
                return found
            # Accuracy hides a collapse in a rare class.
            return [min(x, *part._class_losses, key=lambda x: x.p_value) for x, part in zip(found, parts, strict=True)]

        whole = self._comparison
        return SliceResults(
            whole._state,
            lambda state: whole._part(state)[self.name],
            test,
            whole.level,
            shared=lambda key: whole._slice_parts[key][self.name],
        )

    def __repr__(self) -> str:
        return f"Difference({self.name} minus {self._comparison.baseline}: {self.metric} {self[self.metric]})"


def slice_metric(difference: Difference) -> str:
    """The metric that `slices.worse` follows."""
    if lookup(difference.metric).has_direction:
        return difference.metric
    return followed_metric(difference._sample) or "accuracy"


def _corrected(estimates: list[Estimate], tests: int | None = None) -> list[float]:
    return holm([math.nan if x.p_value is None else x.p_value for x in estimates], tests)
