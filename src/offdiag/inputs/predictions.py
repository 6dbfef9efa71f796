"""Joins each model's scores to the classes, and derives its predictions where none were given."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.errors import InputError, listed, option
from offdiag.inputs.coding import MISSING, NEGATIVE, NO_VALUES, Coded, vocabulary
from offdiag.inputs.label_sets import LabelSets, SetColumn, from_mask
from offdiag.inputs.layout import ModelLayout
from offdiag.inputs.options import Options
from offdiag.inputs.scores import Scores, cuts_for, log_odds, matrix_classes, names_class, positive_class
from offdiag.kernels.threads import row_blocks


@dataclass(frozen=True)
class Predicted:
    layout: ModelLayout
    pred: Coded | SetColumn
    # The columns are in sorted class order, so that batches line up however each was given.
    scores: Array | None = None
    assumed_columns: bool = False


def predict(
    name: str,
    pred: Coded | SetColumn | None,
    scores: Scores | None,
    seen: Sequence[Label],
    options: Options,
    *,
    multilabel: bool,
    streaming: bool,
) -> Predicted:
    if pred is not None and options.threshold is not None:
        raise InputError("threshold turns scores into predictions, but y_pred is given. Drop one of the two.")
    if scores is None:
        assert pred is not None
        return Predicted(ModelLayout(name), pred)
    if multilabel and scores.values.ndim == 1:
        raise InputError(f"A multilabel task needs one column of scores for each label, but {scores.kind} has one.")
    if scores.kind == "confidence":
        if pred is None:
            raise InputError("confidence is the probability of the predicted class, so it needs y_pred as well.")
        return Predicted(ModelLayout(name, "given", scores.kind), pred, scores.values)
    assumed, values = False, scores.values
    derived: Coded | SetColumn | None
    if values.ndim == 1:
        classes: tuple[Label, ...] = (_positive(scores, seen, options),)
        derived = None if pred else _cut(values, scores, classes, options)
    else:
        classes, assumed = matrix_classes(scores, seen, options, streaming=streaming)
        order = vocabulary(classes, f"The columns of {scores.kind}").argsort()
        derived = None if pred else (_cut_each if multilabel else _choose)(scores, classes, order, options)
        if (order[1:] < order[:-1]).any():
            values, classes = values.take(order, axis=1), tuple(classes[at] for at in order)
    layout = ModelLayout(name, "given" if pred else "derived" if derived else "absent", scores.kind, classes)
    return Predicted(layout, pred or derived or _no_predictions(len(values), multilabel), values, assumed)


def _positive(scores: Scores, seen: Sequence[Label], options: Options) -> Label:
    classes = [label for label in options.labels or seen if label not in options.ignore]
    column = scores.names[0] if scores.names else None
    ends = [label for label in classes if names_class(column, label)]
    if len(ends) == 1 and len(classes) <= 2 and isinstance(ends[0], str):
        if options.positive not in (None, ends[0]):
            raise InputError(
                f"The column {column!r} is named for {ends[0]!r}, but positive is {options.positive!r}. "
                f"Pass the positive class's column, or rename this one."
            )
        return ends[0]
    positive = positive_class(classes, options, f"One column of {scores.kind}")
    if len(ends) == 1 and ends[0] != positive and options.positive is None:
        raise InputError(
            f"The column {column!r} may speak for class {ends[0]}, not {positive}. Pass {option('positive')}."
        )
    return positive


def _cut(values: Array, scores: Scores, positive: tuple[Label, ...], options: Options) -> Coded | None:
    cut = cuts_for(scores, positive, options)
    if cut is None:
        return None
    # Codes are 0 for the positive class and NEGATIVE for the other.
    return Coded(vocabulary(positive, "positive"), (values < cut).view(np.int8) * np.int8(NEGATIVE))


def _choose(scores: Scores, classes: tuple[Label, ...], order: Array, options: Options) -> Coded | None:
    if options.threshold is None:
        assert scores.best is not None
        return Coded(vocabulary(classes, "labels")[order], order.argsort()[scores.best])
    if len(classes) != 2:
        raise InputError(
            f"threshold suits binary and multilabel tasks, but there are {len(classes)} classes "
            f"({listed(classes)}). Drop it, or pass {option('task', 'multilabel')}."
        )
    positive = positive_class(classes, options, "threshold")
    if positive not in classes:
        raise InputError(f"positive is {positive!r}, but the classes are {listed(classes)}.")
    values = log_odds(scores.values) if scores.kind == "logits" else scores.values
    return _cut(values[:, classes.index(positive)], scores, (positive,), options)


def _cut_each(scores: Scores, classes: tuple[Label, ...], order: Array, options: Options) -> SetColumn | None:
    cuts = cuts_for(scores, classes, options)
    if cuts is None:
        return None
    blocks = [from_mask(scores.values[block] >= cuts) for block in row_blocks(*scores.values.shape)]
    sets = LabelSets.joined(blocks).recoded(order.argsort())
    return SetColumn(sets, tuple(classes[at] for at in order), len(classes), np.zeros(len(sets), bool), True)


def _no_predictions(rows: int, multilabel: bool) -> Coded | SetColumn:
    if not multilabel:
        return Coded(NO_VALUES, np.full(rows, MISSING, np.int8))
    empty = LabelSets(np.zeros(rows + 1, np.int64), np.empty(0, np.int32))
    return SetColumn(empty, (), 0, np.zeros(rows, bool), is_matrix=False)
