"""The files that a path, a glob, a folder or standard input stands for."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

from offdiag.errors import InputError, quoted
from offdiag.read import files_by_model

STANDARD_INPUT = "-"
# A pipe can be read only once, so it is copied. Its copy lasts as long as this, or else for one reading.
PIPE_COPIES: ContextVar[ExitStack | None] = ContextVar("pipe_copies", default=None)


@dataclass
class Shard:
    """One file, as it was when it was first named."""

    name: str
    path: Path
    # The folders between it and the path that was given. Those called `key=value` hold a column's value.
    folders: tuple[str, ...]
    stamp: tuple[int, int] | None

    @property
    def is_pipe(self) -> bool:
        return self.stamp is None


@dataclass(frozen=True, eq=False)
class Shards:
    """Files that are read as one table."""

    each: list[Shard]


class PathsByModel(dict[str, Any]):
    """Each model's paths, where a plain dict of lists would be taken for columns."""


@dataclass(frozen=True)
class ModelFiles:
    models: Mapping[str, Shards]
    truth: Shards | None

    def distinct(self) -> list[Shards]:
        return list(dict.fromkeys([*self.models.values(), *filter(None, [self.truth])]))

    def check_unchanged(self, when: str) -> None:
        for shard in (shard for shards in self.distinct() for shard in shards.each):
            if not shard.is_pipe and stamp_of(shard.path) != shard.stamp:
                raise InputError(f"{shard.name} changed {when}.")

    def check_rereadable(self) -> None:
        for shard in (shard for shards in self.distinct() for shard in shards.each if shard.is_pipe):
            raise InputError(f"The rows of {shard.name} cannot be read a second time. Save them to a file.")
        self.check_unchanged("after it was counted, so its rows cannot be shown")


@contextmanager
def pipes_kept() -> Iterator[None]:
    """Within this, a result can read the rows of a pipe again."""
    with ExitStack() as copies:
        token = PIPE_COPIES.set(copies)
        copies.callback(PIPE_COPIES.reset, token)
        yield


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def model_files(data: Any, models: Iterable[str], truth_file: Any) -> ModelFiles | None:
    """None unless `data` is a path, a list of paths, or a mapping from each model to its paths."""
    if isinstance(data, PathsByModel) or files_by_model(data):
        by_model = {str(name): _shards(paths) for name, paths in data.items()}
    elif is_path(data) or (isinstance(data, list | tuple) and data and all(map(is_path, data))):
        by_model = dict.fromkeys(models, _shards(data))
    else:
        return None
    files = ModelFiles(by_model, None if truth_file is None else _shards(truth_file))
    if sum(str(shard.path) == STANDARD_INPUT for shards in files.distinct() for shard in shards.each) > 1:
        raise InputError("Standard input can stand for only one file.")
    return files


def stamp_of(path: Path) -> tuple[int, int] | None:
    """What shows that a file has changed; None if it is no ordinary file."""
    if str(path) == STANDARD_INPUT or not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on odd names
        return None
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _shards(data: Any) -> Shards:
    paths = expand(data)
    # Absolute, so that the rows can still be shown after a change of the working folder.
    whole = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 - Path.resolve would follow links
    root = os.path.commonpath([*map(_given_folder, [data] if is_path(data) else data), *(x.parent for x in whole)])
    shards = []
    for path, absolute in zip(paths, whole, strict=True):
        name, place = ("standard input", path) if str(path) == STANDARD_INPUT else (str(path), path.absolute())
        shards.append(Shard(name, place, absolute.parent.relative_to(root).parts, stamp_of(place)))
    return Shards(shards)


def _given_folder(given: Any) -> str:
    """The deepest folder that a path names outright, before any wildcard."""
    path = os.path.abspath(os.path.expanduser(given))  # noqa: PTH100, PTH111
    if not os.path.lexists(path):
        return str(Path(*takewhile(lambda part: not re.search(r"[*?[]", part), Path(path).parts)))
    return path if os.path.isdir(path) else str(Path(path).parent)  # noqa: PTH112


def expand(data: Any) -> list[Path]:
    """Every file meant by one path or several, each once, in natural order within a glob or folder."""
    given = list(data) if isinstance(data, list | tuple) else [data]
    if not all(map(is_path, given)):
        raise InputError(f"A path, or a list of paths, is needed in place of {quoted(data)}.")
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
