"""Writes chosen rows of a chunk as records of plain values."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from offdiag.arrays import Array
from offdiag.inputs.containers import library_of
from offdiag.inputs.label_sets import LabelSets
from offdiag.inputs.layout import of_model
from offdiag.results.base import Record
from offdiag.results.rereading import Answers, Chunk
from offdiag.tally.classes import Classes
from offdiag.tally.sample import Sample

Columns = dict[str, list[Any]]


def records_of(sample: Sample, chunk: Chunk, model: int, rows: Array, stated: Array) -> Iterator[Record]:
    """`stated` is the confidence or the score that `model` gave each of `rows`."""
    sides = {
        "true": chunk.truth,
        "baseline": chunk.preds[sample.models[0]],
        "predicted": chunk.preds[sample.models[-1]],
    }
    if len(sample.models) == 1:
        del sides["baseline"]
    columns = label_columns_of(sample, chunk, rows, {} if sample.layout.marked else sides)
    for at in sample.models:
        prefix, codes = "baseline_" * (at != sample.models[-1]), chunk.rows.keys[of_model("pred", at)][rows]
        if sample.layout.marked:
            columns[f"{prefix}correct"] = chunk.rows.vocab["class"][codes].tolist()
        elif sample.options.unknown and sample.layout.models[at].predictions == "given":
            columns[f"{prefix}answer"] = [None if code < 0 else chunk.rows.vocab["class"].item(code) for code in codes]
    if kind := sample.layout.models[model].kind:
        name = "baseline_" * (model != sample.models[-1]) + ("score" if kind == "scores" else "confidence")
        columns[name] = rounded(stated)
    return as_records(columns, chunk, rows)


def label_columns_of(sample: Sample, chunk: Chunk, rows: Array, sides: Mapping[str, Answers]) -> Columns:
    """The columns that every record starts with: its place, its id, and each side's answer."""
    places = chunk.kept[rows]
    columns: Columns = {"row": chunk.places(rows).tolist()}
    if chunk.ids is not None:
        columns["id"] = values_at(chunk.ids, places)
    for side, answers in sides.items():
        columns |= spelt(side, answers.take(rows), sample.classes)
    if isinstance(chunk.truth, LabelSets) and chunk.truth.unknown is not None:
        columns |= spelt("unknown", chunk.truth.unknown.take(rows), sample.classes)
    return columns


def as_records(columns: Columns, chunk: Chunk, rows: Array) -> Iterator[Record]:
    """The columns, and after them those that the user asked to be shown."""
    for name, column in chunk.shown.items():
        while name in columns:
            name = f"input_{name}"
        columns[name] = values_at(column, chunk.kept[rows])
    return (dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True))


def rounded(numbers: Array) -> list[float | None]:
    # Past seven digits there is only the noise of single precision, or of 1 - p.
    return [None if x != x else float(f"{x:.7g}") for x in numbers.tolist()]


def spelt(side: str, answers: Answers, classes: Classes) -> Columns:
    """The answers as labels, and also as names if the classes have any."""
    columns = {side: _each_spelt(answers, classes, classes.label)}
    if classes.names:
        columns[f"{side}_name"] = _each_spelt(answers, classes, classes.name)
    return columns


def _each_spelt(answers: Answers, classes: Classes, spell: Callable[[int], Any]) -> list[Any]:
    # Input that changed may hold a new class. `reread` refuses it at the end.
    last = len(classes) - 1
    if isinstance(answers, LabelSets):
        members = np.split(answers.members.clip(max=last), answers.offsets[1:-1])
        return [[spell(at) for at in own.tolist()] for own in members]
    return [spell(at) for at in answers.clip(max=last).tolist()]


def values_at(column: Any, places: Array) -> list[Any]:
    """Some of a column's values, as numbers, text or None."""
    library = library_of(column)
    if library == "pyarrow":
        values = column.take(places).to_pylist()
    elif library == "polars":
        values = column.gather(places).to_list()
    elif library == "pandas":
        values = column.take(places).tolist()
    else:
        values = [column[at] for at in places.tolist()]
    return [_plain(value) for value in values]


def _plain(value: Any) -> Any:
    if getattr(value, "ndim", None) == 0 and not isinstance(value, np.datetime64 | np.timedelta64):
        value = float(str(value)) if isinstance(value, np.floating) else value.item()
    if value is None or isinstance(value, str | int | float):
        return value if value == value else None
    return None if str(value) in ("NaT", "<NA>") else str(value)
