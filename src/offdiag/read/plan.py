"""The plan of one reading: which column plays which part. Names are matched, and the rest found, only here."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from offdiag.errors import InputError, option, quoted, worded
from offdiag.inputs.assumptions import (
    COUNTS_FOUND,
    COUNTS_FOUND_IN_FRAME,
    COUNTS_PASSED_OVER,
    MAY_BE_FEATURE,
    SCORES_FOUND,
    doubtful_column,
)
from offdiag.inputs.batch import Batch, Outputs
from offdiag.inputs.options import Options
from offdiag.read.binding import EXTRAS, label_fields, score_fields
from offdiag.read.fields import Field, columns_of, described, is_index, look_up, one_column
from offdiag.read.labels import distinct_cells
from offdiag.read.names import words
from offdiag.read.roles.counts import COUNT_NAMES, table_of_counts
from offdiag.read.roles.labels import RoleFinder, Roles
from offdiag.read.source import Column, Grouping, Inputs, Source

_KIND_WORDS = {"proba": "probability", "logits": "logits", "scores": "scores", "confidence": "confidence"}
_WEIGHT_NAMES = [("weight",), ("weights",), ("sample", "weight"), ("sample", "weights")]
_RUN_NAMES = [("seed",), ("random", "seed"), ("run",), ("run", "id"), ("epoch",)]
_MODEL_NAMES = [("model",), ("model", "name")]


@dataclass(frozen=True)
class Plan:
    # Its fields hold columns.
    batch: Batch
    # The truth as the other models' files give it, which must agree.
    other_truths: Sequence[Field]
    # Whether the user named the scores, or asked for something that needs them.
    scores_wanted: bool
    # Whether any column was found rather than named.
    guessed: bool
    notes: tuple[str, ...]
    assumptions: frozenset[str] = frozenset()

    @property
    def has_scores(self) -> bool:
        return bool(score_fields(self.batch))

    @property
    def scores_optional(self) -> bool:
        """Whether nobody asked for the scores, and the predictions do not need them."""
        return self.has_scores and None not in label_fields(self.batch) and not self.scores_wanted

    @property
    def outputs(self) -> list[Column]:
        """The columns of truth, predictions and scores."""
        return columns_of(*label_fields(self.batch), *self.other_truths, *score_fields(self.batch))

    def noting(self, note: str) -> Plan:
        return replace(self, notes=(*self.notes, note))

    def without_scores(self, note: str) -> Plan:
        models = {name: Outputs(outputs.pred) for name, outputs in self.batch.models.items()}
        return replace(self, batch=replace(self.batch, models=models)).noting(note)

    def score_names(self) -> str:
        return "; ".join(dict.fromkeys(map(described, score_fields(self.batch))))

    def roles(self, source: Source) -> list[str]:
        """Which columns were taken for what."""
        batch, home = self.batch, source.dataset_of(columns_of(self.batch.truth)[0])
        parts = [f"truth {described(batch.truth)}" + ("" if home is source.datasets[0] else f" in {home.name}")]
        parts = [] if batch.marked else parts
        said = {name: _said(outputs, marked=batch.marked) for name, outputs in batch.models.items()}
        said = {} if _judge_stands_in(batch, batch.models) else said
        parts += set(said.values()) if len(set(said.values())) == 1 else [f"{x}: {text}" for x, text in said.items()]
        others = {"weight": batch.sample_weight, "counts": batch.counts, "by": batch.by, "cluster": batch.cluster}
        others |= {"run": batch.run, "model": batch.model, "judge": batch.judge}
        return parts + [f"{role} {described(field)}" for role, field in others.items() if field is not None]


def _judge_stands_in(batch: Batch, models: Mapping[str, Outputs]) -> bool:
    """Whether the only predictions are the judge's own verdicts, as where just the classes' shares are wanted."""
    return batch.judge is not None and all(columns_of(x.pred) == columns_of(batch.judge) for x in models.values())


def _said(outputs: Outputs, *, marked: bool) -> str:
    parts = [] if outputs.pred is None else [f"{'marks' if marked else 'prediction'} {described(outputs.pred)}"]
    if outputs.kind:
        parts.append(f"{_KIND_WORDS[outputs.kind]} {described(outputs.scores)}")
    return "; ".join(parts)


def named_extras(inputs: Inputs, given: Batch) -> Batch:
    """The columns that the user named beside the labels and the scores."""
    datasets = inputs.source.datasets
    extras: dict[str, Any] = {"id": inputs.ids[0] if inputs.ids else None}
    for what in ("sample_weight", "counts", "cluster", "run", "model", "judge"):
        extras[what] = one_column(getattr(given, what), datasets, what)
    for what in ("by", "show"):
        named = getattr(given, what)
        found = look_up(named, datasets, what)
        extras[what] = (found if isinstance(named, Mapping) else {x.name: x for x in found.values()}) or None
    return Batch(None, {}, marked=given.marked, **extras)


def make_plan(inputs: Inputs, given: Batch, extras: Batch, finder: RoleFinder, options: Options) -> Plan:
    """`given` holds the names that the user gave."""
    roles = {}
    for name, dataset in inputs.models.items():
        roles[name] = finder.find(name, dataset, given.models[name])
        if len(inputs.models) > 2:
            finder.survey_namesakes()
    truth, *other_truths = {tuple(columns_of(each.truth)): each.truth for each in roles.values()}.values()
    models = {name: Outputs(each.pred, each.scores.field, each.scores.kind) for name, each in roles.items()}
    if (
        len(models) == 1
        and not given.marked
        and not _judge_stands_in(extras, models)
        and inputs.source.has_places
        and set(columns_of(truth)) & set(columns_of(*(x.pred for x in models.values())))
    ):
        raise InputError(f"{described(truth)} is named as both the truth and the prediction.")
    notes = list(dict.fromkeys(each.scores.note for each in roles.values() if each.scores.note))
    if notes and (finder.needs_scores or options.threshold is not None or options.bins is not None):
        raise InputError(f"Scores are needed, and it is unclear what the data's are. {notes[0]}")
    batch = replace(extras, truth=truth, models=models)
    wanted = finder.needs_scores or any(outputs.kind for outputs in given.models.values())
    guessed = (given.truth is None and not given.marked) or any(
        _was_found(given.models[name], models[name]) for name in models
    )
    plan = Plan(batch, () if given.marked else other_truths, wanted, guessed, tuple(notes), _guesses(roles, given))
    plain = not (batch.marked or batch.repeats_ids or batch.judge)
    if plain and len(inputs.source.datasets) == 1 and batch.counts is None and batch.sample_weight is None:
        plan = _with_counts(plan, inputs.source)
    if plan.scores_optional and len({outputs.kind for outputs in models.values()}) > 1:
        return plan.without_scores(f"Not used: {plan.score_names()}, as the models have no scores of one kind.")
    return plan


def _guesses(roles: Mapping[str, Roles], given: Batch) -> frozenset[str]:
    """What the finished tally may yet prove wrong."""
    guesses = {SCORES_FOUND for name, own in roles.items() if own.scores.kind and not given.models[name].kind}
    guesses |= {MAY_BE_FEATURE for own in roles.values() if own.may_be_feature}
    for own in roles.values():
        if own.doubtful and (field := own.truth if own.doubtful == "y_true" else own.pred):
            guesses.add(doubtful_column(own.doubtful, described(field)))
    return frozenset(guesses)


def _was_found(given: Outputs, used: Outputs) -> bool:
    return (given.pred is None and used.pred is not None) or given.kind != used.kind


def _with_counts(plan: Plan, source: Source) -> Plan:
    """Takes a column for the counts, if the table is a confusion matrix with one row for each cell."""
    if (table := table_of_counts(plan.batch, source)) is None:
        return plan
    if not table.has_row_for_each_cell(source):
        if table.may_be_stacked(source):
            raise InputError(
                f"Pairs of classes repeat, but {described(table.counts)} looks like the counts of several confusion "
                f"matrices. To add them up, pass {option('counts', table.counts.name)}. If each row is one example, "
                "drop or rename that column."
            )
        return replace(plan, guessed=True, assumptions=plan.assumptions | {COUNTS_PASSED_OVER})
    found = {COUNTS_FOUND} if source.has_places else {COUNTS_FOUND, COUNTS_FOUND_IN_FRAME}
    batch = replace(plan.batch, counts=table.counts)
    return replace(plan, batch=batch, guessed=True, assumptions=plan.assumptions | found)


def unused_amounts(plan: Plan, source: Source) -> list[str]:
    """Notes on columns that look like weights or counts, where none is used."""
    batch = plan.batch
    if len(source.datasets) > 1 or batch.counts is not None or batch.sample_weight is not None:
        return []
    remedies = dict.fromkeys(_WEIGHT_NAMES, f"To weigh the rows, give it as {option('sample_weight')}")
    remedies |= dict.fromkeys(COUNT_NAMES, f"If each row stands for that many, give it as {option('counts')}")
    used = [*plan.outputs, *columns_of(batch.by, batch.cluster, batch.id)]
    return [
        f"The column {quoted(column.name)} was not used. {remedies[words(column.name)]}."
        for column in source.columns
        if words(column.name) in remedies and column.numbers and column not in used
    ]


def unused_repeats(plan: Plan, source: Source) -> list[str]:
    """Notes on columns that seem to tell runs or models apart, whose rows were pooled as if each were a new item."""
    batch = plan.batch
    if len(source.datasets) > 1 or batch.repeats_ids or batch.id is not None or batch.cluster is not None:
        return []
    compare = worded("compare them with", "give `offdiag compare`")
    remedies = dict.fromkeys(_RUN_NAMES, f"the intervals are too narrow: pass {option('run')} and {option('id')}")
    remedies |= dict.fromkeys(_MODEL_NAMES, f"this is their average: {compare} {option('model')} and {option('id')}")
    used = [*plan.outputs, *columns_of(batch.by, batch.judge)]
    return [
        f"The rows of every {quoted(column.name)} were pooled. "
        f"If each has the same items, {remedies[words(column.name)]}."
        for column in source.columns
        if words(column.name) in remedies and column not in used and _splits_rows(column, source)
    ]


def _splits_rows(column: Column, source: Source) -> bool:
    """Whether it has several values, each on many rows. A sorted table may show only one in its head."""
    if column.storage == "list" or column.distinct_share > 0.5:
        return False
    if len(set(column.head)) > 1:
        return True
    alias = source.alias(column, "label")
    return len(distinct_cells(source.grouped(Grouping([alias]))[alias])[0]) > 1


def unused_columns(plan: Plan, source: Source) -> dict[str, bool]:
    """By name, whether each holds one value a row. Slices and shown columns are among them."""
    batch = plan.batch
    others = (getattr(batch, what) for what in EXTRAS if what not in ("by", "show"))
    used = {column.name for column in [*plan.outputs, *columns_of(*others)]}
    columns = (column for dataset in source.datasets for column in dataset.columns if not is_index(column, dataset))
    # Dask does not say what a column of objects holds.
    return {c.name: c.storage != "list" or source.engine == "Dask" for c in columns if c.name not in used}
