"""What `calibrate --apply` and `threshold --apply` share: they read rows that need no truth, and write them as CSV."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from offdiag.cli.flags import InputFlags, OutputFlags, refuse_flags_beyond
from offdiag.cli.terminal import emit, say
from offdiag.cli.writing import write_text
from offdiag.errors import InputError
from offdiag.inputs.batch import SCORE_KINDS

_FOR_READING = ("encoding", "separator", "header", "sheet", "records", "skip_lines")


def csv_paths(flags: InputFlags, output: OutputFlags, *other_options: str) -> list[str]:
    """The files to write. Flags that have no effect on --apply are refused."""
    refuse_flags_beyond(flags, [*SCORE_KINDS, "labels", *_FOR_READING, *other_options], "--apply")
    paths = output.output or []
    other_files = output.format is None and any(Path(path).suffix.lower() != ".csv" for path in paths)
    if other_files or output.format not in (None, "csv") or output.plot or output.plot_option:
        raise InputError("--apply writes the rows as CSV, and nothing else. Give -o NAME.csv, or no -o to print them.")
    return paths


def send_rows(text: str, paths: Sequence[str], remarks: Sequence[str]) -> None:
    for path in paths:
        write_text(path, text)
    if not paths:
        emit(text)
    for remark in [*remarks, *(f"Wrote {path}" for path in paths)]:
        say(remark)
