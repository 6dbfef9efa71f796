"""Recalibrates the scores in a data frame or a file, and keeps the other columns."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, RowError
from offdiag.inputs.batch import ONLY_MODEL, Batch, Outputs
from offdiag.inputs.containers import as_list, as_numbers, is_default_index, library_of, unwrap
from offdiag.inputs.options import Options
from offdiag.read import cells
from offdiag.read.fields import columns_of
from offdiag.read.new_scores.matching import Found, Wanted, by_position, find
from offdiag.read.new_scores.values import WHAT, keyed_by_class, mapped, mapped_by_class
from offdiag.read.opening import opened
from offdiag.read.reading import Reading, Request
from offdiag.read.source import Chunk, Column, Source
from offdiag.read.vectors import VectorReader, vector_width
from offdiag.results.base import unused_name


@dataclass(frozen=True)
class Recalibrated:
    source: Source
    # The columns that held the scores.
    old: Sequence[Column]
    # The probabilities by column name. Each takes the place of any column of that name.
    new: dict[Any, Array]
    by_class: dict[Any, Array]

    @property
    def dropped(self) -> list[Any]:
        return [column.key for column in self.old if column.key not in self.new]


@contextmanager
def recalibrated(data: Any, wanted: Wanted, given: Any, reading: Reading) -> Iterator[Recalibrated]:
    batch = Batch(None, {ONLY_MODEL: Outputs(None, given, wanted.map.kind)})
    with opened(data, Request(batch, Options(), reading, True, True, False)) as inputs:
        source = inputs.source
        dataset = source.datasets[0]
        if given is None and not wanted.lone and is_default_index(getattr(data, "columns", None)):
            labels = wanted.order()
            if set(labels) == set(range(len(labels))) and labels != tuple(range(len(labels))):
                raise InputError(
                    f"{wanted.fitted_on}, and the frame's columns are numbered from 0, so they could be classes or "
                    "positions. Pass .to_numpy() for positions, or a dict from each class to its column."
                )
            found = by_position(dataset.columns, wanted)
        else:
            found = find(dataset, wanted, given)
        try:
            probabilities = _probabilities(source, found, wanted)
        except RowError as error:
            raise source.placed(error, columns_of(found), error.row) if source.has_places else error from None
        names = _names(source, found, list(probabilities), wanted)
        new = dict(zip(names, probabilities.values(), strict=True))
        yield Recalibrated(source, columns_of(found), new, probabilities)


def _whole(source: Source, aliases: Sequence[str]) -> Chunk:
    with closing(source.chunks(aliases, None)) as chunks:
        return next(chunks, {alias: [] for alias in aliases})


def cells_of(source: Source, column: Column) -> list[Any]:
    alias = source.alias(column, "shown")
    return as_list(_whole(source, [alias])[alias])


def _holds_lists(column: Column) -> bool:
    return column.matrix is not None or column.storage == "list" or any(map(cells.is_list, column.filled[:1]))


def _probabilities(source: Source, found: Found, wanted: Wanted) -> dict[Any, Array]:
    """By class. Confidence has the one key None."""
    if isinstance(found, dict):
        aliases = {label: source.alias(column, "number") for label, column in found.items()}
        chunk = _whole(source, list(aliases.values()))
        return mapped_by_class({label: chunk[alias] for label, alias in aliases.items()}, wanted)
    assert isinstance(found, Column)
    alias = source.alias(found, "vector" if _holds_lists(found) else "number")
    values = _whole(source, [alias])[alias]
    if _holds_lists(found) and found.matrix is None:
        first = source.first(found)
        keys = list(cells.entries(first) or ())
        values = VectorReader(found.name, vector_width(first), found.storage == "text" or bool(keys), keys)(values)
    if found.classes and not isinstance(values, dict) and np.shape(values)[1:] == (len(found.classes),):
        values = dict(zip(found.classes, values.T, strict=True))
    if isinstance(values, dict):
        return mapped_by_class(keyed_by_class(values, wanted), wanted)
    result = mapped(as_numbers(unwrap(values, WHAT), WHAT), wanted)
    return dict(zip(wanted.order() or [None], np.atleast_2d(result.T), strict=True))


def _names(source: Source, found: Found, labels: list[Any], wanted: Wanted) -> list[Any]:
    """Probabilities keep their columns. Logits and lists give way to new ones, so that no name misleads."""
    old = [found[label] for label in labels] if isinstance(found, dict) else columns_of(found)
    if wanted.map.kind in ("proba", "confidence") and all(x.named and not _holds_lists(x) for x in old):
        return [column.key for column in old]
    taken = {column.key for column in source.columns if column not in old}
    return [unused_name("confidence" if label is None else f"prob_{label}", taken) for label in labels]


def in_frame(frame: Any, result: Recalibrated) -> Any:
    """A copy of the frame or dict, with the probabilities for the scores."""
    match library_of(frame):
        case "pandas":
            copy = frame.drop(columns=result.dropped)
            for name, values in result.new.items():
                copy[name] = values
            return copy
        case "polars":
            return frame.with_columns(**result.new).drop(result.dropped)
    columns = {column.key: frame[column.key] for column in result.source.columns} | result.new
    kept = {name: values for name, values in columns.items() if name not in result.dropped}
    return type(frame).from_pydict(kept) if library_of(frame) == "pyarrow" else kept


def as_csv(result: Recalibrated) -> str:
    """The other columns are data for the next program, so their text stays as it is."""
    source = result.source
    kept = [column for column in source.columns if column not in result.old]
    aliases = {column: source.alias(column, "shown" if column.matrix is None else "vector") for column in kept}
    chunk = _whole(source, list(aliases.values())) if kept else {}
    new, header, columns = dict(result.new), [], []
    for column in source.columns:
        if column in aliases or column.key in new:
            header.append(column.name if column.named else "")
            columns.append(as_list(chunk[aliases[column]] if column in aliases else new.pop(column.key)))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*header, *new])
    writer.writerows(zip(*columns, *map(as_list, new.values()), strict=True))
    return text.getvalue().removesuffix("\n")
