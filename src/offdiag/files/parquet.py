"""Parquet."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from offdiag.errors import InputError
from offdiag.files.cells import MAX_NESTING
from offdiag.files.table import SAMPLE_ROWS, Column, Scan, Table, by_row, check_width
from offdiag.files.workspace import Workspace, identifier, literal

_NUMBERS = ("tinyint", "smallint", "integer", "bigint", "float", "double", "decimal")
_SPARK_VECTOR = ["type", "size", "indices", "values"]
Storage = Literal["text", "number", "list"]


def read_parquet(name: str, path: Path, space: Workspace, *, sampled: bool, partitioned: bool) -> Table:
    """Only the first of a set of shards is `sampled`. `partitioned` takes columns from `key=value` folders."""
    file = space.path_literal(path)
    after = f", hive_partitioning = {partitioned}, hive_types_autocast = false)"
    relation = space.connection.sql(f"FROM read_parquet({file}{after}")
    fields = [
        field
        for column, kind in zip(relation.columns, relation.types, strict=True)
        for field in _fields(name, (column,), identifier(column), kind)
    ]
    check_width(name, len(fields))
    selected = ", ".join(f"{sql} AS c{at}" for at, (_, sql, _) in enumerate(fields))
    # Shards are read as one only if their types agree: DuckDB would round floats to the first one's integers.
    types = hash(tuple(map(str, relation.types)))
    scan = Scan(f"SELECT /* {types} */ {selected} FROM read_parquet(", (file,), after)
    # A sample of long lists or many columns is cut short.
    texts = ", ".join(
        f"left({f'to_json(c{at})' if storage == 'list' else f'c{at}'}::VARCHAR, 1000000)"
        for at, (_, _, storage) in enumerate(fields)
    )
    rows = 100 if any(storage == "list" for *_, storage in fields) else min(SAMPLE_ROWS, 200_000 // len(fields))
    sample = space.rows(f"SELECT {texts} FROM ({scan.sql} LIMIT {rows})") if sampled else []
    columns = [
        Column(column, [row[at] or "" for row in sample], not column.startswith("__index_level_"), storage)
        for at, (column, _, storage) in enumerate(fields)
    ]
    return Table(name, columns, scan, by_row(name))


def _fields(name: str, path: tuple[str, ...], sql: str, kind: Any) -> Iterator[tuple[str, str, Storage]]:
    """Each field of a struct is a column of its own, named `outer.inner`."""
    column = ".".join(path)
    if len(path) > MAX_NESTING:
        raise InputError(f"{name} nests values deeper than the limit of {MAX_NESTING} levels.")
    if kind.id == "struct" and [key for key, _ in kind.children] == _SPARK_VECTOR:
        sparse = (
            f"list_transform(range({sql}.size), lambda i: coalesce({sql}.values[list_position({sql}.indices, i)], 0))"
        )
        yield column, f"CASE WHEN {sql}.type = 0 THEN {sparse} ELSE {sql}.values END", "list"
    elif kind.id == "struct":
        for key, child in kind.children:
            yield from _fields(name, (*path, key), f"struct_extract({sql}, {literal(key)})", child)
    elif kind.id in ("list", "array"):
        yield column, sql, "list"
    elif kind.id == "map":
        yield column, f"to_json({sql})::VARCHAR", "text"
    elif kind.id == "blob":
        yield column, f"coalesce(try(decode({sql})), {sql}::VARCHAR)", "text"
    else:
        yield column, sql, "number" if kind.id.removeprefix("u") in _NUMBERS else "text"
