"""Reads the truth and each model's predictions, and settles whether a row has one label or several."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.errors import InputError, RowError, called, listed, option, quoted
from offdiag.inputs.assumptions import GUESSED_INDICATORS, LISTED_NUMBERS, ONE_HOT, checked_assumptions
from offdiag.inputs.coding import MISSING, Coded, encode, order_of, recode, vocabulary
from offdiag.inputs.label_sets import SetColumn, holds_sets, read_sets
from offdiag.inputs.options import Options
from offdiag.inputs.scores import Scores
from offdiag.inputs.unknown_cells import PADDING_MARKS, marks_empty_cells, marks_of


@dataclass(frozen=True)
class Targets:
    """The truth, then each model's predictions or None. All are Coded, or all are sets over sorted labels."""

    columns: list[Any]
    multilabel: bool = False
    # The classes of the indicator matrices' columns, in order, if there were any.
    matrix_labels: tuple[Label, ...] | None = None
    one_hot: bool = False


def read_targets(given: dict[str, Any], scores: list[Scores | None], options: Options, *, streaming: bool) -> Targets:
    """`given` maps what each column is called to the unwrapped column, or to None."""
    nested = {what for what, column in given.items() if column is not None and holds_sets(column)}
    marks = marks_of(options.ignore)
    read = {
        what: None if column is None else read_sets(column, what, marks) if what in nested else encode(column, what)
        for what, column in given.items()
    }
    flat = [what for what, column in read.items() if isinstance(column, Coded)]
    if options.task == "multilabel" and any(len(read[what].values) for what in flat):  # type: ignore[union-attr]
        raise InputError(
            f"task is 'multilabel', but {flat[0]} has one label a row. Pass lists or a 0/1 matrix, or "
            f"{option('label_separator')} to split text."
        )
    if options.task == "multilabel":
        read |= {what: read_sets([None] * len(given[what]), what) for what in flat}
    elif not nested:
        return Targets(list(read.values()))
    if streaming and options.task is None:
        raise InputError(
            f"{min(nested)} has several values a row, and one batch cannot show whether that is one-hot or "
            f"multilabel. Create the Tally with {option('task', 'multiclass')} or {option('task', 'multilabel')}."
        )
    sets = {what: column for what, column in read.items() if isinstance(column, SetColumn)}
    if options.task is None:
        _refuse_sequences(list(sets.values()))
    labels = _matrix_labels(read, scores, options)
    sets = {what: _labelled(column, labels, what) for what, column in sets.items()}
    if any(_partly_known(column).any() for column in sets.values()):
        _check_marks_suit_task(marks, options, flat)
        sets = {what: _known_where_needed(column, sets["y_true"], what, marks) for what, column in sets.items()}
        return Targets([sets.get(what) for what in read], multilabel=True, matrix_labels=labels)
    crowded = {what: (column.sets.sizes != 1) & ~column.missing for what, column in sets.items()}
    several = next((what for what, rows in crowded.items() if rows.any()), None)
    if options.task == "multilabel" or (
        options.task is None and not flat and (several or _one_by_one(scores, options))
    ):
        return Targets([sets.get(what) for what in read], multilabel=True, matrix_labels=labels)
    if several:
        row = int(crowded[several].argmax())
        cause = f"{flat[0]} has one label a row" if flat else f"task is {options.task!r}"
        raise RowError(
            several,
            f"names {sets[several].sets.sizes[row]} classes",
            row,
            f", but {cause}. For multilabel "
            f"data pass every input as lists or 0/1 matrices; pass one mask as a stack of one, mask[None].",
        )
    columns = [_single(sets[what]) if what in sets else column for what, column in read.items()]
    return Targets(columns, matrix_labels=labels, one_hot=True)


def _partly_known(column: SetColumn) -> Array:
    unknown = column.sets.unknown
    return np.zeros(len(column.sets), bool) if unknown is None else unknown.sizes > 0


def _check_marks_suit_task(marks: tuple[float, ...], options: Options, flat: list[str]) -> None:
    padded = flat or any(mark in PADDING_MARKS for mark in marks)
    if options.task != "multilabel" and (padded or options.task is not None):
        raise InputError(
            f"A matrix has cells that {called('ignore')} names. If its columns are labels, give the predictions in "
            f"the same form and pass {option('task', 'multilabel')}. Flatten token labels with .ravel(), and pass "
            "one mask as a stack of one, mask[None]."
        )


def _known_where_needed(column: SetColumn, truth: SetColumn, what: str, marks: tuple[float, ...]) -> SetColumn:
    """A prediction may hold a mark only where the truth does. An empty cell elsewhere is a missing value."""
    ours, theirs = column.sets.unknown, truth.sets.unknown
    if ours is None or theirs is None or column is truth:
        return column
    rows = ours.owners()[~np.isin(ours.pairs(), theirs.pairs())]
    if len(rows) and not marks_empty_cells(marks):
        remedy = f". {called('ignore')} marks cells of the truth only, so predict 0 or 1 wherever that is known."
        raise RowError(what, "holds a mark for an unknown cell", int(rows[0]), remedy)
    return replace(column, missing=column.missing | np.isin(np.arange(len(ours)), rows))


def _refuse_sequences(columns: list[SetColumn]) -> None:
    """Lists hold a label for each token if they repeat labels often, or repeat any and pair up in length."""
    lengths, most_repeats = [], 0
    for column in columns:
        if column.lengths is not None:
            lengths.append(column.lengths)
            repeats = (column.lengths - column.sets.sizes)[~column.missing].max(initial=0)
            most_repeats = max(most_repeats, repeats)
    paired = len(lengths) > 1 and all(np.array_equal(own, lengths[0]) for own in lengths)
    if most_repeats > 1 or (most_repeats and paired):
        raise InputError(
            "The rows are lists that repeat labels, as a sequence's tokens do. Flatten both sides to one row for "
            f"each item, or pass {option('task', 'multilabel')} to read each list as a set. If they are the tags of "
            f"spans, such as 'B-PER', pass {option('task', 'spans')}."
        )


def _one_by_one(scores: list[Scores | None], options: Options) -> bool:
    """Whether the scores judge each label apart: cut by a threshold, or probabilities that do not add to 1."""
    matrices = [entry for entry in scores if entry is not None and entry.values.ndim == 2]
    unsummed = any(entry.totals is not None and (np.abs(entry.totals - 1) > 0.1).any() for entry in matrices)
    return unsummed or (options.threshold is not None and any(entry.values.shape[1] > 2 for entry in matrices))


def _matrix_labels(
    read: dict[str, Coded | SetColumn | None], scores: list[Scores | None], options: Options
) -> tuple[Label, ...] | None:
    matrices = {what: column for what, column in read.items() if isinstance(column, SetColumn) and column.is_matrix}
    if not matrices:
        return None
    first_name, first = next(iter(matrices.items()))
    numbered = tuple(range(first.width))
    named = {what: column.labels for what, column in matrices.items() if column.labels not in (None, numbered)}
    for what, column in matrices.items():
        if column.width != first.width and not (what in named and first_name in named):
            raise InputError(f"{first_name} has {first.width} columns, but {what} has {column.width}.")
    if named:
        (owner, labels), *others = named.items()
        for what, theirs in others:
            if odd := set(labels or ()) ^ set(theirs or ()):
                raise InputError(f"{owner} and {what} must have the same columns. Only one has {listed(odd)}.")
        return (
            options.labels if set(options.labels or ()) == set(labels or ()) else order_of(labels or (), ranked=False)
        )
    if options.labels is not None:
        if len(options.labels) != first.width:
            raise InputError(f"{first_name} has {first.width} columns, but labels has {len(options.labels)}.")
        return options.labels
    seen = {
        label
        for what, column in read.items()
        if column is not None and what not in matrices
        for label in (column.values.tolist() if isinstance(column, Coded) else column.labels or ())
    }
    if not seen:
        return next((entry.names for entry in scores if entry and len(entry.names or ()) == first.width), numbered)
    if seen <= set(numbered):
        return numbered
    if len(seen) != first.width:
        raise InputError(
            f"{first_name} has {first.width} columns, but there are {len(seen)} classes ({listed(seen)}). "
            f"Pass {option('labels')} with the class of each column, in order."
        )
    return order_of(np.sort(vocabulary(list(seen), "The labels")).tolist(), ranked=False)


def _labelled(column: SetColumn, matrix_labels: tuple[Label, ...] | None, what: str) -> SetColumn:
    """The column with its members indexing its own labels, sorted."""
    if not column.is_matrix:
        return column
    labels = matrix_labels if column.labels in (None, tuple(range(column.width))) else column.labels
    if labels is None or None in labels:
        raise InputError(f"A column of {what} has no name: {quoted(labels)}.")
    values = vocabulary(labels, f"The column names of {what}")
    order = values.argsort()
    return replace(column, sets=column.sets.recoded(order.argsort()), labels=tuple(values[order].tolist()))


def _single(column: SetColumn) -> Coded:
    codes = np.full(len(column.sets), MISSING, np.int32)
    codes[~column.missing] = column.sets.members[column.sets.offsets[:-1][~column.missing]]
    values = vocabulary(column.labels or (), "The labels")
    return Coded(values, recode(codes, np.arange(len(values))))


def assumptions_of(targets: Targets, options: Options, of_scores: Set[str]) -> frozenset[str]:
    sets = [column for column in targets.columns if column and targets.multilabel]
    present = {
        ONE_HOT: targets.one_hot and options.task is None,
        GUESSED_INDICATORS: any(column.guessed for column in sets),
        LISTED_NUMBERS: any(not x.is_matrix and x.labels and not isinstance(x.labels[0], str) for x in sets),
    }
    return checked_assumptions({name for name, found in present.items() if found} | of_scores)
