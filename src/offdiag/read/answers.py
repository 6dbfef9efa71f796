"""Numbered classes beside answers in words, such as 3 and "I give it 3". One column of labels has one type: text."""

from __future__ import annotations

from typing import Any

from offdiag.arrays import object_array
from offdiag.inputs.batch import Batch
from offdiag.inputs.coding import encode, plain_label
from offdiag.inputs.containers import as_array, is_row
from offdiag.inputs.masks import stack_shape
from offdiag.inputs.options import Options
from offdiag.inputs.rows import label_columns
from offdiag.read.binding import mapped
from offdiag.read.labels import Spelling


def with_text_labels(batch: Batch, options: Options) -> tuple[Batch, Options]:
    """The batch and its options as they are, unless the truth is numbers and some answer is text."""
    if stack_shape(batch):
        return batch, options
    columns = label_columns(batch, options, streaming=False)
    if any(isinstance(column, dict) or getattr(column, "ndim", 1) > 1 for column in columns.values()):
        return batch, options
    true, *answers = (_kinds(column) for column in columns.values() if column is not None)
    if str in true or not any(str in kinds for kinds in answers):
        # An iterator has been used up by now, so the unwrapped columns go on.
        return mapped(batch, lambda what, given: columns.get(what, given)), options
    texts = {what: _as_text(column, what) for what, column in columns.items() if column is not None}
    return mapped(batch, lambda what, given: texts.get(what, given)), Spelling(parsed=False).respelled(options)


def _kinds(column: Any) -> set[type]:
    values = as_array(column)
    if values.dtype != object:
        return {str if values.dtype.kind in "UST" else int}
    return {str if issubclass(kind, str) else kind for kind in set(map(type, values))}


def _as_text(column: Any, what: str) -> Any:
    values = as_array(column)
    if values.dtype != object:
        coded = encode(values, what)
        return object_array([*map(str, coded.values.tolist()), None])[coded.codes]
    if any(map(is_row, values[:1])):
        return column
    labels = (plain_label(value, what) for value in values)
    return [None if label is None else str(label) for label in labels]
