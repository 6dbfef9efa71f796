"""Takes a report's predictions out, row by row."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from offdiag.arrays import Array, Label, object_array
from offdiag.errors import InputError, worded
from offdiag.inputs.batch import ScoreKind
from offdiag.inputs.coding import encode
from offdiag.inputs.containers import lone_column
from offdiag.inputs.label_sets import LabelSets
from offdiag.results.report import Report
from offdiag.results.rereading import Answers, reread
from offdiag.results.row_records import values_at
from offdiag.tally.verdicts import needs_every_label


@dataclass(frozen=True)
class Predictions:
    """One model's answers on the rows that count, sorted by id where there is one."""

    # A label for each row, or if multilabel a sorted list of them.
    truth: list[Any]
    pred: list[Any] | None = None
    kind: ScoreKind | None = None
    # The class of each column of scores.
    columns: tuple[Label, ...] = ()
    scores: Array | None = None
    ids: list[Label] | None = None
    # From a log: a fingerprint of each row's question, since its ids are often only positions.
    questions: list[str | None] | None = None
    # Where a multilabel truth has unknown cells: a sorted list of each row's.
    unknown: list[list[Label]] | None = None
    # The rest is not saved: where each row stood in the input, and the columns that the user asked to be shown.
    places: Array | None = None
    shown: Mapping[str, Array] = field(default_factory=dict)
    # Where rows were dropped for a missing value, the ids of all the rows that do not count.
    dropped_ids: frozenset[Label] = frozenset()

    def unknown_in(self, row: int) -> list[Label]:
        return self.unknown[row] if self.unknown else []

    def truth_matrix(self, labels: Sequence[Label]) -> dict[Label, Array]:
        """A multilabel truth as a 0/1 column for each label, with NaN where it is not known."""
        columns = {label: np.zeros(len(self.truth), np.float32) for label in labels}
        for value, rows in ((1, self.truth), (np.nan, self.unknown or [])):
            for row, own in enumerate(rows):
                for label in own:
                    columns[label][row] = value
        return columns

    def take(self, order: Array) -> Predictions:
        taken: dict[str, Any] = {
            name: [column[at] for at in order.tolist()] if isinstance(column, list) else column[order]
            for name, column in vars(self).items()
            if isinstance(column, list | np.ndarray)
        }
        return replace(self, **taken, shown={name: column[order] for name, column in self.shown.items()})


def predictions_of(report: Report) -> Predictions:
    """Predictions that follow from scores are spelt out, so that a change of threshold counts as a change."""
    if report._source is None or getattr(report._source, "only_on_request", False):
        raise InputError(
            "A baseline needs each row's prediction. This report holds only counts, as that of a tally, a slice or a "
            "cluster does. Pass the predictions themselves."
        )
    if reason := getattr(report._source, "why_no_baseline", None):
        raise InputError(reason)
    if report._sample.layout.judged:
        raise needs_every_label("A baseline that is counted apart")
    if report._sample.layout.has_runs:
        remedy = worded("Pass both models' runs to od.compare, and check that", "Give both the same items in every run")
        raise InputError(f"Runs cannot be saved as a baseline, or paired on only some of their items. {remedy}.")
    sample, (model,) = report._sample, report._sample.models
    own, labels = sample.layout.models[model], sample.classes.labels
    chunks = list(reread(sample, report._source))
    predicts = own.predictions != "absent"
    found = Predictions(
        truth=[label for chunk in chunks for label in _listed(chunk.truth, labels)],
        pred=[label for chunk in chunks for label in _listed(chunk.preds[model], labels)] if predicts else None,
        kind=own.kind,
        columns=own.columns,
        scores=own.kind and np.concatenate([chunk.scores[model] for chunk in chunks]),
        places=np.concatenate([chunk.start + chunk.kept for chunk in chunks]),
        shown={
            name: object_array([x for chunk in chunks for x in values_at(chunk.shown[name], chunk.kept)])
            for name in chunks[0].shown
        },
    )
    hidden = [chunk.truth.unknown for chunk in chunks if isinstance(chunk.truth, LabelSets)]
    if any(unknown := [own for sets in hidden if sets is not None for own in _listed(sets, labels)]):
        found = replace(found, unknown=unknown)
    if questions := getattr(report._source, "questions", None):
        assert found.places is not None
        found = replace(found, questions=[questions[at] for at in found.places.tolist()])
    if chunks[0].ids is None:
        return found
    ids = joined([chunk.ids for chunk in chunks], "id")
    starts = np.cumsum([0, *(len(chunk.ids) for chunk in chunks)])
    kept = np.concatenate([start + chunk.kept for start, chunk in zip(starts, chunks, strict=False)])
    dropped = np.delete(ids, kept).tolist() if sample.state.dropped.get("missing") else ()
    return replace(found, ids=ids[kept].tolist(), dropped_ids=frozenset(dropped)).take(ids[kept].argsort())


def _listed(answers: Answers, labels: Array) -> list[Any]:
    if not isinstance(answers, LabelSets):
        return list(labels.take(answers, mode="clip").tolist())
    members = labels.take(answers.members, mode="clip").tolist()
    return [sorted(members[start:end]) for start, end in pairwise(answers.offsets.tolist())]


def joined(parts: Sequence[Any], what: str) -> Array:
    """Parts of a column, joined as plain values with None for the missing."""
    coded = [encode(lone_column(part, what), what) for part in parts]
    return np.concatenate([object_array([*part.values.tolist(), None])[part.codes] for part in coded])
