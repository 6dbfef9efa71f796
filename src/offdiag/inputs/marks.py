"""Reads `correct`, where all that is known of a row is whether it is right."""

from __future__ import annotations

from typing import Any

import numpy as np

from offdiag.arrays import Array, Label, object_array
from offdiag.errors import InputError, RowError, called, option, quoted
from offdiag.inputs.batch import Batch
from offdiag.inputs.coding import encode
from offdiag.inputs.containers import lone_column
from offdiag.inputs.label_sets import holds_sets
from offdiag.inputs.options import Options
from offdiag.inputs.spelling import folded

_MARKS = dict.fromkeys(["1", "1.0", "true", "t", "yes", "y", "right", "correct", "c", "pass", "passed"], True)
_MARKS |= dict.fromkeys(["0", "0.0", "false", "f", "no", "n", "wrong", "incorrect", "i", "fail", "failed"], False)
_ABOUT_CLASSES = [
    "labels",
    "names",
    "positive",
    "threshold",
    "ignore",
    "exclude",
    "extract",
    "unknown",
    "task",
    "class_weight",
    "prevalence",
    "costs",
]


def marks_beside_labels() -> InputError:
    return InputError(
        f"{called('correct')} takes the place of {called('y_true')} and {called('y_pred')}. Drop those, or drop it. "
        f"For the accuracy in each class, pass the classes as {option('by')}."
    )


def check_marked(batch: Batch, options: Options) -> None:
    """Refuse whatever needs classes."""
    given = [name for name in _ABOUT_CLASSES if getattr(options, name) not in (None, ())]
    given += [outputs.kind for outputs in batch.models.values() if outputs.kind not in (None, "confidence")]
    if given:
        raise InputError(f"{called(given[0])} needs classes, and only right or wrong is known.")
    if batch.judge is not None:
        raise InputError(
            f"{called('judge')} does not go with {called('correct')}. For the share of rows that pass, corrected for "
            "the judge's errors, use od.class_shares or `offdiag shares`."
        )


def read_marks(given: Any, what: str, options: Options) -> Array:
    """True or False for each row; None for a missing mark that is to be dropped."""
    column = lone_column(given, what)
    if isinstance(column, dict) or holds_sets(column):
        raise InputError(f"{what} must be one column, which says whether each row is right.")
    coded = encode(column, what)
    labels: list[Label] = [*coded.values.tolist(), None]
    marks = [None if label is None else _MARKS.get(folded(label)) for label in labels]
    marks[-1] = False if options.missing == "wrong" else None
    unreadable = np.array([mark is None for mark in marks])
    unreadable[-1] = options.missing == "error"
    if (rows := unreadable[coded.codes]).any():
        raise _unreadable(what, labels[coded.codes[rows.argmax()]], int(rows.argmax()))
    if marks[-1] is None and coded.codes.min(initial=0) < 0:
        return object_array(marks)[coded.codes]
    return np.array(list(map(bool, marks)))[coded.codes]


def _unreadable(what: str, label: Label, row: int) -> RowError:
    if label is None:
        remedy = f". Pass {option('missing', 'drop')} to leave such rows out, or {option('missing', 'wrong')}."
        return RowError(what, "is missing", row, remedy)
    remedy = ". It takes 1 or 0, true or false, yes or no, correct or incorrect, or pass or fail."
    return RowError(what, f"holds {quoted(label)}", row, remedy)
