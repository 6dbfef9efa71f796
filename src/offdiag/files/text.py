"""A file's bytes as lines of text."""

from __future__ import annotations

import codecs
import gzip
import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, cast

from offdiag.errors import InputError, quoted

MAX_LINE_BYTES = 8 * 2**20
GZIP = b"\x1f\x8b"
_BLOCK = 2**18
_TAIL = 2**20
# Left to choose among every code page, charset-normalizer takes short Western text for exotic ones.
_WIDE, _NARROW = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"], ["cp1252", "gb18030"]


@dataclass(frozen=True)
class TextFile:
    name: str
    path: Path
    gzipped: bool
    encoding: str = "utf-8"
    guessed: bool = False

    def open(self) -> IO[bytes]:
        return cast("IO[bytes]", gzip.open(self.path) if self.gzipped else self.path.open("rb"))

    def lines(self) -> Iterator[str]:
        """Each line, ended by a newline whatever ended it in the file."""
        with io.TextIOWrapper(self.open(), self.encoding) as stream:
            number = 0
            try:
                while line := stream.readline(MAX_LINE_BYTES + 1):
                    number += 1
                    if len(line) > MAX_LINE_BYTES:
                        raise InputError(
                            f"Line {number:,} of {self.name} is longer than the limit of {MAX_LINE_BYTES >> 20} MB."
                        )
                    yield line.removeprefix("\ufeff")
            except UnicodeError:
                raise InputError(
                    f"{self.name} is not valid {self.encoding} text, from about line {number + 1:,}. "
                    "Name its encoding with --encoding."
                ) from None

    def last_line(self) -> str:
        """The last line of UTF-8 text that holds something; empty if it, or one before it, is very long."""
        tail = b""
        with self.open() as stream:
            if not self.gzipped:
                stream.seek(max(0, self.path.stat().st_size - _TAIL))
            while block := stream.read(_TAIL):
                if len(block) == _TAIL and b"\n" not in block and b"\r" not in block:
                    return ""
                tail = tail[-_TAIL:] + block
        return tail.rstrip(b"\r\n").splitlines()[-1].decode(errors="replace") if tail.strip() else ""

    def decoded(self, encoding: str | None, *, whole: bool) -> TextFile:
        """This file with its encoding settled, from its first lines or from all of them."""
        codec = encoding and _codec(encoding)
        foreign = self._first_foreign_block(whole)
        if foreign is None:
            return self
        if codec:
            return replace(self, encoding=codec)
        from charset_normalizer import from_bytes

        best = from_bytes(foreign, cp_isolation=_WIDE if 0 in foreign else _NARROW).best()
        if best is None:
            raise InputError(
                f"{self.name} is neither UTF-8 text nor a format that offdiag reads (CSV, JSON, Parquet, "
                "xlsx, npy, npz). If it is text, name its encoding with --encoding."
            )
        return replace(self, encoding=_codec(best.encoding), guessed=not best.encoding.startswith("utf"))

    def _first_foreign_block(self, whole: bool) -> bytes | None:
        decoder, unbroken = codecs.getincrementaldecoder("utf-8")(), 0
        with self.open() as stream:
            while block := stream.read(_BLOCK):
                # UTF-16 without a byte-order mark passes for UTF-8, with every other byte zero.
                if block.count(0) > len(block) // 4:
                    return block
                try:
                    decoder.decode(block)
                except UnicodeDecodeError:
                    return block + (b"" if 0 in block else stream.readline(_BLOCK))
                unbroken = 0 if b"\n" in block or b"\r" in block else unbroken + len(block)
                if not whole or unbroken > MAX_LINE_BYTES:
                    break
        return None

    @property
    def details(self) -> tuple[str, ...]:
        if self.encoding == "utf-8":
            return ()
        return (f"read as {self.encoding}" + (", a guess that --encoding overrides" if self.guessed else ""),)


def _codec(encoding: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except (LookupError, ValueError):
        raise InputError(f"--encoding {quoted(encoding)} is not an encoding. Try cp1252 or gbk.") from None
    return codecs.lookup(encoding).name
