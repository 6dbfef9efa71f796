"""Numbered classes beside answers in words, such as 3 and "I give it 3". One column of labels has one type: text."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from offdiag.arrays import Label, object_array
from offdiag.inputs.batch import Batch
from offdiag.inputs.coding import encode, plain_label
from offdiag.inputs.containers import as_array, is_row, unwrap
from offdiag.inputs.label_sets import holds_sets
from offdiag.inputs.options import Options
from offdiag.inputs.rows import label_columns
from offdiag.read import Counted
from offdiag.read.binding import mapped
from offdiag.read.labels import Spelling, Vocabulary
from offdiag.tally.text_classes import with_text_classes


def counted_as_text(counted: Counted) -> Counted:
    """Counts and options with numbered classes as text, like those of another batch."""
    state = with_text_classes(counted.state)
    if state is counted.state and state.layout is not None:
        return counted
    return replace(counted, state=state, options=Spelling(parsed=False).respelled(counted.options))


def with_text_labels(batch: Batch, options: Options, *, text_elsewhere: bool = False) -> tuple[Batch, Options]:
    """The batch and its options as they are, unless the truth is numbers and some answer is text.

    `text_elsewhere` says that such an answer is in another batch or table.
    """
    columns = label_columns(batch, options, streaming=False)
    if any(isinstance(column, dict) or getattr(column, "ndim", 1) > 1 for column in columns.values()):
        return batch, options
    true, *answers = (_kinds(column) for column in columns.values() if column is not None)
    if str in true or not (text_elsewhere or any(str in kinds for kinds in answers)):
        # An iterator has been used up by now, so the unwrapped columns go on.
        return mapped(batch, lambda what, given: columns.get(what, given)), options
    # True is 1, so an answer that equals a true class takes that class's text.
    spellings = {label: str(label) for label in encode(columns["y_true"], "y_true").values.tolist()}
    if options.labels is None and _has_unnamed_scores(batch):
        # As text, 10 sorts before 2, and would take its column.
        Vocabulary(order_unclear=list(spellings.values()) != sorted(spellings.values())).check_unnamed_scores()
    texts = {what: as_text(column, what, spellings) for what, column in columns.items() if column is not None}
    return mapped(batch, lambda what, given: texts.get(what, given)), Spelling(parsed=False).respelled(options)


def _has_unnamed_scores(batch: Batch) -> bool:
    scores = (unwrap(outputs.scores, outputs.kind) for outputs in batch.models.values() if outputs.kind)
    return any(not isinstance(own, dict) and holds_sets(own) for own in scores)


def _kinds(column: Any) -> set[type]:
    values = as_array(column)
    if values.dtype != object:
        return {str if values.dtype.kind in "UST" else int}
    return {str if issubclass(kind, str) else kind for kind in set(map(type, values))}


def as_text(column: Any, what: str, spellings: dict[Label, str]) -> Any:
    def spelt(label: Label) -> str | None:
        return None if label is None else spellings.get(label, str(label))

    values = as_array(column)
    if values.dtype != object:
        coded = encode(values, what)
        return object_array([*map(spelt, coded.values.tolist()), None])[coded.codes]
    if any(map(is_row, values[:1])):
        return column
    return object_array([spelt(plain_label(value, what)) for value in values])
