"""Opens Inspect's two formats: one JSON document, or a zip archive of several."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from offdiag.errors import InputError, quoted
from offdiag.read.formats.paths import Shard
from offdiag.read.logs.recognising import ZIP, text_of

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

Record = dict[str, Any]
MAX_MEMBER_BYTES = 200 * 2**20
MAX_ARCHIVE_BYTES = 16 * 2**30
MAX_JSON_CHARACTERS = 2**30
# zipfile unpacks all the bytes that it reads, whatever size the archive claims, so it is given few at a time.
_BLOCK = 4096
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD)


@contextmanager
def opened(shard: Shard, encoding: str | None) -> Iterator[tuple[Record, Iterator[Record]]]:
    """The log without its samples, and those one by one."""
    with shard.path.open("rb") as stream:
        is_archive = stream.read(len(ZIP)) == ZIP
    if not is_archive:
        log = _document(shard, encoding)
        yield log, iter(log.pop("samples", None) or ())
        return
    try:
        with zipfile.ZipFile(shard.path) as archive:
            # A sample that was tried again is written again, and the last one counts.
            members = {member.filename: member for member in archive.infolist()}
            _check_limits(shard.name, list(members.values()))
            # A run that was killed has no header yet.
            header = _member(archive, members.get("header.json") or members["_journal/start.json"])
            header.setdefault("status", "started")
            if "reductions.json" in members:
                header["reductions"] = _member(archive, members["reductions.json"])
            names = [name for name in members if name.startswith("samples/") and name.endswith(".json")]
            yield header, (_member(archive, members[name]) for name in names)
    except (zipfile.BadZipFile, ZstdError) as error:
        raise InputError(f"{shard.name} is damaged or cut off: {error}.") from None
    except (NotImplementedError, RuntimeError) as error:
        raise InputError(f"{shard.name} cannot be unpacked: {error}.") from None


def _document(shard: Shard, encoding: str | None) -> Record:
    with text_of(shard.name, shard.path).decoded(encoding).text() as stream:
        # One read of the limit would set aside a gigabyte, however small the log.
        blocks = iter(lambda: stream.read(2**20), "")
        text = "".join(islice(blocks, MAX_JSON_CHARACTERS // 2**20 + 1))
    if len(text) > MAX_JSON_CHARACTERS:
        raise InputError(
            f"{shard.name} holds more than {MAX_JSON_CHARACTERS >> 30} GB, the limit for a log in JSON. "
            "Convert it with `inspect log convert --to eval`."
        )
    return dict(json.loads(text.removeprefix("\ufeff")))


def _check_limits(name: str, members: list[zipfile.ZipInfo]) -> None:
    for member in members:
        if member.compress_type not in _METHODS:
            raise InputError(f"{name} is compressed in a way that Inspect does not use.")
        if member.file_size > MAX_MEMBER_BYTES:
            raise InputError(
                f"{quoted(member.filename)} in {name} unpacks to more than the limit of {MAX_MEMBER_BYTES >> 20} MB."
            )
    if sum(member.file_size for member in members) > MAX_ARCHIVE_BYTES:
        raise InputError(f"{name} unpacks to more than the limit of {MAX_ARCHIVE_BYTES >> 30} GB.")


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Any:
    with archive.open(member) as stream:
        return json.loads(b"".join(iter(lambda: stream.read(_BLOCK), b"")))
