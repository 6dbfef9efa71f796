"""The plan of one reading: which files, how their rows pair, and which column plays which part."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from offdiag.errors import InputError, quoted
from offdiag.files.fields import Field, columns_of, described, look_up, names_in, one_column, spellings
from offdiag.files.names import words
from offdiag.files.pairing import Pairing, pair
from offdiag.files.roles import Roles, find_roles, is_index, truth_candidates
from offdiag.files.table import Column, Reading, RowError, Table
from offdiag.inputs.batch import Batch, Outputs
from offdiag.inputs.options import Options
from offdiag.metrics.registry import find

_KIND_WORDS = {"proba": "probability", "logits": "logits", "scores": "scores", "confidence": "confidence"}
_COUNT_NAMES = [("count",), ("counts",), ("cnt",), ("n",), ("freq",), ("frequency",)]

_WEIGHT_NAMES = [("weight",), ("weights",), ("sample", "weight"), ("sample", "weights")]
_POINTED_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")


@dataclass(frozen=True)
class Plan:
    pairing: Pairing
    # Its fields hold columns.
    batch: Batch
    # The truth as the other models' files give it, which must agree.
    other_truths: Sequence[Field]
    scores_named: bool
    notes: tuple[str, ...]

    @property
    def has_scores(self) -> bool:
        return any(outputs.kind for outputs in self.batch.models.values())

    @property
    def scores_optional(self) -> bool:
        """Whether nobody asked for the scores, and the predictions do not need them."""
        given = all(outputs.pred is not None for outputs in self.batch.models.values())
        return self.has_scores and given and not self.scores_named

    @property
    def outputs(self) -> set[Column]:
        """The columns of truth, predictions and scores."""
        said = [field for outputs in self.batch.models.values() for field in (outputs.pred, outputs.scores)]
        return {column for field in (self.batch.truth, *self.other_truths, *said) for column in columns_of(field)}

    def without_scores(self, note: str) -> Plan:
        models = {name: Outputs(outputs.pred) for name, outputs in self.batch.models.items()}
        return replace(self, batch=replace(self.batch, models=models), notes=(*self.notes, note))

    def score_names(self) -> str:
        return "; ".join(dict.fromkeys(described(out.scores) for out in self.batch.models.values() if out.kind))

    def check_same_truth(self, ours: Any, other: Field, theirs: Any) -> None:
        """Refuse a batch in which `theirs`, the values of another file's truth, differ from `ours`."""
        if isinstance(ours, dict) and isinstance(theirs, dict) and ours.keys() == theirs.keys():
            ours, theirs = (np.stack([side[key] for key in ours], axis=1) for side in (ours, theirs))
        example = ""
        if getattr(ours, "shape", 0) == getattr(theirs, "shape", 1):
            # NaN, a missing value, differs from itself.
            unequal = (ours != theirs) & ((ours == ours) | (theirs == theirs))
            rows = unequal.reshape(len(ours), -1).any(axis=1)
            if not rows.any():
                return
            row = rows.argmax()
            example = f" In one row it is {quoted(ours[row])} against {quoted(theirs[row])}."
        one, another = (self._file_of(field).name for field in (self.batch.truth, other))
        remedy = "" if self.pairing.ids else " If only their order differs, name a column of ids with --id."
        raise RowError(
            f"The truth, {described(other)}, is not the same in {one} and {another}, so these are "
            f"different test sets and cannot be compared.{example}{remedy}"
        )

    def _file_of(self, field: Field) -> Table:
        return self.pairing.tables[self.pairing.home(columns_of(field)[0])[0]]

    def origin(self) -> str:
        """The line that says which columns were taken for what, and how the files were read."""
        batch, tables = self.batch, self.pairing.tables
        home = self._file_of(batch.truth)
        parts = [f"truth {described(batch.truth)}" + f" in {home.name}" * (home is not tables[0])]
        said = {name: _said(outputs) for name, outputs in batch.models.items()}
        alike = len(set(said.values())) == 1
        parts += [*said.values()][:1] if alike else [f"{name}: {text}" for name, text in said.items()]
        others = {
            "weight": batch.sample_weight,
            "counts": batch.counts,
            "by": batch.by,
            "cluster": batch.cluster,
        }
        parts += [f"{role} {described(field)}" for role, field in others.items() if field is not None]
        if self.pairing.ids:
            parts.append(f"{'paired by ' * (len(tables) > 1)}id {described(self.pairing.ids[0])}")
        elif len(tables) > 1:
            parts.append("paired by row order")
        details = {table.name: ", ".join(table.details) for table in tables if table.details}
        if len(details) == len(tables) and len(set(details.values())) == 1:
            return f"Columns: {'; '.join(parts)} ({details[tables[0].name]})"
        return f"Columns: {'; '.join(parts)}" + "".join(f" ({name}: {text})" for name, text in details.items())


def _said(outputs: Outputs) -> str:
    parts = [] if outputs.pred is None else [f"prediction {described(outputs.pred)}"]
    return "; ".join(parts + ([f"{_KIND_WORDS[outputs.kind]} {described(outputs.scores)}"] if outputs.kind else []))


def wanted_names(columns: Batch) -> set[str]:
    """Every column name that the user gave."""
    given = [columns.truth, columns.sample_weight, columns.counts, columns.by, columns.cluster, columns.id]
    given += [field for outputs in columns.models.values() for field in (outputs.pred, outputs.scores)]
    return {part for each in given for name in names_in(each) for part in (name, *name.split(","))}


def make_plan(
    files: Mapping[str, Table], truth_file: Table | None, columns: Batch, options: Options, reading: Reading
) -> Plan:
    """`files` holds each model's table, and `columns` the names that the user gave."""
    tables = list(dict.fromkeys([*files.values(), *filter(None, [truth_file])]))
    named = wanted_names(replace(columns, id=None))
    pairing = pair(tables, columns.id, row_order=reading.row_order, named=named)
    extras: dict[str, Any] = {
        role: one_column(getattr(columns, role), tables, role) for role in ("sample_weight", "counts", "cluster")
    }
    extras["by"] = look_up(columns.by, tables) or None
    # A class can be a slice, so `by` reserves only columns with no role in their name.
    reserved = [*pairing.ids, *(column for field in extras.values() for column in columns_of(field))]
    reserved = [c for c in reserved if c not in columns_of(extras["by"]) or c.role.role in (None, "id")]
    if not pairing.ids and len(tables) > 1:
        reserved += [c for table in tables for c in table.columns if c.role.role == "id"]
    with_truth = [table for table in tables if _has_truth(table, columns.truth, reserved)]
    roles: dict[str, Roles] = {}
    for name, table in files.items():
        truth_table = truth_file or (table if table in with_truth or not with_truth else with_truth[0])
        roles[name] = find_roles(table, truth_table, columns.truth, columns.models[name], reserved, options)
    truth, *others = {tuple(columns_of(each.truth)): each.truth for each in roles.values()}.values()
    asked = filter(None, map(find, (*reading.metrics, *(options.metrics or ()))))
    needs_scores = any(metric.needs != "labels" for metric in asked)
    named_scores = needs_scores or any(each.scores_named for each in roles.values())
    models = {name: Outputs(each.pred, each.found.field, each.found.kind) for name, each in roles.items()}
    notes = [each.found.note for each in roles.values() if each.found.note]
    if notes and (needs_scores or options.threshold is not None or options.bins is not None):
        raise InputError(f"Scores are needed, and it is unclear what the file's are. {notes[0]}")
    if len(tables) == 1 and extras["counts"] is None and extras["sample_weight"] is None:
        extras["counts"] = _counts_column(tables[0], truth, models)
        notes += [] if extras["counts"] else _unused_weights(tables[0], [*reserved, *columns_of(truth)])
    _check_points(extras["counts"], extras["sample_weight"])
    shown = look_up(columns.show, tables) or None
    batch = Batch(truth, models, id=pairing.ids[0] if pairing.ids else None, show=shown, **extras)
    plan = Plan(pairing, batch, others, named_scores, tuple(dict.fromkeys(notes)))
    if plan.scores_optional and len({outputs.kind for outputs in models.values()}) > 1:
        return plan.without_scores(f"Not used: {plan.score_names()}, as the models have no scores of one kind.")
    return plan


def _has_truth(table: Table, given: Any, reserved: Sequence[Column]) -> bool:
    if given is not None:
        try:
            return bool(look_up(given, [table]))
        except InputError:
            return False
    free = [column for column in table.columns if column not in reserved and not is_index(column, table)]
    return len(free) > 1 and bool(truth_candidates(free, None))


def _counts_column(table: Table, truth: Field, models: Mapping[str, Outputs]) -> Column | None:
    """The third column of a confusion matrix in long form: one row for each cell, and its count."""
    labels = [truth, *(outputs.pred for outputs in models.values())]
    rest = [column for column in table.columns if column not in labels and not is_index(column, table)]
    if len(rest) != 1 or words(rest[0].name) not in _COUNT_NAMES or not rest[0].numbers:
        return None
    if not all(isinstance(field, Column) for field in labels):
        return None
    pairs = list(zip(*(spellings(columns_of(field)[0]) for field in labels), strict=True))
    return rest[0] if len(set(pairs)) == len(pairs) else None


def _unused_weights(table: Table, used: Sequence[Column]) -> list[str]:
    remedies = dict.fromkeys(_WEIGHT_NAMES, "To weigh the rows, give it as --sample-weight")
    remedies |= dict.fromkeys(_COUNT_NAMES, "If each row stands for that many, give it as --counts")
    return [
        f"The column {quoted(column.name)} was not used. {remedies[words(column.name)]}."
        for column in table.columns
        if words(column.name) in remedies and column.numbers and column not in used
    ]


def _check_points(counts: Column | None, weights: Column | None) -> None:
    """Among whole counts, or beside decimal commas, the point of `2.000` may mark thousands."""
    for column in filter(None, (counts, weights)):
        others = [cell for cell in column.filled if "." not in cell and (column is counts or "," in cell)]
        if others and (odd := next(filter(_POINTED_THOUSANDS.fullmatch, column.filled), None)):
            raise InputError(
                f"{quoted(column.name)} holds {quoted(odd)} beside {quoted(others[0])}, so the point could mark "
                "thousands or decimals. Save the numbers without thousands separators."
            )
