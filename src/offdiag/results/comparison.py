"""Two or more models on the same rows, each set against the first."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from offdiag.arrays import Label, largest
from offdiag.errors import InputError, listed, quoted, suggestion
from offdiag.inputs.options import Options
from offdiag.intervals.analysis import Analysis
from offdiag.intervals.estimate import Estimate
from offdiag.intervals.significance import holm, rows_to_settle
from offdiag.lazy import cached_property
from offdiag.metrics import lookup, selection
from offdiag.results.base import SCHEMA, Record, Result
from offdiag.results.lookup import answer, split_key
from offdiag.results.notes import input_notes, model_notes
from offdiag.results.report import Report, RowSource, checked_classes
from offdiag.results.slices import SliceResults, slice_name
from offdiag.tally.classes import Classes
from offdiag.tally.sample import Sample
from offdiag.tally.state import State
from offdiag.tally.table import Table

# Only the classes that lost most are tested, though the correction is for all of them.
MOST_TESTED = 1000
Call = Literal["better", "worse", "too close to call"]


class Difference:
    """One model minus the baseline, paired row by row."""

    def __init__(self, comparison: Comparison, name: str, sample: Sample) -> None:
        self.name, self._analysis, self._comparison = name, Analysis(sample), comparison
        self.baseline_report, self.report = comparison.reports[comparison.baseline], comparison.reports[name]

    def __getitem__(self, key: str | tuple[str, Any]) -> Estimate:
        """The difference in a metric. Its p-value is Holm-corrected across the models."""
        return self.estimate(*split_key(key))

    def estimate(self, metric: str, label: Any = None, *, level: float | None = None) -> Estimate:
        own = answer(self._analysis, metric, label, level)
        others = [other for other in self._comparison.differences.values() if other is not self]
        rivals = [
            answer(x._analysis, metric, label)
            for x in others
            if not selection.obstacle(lookup(metric), x._analysis.sample)
        ]
        return replace(own, p_value=holm([math.nan if x.p_value is None else x.p_value for x in (own, *rivals)])[0])

    @cached_property
    def headline(self) -> dict[str, Estimate]:
        return {name: self[name] for name in selection.headline(self._analysis.sample)}

    @cached_property
    def metric(self) -> str:
        """The metric that the verdict rests on: the first of `metrics`, or else the usual one for the task."""
        sample = self._analysis.sample
        names = selection.headline(sample)
        if not names and sample.options.metrics:
            return f"{sample.options.metrics[0]}_macro"
        if not names:
            raise InputError(
                f"{self.name!r} and the baseline have no metric in common. Pass threshold=, or scores for both."
            )
        derived = all(sample.layout.models[at].predictions != "given" for at in sample.models)
        ranks = sample.options.metrics is None and sample.options.threshold is None and derived and "roc_auc" in names
        return "roc_auc" if ranks else names[0]

    def call(self, metric: str | None = None) -> Call:
        """Better or worse only where the interval excludes 0 and the corrected p-value agrees."""
        metric = metric or self.metric
        estimate = self[metric]
        if not (estimate.low > 0 or estimate.high < 0) or not (estimate.p_value or 0) < 1 - self._comparison.level:
            return "too close to call"
        return "better" if (estimate.value > 0) == lookup(metric).higher_is_better else "worse"

    @property
    def rows_needed(self) -> int | None:
        """About how many rows in all would tell, if the verdict is too close to call and there is a difference."""
        if self.call() != "too close to call":
            return None
        strict = self.estimate(self.metric, level=1 - (1 - self._comparison.level) / len(self._comparison.differences))
        reach = strict.value - strict.low if strict.value > 0 else strict.high - strict.value
        return rows_to_settle(self.report.n, abs(strict.value), reach)

    @property
    def predicts(self) -> bool:
        return self._analysis.sample.predicts

    @property
    def fixed(self) -> int | None:
        """The rows that the baseline gets wrong and this model right."""
        return self._analysis.discordant[1] if self.predicts else None

    @property
    def broken(self) -> int | None:
        """The rows that the baseline gets right and this model wrong."""
        return self._analysis.discordant[0] if self.predicts else None

    def class_changes(self, metric: str = "f1", count: int = 3) -> tuple[list[Label], list[Label]]:
        """The classes that gained most, and those that lost most."""
        found = selection.supported(metric, self._analysis.sample)
        classes = self._analysis.sample.classes
        if not found.averages:
            raise InputError(f"{metric} is one number for all classes. Name a per-class metric, such as recall.")
        gains = np.nan_to_num(self._analysis.class_values(found)) * classes.included[: classes.real]
        gains *= 1 if found.higher_is_better else -1
        gained, lost = (
            [classes.label(at) for at in largest(x, count).tolist() if x[at] > 1e-12] for x in (gains, -gains)
        )
        return gained, lost

    def worse_classes(self, metric: str = "recall") -> list[Label]:
        """The classes that really lost, after Holm's correction for the number of classes. Largest loss first."""
        lost = self.class_changes(metric, MOST_TESTED)[1]
        tested = int(np.count_nonzero(self._analysis.cells.counts.averaged))
        p_values = [answer(self._analysis, metric, label).p_value for label in lost]
        adjusted = holm([math.nan if p is None else p for p in p_values], max(tested, len(lost)))
        return [label for label, p in zip(lost, adjusted, strict=True) if p < 1 - self._comparison.level]

    def new_confusions(self, count: int = 5) -> list[tuple[Label, Label, float, float]]:
        """The errors that grew most, as (true label, predicted label, count before, count now)."""
        before, now = self.baseline_report.confusion.entries, self.report.confusion.entries
        if not self.predicts:
            return []
        rows, columns, amounts = (np.concatenate(pair) for pair in zip(before, now, strict=True))
        earlier = np.arange(len(rows)) < len(before[0])
        cells = Table(
            {"true": rows, "pred": columns}, {"before": amounts * earlier, "now": amounts * ~earlier}
        ).grouped()
        (rows, columns), (old, new, _) = cells.keys.values(), cells.values.values()
        growth, labels = (new - old) * (rows != columns), self._analysis.sample.classes
        return [
            (
                labels.label(rows[at]) if rows[at] >= 0 else None,
                labels.label(columns[at]) if columns[at] >= 0 else None,
                old.item(at),
                new.item(at),
            )
            for at in largest(growth, count).tolist()
            if growth[at] > 0
        ]

    def rows(
        self, change: Literal["broken", "fixed"] = "broken", label: Any = None, *, limit: int | None = 20
    ) -> list[Record]:
        """The rows that this model broke or fixed, perhaps of one true class."""
        from offdiag.results.rows import changed_rows

        return changed_rows(self, change, label, limit)

    @cached_property
    def slices(self) -> SliceResults[Difference]:
        """The difference in each slice. `.worse` names those where this model really is worse than the baseline."""

        def test(parts: list[Difference]) -> list[float]:
            direction = 1 if lookup(self.metric).higher_is_better else -1
            estimates = [part[self.metric] for part in parts]
            return [1.0 if x.p_value is None or x.value * direction >= 0 else x.p_value for x in estimates]

        whole = self._comparison
        return SliceResults(whole._state, lambda state: whole._part(state)[self.name], test, whole.level)

    def __repr__(self) -> str:
        return f"Difference({self.name} minus {self._comparison.baseline}: {self.metric} {self[self.metric]})"


class Comparison(Result):
    """`od.compare` makes these. Index it by a model's name for that model minus the baseline."""

    view = "comparison"

    def __init__(
        self,
        state: State,
        options: Options,
        *,
        notes: Sequence[str] = (),
        origin: str | None = None,
        source: RowSource | None = None,
        classes: Classes | None = None,
    ) -> None:
        names = [model.name for model in state.layout.models] if state.layout else []
        self._state, self._options, self.origin, self._given_notes = state, options, origin, tuple(notes)
        self._classes = classes or checked_classes(state, options, tuple({0, len(names) - 1}))
        if len(names) < 2:
            raise InputError("A comparison needs two or more models, such as {'old': a, 'new': b}.")
        self.baseline = names[0]
        self.reports = {
            name: Report(state, options, source=source, model=at, classes=self._classes)
            for at, name in enumerate(names)
        }
        self.differences = {
            name: Difference(self, name, Sample(state, self._classes, options, (0, at)))
            for at, name in enumerate(names)
            if at
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Comparison, notes=self._given_notes, origin=self.origin, classes=self._classes), (
            self._state,
            self._options,
        )

    def __getitem__(self, model: str) -> Difference:
        if model not in self.differences:
            problem = "is the baseline; its own numbers are in .reports" if model == self.baseline else "is no model"
            raise InputError(f"{quoted(model)} {problem}. {suggestion(model, self.differences)}")
        return self.differences[model]

    def __iter__(self) -> Iterator[str]:
        return iter(self.differences)

    @property
    def n(self) -> int:
        return self._state.n

    @property
    def level(self) -> float:
        return self._options.level

    def _part(self, state: State) -> Comparison:
        return Comparison(state, self._options, classes=self._classes)

    @cached_property
    def slices(self) -> SliceResults[Comparison]:
        """A comparison for each slice. `.worse` names those where some model really is worse than the baseline."""

        def test(parts: list[Comparison]) -> list[float]:
            tested = [own.slices.p_values([part[name] for part in parts]) for name, own in self.differences.items()]
            return [min(p_values) for p_values in zip(*tested, strict=True)]

        return SliceResults(self._state, self._part, test, self.level)

    @property
    def notes(self) -> list[str]:
        notes = [*self._given_notes, *input_notes(next(iter(self.differences.values()))._analysis.sample)]
        own = {name: list(model_notes(report._analysis)) for name, report in self.reports.items()}
        shared = [note for note in own[self.baseline] if all(note in others for others in own.values())]
        notes += shared + [f"{name}: {note}" for name, found in own.items() for note in found if note not in shared]
        for name, difference in self.differences.items():
            if difference.predicts and (lost := difference.worse_classes()):
                which = listed([self._classes.name(self._classes.find(label)) for label in lost])
                notes.append(f"{name} really has lower recall than {self.baseline} for class {which}.")
            if worse := difference.slices.worse:
                where = listed(map(slice_name, worse))
                notes.append(f"{name} is really worse than {self.baseline} on {difference.metric} in {where}.")
        return notes

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema": SCHEMA,
            "baseline": self.baseline,
            "models": {name: report.to_dict() for name, report in self.reports.items()},
            "differences": {
                name: {metric: own[metric].to_dict() for metric in selection.recorded(own._analysis.sample)}
                for name, own in self.differences.items()
            },
            "verdicts": {
                name: {
                    "metric": own.metric,
                    "call": own.call(),
                    "rows_needed": own.rows_needed,
                    "fixed": own.fixed,
                    "broken": own.broken,
                }
                for name, own in self.differences.items()
            },
            "slices": {
                name: [
                    {"slice": slice_name(key), "n": part.report.n, "worse": key in own.slices.worse}
                    | {"differences": {metric: estimate.to_dict() for metric, estimate in part.headline.items()}}
                    for key, part in own.slices.items()
                ]
                for name, own in self.differences.items()
            },
            "notes": self.notes,
        }

    def to_records(self) -> list[Record]:
        return [
            {"model": name, "baseline": self.baseline, "metric": metric, "slice": key}
            | {"baseline_value": part.baseline_report[metric].value, "model_value": part.report[metric].value}
            | {"difference": (x := part[metric]).value, "low": x.low, "high": x.high, "p_value": x.p_value}
            for name, own in self.differences.items()
            for key, part in [(None, own), *((slice_name(key), part) for key, part in own.slices.items())]
            for metric in selection.recorded(own._analysis.sample)
        ]
