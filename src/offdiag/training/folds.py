"""Splits rows into folds, and refuses splits that leak."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, quoted
from offdiag.inputs.coding import encode
from offdiag.inputs.containers import lone_column
from offdiag.training.extra import optional
from offdiag.training.outputs import TrueLabels

Fold = tuple[Array, Array]


def group_codes(column: Any, what: str) -> Array:
    codes = encode(lone_column(column, what), what).codes
    if (codes < 0).any():
        raise InputError(f"{what} is missing in row {(codes < 0).argmax()}. Every row needs one.")
    return codes


def split(cv: Any, X: Any, target: TrueLabels, groups: Any) -> list[Fold]:
    """The training and validation rows of each fold. A number of folds is stratified, and keeps groups whole."""
    selection, y = optional("sklearn.model_selection"), target.values
    codes = None if groups is None else group_codes(groups, "groups")
    try:
        if groups is not None and isinstance(cv, Integral):
            cv = (selection.GroupKFold if target.multilabel else selection.StratifiedGroupKFold)(cv)
        everything = np.arange(len(y))
        pairs = selection.check_cv(cv, y, classifier=True).split(X, y, groups)
        folds = [(everything[train], everything[test]) for train, test in pairs]
    except (ValueError, IndexError) as error:
        raise InputError(f"Cannot split the rows into folds: {error}") from error
    if not folds or not all(len(train) and len(test) for train, test in folds):
        raise InputError("cv must give one or more folds, each with training rows and validation rows.")
    if (row := straddling(folds, everything)) is not None:
        raise InputError(f"cv puts row {row} in both the training and the validation rows of one fold.")
    if codes is not None and (row := straddling(folds, codes)) is not None:
        raise InputError(
            f"cv trains and validates on the same group, {quoted(np.asarray(groups)[row])}, which flatters the "
            f"model. Use a number of folds, or a splitter such as StratifiedGroupKFold. If that is meant, pass "
            f"cluster= in place of groups=."
        )
    return folds


def straddling(folds: list[Fold], codes: Array) -> int | None:
    """A validation row whose code also occurs among its fold's training rows."""
    for train, test in folds:
        if (shared := np.isin(codes[test], codes[train])).any():
            return int(test[shared.argmax()])
    return None
