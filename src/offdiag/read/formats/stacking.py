"""Shards as one file: their rows one after another, with their columns matched by name."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from offdiag.arrays import Label
from offdiag.errors import InputError, listed, option
from offdiag.read.formats.file import File, Scan
from offdiag.read.source import Column
from offdiag.read.workspace import Workspace

# The integers up to which each type of float holds them all.
_EXACT_UP_TO = {"float": 2**24, "double": 2**53}


def stacked(shards: list[File], count: int, space: Workspace) -> File:
    """`count` includes the empty shards that were left out."""
    first = next((shard for shard in shards if shard.columns[0].head), shards[0])
    if len({shard.is_matrix for shard in shards}) > 1:
        matrix, other = (next(shard.name for shard in shards if shard.is_matrix is each) for each in (True, False))
        raise InputError(f"{matrix} is a confusion matrix and {other} is not, so they cannot be read as one table.")
    orders = [_order(shard, first) for shard in shards]
    alike = [
        [shard.columns[order[at]] for shard, order in zip(shards, orders, strict=True)]
        for at in range(len(first.columns))
    ]
    columns = [_joined(column, same) for column, same in zip(first.columns, alike, strict=True)]
    runs = _runs(shards, orders)
    for at in _rounded(runs, columns, space):
        columns[at] = replace(columns[at], storage="text")

    def place(row: int) -> str:
        for shard in shards[:-1]:
            if row < (rows := space.value(f"SELECT count(*) FROM ({shard.scan.sql})")):
                return shard.place(row)
            row -= rows
        return shards[-1].place(row)

    def tidied() -> File:
        # In place, so that `place` counts the copies' rows.
        shards[:] = [shard.tidied() if shard.tidied else shard for shard in shards]
        return stacked(shards, count, space)

    def categories(name: str) -> Iterator[tuple[Label, ...]]:
        # Asking each of thousands of shards is slow, so the first says whether there are any.
        for shard in shards if list(first.orders(name)) else ():
            yield from shard.orders(name)

    return File(
        f"{first.name} and {count - 1:,} more",
        columns,
        Scan(_union(runs, columns, space)),
        place,
        (f"{count:,} files", *dict.fromkeys(detail for shard in shards for detail in shard.details)),
        any(shard.encoding_guessed for shard in shards),
        tidied if any(shard.tidied for shard in shards) else None,
        frozenset().union(*(shard.options for shard in shards)),
        categories,
        first.is_matrix,
    )


def _joined(column: Column, same: Sequence[Column]) -> Column:
    if column.matrix is None:
        # Where the shards disagree on a type, none can be trusted.
        return column if len({each.storage for each in same}) == 1 else replace(column, storage="text")
    matrices = [each.matrix for each in same if each.matrix is not None]
    if len(matrices) < len(same) or len({matrix.shape[1] for matrix in matrices}) > 1:
        raise InputError(f"The files hold {column.name!r} with different numbers of columns.")
    return replace(column, matrix=np.concatenate(matrices))


def _runs(shards: Sequence[File], orders: Sequence[list[int]]) -> list[str]:
    """A query for each run of shards that are read alike, with the columns in the first shard's order."""
    runs = []
    for (order, before, after), run in groupby(
        zip(shards, orders, strict=True), lambda x: (x[1], x[0].scan.before, x[0].scan.after)
    ):
        scan = Scan(before, tuple(path for shard, _ in run for path in shard.scan.paths), after)
        selected = ", ".join(f"c{own} AS c{at}" for at, own in enumerate(order))
        runs.append(f"SELECT {selected} FROM ({scan.sql})")
    return runs


def _types(run: str, space: Workspace) -> list[str]:
    return [kind.id for kind in space.connection.sql(run).types]


def _rounded(runs: Sequence[str], columns: Sequence[Column], space: Workspace) -> Iterator[int]:
    """The columns with integers that the floats of another shard cannot hold. DuckDB would round them to those."""
    numbers = [at for at, column in enumerate(columns) if column.storage == "number"]
    types = [_types(run, space) for run in runs] if numbers and len(runs) > 1 else []
    for at in numbers:
        limits = [_EXACT_UP_TO[own[at]] for own in types if own[at] in _EXACT_UP_TO]
        integers = [run for run, own in zip(runs, types, strict=False) if limits and own[at] not in _EXACT_UP_TO]
        if any(space.value(f"SELECT max(abs(c{at}::HUGEINT)) > {min(limits)} FROM ({run})") for run in integers):
            yield at


def _as_text(cell: str) -> str:
    """DuckDB prints a large float with too few digits, which spell another integer."""
    whole = f"if({cell} = try_cast({cell} AS HUGEINT), try_cast({cell} AS HUGEINT)::VARCHAR, NULL)"
    return f"coalesce({whole}, {cell}::VARCHAR)"


def _union(runs: Sequence[str], columns: Sequence[Column], space: Workspace) -> str:
    texts = [at for at, column in enumerate(columns) if column.storage == "text"]
    parts = list(runs)
    for number, run in enumerate(runs if texts else ()):
        types = _types(run, space)
        casts = {at: _as_text(f"c{at}") if types[at] in _EXACT_UP_TO else f"c{at}::VARCHAR" for at in texts}
        parts[number] = f"SELECT * REPLACE ({', '.join(f'{sql} AS c{at}' for at, sql in casts.items())}) FROM ({run})"
    while len(parts) > 1:
        # Paired up, since a long chain would pass DuckDB's limit on the depth of a query.
        parts = [" UNION ALL ".join(f"({part})" for part in parts[at : at + 2]) for at in range(0, len(parts), 2)]
    # A matrix's column holds the number of its row, which now runs over all the shards.
    numbered = [f"row_number() OVER () - 1 AS c{at}" for at, column in enumerate(columns) if column.matrix is not None]
    return f"SELECT * REPLACE ({', '.join(numbered)}) FROM ({parts[0]})" if numbered else parts[0]


def _order(shard: File, first: File) -> list[int]:
    """Where each column of the first shard stands in this one."""
    names, own = ([column.name for column in file.columns] for file in (first, shard))
    if own == names:
        return list(range(len(names)))
    if sorted(own) != sorted(names):
        spelled = {name.casefold(): name for name in names}
        own = [spelled.get(name.casefold(), name) for name in own]
    if sorted(own) != sorted(names) or len(set(own)) < len(own):
        raise InputError(
            f"Files that are read as one need the same columns, but {first.name} has {listed(names)} and "
            f"{shard.name} has {listed(own)}. If one of them holds the truth, give it as {option('truth_file')}."
        )
    return [own.index(name) for name in names]
