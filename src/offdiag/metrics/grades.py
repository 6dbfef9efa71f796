"""Where each class stands on the scale of an ordinal metric. That never depends on which classes occur."""

from __future__ import annotations

import re
from collections.abc import Sequence, Set

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.errors import listed, option
from offdiag.inputs.coding import Unranked
from offdiag.inputs.options import Options

Order = tuple[Label, ...]
_NUMBER = re.compile(r"[+-]?[0-9]{1,15}(\.[0-9]+)?")


def grades_of(labels: Sequence[Label], options: Options, orders: Set[Order]) -> Array | None:
    """Each label's grade, with the nearest two 1 apart, and NaN for one that has no place. None if nothing says."""
    if options.labels is not None and not isinstance(options.labels, Unranked):
        return _places(labels, options.labels)
    classes = [label for label in labels if label is not None and label not in options.ignore]
    stated = _stated_order(classes, orders)
    numbers = _numbers(stated or classes)
    # Categories that are numbers keep their distances, unless they were put in another order.
    if numbers is not None and (stated is None or abs(np.sign(np.diff(numbers)).sum()) == len(numbers) - 1):
        gaps = np.diff(np.sort(numbers))
        # An ignored label, such as -100, is no grade even if a model predicts it.
        graded = set(stated or classes)
        values = np.array([float(label) if label in graded else np.nan for label in labels])  # type: ignore[arg-type]
        return (values - numbers.min()) / (gaps.min() if len(gaps) else 1)  # type: ignore[no-any-return]
    # Two classes give the same result in either order.
    return _places(labels, stated or classes) if stated or len(classes) <= 2 else None


def order_obstacle(labels: Sequence[Label], options: Options, orders: Set[Order]) -> str | None:
    if grades_of(labels, options, orders) is not None:
        return None
    return (
        f"depends on the order of the classes, and nothing says how {listed(filter(None, labels))} rank. "
        f"List every grade in {option('labels')}, from the lowest to the highest"
    )


def _places(labels: Sequence[Label], order: Sequence[Label]) -> Array:
    place = {label: at for at, label in enumerate(order)}
    return np.array([place.get(label, np.nan) for label in labels], float)


def _stated_order(classes: Sequence[Label], orders: Set[Order]) -> Order | None:
    """The categories that rank every class, if the other batches' categories agree with them."""
    ranked = [order for order in orders if not isinstance(order, Unranked)]
    longest = max(ranked, key=len, default=())
    agreed = all((np.diff(_places(order, longest), prepend=-1) > 0).all() for order in ranked)
    return longest if longest and agreed and set(classes) <= set(longest) else None


def _is_number(label: Label) -> bool:
    return bool(_NUMBER.fullmatch(label)) if isinstance(label, str) else label is not None


def _numbers(labels: Sequence[Label]) -> Array | None:
    """The labels' values, if each is a different number or spells one."""
    if not labels or not all(map(_is_number, labels)):
        return None
    numbers = np.array([float(label) for label in labels])  # type: ignore[arg-type]
    return numbers if len(set(numbers.tolist())) == len(numbers) else None
