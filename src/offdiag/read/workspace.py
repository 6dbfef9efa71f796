"""The DuckDB connection and the scratch folder that one reading works in. Both are gone when it ends."""

from __future__ import annotations

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Collection, Generator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, Self, TypeVar

import duckdb
import numpy as np

from offdiag.arrays import Array, object_array
from offdiag.inputs.containers import is_masked
from offdiag.read.source import Chunk, Storage

MEGABYTES_A_THREAD = 112
CASTS = {
    # A collation would group labels that differ.
    "varchar": ' COLLATE "binary"',
    # DuckDB needs pytz to hand these over. They are spelt as Python spells them in UTC, whatever the session's zone.
    "timestamp with time zone": (
        ".epoch_us().make_timestamp().strftime('%Y-%m-%d %H:%M:%S.%f+00:00').replace('.000000', '')"
    ),
    # Parquet would round these.
    "hugeint": "::DECIMAL(38)",
    "uhugeint": "::DECIMAL(38)",
}
_NUMBER_TYPES = ("tinyint", "smallint", "integer", "bigint", "hugeint", "float", "double", "decimal")
# The types whose values NumPy holds unchanged. Dates and decimals, for instance, would be respelt or rounded.
_NUMPY_TYPES = re.compile(r"BOOLEAN|VARCHAR|U?(TINYINT|SMALLINT|INTEGER|BIGINT)|(FLOAT|DOUBLE)(\[\])?")
_ROWS_WORTH_CODING = 50_000
_open: list[Workspace] = []
Result = TypeVar("Result")


def query_progress() -> float:
    """The percentage done of the query that is running, or a negative number."""
    with suppress(IndexError, duckdb.Error):
        return _open[-1].connection.query_progress()
    return -1


class Workspace:
    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="offdiag-"))
        self._numbers = count()
        self._megabytes = 0
        # For each view of a text file as it lies, what gives SQL for a tidy copy of it.
        self._tidy_copies: dict[str, Callable[[], str]] = {}
        self.connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                "temp_directory": str(self._folder / "spill"),
            }
        )
        # DuckDB tracks progress only with its bar on, and would draw the bar on standard output.
        self.run("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
        self._threads: int = self.value("SELECT current_setting('threads')")
        self._allow_columns(0)

    def __enter__(self) -> Self:
        _open.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        _open.remove(self)
        self.connection.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _allow_columns(self, columns: int) -> None:
        """Cap DuckDB's memory, past which it spills. Each thread holds a row group of every column."""
        self._allow(max(self._threads, 2) * (MEGABYTES_A_THREAD + 3 * columns))

    def _allow(self, megabytes: int) -> None:
        if megabytes > self._megabytes:
            self._megabytes = megabytes
            self.connection.execute(f"SET memory_limit = '{megabytes}MiB'")

    def new_name(self) -> str:
        return f"scratch{next(self._numbers)}"

    def new_file(self) -> Path:
        return self._folder / self.new_name()

    def view(self, sql: str, tidy_copy: Callable[[], str] | None = None) -> str:
        """A name for a query. If DuckDB finds an irregular row, the name passes to the `tidy_copy`."""
        name = self.new_name()
        self.run(f"CREATE VIEW {name} AS {sql}")
        if tidy_copy is not None:
            self._tidy_copies[name] = tidy_copy
        return name

    def _executed(self, query: Callable[[], Result], growths: int = 2) -> Result:
        try:
            return query()
        except duckdb.OutOfMemoryException:
            # Not everything can spill: very long cells, or a Parquet file's large row groups, need more room.
            if not growths:
                raise
            self._allow(3 * self._megabytes)
        except (duckdb.InvalidInputException, duckdb.NotImplementedException):
            if not self._tidy_copies:
                raise
            copies, self._tidy_copies = self._tidy_copies, {}
            for name, tidy_copy in copies.items():
                self.run(f"CREATE OR REPLACE VIEW {name} AS {tidy_copy()}")
        return self._executed(query, max(growths - 1, 0))

    def run(self, sql: str) -> list[tuple[Any, ...]]:
        return self._executed(lambda: self.connection.execute(sql).fetchall())

    def value(self, sql: str) -> Any:
        """The first value of the first row, or None if there is no row."""
        rows = self.run(sql)
        return rows[0][0] if rows else None

    def staged(self, relation: Any, rows: int | None, untyped: Collection[str]) -> Generator[Chunk]:
        """A query's result in chunks. Meanwhile DuckDB holds it, and spills to disk."""
        table = self.new_name()
        self._allow_columns(len(relation.columns))
        self._executed(lambda: relation.create(table))
        yield from self.chunks(table, relation.columns, rows, untyped)
        self.run(f"DROP TABLE {table}")

    def chunks(
        self, table: str, names: Sequence[str], rows: int | None, untyped: Collection[str] = ()
    ) -> Generator[Chunk]:
        """At least one chunk, of a table or a view that numbers its rows in `rowid`.

        Labels in `untyped` columns may come as integers, if that is all that their text spells.
        """
        total = self.value(f"SELECT count(*) FROM {table}")
        selected = self.connection.sql(f"SELECT {', '.join(names)} FROM {table}")
        types = dict(zip(names, map(str, selected.types), strict=True))
        plain = {name: name for name in names if _NUMPY_TYPES.fullmatch(types[name])}
        others = [name for name in names if name not in plain]
        # Labels leave DuckDB as small integers, so that each distinct text becomes a Python object only once.
        texts: dict[str, Array] = {}
        for name in names if total > _ROWS_WORTH_CODING else ():
            if types[name] != "VARCHAR" or not name.startswith(("label", "slice")):
                continue
            is_integer = f"coalesce(try_cast({name} AS BIGINT)::VARCHAR = {name}, false)"
            if name in untyped and not self.value(f"SELECT 1 FROM {table} WHERE NOT {is_integer} LIMIT 1"):
                plain[name] = f"{name}::BIGINT AS {name}"
            else:
                kind = f"{table}_{name}"
                self.run(f"CREATE TYPE {kind} AS ENUM (SELECT DISTINCT {name} FROM {table} WHERE {name} NOT NULL)")
                texts[name] = object_array([*self.value(f"SELECT enum_range(NULL::{kind})"), None])
                plain[name] = f"coalesce(enum_code({name}::{kind})::INTEGER, -1) AS {name}"
        step = rows or max(total, 1)
        for start in range(0, max(total, 1), step):
            part = f"FROM {table} WHERE rowid >= {start} AND rowid < {start + step}"
            chunk = as_lists(self.connection.sql(f"SELECT {', '.join(others)} {part}")) if others else {}
            arrays = self.connection.execute(f"SELECT {', '.join(plain.values())} {part}").fetchnumpy() if plain else {}
            yield chunk | {name: texts[name].take(x) if name in texts else _unmasked(x) for name, x in arrays.items()}

    def path_literal(self, path: Path) -> str:
        """SQL for exactly this file. DuckDB takes every path for a glob, written in UTF-8."""
        spelled = os.fsencode(path.absolute().as_posix()).decode(errors="replace")
        if "\ufffd" in spelled or "\\" in spelled:
            spelled = shutil.copyfile(path, self.new_file()).as_posix()
        return literal("".join(f"[{letter}]" if letter in "[*?" else letter for letter in spelled))


def as_lists(relation: Any) -> Chunk:
    rows = relation.fetchall()
    return {name: [row[at] for row in rows] for at, name in enumerate(relation.columns)}


def _unmasked(array: Any) -> Any:
    """NaN or None in place of DuckDB's masks. Single precision stays single, since thresholds are compared in it."""
    if array.dtype.kind == "f":
        return array.filled(np.nan) if is_masked(array) else array
    values = array.tolist() if is_masked(array) else array
    if array.dtype == object and "numpy.ma" in sys.modules and np.ma.MaskedArray in set(map(type, values)):
        return [row.filled(np.nan) if is_masked(row) else row for row in values]
    return values


def storage_of(kind: Any) -> Storage:
    """Of one of DuckDB's types."""
    if kind.id in ("list", "array"):
        return "list"
    return "number" if kind.id.removeprefix("u") in _NUMBER_TYPES else "typed"


def literal(text: str) -> str:
    """Any text as an SQL string."""
    valid = text.encode(errors="replace").decode()
    return "'" + valid.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"
