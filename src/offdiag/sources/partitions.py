"""Counts scores part by part. All that one part could get wrong is first settled from the whole source."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.errors import InputError, listed
from offdiag.inputs.assumptions import assumptions_of
from offdiag.inputs.batch import Batch, Outputs
from offdiag.inputs.coding import Coded, plain_label, union, vocabulary
from offdiag.inputs.containers import as_array, as_numbers, is_row
from offdiag.inputs.label_sets import holds_sets, read_sets
from offdiag.inputs.options import Options
from offdiag.inputs.predictions import predict
from offdiag.inputs.rows import label_columns
from offdiag.inputs.scores import Scores, matrix_classes
from offdiag.inputs.targets import Targets, read_targets
from offdiag.sources.engine import Columns, Engine, Grouping, LocalEngine
from offdiag.sources.naming import Field, aliases, all_aliases, bind, label_fields, score_fields
from offdiag.tally.counting import count
from offdiag.tally.state import State

VALUES_A_CHUNK = 1 << 20


@dataclass(frozen=True)
class Settled:
    """Counts any part of the rows as the whole would be counted. It is sent to the workers."""

    named: Batch
    options: Options
    # The length of the lists in each score column that holds lists.
    widths: Mapping[str, int]
    # For each model with several scores a row, the class of each.
    classes: Mapping[str, tuple[Label, ...]]
    # The columns whose lists hold labels, though a few rows alone might look like 0/1 indicators.
    label_lists: frozenset[str]
    assumptions: frozenset[str]

    def __call__(self, columns: Columns) -> State:
        batch = bind(self.named, _unambiguous(columns, self.widths, self.label_lists))
        models = dict(batch.models)
        for name, classes in self.classes.items():
            scores = models[name].scores
            each = scores.values() if isinstance(scores, dict) else scores.T
            models[name] = replace(models[name], scores=dict(zip(classes, each, strict=True)))
        return replace(count(replace(batch, models=models), self.options, streaming=True), assumptions=self.assumptions)


def list_widths(engine: Engine) -> dict[str, int]:
    """The length of the first list in each score column that holds lists."""
    widths, schema = {}, engine.schema
    for name in (field for field in score_fields(engine.named) if isinstance(field, str)):
        if not schema[name].is_numeric():
            first = _listed(engine.first(name))
            if first and is_row(first[0]):
                widths[name] = len(first[0])
    return widths


def score_width(field: Field, widths: Mapping[str, int]) -> int:
    return max(1, sum(widths.get(name, 1) for name in aliases(field)))


def count_parts(engine: Engine, named: Batch, widths: Mapping[str, int], options: Options, *, streaming: bool) -> State:
    distinct = _distinct_labels(engine)
    if not len(distinct["rows"]):
        return State()
    settled = _settle(named, distinct, widths, options, streaming=streaming)
    return engine.fold(all_aliases(named), _chunk_rows(named, widths), settled)


def row_batches(engine: Engine) -> Iterator[Batch]:
    if not isinstance(engine, LocalEngine):
        raise InputError(
            f"The rows of a {engine.name} data frame never come to the driver, so they cannot be shown. "
            f"Filter the frame in {engine.name}, or evaluate a part of it in memory."
        )
    named, widths = engine.named, list_widths(engine)
    nested = any(engine.schema[name].is_nested() for name in aliases(*label_fields(named)))
    label_lists = _label_lists(named, _distinct_labels(engine)) if nested else frozenset()
    chunks = engine.chunks(all_aliases(named), _chunk_rows(named, widths))
    return (bind(named, _unambiguous(chunk, widths, label_lists)) for chunk in chunks)


def _distinct_labels(engine: Engine) -> Columns:
    return engine.grouped(Grouping(aliases(*label_fields(engine.named))))


def _label_lists(named: Batch, distinct: Columns) -> frozenset[str]:
    lists = [name for name in aliases(*label_fields(named)) if holds_sets(distinct[name])]
    return frozenset(name for name in lists if not read_sets(distinct[name], name).is_matrix)


def _chunk_rows(named: Batch, widths: Mapping[str, int]) -> int:
    return max(1, VALUES_A_CHUNK // (len(all_aliases(named)) + sum(widths.values())))


def _settle(
    named: Batch, distinct: Columns, widths: Mapping[str, int], options: Options, *, streaming: bool
) -> Settled:
    """Ask of the source's distinct labels, beside scores without rows, what is asked of rows in memory."""
    shapes = [_shape(outputs, widths) for outputs in named.models.values()]
    # The aliases of the scores stand in for them, since only their presence matters here.
    stand_ins = {name: name for name in aliases(*score_fields(named))}
    labelled = bind(Batch(named.truth, named.models), stand_ins | distinct)
    given = label_columns(labelled, options, streaming=streaming)
    targets = read_targets(given, shapes, options, streaming=streaming)
    seen, order = _seen(targets, options), targets.matrix_labels
    # Bare score columns follow an indicator matrix's, which parts that lack some labels could not place.
    by_column = replace(options, labels=options.labels or order)
    if set(seen) <= set(order or ()):
        options = by_column
    classes, positives, any_assumed = {}, set(), False
    for name, shape, pred in zip(named.models, shapes, targets.columns[1:], strict=True):
        if shape is not None and shape.values.ndim == 2:
            classes[name], assumed = matrix_classes(shape, seen, by_column, streaming=streaming)
            any_assumed |= assumed
        elif shape is not None:
            model = predict(name, pred, shape, seen, by_column, multilabel=targets.multilabel, streaming=streaming)
            positives |= set(model.layout.columns)
    if len(positives) > 1:
        raise InputError(f"The models' scores speak for different classes ({listed(positives)}). Pass positive=.")
    marks = assumptions_of(targets, options, assumed_columns=any_assumed)
    options = replace(options, positive=next(iter(positives), options.positive))
    if options.task is None and (targets.multilabel or targets.one_hot):
        # To counting, "binary" means one label a row and no more, whereas "multiclass" changes calibration.
        options = replace(options, task="multilabel" if targets.multilabel else "binary")
    return Settled(named, options, widths, classes, _label_lists(named, distinct), marks)


def _shape(outputs: Outputs, widths: Mapping[str, int]) -> Scores | None:
    if outputs.kind is None:
        return None
    width, several = score_width(outputs.scores, widths), isinstance(outputs.scores, dict)
    names = tuple(plain_label(name, outputs.kind) for name in outputs.scores) if several else None
    if outputs.kind == "confidence" and width > 1:
        raise InputError(f"confidence has {width} values a row. It must have one number a row.")
    return Scores(outputs.kind, np.empty((0, width) if width > 1 else 0), names)


def _seen(targets: Targets, options: Options) -> list[Label]:
    """The classes that score columns have to fit. A categorical's unused ones are not among them."""
    parts = []
    for column in filter(None, targets.columns):
        if not isinstance(column, Coded):
            parts.append(vocabulary(column.labels or (), "The labels"))
            continue
        used = np.array([column.order is None or x in options.ignore for x in column.values.tolist()], bool)
        used[column.codes[column.codes >= 0]] = True
        parts.append(column.values[used])
    return list(union(parts, "The truth and predictions").tolist())


def _listed(column: Any) -> list[Any]:
    if hasattr(column, "to_pylist"):
        return list(column.to_pylist())
    return list(column.to_list() if hasattr(column, "to_list") else column)


def _unambiguous(columns: Columns, widths: Mapping[str, int], label_lists: frozenset[str]) -> Columns:
    """Lists of scores as matrices, and lists of labels as sets, which are never taken for indicators."""
    sets = {name: [frozenset(x) if is_row(x) else x for x in _listed(columns[name])] for name in label_lists}
    return columns | sets | {name: _matrix(columns[name], width) for name, width in widths.items()}


def _matrix(column: Any, width: int) -> Array:
    """A column of lists of scores, with NaN for a list that is missing."""
    rows = as_array(column)
    if rows.ndim == 2:
        return rows
    blank = np.full(width, np.nan, np.float32)
    filled = [row if is_row(row) else blank for row in rows]
    if odd := set(map(len, filled)) - {width}:
        raise InputError(f"Some rows have {width} scores and others {min(odd)}. Each needs one for every class.")
    return as_numbers(filled, "The list of scores")
