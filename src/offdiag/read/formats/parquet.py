"""Parquet."""

from __future__ import annotations

import base64
from collections.abc import Collection, Iterable, Iterator
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from offdiag.arrays import Label
from offdiag.errors import InputError
from offdiag.inputs.coding import order_of
from offdiag.read.cells import MAX_NESTING, is_missing_number
from offdiag.read.formats.file import File, Scan, by_row, check_width
from offdiag.read.source import HEAD_LISTS, HEAD_ROWS, Column, Storage
from offdiag.read.workspace import CASTS, Workspace, literal, storage_of

_SPARK_VECTOR = ["type", "size", "indices", "values"]
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
# A column's name, the SQL for its value, and how it is stored.
ParquetField = tuple[str, str, Storage]


def named_folders(each_file: Iterable[tuple[str, ...]]) -> set[str]:
    """The keys whose values are names, not to be parsed. In `site=NA` nothing is missing: Hive has its own mark."""
    pairs = {unquote(folder).partition("=")[::2] for folders in each_file for folder in folders}
    return {key for key, value in pairs if is_missing_number(value) and value not in ("", "nan")}


def read_parquet(name: str, path: Path, folders: tuple[str, ...], unparsed: Collection[str], space: Workspace) -> File:
    """Each of the `folders` that is called `key=value` adds a column, which is parsed unless its key is `unparsed`."""
    file, after = space.path_literal(path), ", hive_partitioning = false)"
    relation = space.connection.sql(f"FROM read_parquet({file}{after}")
    # DuckDB renames a column whose name differs from another's only in letter case.
    names = _stored_names(file, space)
    fields = [
        field
        for at, (column, kind) in enumerate(zip(names, relation.types, strict=True))
        for field in _fields(name, (column,), f"#{at + 1}", kind)
    ]
    for key, found, value in (unquote(folder).partition("=") for folder in folders):
        if found and key not in names:
            sql = "NULL::VARCHAR" if value == _NO_VALUE else literal(value)
            fields.append((key, sql, "typed" if key in unparsed else "text"))
    check_width(name, len(fields))
    selected = ", ".join(f"{sql} AS c{at}" for at, (_, sql, _) in enumerate(fields))
    # Shards are read as one only if their columns agree: DuckDB would round floats to the first one's integers.
    signature = hash((*names, *map(str, relation.types)))
    scan = Scan(f"SELECT /* {signature} */ {selected} FROM read_parquet(", (file,), after)

    @cache
    def first_rows(of_lists: bool) -> list[tuple[Any, ...]]:
        texts = [
            "NULL" if (storage == "list") != of_lists else f"{'to_json' * of_lists}(c{at})::VARCHAR"
            for at, (_, _, storage) in enumerate(fields)
        ]
        rows = HEAD_LISTS if of_lists else max(HEAD_LISTS, min(HEAD_ROWS, 200_000 // len(fields)))
        return space.run(f"SELECT {', '.join(texts)} FROM ({scan.sql} LIMIT {rows})")

    def head(at: int) -> list[str]:
        return [row[at] or "" for row in first_rows(fields[at][2] == "list")]

    columns = [
        Column(column, partial(head, at), not column.startswith("__index_level_"), storage)
        for at, (column, _, storage) in enumerate(fields)
    ]
    texts = {column for column, kind in zip(names, relation.types, strict=True) if kind.id == "varchar"}
    return File(name, columns, scan, by_row(name), orders=lambda x: _orders(path, x, space) if x in texts else [])


def _stored_names(file: str, space: Workspace) -> list[str]:
    """The top-level columns. The schema is a tree, listed depth first from its root."""
    names, pending = [], 0
    for name, children in space.run(f"SELECT name, coalesce(num_children, 0) FROM parquet_schema({file})")[1:]:
        if not pending:
            names.append(name)
        pending += children - bool(pending)
    return names


def _fields(name: str, path: tuple[str, ...], sql: str, kind: Any) -> Iterator[ParquetField]:
    """Each field of a struct is a column of its own, named `outer.inner`."""
    column = ".".join(path)
    if len(path) > MAX_NESTING:
        raise InputError(f"{name} nests values deeper than the limit of {MAX_NESTING} levels.")
    if kind.id == "struct" and [key for key, _ in kind.children] == _SPARK_VECTOR:
        form, size, indices, values = (f"struct_extract({sql}, '{key}')" for key in _SPARK_VECTOR)
        sparse = f"list_transform(range({size}), lambda i: coalesce({values}[list_position({indices}, i)], 0))"
        yield column, f"CASE WHEN {form} = 0 THEN {sparse} ELSE {values} END", "list"
    elif kind.id == "struct":
        for at, (key, child) in enumerate(kind.children):
            yield from _fields(name, (*path, key), f"struct_extract_at({sql}, {at + 1})", child)
    elif kind.id == "map":
        yield column, f"to_json({sql})::VARCHAR", "text"
    elif kind.id == "blob":
        yield column, f"coalesce(try(decode({sql})), {sql}::VARCHAR)", "typed"
    else:
        yield column, f"({sql})" + ("" if kind.id == "varchar" else CASTS.get(kind.id, "")), storage_of(kind)


def _orders(path: Path, column: str, space: Workspace) -> list[tuple[Label, ...]]:
    """A categorical's order, which DuckDB does not give. The library that wrote the file can read it."""
    stored = dict(space.run(f"SELECT key, value FROM parquet_kv_metadata({space.path_literal(path)})"))
    schema = base64.b64decode(stored.get(b"ARROW:schema", b""))
    if b"_PL_ENUM" in schema and find_spec("polars"):
        import polars as pl

        kind = pl.read_parquet_schema(path).get(column)
        return [tuple(kind.categories)] if isinstance(kind, pl.Enum) else []
    if not schema or not find_spec("pyarrow"):
        return []
    import pyarrow.parquet as pq

    with path.open("rb") as stream, pq.ParquetFile(stream) as file:
        kind = file.schema_arrow.types[file.schema_arrow.names.index(column)]
        # pandas keeps the order of any categorical, and Arrow only that of an ordered one.
        if not hasattr(kind, "ordered") or not (kind.ordered or b"pandas" in stored) or not file.metadata.num_rows:
            return []
        categories = next(file.iter_batches(1, columns=[column])).column(0).dictionary.to_pylist()
        return [order_of(categories, ranked=kind.ordered)]
