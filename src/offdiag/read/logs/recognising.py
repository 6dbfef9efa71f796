"""Tells a log from any other file, by its first bytes."""

from __future__ import annotations

import re
import zlib
from collections.abc import Sequence
from pathlib import Path

from offdiag.errors import InputError
from offdiag.read.formats.paths import Shard
from offdiag.read.formats.text import GZIP, MAX_LINE_BYTES, TextFile

LM_EVAL, INSPECT = "lm-evaluation-harness", "Inspect"
ZIP = b"PK\x03\x04"
_HEAD_BYTES = 2**16
# Where a zip archive has the name of its first member.
_FIRST_NAME = 30
_INSPECT_START = re.compile(rb'\{\s*"(version|status|eval|error|config_updates|plan|reductions|results|samples)"')
# Those of its header; and those of its samples and reductions, in case the keys were put in another order.
_INSPECT_KEYS = [
    (b'"eval":', b'"task":', b'"model":'),
    (b'"model_usage":', b'"attachments":', b'"epoch":'),
    (b'"scorer":', b'"sample_id":', b'"samples":'),
]
# What the tools write beside their logs, in the same folder.
_COMPANION = re.compile(r"(.*_\d{4}-\d\d-\d\dT[\d.-]+|results|logs|listing|eval-set)\.json")


def text_of(name: str, path: Path) -> TextFile:
    with path.open("rb") as stream:
        return TextFile(name, path, gzipped=stream.read(2) == GZIP)


def tool_of(name: str, path: Path) -> str | None:
    """The tool that wrote this file, if it is a log."""
    try:
        with text_of(name, path).open() as stream:
            head = stream.read(_HEAD_BYTES)
            if head.startswith(ZIP):
                is_log = name.endswith(".eval") or head.startswith((b"_journal/", b"header.json"), _FIRST_NAME)
                return INSPECT if is_log else None
            if head.startswith(b'{"doc_id":'):
                # A long document comes before the answers.
                head += stream.readline(MAX_LINE_BYTES)
    except (OSError, EOFError, zlib.error):
        # The reader of tables says what is wrong with it.
        return None
    # Without its zero bytes and its byte-order mark, UTF-16 starts as UTF-8 does.
    head = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if head[:1] in (b"{", b"[") and b'"filtered_resps"' in head and b'"target"' in head:
        return LM_EVAL
    if _INSPECT_START.match(head) and any(all(key in head for key in keys) for keys in _INSPECT_KEYS):
        return INSPECT
    return None


def logs_among(shards: Sequence[Shard]) -> list[tuple[Shard, str]]:
    """Each log and its tool. Empty unless the first file is a log, so that many shards of a table cost one look."""
    logs: list[tuple[Shard, str]] = []
    for shard in shards:
        if not shard.is_pipe and (tool := tool_of(shard.name, shard.path)):
            logs.append((shard, tool))
        elif not _COMPANION.fullmatch(shard.path.name):
            if logs:
                raise among_tables(logs[0][0].name, logs[0][1])
            break
    return logs


def check_is_table(name: str, path: Path, start: bytes) -> None:
    """Refuse a log, or the totals beside one, that has come to the reader of tables."""
    if tool := tool_of(name, path):
        raise among_tables(name, tool)
    if re.match(rb'\{\s*"results":\s*\{', start) and re.search(rb'_stderr,[^"]+":', start):
        raise InputError(
            f"{name} holds only the totals of {LM_EVAL}. Name the samples_*.jsonl that it writes with --log_samples."
        )


def among_tables(name: str, tool: str) -> InputError:
    return InputError(
        f"{name} is a log of {tool}. A log is read from a file and not a pipe, alone or with other logs. "
        "Name only the logs."
    )
