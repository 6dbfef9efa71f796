"""One `File` from a file of any format, or from the shards of one."""

from __future__ import annotations

import gzip
import shutil
import sys
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import duckdb

from offdiag.errors import InputError, listed
from offdiag.read.formats.arff import is_arff, read_arff
from offdiag.read.formats.delimited import read_delimited
from offdiag.read.formats.excel import read_excel
from offdiag.read.formats.file import Asked, File, Scan
from offdiag.read.formats.json_text import looks_like_json, read_json
from offdiag.read.formats.matrix import typed_matrix
from offdiag.read.formats.npy import read_npy, read_npz
from offdiag.read.formats.parquet import named_folders, read_parquet
from offdiag.read.formats.paths import PIPE_COPIES, STANDARD_INPUT, Shard, Shards, stamp_of
from offdiag.read.formats.small_shards import laid_out_like
from offdiag.read.formats.stacking import stacked
from offdiag.read.formats.text import GZIP, TextFile
from offdiag.read.logs.recognising import check_is_table
from offdiag.read.reading import Reading
from offdiag.read.workspace import Workspace

_PARQUET, _NPY, _ZIP = b"PAR1", b"\x93NUMPY", b"PK\x03\x04"
_REFUSED = {
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): "a pickle, which is never loaded since it can run code",
    (b"\xd0\xcf\x11\xe0",): "an old or password-protected Excel workbook",
    (b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"): "compressed with something other than gzip",
    (b"ARROW1",): "an Arrow or Feather file",
    (b"\x89HDF",): "an HDF5 file",
    (b"version https://git-lfs",): "a Git LFS pointer, not the data (run `git lfs pull`)",
}
_FORMATS = "offdiag reads CSV and other text, gzip, JSON, JSON Lines, ARFF, Parquet, xlsx, npy and npz."


def open_file(shards: Shards, asked: Asked, space: Workspace) -> File:
    files = list(_files(shards, asked, space))
    with reading_errors(files[0].name):
        file = files[0] if len(shards.each) == 1 else stacked(files, len(shards.each), space)
        if not file.columns[0].head:
            raise InputError(f"{file.name} has a header but no rows.")
        tidied = file.tidied
        return replace(file, scan=Scan("FROM " + space.view(file.scan.sql, tidied and (lambda: tidied().scan.sql))))


def _files(shards: Shards, asked: Asked, space: Workspace) -> Iterator[File]:
    """The shards in order. Small ones that are laid out alike come as one file."""
    unparsed = named_folders(shard.folders for shard in shards.each)

    def opened(shard: Shard) -> File:
        with reading_errors(shard.name):
            return _open(shard, unparsed, asked, space)

    # A worker that was given no rows leaves an empty shard.
    filled = [each for each in shards.each if each.stamp is None or each.stamp[0]] or shards.each[:1]
    # The largest says whether they are matrices, since a last shard with a row or two can look like one.
    largest = max(filled, key=lambda shard: (shard.stamp or [0])[0])
    file = largest_file = opened(largest)
    at = 0
    while at < len(filled):
        asked = replace(asked, may_be_matrix=asked.may_be_matrix and file.is_matrix)
        file = largest_file if filled[at] is largest else opened(filled[at])
        yield file
        at += 1
        if file.layout and at < len(filled):
            with reading_errors(filled[at].name):
                rest = (filled[later] for later in range(at, len(filled)))
                alike, count = laid_out_like(file, rest, opened, asked, space)
            yield from filter(None, [alike])
            at += count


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


def _open(shard: Shard, unparsed: Collection[str], asked: Asked, space: Workspace) -> File:
    """The format is known by the content, so a wrong or missing extension does no harm."""
    text = _undecoded(shard, space)
    name, path = text.name, text.path
    with text.open() as stream:
        start = stream.read(1024)
        if text.gzipped and start.startswith((_PARQUET, _NPY, _ZIP)):
            stream.seek(0)
            path = _copied(stream, space.new_file())
    check_is_table(name, path, start)
    for marks, what in _REFUSED.items():
        if start.startswith(marks):
            raise InputError(f"{name} is {what}. {_FORMATS}")
    if start.startswith(_PARQUET) and not start[4:5].isalnum():
        file = read_parquet(name, path, shard.folders, unparsed, space)
        return typed_matrix(file, asked, space) or file
    if start.startswith(_NPY):
        return read_npy(name, path, asked, space)
    if start.startswith(_ZIP):
        return _open_archive(name, path, asked, space)
    text = replace(text.decoded(asked.reading.encoding), skipped=int(asked.reading.skip_lines or 0))
    file = _open_text(text, asked, space).noting(*text.details).taking("encoding", "skip_lines")
    return replace(file, encoding_guessed=text.guessed)


def _undecoded(shard: Shard, space: Workspace) -> TextFile:
    path = _copy_of_pipe(shard, space) if shard.is_pipe else shard.path
    with path.open("rb") as stream:
        return TextFile(shard.name, path, gzipped=stream.read(2) == GZIP)


def plain_text(shard: Shard, reading: Reading, space: Workspace) -> TextFile | None:
    """The file as text, unless it is in a binary format or JSON."""
    text = _undecoded(shard, space)
    with text.open() as stream:
        if stream.read(1024).startswith((_PARQUET, _NPY, _ZIP, *chain(*_REFUSED))):
            return None
    text = replace(text.decoded(reading.encoding), skipped=int(reading.skip_lines or 0))
    return None if looks_like_json(text) else text


def _open_text(text: TextFile, asked: Asked, space: Workspace) -> File:
    suffixes = {suffix.lower() for suffix in Path(text.name).suffixes[-2:]}
    if suffixes & {".json", ".jsonl", ".ndjson"} or looks_like_json(text):
        file = read_json(text, asked, space)
        return typed_matrix(file, asked, space) or file
    return read_arff(text, space) if is_arff(text) else read_delimited(text, asked, space)


def _open_archive(name: str, path: Path, asked: Asked, space: Workspace) -> File:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.namelist()
            if "xl/workbook.xml" in members:
                return read_excel(name, path, archive, asked, space)
            if all(member.endswith(".npy") for member in members):
                return read_npz(name, archive, asked, space)
    except (NotImplementedError, RuntimeError) as error:
        # zipfile raises these for an unknown method and for a password.
        raise InputError(f"{name} cannot be unpacked: {error}") from None
    raise InputError(f"{name} is a zip archive of {listed(members, 3)}. Unpack it first. {_FORMATS}")


def _copy_of_pipe(shard: Shard, space: Workspace) -> Path:
    keeper = PIPE_COPIES.get()
    path = (
        space.new_file()
        if keeper is None
        else Path(keeper.enter_context(TemporaryDirectory(prefix="offdiag-")), "pipe")
    )
    with nullcontext(sys.stdin.buffer) if str(shard.path) == STANDARD_INPUT else shard.path.open("rb") as pipe:
        _copied(pipe, path)
    if keeper is not None:
        shard.path, shard.stamp = path, stamp_of(path)
    return path


def _copied(stream: IO[bytes], path: Path) -> Path:
    with path.open("wb") as file:
        shutil.copyfileobj(stream, file, 2**20)
    return path
