"""Has DuckDB read a plan's columns, grouped where no row need stay apart, and hands them out as batches."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from offdiag.arrays import Array, object_array
from offdiag.errors import InputError, listed, quoted
from offdiag.files import cells
from offdiag.files.fields import Field, columns_of, described
from offdiag.files.labels import Spelling, Vocabulary
from offdiag.files.names import loosely
from offdiag.files.numbers import FAULT, number_sql, vectors
from offdiag.files.pairing import id_sql
from offdiag.files.plan import Plan
from offdiag.files.score_roles import score_width
from offdiag.files.table import Column, Reading, RowError
from offdiag.files.workspace import Workspace, literal
from offdiag.inputs.batch import Batch, Outputs
from offdiag.inputs.coding import vocabulary as typed_array
from offdiag.inputs.options import Options

_VALUES_A_BATCH = 2**21
_AMOUNTS = {
    "sample_weight": ("NOT {0} >= 0 OR NOT isfinite({0})", "A weight is a number, zero or more."),
    "counts": (
        "NOT {0} >= 0 OR NOT isfinite({0}) OR {0} % 1 != 0",
        "A count is a whole number, zero or more.",
    ),
}
_SHARE = (
    "It must lie between 0 and 1: name raw outputs with --logits, and values that only rank with --scores."
)


@dataclass(frozen=True)
class Fault:
    """What can be wrong with a column's cell: SQL that is true of such a cell, and the remedy."""

    column: Column
    condition: str
    remedy: str


class Staged:
    """The needed columns in a DuckDB table, which spills to disk. Labels are cleaned once for each spelling."""

    def __init__(
        self, plan: Plan, options: Options, reading: Reading, space: Workspace, *, grouped: bool
    ) -> None:
        self._plan, self._space, self._grouped, self._missing = plan, space, grouped, options.missing
        self._table = space.new_name()
        self._selected: dict[tuple[Column, str], str] = {}
        self._names: dict[tuple[Column, str], str] = {}
        self.faults: list[Fault] = []
        batch = plan.batch
        self._labels = [batch.truth, *plan.other_truths, *(out.pred for out in batch.models.values())]
        self._select_all()
        self._options, self._reading = options, reading

    def load(self) -> Options:
        """Run the query. Returns the options with their labels spelled as the file's are."""
        self._space.allow_columns(len(self._selected))
        self._space.run(f"CREATE TABLE {self._table} AS {self._query()}")
        self.rows: int = self._space.value(f"SELECT count(*) FROM {self._table}")
        texts = {
            key: self._distinct(name) for key, name in self._names.items() if key[1] in ("label", "slice")
        }
        labels = {column: found for (column, use), found in texts.items() if use == "label"}
        truth = self._plan.batch.truth
        self.vocabulary = Vocabulary(
            labels, truth if truth in list(labels) else None, self._reading, self._options
        )
        self._values = {
            (column, "label"): _compact(found) for column, found in self.vocabulary.values.items()
        }
        for (column, use), found in texts.items():
            if use == "slice":
                spelling = Spelling(plain := list(map(cells.plain, found)))
                self._values[column, use] = _compact(object_array(list(map(spelling.label, plain))))
            elif gaps := [
                text
                for text, value in zip(found, self.vocabulary.values[column], strict=True)
                if value is None
            ]:
                self._note_missing(column, f"{self._text(column)} IN ({', '.join(map(literal, gaps))})")
        keys = [key for field in self._labels if isinstance(field, dict) for key in field]
        self.spelling = Spelling(map(cells.plain, keys)) if keys and not labels else self.vocabulary.spelling
        return self.spelling.respelled(self._options) if labels or keys else _as_numbers(self._options)

    def drop(self) -> None:
        self._space.run(f"DROP TABLE IF EXISTS {self._table}")

    def _select_all(self) -> None:
        batch = self._plan.batch
        for field in self._labels:
            for column in columns_of(field):
                if isinstance(field, Column) and column.matrix is None:
                    self._select(column, "label")
                else:
                    self._select_number(column, "{0} NOT IN (0, 1)", "A column for one label holds 0 or 1.")
        for outputs in batch.models.values():
            share = outputs.kind in ("proba", "confidence")
            for column in columns_of(outputs.scores):
                if column.matrix is None and isinstance(outputs.scores, Column) and score_width(column) > 1:
                    self._select(column, "vector")
                else:
                    self._select_number(column, "{0} < 0 OR {0} > 1.000001" if share else "false", _SHARE)
        for role, (condition, remedy) in _AMOUNTS.items():
            for column in columns_of(getattr(batch, role)):
                self._select_number(column, condition, remedy, required=True)
        for use, field in (
            ("slice", batch.by),
            ("id", batch.cluster),
            ("id", batch.id),
            ("text", batch.show),
        ):
            for column in columns_of(field):
                self._select(column, use)
        for column in columns_of(batch.cluster):
            self.faults.append(
                Fault(column, f"{id_sql(self._cell(column))} IS NULL", "Each row needs its cluster.")
            )

    def _cell(self, column: Column) -> str:
        return self._plan.pairing.cell(column)

    def _text(self, column: Column, cell: str | None = None) -> str:
        cell = cell or self._cell(column)
        return f"coalesce({f'to_json({cell})' if column.storage == 'list' else cell}::VARCHAR, '')"

    def _select(self, column: Column, use: str, sql: str | None = None) -> None:
        if column.matrix is not None and use != "number":
            raise InputError(f"{quoted(column.name)} is a matrix, and one value a row is needed here.")
        self._selected[column, use] = sql or self._cell(column)
        self._names.setdefault((column, use), f"s{len(self._names)}")

    def _select_number(self, column: Column, condition: str, remedy: str, *, required: bool = False) -> None:
        if column.matrix is not None:
            self._select(column, "number")
            return
        value, junk = number_sql(column, self._cell(column))
        absent = f"({value} IS NULL OR isnan({value}))"
        wrong = (
            f"({absent} OR {condition.format(value)})"
            if required
            else f"NOT {absent} AND ({condition.format(value)})"
        )
        self.faults += [Fault(column, junk, "It should be a number."), Fault(column, wrong, remedy)]
        if not required:
            self._note_missing(column, absent)
        stops = f"{junk} OR {wrong}" if required or self._grouped else junk
        self._select(column, "number", f"CASE WHEN {stops} THEN error({literal(FAULT)}) ELSE {value} END")

    def _note_missing(self, column: Column, condition: str) -> None:
        is_pred = any(column in columns_of(outputs.pred) for outputs in self._plan.batch.models.values())
        if self._missing == "error" or (self._missing == "wrong" and not is_pred):
            wrong = ", or --missing wrong to count them as misses" if is_pred else ""
            self.faults.append(
                Fault(column, condition, f"Give --missing drop to leave such rows out{wrong}.")
            )

    def _query(self) -> str:
        batch = self._plan.batch
        inner = ", ".join(f"{sql} AS {self._names[key]}" for key, sql in self._selected.items())
        rows = f"SELECT {inner} FROM {self._plan.pairing.joined(ordered=not self._grouped)}"
        kept, sums = dict(self._names), ""
        if self._grouped:
            weight, count = (
                self._names.get((column, "number")) for column in (batch.sample_weight, batch.counts)
            )
            kept = {key: name for key, name in kept.items() if name not in (weight, count)}
            sums = f"sum({count}::BIGINT)::BIGINT AS counts" if count else "count(*) AS counts"
            if weight:
                # A row of no weight counts for nothing, so it must not share a group with others.
                sums += f", fsum({weight}::DOUBLE * {count or 1}) AS weights, {weight} > 0 AS weighs"
                sums += f", fsum({weight}::DOUBLE * {weight} * {count or 1}) AS squares"
            rows = f"SELECT {', '.join(kept.values())}, {sums} FROM ({rows}) GROUP BY ALL"
        # Turning values into text comes after the grouping, where there are few.
        as_text = {
            name: id_sql(name) if use == "id" else self._text(column, name)
            for (column, use), name in kept.items()
            if use not in ("number", "vector")
        }
        replaced = ", ".join(f"{sql} AS {name}" for name, sql in as_text.items())
        return f"SELECT * REPLACE ({replaced}) FROM ({rows})" if replaced else rows

    def _distinct(self, name: str) -> list[str]:
        """The column's spellings, which become an enum so that rows leave DuckDB as small integers."""
        kind = f"{self._table}_{name}"
        self._space.run(f"CREATE TYPE {kind} AS ENUM (SELECT DISTINCT {name} FROM {self._table} ORDER BY 1)")
        return list(self._space.value(f"SELECT enum_range(NULL::{kind})"))

    def batches(self, *, whole: bool) -> Iterator[Batch]:
        """The staged rows: all in one batch if `whole`, else in batches of bounded size."""
        width = sum(score_width(column) for column, _ in self._selected)
        step = max(self.rows if whole else _VALUES_A_BATCH // width, 1)
        coded = [
            f"enum_code({name}::{self._table}_{name}) AS {name}"
            for key, name in self._names.items()
            if key in self._values
        ]
        selected = f"* REPLACE ({', '.join(coded)})" if coded else "*"
        for start in range(0, self.rows, step):
            query = f"SELECT {selected} FROM {self._table} WHERE rowid >= {start} AND rowid < {start + step}"
            yield self._batch(self._space.connection.execute(query).fetchnumpy())

    def _batch(self, found: dict[str, Any]) -> Batch:
        def values(column: Column, use: str) -> Any:
            if (column, use) not in self._names:
                use = "vector" if (column, "vector") in self._names else "number"
            array = found[self._names[column, use]]
            if (column, use) in self._values:
                return self._values[column, use].take(array)
            if column.matrix is not None:
                return _rows_of(column.matrix, array)
            if np.ma.is_masked(array):
                array = np.where(array.mask, np.nan if use == "number" else np.array(None), array.data)
            return vectors(column, np.asarray(array)) if use == "vector" else np.asarray(array)

        def labels(field: Field | None) -> Any:
            if isinstance(field, dict):
                return {
                    self.spelling.label(cells.plain(key)): values(c, "number") for key, c in field.items()
                }
            if isinstance(field, tuple):
                return np.stack([values(column, "number") for column in field], axis=1)
            return field and values(field, "label")

        def scores(field: Field | None, kind: str | None) -> Any:
            if not isinstance(field, Column):
                return (
                    self._by_class({key: values(c, "number") for key, c in field.items()})
                    if isinstance(field, dict)
                    else labels(field)
                )
            read = values(field, "number")
            # The name of a lone column may say which class it speaks for.
            return (
                {field.name: read}
                if getattr(read, "ndim", 0) == 1 and field.role.rest and kind != "confidence"
                else read
            )

        def several(field: dict[str, Column] | None, use: str) -> Any:
            return field and {column.name: values(column, use) for column in field.values()}

        given = self._plan.batch
        models = {
            name: Outputs(labels(out.pred), scores(out.scores, out.kind), out.kind)
            for name, out in given.models.items()
        }
        batch = Batch(
            labels(given.truth), models, by=several(given.by, "slice"), show=several(given.show, "text")
        )
        batch = replace(
            batch, **{role: (c := getattr(given, role)) and values(c, "id") for role in ("cluster", "id")}
        )
        if self._grouped:
            batch = replace(
                batch,
                counts=found["counts"],
                sample_weight=found.get("weights"),
                weight_squares=found.get("squares"),
            )
        else:
            batch = replace(batch, **{role: labels(getattr(given, role)) for role in _AMOUNTS})
        for other in self._plan.other_truths:
            self._check_same_truth(batch, other, labels(other))
        return batch

    def _by_class(self, columns: dict[str, Array]) -> dict[str, Array]:
        """Score columns under the classes' own spelling, where a header differs from it in case alone."""
        classes = {
            label for found in self.vocabulary.classes.values() for label in found if isinstance(label, str)
        }
        spelled = {loosely(label): label for label in classes}
        renamed = {key if key in classes else spelled.get(loosely(key), key): x for key, x in columns.items()}
        return renamed if len(renamed) == len(columns) and len(spelled) == len(classes) else columns

    def _check_same_truth(self, batch: Batch, other: Field, theirs: Any) -> None:
        ours, pairing = batch.truth, self._plan.pairing
        if isinstance(ours, dict) and isinstance(theirs, dict) and ours.keys() == theirs.keys():
            ours, theirs = (np.stack([side[key] for key in ours], axis=1) for side in (ours, theirs))
        example = ""
        if getattr(ours, "shape", 0) == getattr(theirs, "shape", 1):
            differs = (
                ((ours != theirs) & ((ours == ours) | (theirs == theirs))).reshape(len(ours), -1).any(axis=1)
            )
            rows = [row for row in np.flatnonzero(differs)[:10_000] if not _same_set(ours[row], theirs[row])]
            if not rows:
                return
            example = f" In one row it is {listed([ours[rows[0]]])} against {listed([theirs[rows[0]]])}."
        names = [
            pairing.tables[pairing.home(columns_of(field)[0])[0]].name
            for field in (self._plan.batch.truth, other)
        ]
        remedy = "" if pairing.ids else " If only their order differs, name a column of ids with --id."
        raise RowError(
            f"The truth, {described(other)}, is not the same in {names[0]} and {names[1]}, so these are "
            f"different test sets and cannot be compared.{example}{remedy}"
        )

    def first_fault(self) -> InputError | None:
        """The first faulty cell, with its place in the file."""
        pairing = self._plan.pairing
        for at, table in enumerate(pairing.tables):
            faults = [fault for fault in self.faults if pairing.home(fault.column)[0] == at]
            cases = " ".join(
                f"WHEN {fault.condition} THEN ({number}, {self._text(fault.column)})"
                for number, fault in enumerate(faults)
            )
            query = f"SELECT n, CASE {cases} END AS fault FROM {pairing.source(at, numbered=True)} WHERE fault IS NOT NULL"
            for row, (number, text) in self._space.rows(f"{query} LIMIT 1") if faults else ():
                fault = faults[number]
                holds = f"holds {quoted(text)}" if text.strip() else "is empty"
                missing = ", which is a missing value" * (bool(text.strip()) and "--missing" in fault.remedy)
                return RowError(
                    f"At {table.place(row)}, the column {described(fault.column)} {holds}{missing}. {fault.remedy}"
                )
        return None


def _same_set(one: Any, other: Any) -> bool:
    return (
        isinstance(one, list)
        and isinstance(other, list)
        and set(one) == set(other)
        and not set(one) <= {0, 1}
    )


def _compact(values: Array) -> Array:
    """Integers and booleans as such, which count fastest."""
    found = values.tolist()
    return typed_array(found, "The labels") if all(isinstance(value, int) for value in found) else values


def _rows_of(matrix: Array, rows: Array) -> Array:
    in_order = rows[-1] - rows[0] == len(rows) - 1 and (np.diff(rows) == 1).all()
    return matrix[rows[0] : rows[-1] + 1] if in_order else matrix[rows]


def _as_numbers(options: Options) -> Options:
    """The classes of bare matrices are their column numbers, unless `labels` names them."""
    return Spelling(map(str, options.labels or [0])).respelled(options)
