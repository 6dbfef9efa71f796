"""Settles, from a whole source's distinct labels, all that one chunk of it could get wrong."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from offdiag.arrays import Label
from offdiag.errors import InputError, listed, option
from offdiag.inputs.batch import Batch, Outputs
from offdiag.inputs.coding import plain_label, union, vocabulary
from offdiag.inputs.containers import as_list, is_row
from offdiag.inputs.label_checks import classes_to_score, values_of
from offdiag.inputs.label_sets import holds_sets, read_sets
from offdiag.inputs.options import Options
from offdiag.inputs.predictions import predict
from offdiag.inputs.rows import label_columns
from offdiag.inputs.scores import Scores, matrix_classes
from offdiag.inputs.targets import assumptions_of, read_targets
from offdiag.inputs.unknown_cells import marks_of
from offdiag.read.binding import Binding, label_fields
from offdiag.read.source import Chunk
from offdiag.read.vectors import VectorReader
from offdiag.tally.counting import count
from offdiag.tally.state import State, merge


@dataclass(frozen=True)
class Schema:
    """Counts any chunk of the rows as the whole would be counted. It is sent to a cluster's workers."""

    binding: Binding
    # With the task and the positive class spelt out.
    options: Options
    # For each model with several scores a row, the class of each.
    classes: Mapping[str, tuple[Label, ...]]
    assumptions: frozenset[str]

    def __call__(self, chunk: Chunk) -> State:
        batch = self.binding(chunk)
        models = dict(batch.models)
        for name, classes in self.classes.items():
            scores = models[name].scores
            columns = scores.values() if isinstance(scores, dict) else scores.T
            models[name] = replace(models[name], scores=dict(zip(classes, columns, strict=True)))
        state = count(replace(batch, models=models), self.options, streaming=True)
        return replace(state, assumptions=self.assumptions)


def with_label_sets(binding: Binding, groups: Chunk, options: Options) -> Binding:
    """Lists of labels become sets, since in a few rows alone lists such as [0, 1] would pass for indicators."""
    readers = dict(binding.readers)
    for alias in (field for field in label_fields(binding.named) if isinstance(field, str)):
        column = binding.values(groups, alias)
        if holds_sets(column) and not read_sets(column, alias, marks_of(options.ignore)).is_matrix:
            readers[alias] = partial(_as_sets, binding.readers.get(alias))
    return replace(binding, readers=readers)


def _as_sets(reader: Callable[[Any], Any] | None, column: Any) -> list[Any]:
    return [frozenset(row) if is_row(row) else row for row in as_list(reader(column) if reader else column)]


def settle(binding: Binding, groups: Chunk, options: Options, *, streaming: bool) -> Schema:
    """Ask of the distinct labels, beside scores without rows, what is asked of rows in memory."""
    named = binding.named
    shapes = [_without_rows(outputs, binding) for outputs in named.models.values()]
    truth, *preds = (binding.values(groups, field, are_labels=True) for field in label_fields(named))
    models = {
        name: replace(outputs, pred=pred) for (name, outputs), pred in zip(named.models.items(), preds, strict=True)
    }
    given = label_columns(Batch(truth, models), options, streaming=streaming)
    targets = read_targets(given, shapes, options, streaming=streaming)
    values = union([values_of(column) for column in targets.columns if column], "The truth and predictions")
    seen, order = classes_to_score(values, targets, options), targets.matrix_labels
    # Bare score columns follow an indicator matrix's, which chunks that lack some labels could not place.
    by_column = replace(options, labels=options.labels or order)
    if set(seen) <= set(order or ()):
        options = by_column
    classes, positives, assumed = {}, set(), set[str]()
    for name, shape, pred in zip(named.models, shapes, targets.columns[1:], strict=True):
        if shape is not None and shape.values.ndim == 2:
            classes[name], own = matrix_classes(shape, seen, by_column, single_label=False, streaming=streaming)
            assumed |= own
        elif shape is not None:
            own_options = by_column.for_model(name)
            model = predict(name, pred, shape, seen, own_options, multilabel=targets.multilabel, streaming=streaming)
            positives |= set(model.layout.columns)
            assumed |= model.assumptions
            if shape.stated and options.labels is None and len(seen) == 2:
                # A chunk may lack the class that the column is given for.
                options = replace(options, labels=tuple(seen))
    if len(positives) > 1:
        raise InputError(
            f"The models' scores speak for different classes ({listed(positives)}). Pass {option('positive')}."
        )
    assumptions = assumptions_of(targets, options, assumed)
    options = replace(options, positive=next(iter(positives), options.positive))
    if options.task is None and (targets.multilabel or targets.one_hot):
        # To counting, "binary" means one label a row and no more, whereas "multiclass" changes calibration.
        options = replace(options, task="multilabel" if targets.multilabel else "binary")
    return Schema(with_label_sets(binding, groups, options), options, classes, assumptions)


def with_order(state: State, orders: set[tuple[Label, ...]]) -> State:
    """Declare the categories of a column whose values arrived without them."""
    if not orders or state.orders or state.layout is None or state.sets is not None:
        return state
    categories = vocabulary(list({label for order in orders for label in order}), "The labels")
    classes = union([state.vocab["class"], np.sort(categories)], "The labels")
    no_rows = {name: table.take(slice(0)) for name, table in state.tables.items()}
    return merge([state, State(state.layout, {**state.vocab, "class": classes}, no_rows, orders=frozenset(orders))])


def _without_rows(outputs: Outputs, binding: Binding) -> Scores | None:
    """A model's scores with their width and names, and no rows."""
    if outputs.kind is None:
        return None
    field, names = outputs.scores, None
    reader = binding.readers.get(field) if isinstance(field, str) else None
    if isinstance(reader, VectorReader):
        width, names = reader.width, tuple(reader.classes) or None
    else:
        width = 1 if isinstance(field, str) else len(field)
    if isinstance(field, dict):
        names = tuple(plain_label(name, outputs.kind) for name in field)
    if outputs.kind == "confidence" and width > 1:
        raise InputError(f"confidence has {width} values a row. It must have one number a row.")
    return Scores(outputs.kind, np.empty((0, width) if width > 1 else 0), names, stated=type(field) is dict)
