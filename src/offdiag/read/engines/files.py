"""Files as one source: DuckDB reads them where they lie, with their rows paired and their text read as numbers."""

from __future__ import annotations

import re
from collections.abc import Generator, Iterable, Sequence
from typing import Any

import duckdb
import numpy as np
from duckdb.func import SPECIAL
from duckdb.sqltypes import VARCHAR

from offdiag.arrays import Label
from offdiag.errors import InputError, RowError, listed, quoted
from offdiag.inputs.batch import Batch
from offdiag.inputs.screening import MISSING_VALUE
from offdiag.read import cells
from offdiag.read.engines.pairing import Pairing, id_sql
from offdiag.read.fields import columns_of, described
from offdiag.read.source import Chunk, Column, Dataset, Grouping, Source
from offdiag.read.workspace import Workspace

_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+")
_POINTED_THOUSANDS = r"\s*[1-9]\d{0,2}\.\d{3}\s*"


class Files(Source):
    engine = "files"
    has_places = True

    def __init__(self, pairing: Pairing, space: Workspace) -> None:
        super().__init__(pairing.files)
        self.pairing, self._space = pairing, space
        # The text columns that have been read as numbers, in one of which a failed query's cause lies.
        self._parsed: dict[Column, None] = {}
        space.connection.create_function("odd_number", _odd_number, [VARCHAR], VARCHAR, null_handling=SPECIAL)

    def select(self, aliases: Sequence[str], *, ordered: bool = False) -> Any:
        selected = ", ".join(f"{self._sql(alias)} AS {alias}" for alias in aliases)
        return self._space.connection.sql(f"SELECT {selected} FROM {self.pairing.joined(ordered=ordered)}")

    def _sql(self, alias: str) -> str:
        column, use = self.column(alias), alias.partition("_")[0]
        cell = self.pairing.cell(column)
        if column.matrix is not None and use not in ("label", "vector"):
            raise InputError(f"{quoted(column.name)} is a matrix, and one value a row is needed here.")
        if use == "cut" and column.storage == "typed":
            # Text is read far faster than Python's dates are.
            return f"{cell}::VARCHAR"
        if column.storage != "text" or use in ("label", "slice", "cut", "vector"):
            return cell
        if use == "number":
            self._parsed[column] = None
            # A cell that is no number fails the cast, which stops the query.
            return f"coalesce({_number_sql(column, cell)}, ('?' || {cell})::DOUBLE)"
        return {"guess": _number_sql(column, cell), "id": id_sql(cell), "shown": f"coalesce({cell}, '')"}[use]

    def grouped(self, grouping: Grouping) -> Chunk:
        rows = self.select(grouping.aliases)
        if grouping.amounts or grouping.ranged:
            from offdiag.read.engines.group_by import group_rows

            groups = group_rows(rows, grouping).to_native()
        else:
            # A bare count needs no Narwhals, which takes as long to load as a small file does to read.
            groups = rows.aggregate(f"{', '.join(grouping.keys)}, count(*) AS rows")
        [chunk] = self._staged(groups, None)
        return chunk

    def chunks(self, aliases: Sequence[str], rows: int | None) -> Generator[Chunk]:
        return self._staged(self.select(aliases, ordered=True), rows)

    def _staged(self, relation: Any, rows: int | None) -> Generator[Chunk]:
        try:
            untyped = [x for x in relation.columns if x.startswith("label") and self.column(x).storage == "text"]
            for chunk in self._space.staged(relation, rows, untyped):
                yield {name: self._with_matrix(name, values) for name, values in chunk.items()}
        except duckdb.ConversionException:
            for column in self._parsed:
                self._check_numbers(column)
            raise

    def _with_matrix(self, name: str, values: Any) -> Any:
        matrix = self.column(name).matrix if name.startswith(("label", "vector")) else None
        if matrix is None:
            return values
        in_order = len(values) and (np.diff(values) == 1).all()
        return matrix[values[0] : values[-1] + 1] if in_order else matrix[values]

    def first(self, column: Column) -> str:
        if column.filled:
            return column.filled[0]
        cell, rows = self.pairing.cell(column), self.pairing.rows_of(self.pairing.home(column))
        found = self._space.value(f"SELECT {cell} FROM {rows} WHERE starts_with(trim({cell}::VARCHAR), '[') LIMIT 1")
        return cells.as_text(found)

    def has_more_than(self, rows: int) -> bool:
        first_rows = f"SELECT 1 FROM {self.pairing.rows_of(0)} LIMIT {rows + 1}"
        return bool(self._space.value(f"SELECT count(*) > {rows} FROM ({first_rows})"))

    def check(self, batch: Batch, outputs: Sequence[Column]) -> None:
        self.pairing.check_order(outputs, self._space)
        for column in columns_of(batch.counts, batch.sample_weight):
            self._check_points(column, whole=column is batch.counts)

    def reordered(self) -> Dataset | None:
        return self.pairing.reordered(self._space)

    def origin(self, roles: Sequence[str]) -> str:
        files, ids = self.pairing.files, self.pairing.ids
        if files[0].is_matrix:
            return f"Confusion matrix: {', '.join(files[0].details)}"
        paired = [f"id {described(ids[0])}"] if ids else []
        if len(files) > 1:
            paired = [f"paired by {paired[0] if ids else 'row order'}"]
        line = super().origin([*roles, *paired])
        details = {file.name: ", ".join(file.details) for file in files if file.details}
        if len(details) == len(files) and len(set(details.values())) == 1:
            return f"{line} ({details[files[0].name]})"
        return line + "".join(f" ({name}: {text})" for name, text in details.items())

    @property
    def encoding_guessed(self) -> bool:
        return any(file.encoding_guessed for file in self.pairing.files)

    def orders(self, column: Column) -> Iterable[tuple[Label, ...]]:
        return self.pairing.files[self.pairing.home(column)].orders(column.name)

    def placed(self, error: RowError, columns: Sequence[Column], row: int) -> InputError:
        home, cell = self.pairing.home(columns[0]), self.pairing.cell(columns[0])
        rows = self.pairing.joined(ordered=True, numbered=True)
        [(own_row, text)] = self._space.run(f"SELECT t{home}.n, {cell}::VARCHAR FROM {rows} LIMIT 1 OFFSET {row}")
        problem = error.problem
        if len(columns) == 1 and columns[0].matrix is None and not (text or "").strip():
            problem = "is empty"
        elif len(columns) == 1 and columns[0].storage == "text" and problem == MISSING_VALUE:
            problem = f"holds {quoted(text)}, a missing value"
        subject = f"the column {described(columns[0])}" if len(columns) == 1 else error.column
        return InputError(f"At {self.pairing.files[home].place(own_row)}, {subject} {problem}{error.remedy}")

    def _check_numbers(self, column: Column) -> None:
        home, cell = self.pairing.home(column), self.pairing.cell(column)
        rows = self.pairing.rows_of(home, numbered=True)
        for row, text in self._space.run(
            f"SELECT n, {cell} FROM {rows} WHERE {_number_sql(column, cell)} IS NULL LIMIT 1"
        ):
            where = f"At {self.pairing.files[home].place(row)}, the column {described(column)}"
            raise InputError(f"{where} holds {quoted(text)}. It should be a number.")

    def _check_points(self, column: Column, *, whole: bool) -> None:
        """Among `whole` numbers, or beside decimal commas, the point of `2.000` may mark thousands."""
        # Cells such as `0.5` show at once that the point is the decimal mark.
        decimal = any("." in cell and not re.fullmatch(_POINTED_THOUSANDS, cell) for cell in column.filled)
        if column.storage != "text" or decimal:
            return
        cell, rows = self.pairing.cell(column), self.pairing.rows_of(self.pairing.home(column))
        pointed = f"contains({cell}, '.') AND regexp_full_match({cell}, '{_POINTED_THOUSANDS}')"
        other = f"NOT contains({cell}, '.') AND ({whole} OR contains({cell}, ','))"
        [found] = self._space.run(f"SELECT min({cell}) FILTER ({pointed}), min({cell}) FILTER ({other}) FROM {rows}")
        if all(found):
            raise InputError(
                f"{quoted(column.name)} holds {listed(found)}, so the point could mark thousands or decimals. Save "
                "the numbers without thousands separators."
            )


def _number_sql(column: Column, cell: str) -> str:
    """SQL for a text cell's number: NaN if it is missing, and NULL if it holds anything else."""
    usual = cell
    # `1,234` is a decimal only where other cells show that the comma is the decimal mark.
    if any("," in each and not _THOUSANDS.fullmatch(each) for each in column.filled):
        usual = f"replace({cell}, ',', '.')"
    elif any(each.lower() in cells.BOOLEANS for each in column.filled[:1]):
        usual = f"CASE lower({cell}) WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE {cell} END"
    # The cast settles nearly every cell, so Python is rarely reached.
    return f"coalesce(try_cast({usual} AS DOUBLE), odd_number({cell})::DOUBLE)"


def _odd_number(cell: str | None) -> str | None:
    """The number as text, since DuckDB would turn a Python NaN into NULL."""
    text = cells.plain(cell or "")
    if cells.is_missing_number(text):
        return "nan"
    value = None if _THOUSANDS.fullmatch(text) else cells.BOOLEANS.get(text.lower(), cells.number(text))
    return None if value is None else repr(value)
