"""The one group-by. It is written in Narwhals, which hands it to each engine."""

from __future__ import annotations

from typing import Any

import narwhals as nw

from offdiag.errors import InputError
from offdiag.inputs.weights import MOST_ROWS, WEIGHT_RANGE
from offdiag.read.source import Grouping, Storage

Frame = nw.LazyFrame[Any]


def storage_of(kind: Any) -> Storage:
    return "list" if kind.is_nested() or kind == nw.Unknown else "number" if kind.is_numeric() else "typed"


def group_rows(native: Any, grouping: Grouping) -> Frame:
    frame: Frame = nw.from_native(native).lazy()
    if not grouping.amounts and not grouping.ranged:
        return frame.group_by(grouping.keys).agg(rows=nw.len())
    frame = frame.with_columns(rows=nw.lit(1, nw.Int64))
    for alias in grouping.ranged:
        number = nw.col(alias).cast(nw.Float64).fill_nan(None)
        ends = {"low": number, "high": number, "fraction": number.abs() % 1}
        frame = frame.with_columns(each.alias(f"{alias}_{end}") for end, each in ends.items())
    return regroup(_with_amounts(frame, grouping), grouping)


def regroup(frame: Frame, grouping: Grouping) -> Frame:
    """Also merges the groups of several parts of the rows."""
    # A sum would hide bad and zero amounts, so their rows get groups of their own, each with an example.
    keys = [*grouping.keys, *(f"{what}_valid" for what in grouping.amounts)]
    least = [*(f"{what}_given" for what in grouping.amounts), *(f"{alias}_low" for alias in grouping.ranged)]
    greatest = [f"{alias}_{end}" for alias in grouping.ranged for end in ("high", "fraction")]
    sums = ["rows", "about"] if "counts" in grouping.amounts else ["rows"]
    if "sample_weight" in grouping.amounts:
        keys.append("weightless")
        sums += ["weight", "square"]
    return frame.group_by(keys).agg(
        *(nw.col(name).sum() for name in sums),
        *(nw.col(name).min() for name in least),
        *(nw.col(name).max() for name in greatest),
    )


def _with_amounts(frame: Frame, grouping: Grouping) -> Frame:
    for what, alias in grouping.amounts.items():
        kind, number = frame.collect_schema()[alias], nw.col(alias).cast(nw.Float64)
        if not (kind.is_numeric() or kind == nw.Boolean):
            raise InputError(f"{what} must hold numbers, but its column is of type {kind}.")
        if what == "counts":
            valid = number.is_between(0.0, float(MOST_ROWS)) & (number % 1 == 0)
        else:
            valid = number.is_between(*WEIGHT_RANGE) | (number == 0)
        given = nw.col(alias) if kind.is_integer() else number
        frame = frame.with_columns(given.alias(f"{what}_given"), valid.fill_null(False).alias(f"{what}_valid"))
        frame = frame.with_columns(nw.when(f"{what}_valid").then(nw.col(f"{what}_given")).otherwise(0).alias(what))
    if "counts" in grouping.amounts:
        # Integers keep the total exact, and floats show whether it has overflowed.
        frame = frame.with_columns(rows=nw.col("counts").cast(nw.Int64), about=nw.col("counts").cast(nw.Float64))
    if "sample_weight" in grouping.amounts:
        weight = nw.col("sample_weight").cast(nw.Float64)
        total = weight * nw.col("about") if "counts" in grouping.amounts else weight
        frame = frame.with_columns(weight=total, square=total * weight, weightless=weight == 0)
    return frame
