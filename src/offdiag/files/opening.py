"""One table from a file of any format, or from the shards of one."""

from __future__ import annotations

import gzip
import shutil
import sys
import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import IO, Any

import duckdb
import numpy as np

from offdiag.errors import InputError, listed
from offdiag.files.arrays import read_npy, read_npz
from offdiag.files.delimited import read_delimited
from offdiag.files.excel import read_excel
from offdiag.files.jsonfile import looks_like_json, read_json
from offdiag.files.parquet import read_parquet
from offdiag.files.paths import STANDARD_INPUT, expand
from offdiag.files.table import Reading, Scan, Table
from offdiag.files.text import GZIP, TextFile
from offdiag.files.workspace import Workspace

_PARQUET, _NPY, _ZIP = b"PAR1", b"\x93NUMPY", b"PK\x03\x04"
_REFUSED = {
    (
        b"\x80\x02",
        b"\x80\x03",
        b"\x80\x04",
        b"\x80\x05",
    ): "a pickle, which is never loaded since it can run code",
    (b"\xd0\xcf\x11\xe0",): "an old or password-protected Excel workbook",
    (b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"): "compressed with something other than gzip",
    (b"ARROW1",): "an Arrow or Feather file",
    (b"\x89HDF",): "an HDF5 file",
    (b"version https://git-lfs",): "a Git LFS pointer, not the data (run `git lfs pull`)",
}
_FORMATS = "offdiag reads CSV and other text, gzip, JSON, JSON Lines, Parquet, xlsx, npy and npz."


def open_table(data: Any, reading: Reading, wanted: Collection[str], space: Workspace) -> Table:
    """`wanted` holds the column names that the user gave, which help to find the header."""
    paths = expand(data)
    partitioned = len({path.parent for path in paths}) > 1
    # A worker that was given no rows leaves an empty shard.
    full = [path for path in paths if not path.is_file() or path.stat().st_size] or paths[:1]
    shards: list[Table] = []
    for path in full:
        name = "standard input" if str(path) == STANDARD_INPUT else str(path)
        sampled = not any(shard.columns[0].sample for shard in shards)
        with reading_errors(name):
            shards.append(_open(name, path, reading, wanted, space, sampled, partitioned))
    table = shards[0] if len(paths) == 1 else _stacked(shards, len(paths), space)
    if not table.columns[0].sample:
        raise InputError(f"{table.name} has a header but no rows.")
    return table


@contextmanager
def reading_errors(name: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        # This is how DuckDB reports Ctrl-C.
        raise (KeyboardInterrupt() if "Query interrupted" in str(error) else error) from None
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, UnicodeError) as error:
        raise InputError(f"{name} is damaged or cut off: {error}") from None
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror or error}.") from None
    except duckdb.Error as error:
        raise InputError(f"{name} cannot be read. {str(error).splitlines()[0][:300]}") from None


def _open(
    name: str,
    path: Path,
    reading: Reading,
    wanted: Collection[str],
    space: Workspace,
    sampled: bool,
    partitioned: bool,
) -> Table:
    """The format is known by the content, so a wrong or missing extension does no harm."""
    is_json = not {".json", ".jsonl", ".ndjson"}.isdisjoint(suffix.lower() for suffix in path.suffixes[-2:])
    if str(path) == STANDARD_INPUT:
        path = _spooled(sys.stdin.buffer, space)
    elif not path.is_file():
        with path.open("rb") as pipe:
            path = _spooled(pipe, space)
    with path.open("rb") as stream:
        text = TextFile(name, path, gzipped=stream.read(2) == GZIP)
    with text.open() as stream:
        start = stream.read(1024)
        if text.gzipped and start.startswith((_PARQUET, _NPY, _ZIP)):
            stream.seek(0)
            path = _spooled(stream, space)
    for marks, what in _REFUSED.items():
        if start.startswith(marks):
            raise InputError(f"{name} is {what}. {_FORMATS}")
    if start.startswith(_PARQUET) and not start[4:5].isalnum():
        return read_parquet(name, path, space, sampled=sampled, partitioned=partitioned)
    if start.startswith(_NPY):
        return read_npy(name, path, space)
    if start.startswith(_ZIP):
        return _open_archive(name, path, reading, wanted, space)
    text = text.decoded(reading.encoding, whole=False)
    if is_json or looks_like_json(start):
        return read_json(text, reading, space)
    return read_delimited(text, reading, wanted, space)


def _open_archive(name: str, path: Path, reading: Reading, wanted: Collection[str], space: Workspace) -> Table:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.namelist()
            if "xl/workbook.xml" in members:
                return read_excel(name, path, archive, reading, wanted, space)
            if all(member.endswith(".npy") for member in members):
                return read_npz(name, archive, space)
    except (NotImplementedError, RuntimeError) as error:
        # zipfile raises these for an unknown method and for a password.
        raise InputError(f"{name} cannot be unpacked: {error}") from None
    raise InputError(f"{name} is a zip archive of {listed(members, 3)}. Unpack it first. {_FORMATS}")


def _spooled(stream: IO[bytes], space: Workspace) -> Path:
    """A pipe can be read only once, so it is kept in a scratch file."""
    path = space.new_file()
    with path.open("wb") as file:
        shutil.copyfileobj(stream, file, 2**20)
    return path


def _stacked(shards: Sequence[Table], files: int, space: Workspace) -> Table:
    """The shards' rows one after another, with their columns matched by name."""
    first = max(shards, key=lambda shard: bool(shard.columns[0].sample))
    names = [column.name for column in first.columns]
    parts, orders = [], {shard: _order(shard, first) for shard in shards}
    for (order, before, after), alike in groupby(
        shards, lambda shard: (orders[shard], shard.scan.before, shard.scan.after)
    ):
        scan = Scan(before, tuple(file for shard in alike for file in shard.scan.files), after)
        parts.append(f"SELECT {', '.join(f'c{own} AS c{at}' for at, own in enumerate(order))} FROM ({scan.sql})")
    while len(parts) > 1:
        # Paired up, since a long chain would pass DuckDB's limit on the depth of a query.
        parts = [" UNION ALL ".join(f"({part})" for part in parts[at : at + 2]) for at in range(0, len(parts), 2)]
    sql, columns = parts[0], list(first.columns)
    for at, column in enumerate(columns):
        same = [shard.columns[order[at]] for shard, order in orders.items()]
        if column.matrix is None and any(each.storage != column.storage for each in same):
            # DuckDB stacks numbers and text as text.
            columns[at] = replace(column, storage="text")
        if column.matrix is not None:
            matrices = [each.matrix for each in same]
            if any(each is None or each.shape[1] != column.matrix.shape[1] for each in matrices):
                raise InputError(f"The files hold {names[at]!r} with different numbers of columns.")
            columns[at] = replace(column, matrix=np.concatenate([each for each in matrices if each is not None]))
            sql = f"SELECT * REPLACE (row_number() OVER () - 1 AS c{at}) FROM ({sql})"

    def place(row: int) -> str:
        for shard in shards[:-1]:
            if row < (rows := space.value(f"SELECT count(*) FROM ({shard.scan.sql})")):
                return shard.place(row)
            row -= rows
        return shards[-1].place(row)

    def mended() -> Table:
        return _stacked([shard.mended() if shard.mended else shard for shard in shards], files, space)

    details = dict.fromkeys(detail for shard in shards for detail in shard.details)
    return Table(
        f"{first.name} and {files - 1:,} more",
        columns,
        Scan(sql),
        place,
        (f"{files:,} files", *details),
        any(shard.encoding_guessed for shard in shards),
        mended if any(shard.mended for shard in shards) else None,
        frozenset().union(*(shard.flags for shard in shards)),
    )


def _order(shard: Table, first: Table) -> list[int]:
    """Where each column of the first shard stands in this one."""
    names, own = ([column.name for column in table.columns] for table in (first, shard))
    if own == names:
        return list(range(len(names)))
    if sorted(own) != sorted(names):
        spelled = {name.casefold(): name for name in names}
        own = [spelled.get(name.casefold(), name) for name in own]
    if sorted(own) != sorted(names) or len(set(own)) < len(own):
        raise InputError(
            f"Files that are read as one need the same columns, but {first.name} has {listed(names)} and "
            f"{shard.name} has {listed(own)}. If one of them holds the truth, give it as --truth-file."
        )
    return [own.index(name) for name in names]
