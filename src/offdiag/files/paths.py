"""The files that a path, a glob, a folder or standard input stands for."""

from __future__ import annotations

import glob
import os
import re
from pathlib import Path
from typing import Any

from offdiag.errors import InputError, quoted

STANDARD_INPUT = "-"


def expand(data: Any) -> list[Path]:
    """Every file meant by one path or several, each once, in natural order within a glob or folder."""
    given = [data] if isinstance(data, str | os.PathLike) else list(data)
    files = [file for each in given for file in _expand_one(os.fspath(each))]
    if not files:
        raise InputError("No file was given.")
    seen = set()
    for file in files:
        if (real := os.path.realpath(file)) in seen:
            raise InputError(f"{file} is given twice, so its rows would count twice.")
        seen.add(real)
    return files


def _expand_one(text: str) -> list[Path]:
    if text == STANDARD_INPUT:
        return [Path(text)]
    if "://" in text:
        raise InputError(f"{text} is an address, and only local files are read. Download it first.")
    if not text or "\0" in text:
        raise InputError(f"{quoted(text)} is not the name of a file.")
    text = os.path.expanduser(text)  # noqa: PTH111 - Path.expanduser raises on an unknown user
    matches = [text] if os.path.lexists(text) else glob.glob(text, recursive=True)  # noqa: PTH207
    if not matches:
        raise InputError(f"No file matches {text}." if "*" in text else f"There is no file {text}.")
    files = {file for match in matches for file in _files_in(Path(match))}
    if not files:
        raise InputError(f"{text} holds no files.")
    return sorted(files, key=_natural)


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    # Spark leaves _SUCCESS and .crc files beside its shards.
    return [
        file
        for file in path.rglob("*")
        if file.is_file() and not any(part[0] in "._" for part in file.relative_to(path).parts)
    ]


def _natural(path: Path) -> list[tuple[int, str]]:
    return [(len(run), run) if run.isdigit() else (-1, run) for run in re.split(r"(\d+)", str(path))]
