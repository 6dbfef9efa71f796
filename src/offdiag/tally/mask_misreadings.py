"""Refuses masks whose two sides number the classes differently.

Pixels are no evidence of that. An untrained network gives most pixels of one class the same answer, whichever that is,
and so can follow another numbering on any number of them. Only many classes that all follow it are unlikely by chance.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from offdiag.arrays import Label
from offdiag.errors import InputError, listed, option
from offdiag.tally.sides import Sides

# The classes that must follow another numbering, unless it accounts for every class on both sides.
FEWEST_CLASSES = 5


def is_black_and_white(true: set[Label]) -> bool:
    """Whether these are the classes of a binary mask as a picture holds it, with 255 for the foreground."""
    return true == {0, 255}


def check_numbering_of_masks(sides: Sides, true: set[Any], said: set[Any]) -> list[str]:
    """`true` and `said` are the numbers that occur on each side. Gives a note where the evidence is too weak."""
    if said <= true:
        return []
    if is_black_and_white(true) and 255 not in said:
        raise InputError(
            f"The true masks hold 0 and 255, and the predicted ones {listed(sorted(said))}. If 255 is the foreground, "
            f"pass y_true > 0 as the truth. If it marks pixels with no label, pass {option('ignore', 255)}."
        )
    if is_black_and_white(said) and true == {0, 1}:
        raise InputError(
            "The true masks hold 0 and 1, and the predicted ones 0 and 255. If 255 is the foreground, pass y_pred > 0 "
            f"as the prediction. If it is a third class, list all in {option('labels')}."
        )
    found = f"The true masks hold {listed(sorted(true), 3)}, and the predicted ones {listed(sorted(said), 3)}"
    refusal = InputError(
        f"{found}, and they agree far better if they number the classes differently. Number them alike, or list all "
        f"the classes in {option('labels')}."
    )
    for step in (1, -1):
        followers = _classes_that_follow(sides, {number: number + step for number in said})
        if followers >= max(FEWEST_CLASSES, len(true) / 4):
            raise refusal
    if len(true) < 2 or len(true) != len(said):
        return []
    # A model numbers its outputs from 0. Files of masks may count from 1, or in even steps of grey.
    steps, from_zero = set(np.diff(sorted(true)).tolist()), said == set(range(len(said)))
    is_numbering = true in ({1, 2}, {-1, 1}) if len(true) == 2 else min(true) <= max(steps) <= min(steps) + 1
    in_order = dict(zip(sorted(said), sorted(true), strict=True))
    if _classes_that_follow(sides, in_order) < len(true):
        return []
    if from_zero and is_numbering:
        raise refusal
    return [f"{found}. Make sure that they number the classes alike."]


def _classes_that_follow(sides: Sides, reading: Mapping[Label, Label]) -> int:
    """The true classes that would be found in most of their pixels, if each prediction meant what it maps to."""
    labels = sides.values.tolist()
    code = {label: at for at, label in enumerate(labels)}
    meant = np.array([*(code.get(reading.get(label), -1) for label in labels), -1, -1])[sides.pred]
    found = np.bincount(sides.truth, sides.counts * (meant == sides.truth))
    return int((2 * found > np.bincount(sides.truth, sides.counts)).sum())
