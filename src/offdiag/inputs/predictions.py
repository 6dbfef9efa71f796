"""Joins each model's scores to the classes, and derives its predictions where none were given."""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.errors import InputError, called, listed, option, quoted
from offdiag.inputs.assumptions import OTHER_CLASS_COLUMN, POSITIVE_COLUMN, ROUNDED_TO_ONE
from offdiag.inputs.coding import MISSING, NEGATIVE, NO_VALUES, Coded, vocabulary
from offdiag.inputs.label_sets import LabelSets, SetColumn, from_mask
from offdiag.inputs.layout import ModelLayout
from offdiag.inputs.options import Options
from offdiag.inputs.scores import (
    Scores,
    cuts_for,
    default_positive,
    for_class,
    log_odds,
    matrix_classes,
    names_class,
    positive_class,
)
from offdiag.inputs.spelling import loosely
from offdiag.kernels.threads import row_blocks


@dataclass(frozen=True)
class Predicted:
    layout: ModelLayout
    pred: Coded | SetColumn
    # The columns are in sorted class order, so that batches line up however each was given.
    scores: Array | None = None
    assumptions: Set[str] = frozenset()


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
    values = scores.values
    derived: Coded | SetColumn | None
    places: tuple[int, ...] = ()
    if values.ndim == 1:
        positive, speaks_for = lone_column_classes(scores, seen, options)
        classes: tuple[Label, ...] = (positive,)
        assumed = {POSITIVE_COLUMN} if speaks_for is None else set()
        if speaks_for not in (None, positive):
            values = _for_other_class(scores)
            assumed.add(OTHER_CLASS_COLUMN)
            if scores.kind == "proba" and ((values == 1) & (scores.values > 0)).any():
                assumed.add(ROUNDED_TO_ONE)
        derived = None if pred else _cut(values, replace(scores, values=values), classes, options)
    else:
        classes, assumed = matrix_classes(scores, seen, options, single_label=not multilabel, streaming=streaming)
        order = vocabulary(classes, f"The columns of {scores.kind}").argsort()
        derived = None if pred else (_cut_each if multilabel else _choose)(scores, classes, order, options)
        cuts = options.threshold
        # One threshold for all, or one for each name, holds in any order.
        if derived and isinstance(cuts, tuple) and len(cuts) > 1 and not isinstance(cuts[0], tuple):
            places = tuple(order.tolist())
        if (order[1:] < order[:-1]).any():
            values, classes = values.take(order, axis=1), tuple(classes[at] for at in order)
    layout = ModelLayout(
        name, "given" if pred else "derived" if derived else "absent", scores.kind, classes, places=places
    )
    return Predicted(layout, pred or derived or _no_predictions(len(values), multilabel), values, assumed)


def lone_column_classes(scores: Scores, seen: Sequence[Label], options: Options) -> tuple[Label, Label]:
    """The positive class, and the class that the column speaks for; None for that if nothing says."""
    classes = [label for label in options.labels or seen if label not in options.ignore]
    column = scores.names[0] if scores.names else None
    named = [label for label in classes if names_class(column, label)]
    if scores.stated and (stated := _stated_class(column, classes)) is not None:
        if options.positive is None and len(classes) <= 2 and default_positive([*classes, stated]) is None:
            return stated, stated
        return positive_class(classes, options, f"One column of {scores.kind}"), stated
    if scores.stated and not named and not names_class(column, options.positive) and len(classes) <= 2:
        lacking = f" If these rows only lack it, list both classes in {option('labels')}." * (len(classes) < 2)
        raise InputError(
            f"{called(scores.kind)} gives a column for {quoted(column)}, which is none of the classes "
            f"({listed(classes)}). The key must be the class that the column speaks for.{lacking}"
        )
    if len(named) == 1 and len(classes) <= 2 and isinstance(named[0], str) and options.positive is None:
        return named[0], named[0]
    positive = positive_class(classes, options, f"One column of {scores.kind}")
    if len(named) == 1 and named[0] != positive:
        raise InputError(
            f"The column {column!r} is named for {quoted(named[0])}, but the positive class is "
            f"{quoted(positive)}. Say which it speaks for, with {for_class(scores.kind, named[0])} or "
            f"{for_class(scores.kind, positive)}."
        )
    return positive, positive if names_class(column, positive) else None


def _stated_class(key: Label, classes: Sequence[Label]) -> Label:
    """The class that a mapping's key is. On a command line the key is text, whatever the classes are."""
    # One batch may lack a class.
    possible = [*classes, 0, 1, -1] if len(classes) < 2 and not any(isinstance(x, str) for x in classes) else classes
    number = {"0": 0, "1": 1}.get(key, key) if isinstance(key, str) else key
    exact = [label for label in possible if label in (key, number)]
    return next(iter(exact or [label for label in possible if loosely(label) == loosely(key)]), None)


def _for_other_class(scores: Scores) -> Array:
    if scores.kind != "proba":
        return -scores.values
    given = scores.values.astype(np.float64).clip(max=1)
    # 1 - 0.9 falls just short of 0.1, and so of a threshold there. Short decimals stay short.
    short = given.round(6)
    is_short = short.astype(scores.values.dtype) == scores.values
    return np.asarray(np.where(is_short, (1 - short).round(6), 1 - given))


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
