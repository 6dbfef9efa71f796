"""The SQL that reads a plan's columns, and that finds the cell at fault when something is wrong."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from offdiag.errors import InputError, quoted
from offdiag.files.fields import Field, columns_of, described
from offdiag.files.numbers import number_sql
from offdiag.files.pairing import id_sql
from offdiag.files.plan import Plan
from offdiag.files.score_roles import score_width
from offdiag.files.table import Column, RowError
from offdiag.files.workspace import Workspace, literal

# Raised inside the query at a faulty cell. A second query then finds the cell.
FAULT = "offdiag: faulty cell"
Use = Literal["label", "number", "vector", "slice", "id", "text"]

_NEGATIVE = "NOT {0} >= 0 OR NOT isfinite({0})"
_OUTSIDE = "It must lie between 0 and 1. Name raw outputs with --logits, and mere ranks with --scores."


@dataclass(frozen=True)
class Fault:
    """What can be wrong with a column's cell: SQL that is true of such a cell, and the remedy."""

    column: Column
    condition: str
    remedy: str
    missing: bool = False


class Query:
    """If `grouped`, equal rows become one, with the columns `counts`, `weights` and `squares`."""

    def __init__(self, plan: Plan, missing: str, *, grouped: bool) -> None:
        self.plan, self.grouped, self._missing = plan, grouped, missing
        # What each column is called in the result, for each use that it has.
        self.names: dict[tuple[Column, Use], str] = {}
        self._selected: dict[str, str] = {}
        self._faults: list[Fault] = []
        batch = plan.batch
        preds = [outputs.pred for outputs in batch.models.values()]
        self._predictions = {column for field in preds for column in columns_of(field)}
        for field in (batch.truth, *plan.other_truths, *preds):
            self._select_labels(field)
        for outputs in batch.models.values():
            self._select_scores(outputs.scores, are_shares=outputs.kind in ("proba", "confidence"))
        for column in columns_of(batch.sample_weight):
            self._select_number(column, _NEGATIVE, "A weight is a number, zero or more.", required=True)
        for column in columns_of(batch.counts):
            broken = _NEGATIVE + " OR {0} % 1 != 0"
            self._select_number(column, broken, "A count is a whole number, zero or more.", required=True)
        for column in columns_of(batch.cluster):
            self._faults.append(Fault(column, f"{id_sql(self._cell(column))} IS NULL", "Each row needs one."))
        self._select(batch.by, "slice")
        self._select(batch.cluster, "id")
        self._select(batch.id, "id")
        self._select(batch.show, "text")

    def _cell(self, column: Column) -> str:
        return self.plan.pairing.cell(column)

    def _select(self, field: Field | None, use: Use, sql: str | None = None) -> None:
        for column in columns_of(field):
            if column.matrix is not None and use != "number":
                raise InputError(f"{quoted(column.name)} is a matrix, and one value a row is needed here.")
            name = self.names.setdefault((column, use), f"s{len(self.names)}")
            self._selected[name] = sql or self._cell(column)

    def _select_labels(self, field: Field | None) -> None:
        if isinstance(field, Column) and field.matrix is None:
            self._select(field, "label")
            return
        for column in columns_of(field):
            self._select_number(column, "{0} NOT IN (0, 1)", "A column for one label holds 0 or 1.")

    def _select_scores(self, field: Field | None, *, are_shares: bool) -> None:
        if isinstance(field, Column) and field.matrix is None and score_width(field) > 1:
            self._select(field, "vector")
            return
        for column in columns_of(field):
            self._select_number(column, "{0} < 0 OR {0} > 1.000001" if are_shares else "false", _OUTSIDE)

    def _select_number(self, column: Column, condition: str, remedy: str, *, required: bool = False) -> None:
        if column.matrix is not None:
            self._select(column, "number")
            return
        value, is_text = number_sql(column, self._cell(column)), column.storage != "number"
        absent, broken = f"coalesce(isnan({value}), true)", f"({condition.format(value)})"
        wrong = f"({absent} OR {broken})" if required else f"(NOT {absent} AND {broken})"
        self._faults += [Fault(column, f"{value} IS NULL", "It should be a number.")] * is_text
        self._faults.append(Fault(column, wrong, remedy))
        if not required:
            self._expect_missing(column, absent)
        # Counting checks the values itself, but cannot see junk, or a weight inside a sum.
        stop = f"error({literal(FAULT)})"
        checked = f"coalesce({value}, {stop})" if is_text else value
        self._select(column, "number", f"CASE WHEN {wrong} THEN {stop} ELSE {value} END" if required else checked)

    def expect_missing_labels(self, column: Column, texts: list[str]) -> None:
        """Which spellings are missing values is known only once all of them have been read."""
        if texts:
            cell = _as_text(column, self._cell(column))
            self._expect_missing(column, f"{cell} IN ({', '.join(map(literal, texts))})")

    def _expect_missing(self, column: Column, condition: str) -> None:
        is_pred = column in self._predictions
        if self._missing == "error" or (self._missing == "wrong" and not is_pred):
            wrong = ", or --missing wrong to count them as misses" if is_pred else ""
            remedy = f"Give --missing drop to leave such rows out{wrong}."
            self._faults.append(Fault(column, condition, remedy, missing=True))

    def sql(self) -> str:
        batch = self.plan.batch
        selected = ", ".join(f"{sql} AS {name}" for name, sql in self._selected.items())
        rows = f"SELECT {selected} FROM {self.plan.pairing.joined(ordered=not self.grouped)}"
        if self.grouped:
            weight, count = (self.names.get((each, "number")) for each in (batch.sample_weight, batch.counts))
            parts = [name for name in self._selected if name not in (weight, count)]
            parts.append(f"sum({count}::BIGINT)::BIGINT AS counts" if count else "count(*) AS counts")
            if weight:
                mass = f"{weight}::DOUBLE * {count or 1}"
                # A row of no weight counts for nothing, so it must not share a group with others.
                parts += [f"fsum({mass}) AS weights", f"fsum({mass} * {weight}) AS squares", f"{weight} > 0"]
            rows = f"SELECT {', '.join(parts)} FROM ({rows}) GROUP BY ALL"
        # Values become text after the grouping, where they are few.
        texts = [
            f"{id_sql(name) if use == 'id' else _as_text(column, name)} AS {name}"
            for (column, use), name in self.names.items()
            if use not in ("number", "vector")
        ]
        return f"SELECT * REPLACE ({', '.join(texts)}) FROM ({rows})" if texts else rows

    def first_fault(self, space: Workspace) -> InputError | None:
        """The error for the first faulty cell, with its place in the file."""
        pairing = self.plan.pairing
        for at, table in enumerate(pairing.tables):
            faults = [fault for fault in self._faults if pairing.home(fault.column)[0] == at]
            if not faults:
                continue
            cases = " ".join(
                f"WHEN {fault.condition} THEN ({number}, {_as_text(fault.column, self._cell(fault.column))})"
                for number, fault in enumerate(faults)
            )
            rows = f"SELECT n, CASE {cases} END AS fault FROM {pairing.source(at, numbered=True)}"
            for row, (number, text) in space.rows(f"FROM ({rows}) WHERE fault IS NOT NULL LIMIT 1"):
                fault = faults[number]
                holds = f"holds {quoted(text)}" + ", a missing value" * fault.missing
                where = f"At {table.place(row)}, the column {described(fault.column)}"
                return RowError(f"{where} {holds if text.strip() else 'is empty'}. {fault.remedy}")
        return None


def _as_text(column: Column, cell: str) -> str:
    return f"coalesce({f'to_json({cell})' if column.storage == 'list' else cell}::VARCHAR, '')"
