"""Writes chosen rows of a chunk as records of plain values."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from offdiag.arrays import Array
from offdiag.inputs.containers import library_of
from offdiag.inputs.label_sets import LabelSets
from offdiag.results.base import Record
from offdiag.results.rereading import Answers, Chunk
from offdiag.tally.classes import Classes
from offdiag.tally.sample import Sample


def records_of(sample: Sample, chunk: Chunk, model: int, rows: Array, stated: Array) -> Iterator[Record]:
    """`stated` is the confidence or the score that `model` gave each of `rows`."""
    classes, places = sample.classes, chunk.kept[rows]
    columns: dict[str, list[Any]] = {"row": (chunk.start + places).tolist()}
    if chunk.ids is not None:
        columns["id"] = _values_at(chunk.ids, places)
    sides = {"true": chunk.truth, "baseline": chunk.preds.get(0), "predicted": chunk.preds[sample.models[-1]]}
    if len(sample.models) == 1:
        del sides["baseline"]
    for side, answers in sides.items():
        assert answers is not None
        columns[side] = _spelt(answers, rows, classes, classes.label)
        if classes.names:
            columns[f"{side}_name"] = _spelt(answers, rows, classes, classes.name)
    if kind := sample.layout.models[model].kind:
        name = "baseline_" * (model != sample.models[-1]) + ("score" if kind == "scores" else "confidence")
        # Past seven digits there is only the noise of single precision, or of 1 - p.
        columns[name] = [None if x != x else float(f"{x:.7g}") for x in stated.tolist()]
    for name, column in chunk.shown.items():
        while name in columns:
            name = f"input_{name}"
        columns[name] = _values_at(column, places)
    return (dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True))


def _spelt(answers: Answers, rows: Array, classes: Classes, spell: Callable[[int], Any]) -> list[Any]:
    # Input that changed may hold a new class. `reread` refuses it at the end.
    last = len(classes) - 1
    if isinstance(answers, LabelSets):
        sets = answers.take(rows)
        members = np.split(sets.members.clip(max=last), sets.offsets[1:-1])
        return [[spell(at) for at in own.tolist()] for own in members]
    return [spell(at) for at in answers[rows].clip(max=last).tolist()]


def _values_at(column: Any, places: Array) -> list[Any]:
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
