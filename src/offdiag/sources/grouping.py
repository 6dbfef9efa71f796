"""Counts labels by one group-by in the engine, so that only a line for each distinct row comes back."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import narwhals as nw

from offdiag.errors import InputError
from offdiag.inputs.batch import Batch
from offdiag.inputs.containers import as_numbers
from offdiag.inputs.weights import MOST_ROWS, WEIGHT_RANGE, check_total, row_amounts
from offdiag.sources.engine import Columns, Engine, Frame, Grouping
from offdiag.sources.naming import aliases, bind, label_fields


def grouped_rows(engine: Engine, named: Batch) -> Batch:
    """Each distinct row, with its count and the sums of its weights."""
    given = {what: column for what in ("counts", "sample_weight") if (column := getattr(named, what)) is not None}
    kinds = {what: engine.schema[column] for what, column in given.items()}
    for what, kind in kinds.items():
        if not (kind.is_numeric() or kind == nw.Boolean):
            raise InputError(f"{what} must hold numbers, but its column is of type {kind}.")
    # A sum would hide bad and zero amounts, so their rows get groups of their own, each with an example.
    keys = [*aliases(*label_fields(named), named.by, named.cluster, named.id), *(f"{what}_valid" for what in given)]
    sums = ["rows", "about"] if "counts" in given else ["rows"]
    if "sample_weight" in given:
        keys, sums = [*keys, "weightless"], [*sums, "weight", "square"]
    prepare = partial(_with_amounts, given, {what for what, kind in kinds.items() if kind.is_integer()})
    groups = engine.grouped(Grouping(keys, prepare, sums, [f"{what}_given" for what in given]))
    for what in given:
        _check_amount(groups, what)
    if named.counts is not None:
        check_total(as_numbers(groups["about"], "counts").sum())
    batch = bind(replace(named, sample_weight=None, counts=None), groups)
    return replace(
        batch, counts=groups["rows"], sample_weight=groups.get("weight"), weight_squares=groups.get("square")
    )


def _with_amounts(columns: dict[str, str], integral: set[str], frame: Frame) -> Frame:
    for what, column in columns.items():
        number = nw.col(column).cast(nw.Float64)
        if what == "counts":
            valid = number.is_between(0.0, float(MOST_ROWS)) & (number % 1 == 0)
        else:
            valid = number.is_between(*WEIGHT_RANGE) | (number == 0)
        given = nw.col(column) if what in integral else number
        frame = frame.with_columns(given.alias(f"{what}_given"), valid.fill_null(False).alias(f"{what}_valid"))
        frame = frame.with_columns(nw.when(f"{what}_valid").then(nw.col(f"{what}_given")).otherwise(0).alias(what))
    if "counts" in columns:
        # Integers keep the total exact, and floats show whether it has overflowed.
        frame = frame.with_columns(rows=nw.col("counts").cast(nw.Int64), about=nw.col("counts").cast(nw.Float64))
    if "sample_weight" in columns:
        weight = nw.col("sample_weight").cast(nw.Float64)
        total = weight * nw.col("about") if "counts" in columns else weight
        frame = frame.with_columns(weight=total, square=total * weight, weightless=weight == 0)
    return frame


def _check_amount(groups: Columns, what: str) -> None:
    """Put the invalid groups' examples through the checks that rows in memory get."""
    examples = as_numbers(groups[f"{what}_given"], what)[as_numbers(groups[f"{what}_valid"], what) == 0]
    row_amounts(Batch(None, {}, **{what: examples}), len(examples), 0)
