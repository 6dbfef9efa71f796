"""The files that a path, a glob, a folder or standard input stands for."""

from __future__ import annotations

import glob
import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any

from offdiag.errors import InputError, quoted
from offdiag.read import files_by_model

STANDARD_INPUT = "-"
_NUMBER = re.compile(r"(\d+)")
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
    try:
        status = None if str(path) == STANDARD_INPUT else path.stat()
    except (OSError, ValueError):
        return None
    return (status.st_size, status.st_mtime_ns) if status and stat.S_ISREG(status.st_mode) else None


def _shards(data: Any) -> Shards:
    names = _expanded(data)
    # A folder is worked on once, however many files it holds.
    folders = {folder: os.path.abspath(folder) for folder in map(_folder_of, names)}  # noqa: PTH100 - keeps links
    root = os.path.commonpath([*map(_given_folder, [data] if is_path(data) else data), *folders.values()])
    below_root = {folder: Path(whole).relative_to(root).parts for folder, whole in folders.items()}
    shards = []
    for name in names:
        # Absolute, so that the rows can still be shown after a change of the working folder.
        shown, place = ("standard input", Path(name)) if name == STANDARD_INPUT else (name, Path(name).absolute())
        shards.append(Shard(shown, place, below_root[_folder_of(name)], stamp_of(place)))
    return Shards(shards)


def _folder_of(name: str) -> str:
    return name[: name.rfind(os.sep) + 1]


def _given_folder(given: Any) -> str:
    """The deepest folder that a path names outright, before any wildcard."""
    path = os.path.abspath(os.path.expanduser(given))  # noqa: PTH100, PTH111
    if not os.path.lexists(path):
        return str(Path(*takewhile(lambda part: not re.search(r"[*?[]", part), Path(path).parts)))
    return path if os.path.isdir(path) else str(Path(path).parent)  # noqa: PTH112


def expand(data: Any) -> list[Path]:
    """Every file meant by one path or several, each once, in natural order within a glob or folder."""
    return list(map(Path, _expanded(data)))


def _expanded(data: Any) -> list[str]:
    """Paths stay text here, since thousands of Path objects are slow to make."""
    given = list(data) if isinstance(data, list | tuple) else [data]
    if not all(map(is_path, given)):
        raise InputError(f"A path, or a list of paths, is needed in place of {quoted(data)}.")
    files = [file for each in given for file in _expand_one(os.fspath(each))]
    if not files:
        raise InputError("No file was given.")
    seen, real_path = set(), cache(os.path.realpath)
    for file in files:
        folder, name = os.path.split(real_path(file) if os.path.islink(file) else file)  # noqa: PTH114
        if (real := (real_path(folder), name)) in seen:
            raise InputError(f"{file} is given twice, so its rows would count twice.")
        seen.add(real)
    return files


def _expand_one(text: str) -> list[str]:
    if text == STANDARD_INPUT:
        return [text]
    if "://" in text:
        raise InputError(f"{text} is an address, and only local files are read. Download it first.")
    if not text or "\0" in text:
        raise InputError(f"{quoted(text)} is not the name of a file.")
    text = os.path.expanduser(text)  # noqa: PTH111 - Path.expanduser raises on an unknown user
    matches = [text] if os.path.lexists(text) else glob.glob(text, recursive=True)  # noqa: PTH207
    if not matches:
        raise InputError(f"No file matches {text}." if "*" in text else f"There is no file {text}.")
    files = {file for match in matches for file in _files_in(str(Path(match)))}
    if not files:
        raise InputError(f"{text} holds no files.")
    return sorted(files, key=_natural)


def _files_in(path: str) -> Iterator[str]:
    if not os.path.isdir(path):  # noqa: PTH112
        yield path
        return
    try:
        with os.scandir(path) as found:
            # Spark leaves _SUCCESS and .crc files beside its shards.
            entries = [entry for entry in found if entry.name[0] not in "._"]
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None
    for entry in entries:
        if entry.is_dir(follow_symlinks=False) or entry.is_file():
            inner = entry.name if path == "." else entry.path
            yield from _files_in(inner) if entry.is_dir() else [inner]


def _natural(path: str) -> list[Any]:
    """Sorts "part2" before "part10". Text and numbers alternate."""
    runs: list[Any] = _NUMBER.split(path)
    runs[1::2] = [(len(run), run) for run in runs[1::2]]
    return runs
