"""The rules for a confusion matrix that already exists, whether it comes in memory or in a file."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from offdiag.arrays import Array, object_array
from offdiag.errors import InputError, called, listed, option
from offdiag.inputs.options import Options
from offdiag.tally.classes import NO_PREDICTION


def unnamed_classes(shape: tuple[int, ...], options: Options) -> Array:
    if shape[0] != shape[1] or (options.labels and len(options.labels) != shape[0]):
        raise InputError(
            f"The matrix has shape {shape}. It must be square, with one row for each of {called('labels')}."
        )
    return object_array(options.labels) if options.labels else np.arange(shape[0])


def named_unalike(name: str, rows: Sequence[Any], columns: Sequence[Any], otherwise: str) -> InputError:
    return InputError(
        f"{name} has the rows {listed(rows)}, but its columns are {listed(columns)}. "
        f"Name the classes alike on both, or {otherwise}."
    )


def unpaired(name: str) -> InputError:
    return InputError(
        f"{name} is a confusion matrix, which does not show the rows on which two models differ. A comparison pairs "
        "them row by row, so it needs the predictions. Report on each matrix by itself."
    )


def ends_in_missing(true_classes: list[Any], pred_classes: list[Any], options: Options) -> bool:
    """Whether the last predicted class stands for no prediction, as `Confusion.to_frame` writes it."""
    if pred_classes != [*true_classes, NO_PREDICTION]:
        return False
    if options.missing == "error":
        raise InputError(
            f"The last predicted class, {NO_PREDICTION!r}, holds missing predictions. Pass "
            f"{option('missing', 'wrong')} to count them as misses, or {option('missing', 'drop')}. If it is a real "
            "class, give it true counts too, even if all are 0."
        )
    return True


def are_whole(amounts: Array) -> bool:
    return bool((amounts == np.floor(amounts)).all())


def role_of_amounts(amounts: Array, options: Options, name: str) -> str:
    """Whole numbers are "counts". Fractions can only be "sample_weight", and only without intervals."""
    if are_whole(amounts):
        return "counts"
    if options.interval is not None and np.isfinite(amounts).all():
        raise holds_fractions(name, option("interval", None))
    return "sample_weight"


def holds_fractions(name: str, as_weights: str) -> InputError:
    return InputError(
        f"{name} holds fractions, so it does not show how many rows lie behind it, and intervals depend on that. "
        f"Give the counts. If the cells are sums of weights or shares of all the rows, pass {as_weights}. Shares of "
        "each class will not do, since they hide how common it is."
    )
