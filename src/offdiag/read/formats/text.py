"""A file's bytes as lines of text."""

from __future__ import annotations

import codecs
import gzip
import io
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from itertools import repeat
from pathlib import Path
from typing import IO, cast

from offdiag.errors import InputError, option

MAX_LINE_BYTES = 8 * 2**20
# A spreadsheet may save all of its million empty rows.
MAX_BLANK_LINES = 2_000_000
GUESSED_FROM_BYTES = 4 * 2**20
GZIP = b"\x1f\x8b"
_TAIL = 2**20
_BLOCK = 2**14
_MOST_HELD = 2**23
# Left to choose among every code page, charset-normalizer takes short Western text for exotic ones.
_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]
# Almost any bytes decode as these. Real text in them has a zero byte in each line's end.
_UNMARKED_UTF16 = ["utf_16_le", "utf_16_be"]
# In each of those, these bytes may be the first part of a character.
_MAY_CONTINUE = bytes(range(0x30, 0x100))


@dataclass(frozen=True)
class TextFile:
    name: str
    path: Path
    gzipped: bool
    encoding: str = "utf-8"
    guessed: bool = False
    # How many lines at the top are no part of the data.
    skipped: int = 0

    def open(self) -> IO[bytes]:
        return cast("IO[bytes]", gzip.open(self.path) if self.gzipped else self.path.open("rb"))

    def decoded(self, given: str | None) -> TextFile:
        """This file with its encoding settled. One that is `given` is for the files that are not UTF-8."""
        codec = given and _codec(given)
        with self.open() as stream:
            start = stream.read(GUESSED_FROM_BYTES)
        # UTF-16 without a byte-order mark passes for UTF-8, with every other byte zero.
        is_wide = start.count(0) > len(start) // 8
        if start.isascii() and not is_wide:
            return replace(self, encoding=codec or self.encoding)
        from charset_normalizer import from_bytes

        if len(start) == GUESSED_FROM_BYTES:
            start = start.rstrip(_MAY_CONTINUE)
            start = start[: len(start) // 2 * 2]
        candidates = _ENCODINGS + _UNMARKED_UTF16 if 0 in start else _ENCODINGS
        matches = from_bytes(start, cp_isolation=candidates, threshold=5, preemptive_behaviour=False)
        # Text full of symbols looks no likelier in UTF-8, but hardly any other text is valid in it.
        best = min(matches, key=lambda match: "utf_8" not in match.could_be_from_charset or is_wide, default=None)
        is_utf8 = best is not None and "utf_8" in best.could_be_from_charset
        if codec and not is_utf8:
            return replace(self, encoding=codec)
        if best is None:
            raise InputError(
                f"{self.name} is neither text nor a format that offdiag reads (CSV, JSON, ARFF, Parquet, xlsx, "
                f"npy, npz). If it is text, name its encoding with {option('encoding')}."
            )
        return self if is_utf8 else replace(self, encoding=_codec(best.encoding), guessed=not best.bom)

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """From the first line that is not skipped. Any line ending reads as a newline."""
        with io.TextIOWrapper(self.open(), self.encoding) as stream:
            try:
                if not all(stream.readline() for _ in range(self.skipped)):
                    raise InputError(f"{self.name} has fewer lines than {option('skip_lines', self.skipped)} skips.")
                yield stream
            except UnicodeError:
                raise InputError(
                    f"{self.name} is not valid {self.encoding} text throughout. Name its encoding with "
                    f"{option('encoding')}, such as cp1252 or gbk."
                ) from None

    def _blocks(self) -> Generator[str]:
        """The text in runs of whole lines, unless a line is too long."""
        blank_lines, held = 0, []
        with self.text() as stream:
            while block := stream.read(_BLOCK):
                held.append(block + stream.readline(MAX_LINE_BYTES + 1))
                if is_blank_text(held[-1]):
                    blank_lines += held[-1].count("\n")
                    if blank_lines > MAX_BLANK_LINES:
                        raise InputError(
                            f"{self.name} has long runs of lines that are blank or hold only separators, above the "
                            f"limit of {MAX_BLANK_LINES:,} such lines. Delete them."
                        )
                    # Parsing them is slow, so they wait until it is known whether there are too many.
                    if sum(map(len, held)) < _MOST_HELD:
                        continue
                yield from held
                held.clear()
        yield from held

    def lines(self) -> Generator[str]:
        """Skipped lines are blank, so that the others keep their numbers."""
        number = self.skipped
        yield from repeat("\n", self.skipped)
        with closing(self._blocks()) as blocks:
            for block in blocks:
                lines = io.StringIO(block).readlines()
                number, last = number + len(lines), lines[-1]
                if len(last) > MAX_LINE_BYTES:
                    yield from (line.removeprefix("\ufeff") for line in lines[:-1])
                    raise InputError(
                        f"Line {number:,} of {self.name} is longer than the limit of {MAX_LINE_BYTES >> 20} MB."
                    )
                yield from (line.removeprefix("\ufeff") for line in lines) if "\ufeff" in block else lines

    def first_line(self, comment: str = "") -> str:
        """The start of the first line that holds something, and does not begin with the `comment` mark."""
        with closing(self._blocks()) as blocks:
            lines = (line.strip("\ufeff \t") for block in blocks for line in block.lstrip("\n").split("\n"))
            return next((line[:_TAIL] for line in lines if line[:1] not in ("", comment)), "")

    def may_hold(self, marks: str) -> set[str]:
        """Those of these ASCII characters that are in the file. All of them if it is too slow to look."""
        found = set(marks) if self.gzipped else set()
        with self.open() as stream:
            while len(found) < len(marks) and (block := stream.read(_TAIL)):
                found.update(mark for mark in marks if mark.encode() in block)
        return found

    def last_line(self) -> str:
        """The last line of UTF-8 text that holds something; empty unless line feeds end the lines before it."""
        tail = b""
        with self.open() as stream:
            if not self.gzipped:
                stream.seek(max(0, self.path.stat().st_size - _TAIL))
            while block := stream.read(_TAIL):
                if len(block) == _TAIL and b"\n" not in block:
                    return ""
                tail = tail[-_TAIL:] + block
        _, line_feed, last = tail.rstrip(b"\r\n").rpartition(b"\n")
        return last.decode(errors="replace") if line_feed and b"\r" not in last else ""

    @property
    def details(self) -> tuple[str, ...]:
        if self.encoding == "utf-8":
            return ()
        return (
            f"read as {self.encoding}" + (f", a guess that {option('encoding')} overrides" if self.guessed else ""),
        )


def is_blank_text(text: str) -> bool:
    """Whether it holds only spaces, separators and quotes."""
    return not text.lstrip('\n ,\t;|"')


def _codec(encoding: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except (LookupError, ValueError):
        raise InputError(f"{option('encoding', encoding)} is not an encoding. Try cp1252 or gbk.") from None
    return codecs.lookup(encoding).name
