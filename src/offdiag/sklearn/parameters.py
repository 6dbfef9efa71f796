"""Checks the parameters that are not columns."""

from __future__ import annotations

import math
from numbers import Real
from typing import Any

import numpy as np

from offdiag.errors import listed, quoted
from offdiag.sklearn.exceptions import ArgumentError

AVERAGES = (None, "micro", "macro", "weighted", "samples")


def expect(fits: Any, name: str, value: Any, wanted: str) -> None:
    if not fits:
        raise ArgumentError(f"{name} is {quoted(value)}. It must be {wanted}.")


def expect_choice(name: str, value: Any, choices: tuple[str | None, ...]) -> None:
    if not (isinstance(value, str | None) and value in choices):
        raise ArgumentError(f"{name} is {quoted(value)}. It must be one of {listed(choices)}.")


def expect_flag(name: str, value: Any) -> None:
    expect(isinstance(value, bool | np.bool_), name, value, "True or False")


def expect_label(value: Any, *, optional: bool = True) -> None:
    fits = isinstance(value, Real | str | np.bool_) or (optional and value is None)
    expect(fits, "pos_label", value, "one label: a number, a bool or text")


def expect_array(name: str, value: Any) -> None:
    sized = any(hasattr(value, mark) for mark in ("__len__", "shape", "__array__"))
    if not sized or np.isscalar(value) or getattr(value, "ndim", 1) == 0 or hasattr(value, "tocsr"):
        raise ArgumentError(f"{name} must be a list, a series or a dense array, but it is {quoted(value)}.")


def within(value: Any, low: float, high: float) -> bool:
    return isinstance(value, Real) and low <= float(value) <= high


def is_nan(value: Any) -> bool:
    return isinstance(value, Real) and math.isnan(value)


def expect_zero_division(value: Any) -> None:
    fits = value == "warn" if isinstance(value, str) else is_nan(value) or within(value, 0, 0) or within(value, 1, 1)
    expect(fits, "zero_division", value, "'warn', 0, 1 or NaN")
