"""Small text shards that repeat the header of the one before. Their layout is known, and they share one tidy copy.

Nothing is refused here. A shard that leaves any doubt is opened by itself, like any other file.
"""

from __future__ import annotations

import zlib
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from offdiag.errors import InputError
from offdiag.read.formats.delimited import first_lines
from offdiag.read.formats.dialect import Dialect
from offdiag.read.formats.file import Asked, File, Layout
from offdiag.read.formats.header import check_units, has_rival, is_blank
from offdiag.read.formats.paths import Shard
from offdiag.read.formats.text import TextFile
from offdiag.read.formats.tidy import written
from offdiag.read.formats.totals import may_end_in_totals
from offdiag.read.workspace import Workspace

_SMALL_BYTES = 2**18


def laid_out_like(
    leader: File, shards: Iterable[Shard], opened: Callable[[Shard], File], asked: Asked, space: Workspace
) -> tuple[File | None, int]:
    """The first few of the shards as one file, and how many they are. `opened` opens one by itself."""
    if (layout := leader.layout) is None:
        return None, 0
    taken: list[Shard] = []
    starts = [0]

    def tables() -> Iterator[list[list[str]]]:
        for shard in shards:
            if not (rows := _records(shard, layout, asked)):
                return
            taken.append(shard)
            starts.append(starts[-1] + len(rows))
            yield rows

    def place(row: int) -> str:
        at = bisect_right(starts, row) - 1
        return opened(taken[at]).place(row - starts[at])

    scan, _ = written(chain.from_iterable(tables()), len(leader.columns), space)
    return replace(leader, name=taken[0].name, scan=scan, place=place, tidied=None) if taken else None, len(taken)


def _records(shard: Shard, layout: Layout, asked: Asked) -> list[list[str]] | None:
    """None unless the shard is a plain table with this layout."""
    if shard.stamp is None or shard.stamp[0] > _SMALL_BYTES or shard.path.suffix != layout.suffix:
        return None
    with suppress(InputError, OSError, EOFError, zlib.error):
        lines, complete = first_lines(TextFile(shard.name, shard.path, layout.gzipped))
        if not complete or len(lines) < 2 or lines[0] != layout.header_line:
            return None
        # Each tab file settles for itself whether its quotes are text.
        if layout.separator == "\t" and any('"' in line for line in lines):
            return None
        parsed = Dialect(layout.separator).rows(shard.name, lines)
        header, *rows = (row for line, row in parsed if lines[line - 1] != "\n")
        if set(map(len, rows)) != {len(header)} or any(map(is_blank, rows)):
            return None
        check_units(shard.name, rows)
        return None if has_rival(header, rows, asked.names) or may_end_in_totals(rows) else rows
    return None
