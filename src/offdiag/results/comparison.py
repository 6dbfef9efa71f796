"""Two or more models on the same rows, each set against the first."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, Unpack

from offdiag.arrays import Label
from offdiag.errors import InputError, listed, quoted, suggestion
from offdiag.inputs.hierarchy import Hierarchy
from offdiag.inputs.options import Options
from offdiag.intervals.significance import holm
from offdiag.lazy import cached_property
from offdiag.metrics import as_saved
from offdiag.results.base import SCHEMA, Record, Result
from offdiag.results.difference import Difference
from offdiag.results.lookup import answer, obstacle
from offdiag.results.model_ranking import ModelRanking
from offdiag.results.notes import input_notes, model_notes
from offdiag.results.ranking_notes import disagreements
from offdiag.results.report import Report, RowSource, checked_classes
from offdiag.results.rollup import GroupOptions, checked_changes, rolled_up
from offdiag.results.slice_notes import MOST_SUBJECTS
from offdiag.results.slices import SliceResults, slice_name
from offdiag.results.suspects import Suspects
from offdiag.results.verdict_metric import verdict_metric
from offdiag.results.worse import Shortfall
from offdiag.tally.classes import Classes
from offdiag.tally.joint import PREFIX
from offdiag.tally.sample import Sample
from offdiag.tally.state import State

__all__ = ["Comparison", "Difference"]


class Comparison(Result):
    """Models on the same rows. `od.compare` makes these. Index it by a model's name for that model minus the baseline.

    `baseline` names the first model. `reports` has each model's `Report`, and `differences` each other's `Difference`.
    `ranking` puts them all in order.

    >>> result = od.compare([0, 1, 1, 1], {"old": [0, 0, 0, 1], "new": [0, 1, 1, 1]})
    >>> "new" in result, result["new"]["accuracy"].value, result["new"].fixed, result["new"].call()
    (True, 0.5, 2, 'too close to call')
    """

    _view = "comparison"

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
        self._p_values: dict[tuple[str, Label, type], dict[str, float]] = {}
        # Only a ranking reads the joint tables, and each report's slices would copy them.
        paired = replace(state, tables={key: x for key, x in state.tables.items() if not key.startswith(PREFIX)})
        self.reports = {
            name: Report(paired, options, source=source, model=at, classes=self._classes)
            for at, name in enumerate(names)
        }
        self.differences = {
            name: Difference(self, name, Sample(state, self._classes, options, (0, at)))
            for at, name in enumerate(names)
            if at
        }

    def __reduce__(self) -> tuple[Any, ...]:
        rebuild = partial(Comparison, notes=self._given_notes, origin=self.origin, classes=self._classes)
        return rebuild, (self._state, as_saved(self._options)), {"_heading": self._heading}

    def __getitem__(self, model: str) -> Difference:
        if model not in self.differences:
            problem = "is the baseline; its own numbers are in .reports" if model == self.baseline else "is no model"
            raise InputError(f"{quoted(model)} {problem}. {suggestion(model, self.differences)}")
        return self.differences[model]

    def __iter__(self) -> Iterator[str]:
        """The names that it can be indexed by, which `in` also tests: every model but the baseline."""
        return iter(self.differences)

    @property
    def n(self) -> int:
        """The rows counted; where there are runs, those of one run."""
        return self.reports[self.baseline].n

    @property
    def level(self) -> float:
        """The confidence level of the intervals, such as 0.95."""
        return self._options.level

    @cached_property
    def _every_model(self) -> Sample:
        return Sample(self._state, self._classes, self._options, tuple(range(len(self.reports))))

    @cached_property
    def ranking(self) -> ModelRanking:
        """The models, best first, with their plausible ranks. It is by the verdict's metric; `rank` takes another."""
        return self.rank(verdict_metric(self._every_model) or "accuracy")

    def rank(self, metric: str, label: Label = None) -> ModelRanking:
        """The ranking by `metric`, for the class `label` if given.

        >>> result = od.compare([0, 0, 1, 1], {"shy": [0, 0, 0, 1], "bold": [1, 1, 1, 1]})
        >>> result.ranking[0].name, result.rank("recall", 1)[0].name
        ('shy', 'bold')
        """
        return ModelRanking(self._every_model, self.reports, metric, label)

    def rollup(
        self, mapping: Hierarchy, *, separator: str | None = None, **options: Unpack[GroupOptions]
    ) -> Comparison:
        """The comparison over coarser classes. `mapping`, `separator` and `options` are as in `Report.rollup`."""
        return self._rolled_up(mapping, separator, checked_changes(options))

    def _rolled_up(self, mapping: Hierarchy, separator: str | None, changes: Mapping[str, Any]) -> Comparison:
        ends = Sample(self._state, self._classes, self._options, (0, len(self.reports) - 1))
        coarse = rolled_up(ends, self.reports[self.baseline]._source, mapping, separator, changes)
        comparison = Comparison(**coarse, notes=self._given_notes, origin=self.origin)
        comparison._heading = self._heading
        return comparison

    def _part(self, state: State) -> Comparison:
        return Comparison(state, self._options, classes=self._classes)

    def _corrected_p_value(self, model: str, metric: str, label: Label) -> float:
        """Holm's correction needs every model's difference, so it is worked out once for all of them."""
        # The type tells True from 1, which may name different classes.
        question = (metric, label, type(label))
        if question not in self._p_values:
            able = {name: own for name, own in self.differences.items() if not obstacle(own, metric)}
            plain = [answer(own._analysis, metric, label).p_value for own in able.values()]
            corrected = holm([math.nan if p_value is None else p_value for p_value in plain])
            self._p_values[question] = dict(zip(able, corrected, strict=True))
        return self._p_values[question][model]

    @cached_property
    def slices(self) -> SliceResults[Comparison]:
        """A comparison for each slice. `.worse` names those where some model really is worse than the baseline."""

        def test(_: object) -> list[Shortfall] | None:
            tested = [own.slices._shortfalls for own in self.differences.values()]
            return [min(found, key=lambda x: x.p_value) for found in zip(*filter(None, tested), strict=True)] or None

        by_model = {name: own.slices for name, own in self.differences.items()}
        return SliceResults(self._state, self._part, test, self.level, by_model, shared=self._slice_parts.__getitem__)

    @cached_property
    def _slice_parts(self) -> SliceResults[Comparison]:
        """Each slice's comparison, built once for all the differences to share."""
        return SliceResults(self._state, self._part, lambda parts: None, self.level)

    @property
    def notes(self) -> list[str]:
        """What a careful colleague would point out, as sentences."""
        notes = [*self._given_notes, *input_notes(next(iter(self.differences.values()))._sample)]
        own = {name: list(model_notes(report._analysis)) for name, report in self.reports.items()}
        shared = [note for note in own[self.baseline] if all(note in others for others in own.values())]
        notes += shared + [f"{name}: {note}" for name, found in own.items() for note in found if note not in shared]
        for name, difference in self.differences.items():
            has_classes = difference._sample.predicts and not difference._sample.layout.marked
            if has_classes and (lost := difference.worse_classes()):
                which = listed([self._classes.name(self._classes.find(label)) for label in lost])
                notes.append(f"{name} really has lower recall than {self.baseline} for class {which}.")
            worse_on = difference.slices.worse_on
            for subject in list(dict.fromkeys(worse_on.values()))[:MOST_SUBJECTS]:
                where = listed(slice_name(key) for key in worse_on if worse_on[key] == subject)
                notes.append(f"{name} is really worse than {self.baseline} on {subject} in {where}.")
        return notes

    def suspects(self, *, true: Label = None, pred: Label = None, limit: int | None = 100) -> Suspects:
        """The rows where every model gives the same answer, and the label differs: candidates for a person to check.

        They are ranked by the models' mean probabilities, if any model has them.

        `true` keeps one given label, and `pred` one answer. At most `limit` rows come back, or with None all.

        >>> result = od.compare(["a", "a", "b"], {"old": ["b", "b", "b"], "new": ["a", "b", "b"]})
        >>> [(row["row"], row["true"], row["suggested"]) for row in result.suspects()]
        [(1, 'a', 'b')]
        """
        from offdiag.results.suspect_search import find_suspects

        return find_suspects(
            replace(self._every_model, counted={}), self.reports[self.baseline]._source, true, pred, limit
        )

    def to_dict(self) -> dict[str, Any]:
        # The workings of every model in every slice would fill gigabytes, so each slice drops its own in turn.
        rankings, in_slices, models = [], {}, {}
        for key, part in self._slice_parts.items():
            rankings.append({"slice": slice_name(key)} | part.ranking.to_dict())
            in_slices[key] = {name: own._slice_entry(part[name]) for name, own in self.differences.items()}
            for result in (*part.reports.values(), *part.differences.values()):
                result._drop_workings()
        for name, report in self.reports.items():
            models[name] = report.to_dict()
            for result in (report, *report.slices._built.values()):
                result._drop_workings()
        return {
            "schema": SCHEMA,
            "baseline": self.baseline,
            "ranking": self.ranking.to_dict()
            | {"disagreements": disagreements(self.ranking, self.baseline, self.differences)}
            | {"slices": rankings},
            "models": models,
            "differences": {
                name: {metric: own[metric].to_dict() for metric in own} for name, own in self.differences.items()
            },
            "verdicts": {
                name: {
                    "metric": own.metric,
                    "call": own.call(),
                    "rows_needed": own.rows_needed,
                    "fixed": own.fixed,
                    "broken": own.broken,
                }
                | ({"runs_needed": own.runs_needed, "runs": own.runs.to_dict()} if own.runs else {})
                | ({"judge": own.judge.to_dict()} if own.judge else {})
                for name, own in self.differences.items()
            },
            "slices": {
                name: [
                    {"slice": slice_name(key), "n": part.n, "worse": key in own.slices.worse}
                    | {"worse_on": own.slices.worse_on.get(key)}
                    | {"differences": in_slices[key][name]}
                    for key, part in own.slices.items()
                ]
                for name, own in self.differences.items()
            },
            "notes": self.notes,
        }

    def to_records(self) -> list[Record]:
        records, parts = [], [(None, self), *((slice_name(key), part) for key, part in self._slice_parts.items())]
        for name, own in self.differences.items():
            for (key, whole), metric in product(parts, own):
                part = whole[name]
                change, before, now = part[metric], part.baseline_report[metric], part.report[metric]
                records.append(
                    {"model": name, "baseline": self.baseline, "metric": metric, "slice": key}
                    | {"baseline_value": before.value, "model_value": now.value, "difference": change.value}
                    | {"low": change.low, "high": change.high, "p_value": change.p_value}
                    | whole._ranks(name, metric)
                )
        return records

    def _ranks(self, model: str, metric: str) -> Record:
        """The plausible ranks of a model and of the baseline, for the records of the metric that is ranked."""
        own, baseline = self.ranking[model], self.ranking[self.baseline]
        ranks = {"best_rank": own.best, "worst_rank": own.worst}
        ranks |= {"baseline_best_rank": baseline.best, "baseline_worst_rank": baseline.worst}
        return ranks if metric == self.ranking.metric else dict.fromkeys(ranks)
