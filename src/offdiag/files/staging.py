"""Holds a query's result in DuckDB, which spills to disk, and hands it out as batches of clean values."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from offdiag.arrays import Array, object_array
from offdiag.files import cells
from offdiag.files.fields import Field
from offdiag.files.labels import Spelling, Vocabulary
from offdiag.files.names import loosely
from offdiag.files.numbers import vectors
from offdiag.files.query import Query, Use
from offdiag.files.score_roles import score_width
from offdiag.files.table import Column, Reading
from offdiag.files.workspace import Workspace
from offdiag.inputs.batch import Batch, Outputs
from offdiag.inputs.coding import vocabulary as typed_array
from offdiag.inputs.options import Options

_VALUES_A_BATCH = 2**20
_CELLS_WORTH_A_CAST = 50_000


class Staged:
    """Labels leave DuckDB as small integers, and each distinct spelling is cleaned once."""

    def __init__(self, query: Query, options: Options, reading: Reading, space: Workspace) -> None:
        self._query, self._space, self._table = query, space, space.new_name()
        space.allow_columns(len(query.names))
        space.run(f"CREATE TABLE {self._table} AS {query.sql()}")
        self.rows: int = space.value(f"SELECT count(*) FROM {self._table}")
        self._integers = self._integer_labels(options, reading)
        texts = {
            key: self._distinct(name)
            for key, name in query.names.items()
            if key[1] in ("label", "slice") and name not in self._integers
        }
        labels = {column: found for (column, use), found in texts.items() if use == "label"}
        truth = query.plan.batch.truth
        self.vocabulary = Vocabulary(labels, truth if truth in list(labels) else None, reading, options)
        self._meanings: dict[tuple[Column, Use], Array] = {}
        for (column, use), found in texts.items():
            meanings = self.vocabulary.values[column] if use == "label" else _slice_values(found)
            self._meanings[column, use] = _compact(meanings)
            if use == "label":
                gaps = [text for text, meaning in zip(found, meanings, strict=True) if meaning is None]
                query.expect_missing_labels(column, gaps)
        # Indicator columns name the classes; those of a bare matrix are numbered, unless `labels` names them.
        names = map(str, truth if isinstance(truth, dict) else options.labels or [0])
        self.spelling = self.vocabulary.spelling if labels else Spelling(map(cells.plain, names))

    def _integer_labels(self, options: Options, reading: Reading) -> list[str]:
        """The label columns, if they are many cells of plain integers. Those need no cleaning, so are just cast."""
        names = [name for (_, use), name in self._query.names.items() if use == "label"]
        usual = options.task != "multilabel" and reading.label_separator is None and options.labels is None
        if not (names and usual and self._query.grouped and self.rows > _CELLS_WORTH_A_CAST):
            return []
        plain = " AND ".join(f"coalesce(try_cast({name} AS BIGINT)::VARCHAR = {name}, false)" for name in names)
        return names if self._space.value(f"SELECT bool_and({plain}) FROM {self._table}") else []

    def _distinct(self, name: str) -> list[str]:
        kind = f"{self._table}_{name}"
        self._space.run(f"CREATE TYPE {kind} AS ENUM (SELECT DISTINCT {name} FROM {self._table} ORDER BY 1)")
        return list(self._space.value(f"SELECT enum_range(NULL::{kind})"))

    def batches(self, *, whole: bool) -> Iterator[Batch]:
        """The rows, once: all in one batch if `whole`, else in batches of bounded size."""
        names = self._query.names
        width = sum(score_width(column) for column, use in names if use in ("number", "vector", "label"))
        step = max(self.rows if whole else _VALUES_A_BATCH // width, 1)
        coded = [f"enum_code({names[key]}::{self._table}_{names[key]}) AS {names[key]}" for key in self._meanings]
        coded += [f"{name}::BIGINT AS {name}" for name in self._integers]
        selected = f"* REPLACE ({', '.join(coded)})" if coded else "*"
        for start in range(0, self.rows, step):
            rows = f"SELECT {selected} FROM {self._table} WHERE rowid >= {start} AND rowid < {start + step}"
            found = self._space.arrays(rows)
            if start + step >= self.rows:
                self._space.run(f"DROP TABLE {self._table}")
            yield self._batch(found)

    def _batch(self, found: dict[str, Any]) -> Batch:
        plan = self._query.plan
        given, truth = plan.batch, self._labels(found, plan.batch.truth)
        for other in plan.other_truths:
            plan.check_same_truth(truth, other, self._labels(found, other))

        def one(column: Column | None, use: Use) -> Any:
            return column and self._values(found, column, use)

        def several(field: dict[str, Column] | None, use: Use) -> Any:
            return field and {column.name: one(column, use) for column in field.values()}

        grouped = self._query.grouped
        return Batch(
            truth,
            {
                name: Outputs(self._labels(found, outputs.pred), self._scores(found, outputs), outputs.kind)
                for name, outputs in given.models.items()
            },
            sample_weight=found.get("weights") if grouped else one(given.sample_weight, "number"),
            counts=found["counts"] if grouped else one(given.counts, "number"),
            by=several(given.by, "slice"),
            cluster=one(given.cluster, "id"),
            id=one(given.id, "id"),
            show=several(given.show, "text"),
            weight_squares=found.get("squares"),
        )

    def _values(self, found: dict[str, Any], column: Column, use: Use) -> Any:
        array = found[self._query.names[column, use]]
        if (column, use) in self._meanings:
            return self._meanings[column, use].take(array)
        if column.matrix is not None:
            in_order = (np.diff(array) == 1).all()
            return column.matrix[array[0] : array[-1] + 1] if in_order else column.matrix[array]
        if np.ma.is_masked(array):
            array = np.where(array.mask, np.nan if use == "number" else np.array(None), array.data)
        return vectors(column, np.asarray(array)) if use == "vector" else np.asarray(array)

    def _labels(self, found: dict[str, Any], field: Field | None) -> Any:
        if isinstance(field, dict):
            return {self.spelling.given(key): self._values(found, each, "number") for key, each in field.items()}
        if isinstance(field, tuple):
            return np.stack([self._values(found, column, "number") for column in field], axis=1)
        return field and self._values(found, field, "label" if field.matrix is None else "number")

    def _scores(self, found: dict[str, Any], outputs: Outputs) -> Any:
        field = outputs.scores
        if isinstance(field, dict):
            return self._by_class({key: self._values(found, each, "number") for key, each in field.items()})
        if not isinstance(field, Column):
            return self._labels(found, field)
        if (field, "vector") in self._query.names:
            return self._in_saved_order(field, self._values(found, field, "vector"))
        values = self._values(found, field, "number")
        # The name of a lone column may say which class it speaks for.
        return {field.name: values} if values.ndim == 1 and field.role.rest else self._in_saved_order(field, values)

    def _in_saved_order(self, column: Column, scores: Any) -> Any:
        """A matrix's columns by class, if the file lists the classes. Names for numbered classes do not."""
        classes = list(map(self.spelling.given, column.classes))
        fits = getattr(scores, "shape", ())[1:] == (len(set(classes)),) == (len(classes),)
        if fits and not self.vocabulary.all_classes.isdisjoint(classes):
            return dict(zip(classes, scores.T, strict=True))
        return scores

    def _by_class(self, columns: dict[str, Array]) -> dict[str, Array]:
        """Score columns under the classes' own spelling, where a header differs from it in case alone."""
        classes = {label for label in self.vocabulary.all_classes if isinstance(label, str)}
        spelled = {loosely(label): label for label in classes}
        renamed = {key if key in classes else spelled.get(loosely(key), key): x for key, x in columns.items()}
        return renamed if len(renamed) == len(columns) and len(spelled) == len(classes) else columns


def _slice_values(texts: list[str]) -> Array:
    plain = list(map(cells.plain, texts))
    return object_array(list(map(Spelling(plain).label, plain)))


def _compact(values: Array) -> Array:
    """Integers and booleans as such, which count fastest."""
    found = values.tolist()
    return typed_array(found, "The labels") if all(isinstance(value, int) for value in found) else values
