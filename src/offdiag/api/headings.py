"""Gives a result its title, and the names of the files that it came from."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from offdiag.errors import InputError, called, quoted
from offdiag.results.base import Result, heading_of
from offdiag.results.heading import Commands, Heading

Headed = TypeVar("Headed", bound=Result)


def checked_title(title: Any) -> str | None:
    if title is not None and not (isinstance(title, str) and title.strip()):
        raise InputError(f"{called('title')} is {quoted(title)}. It must be some text, such as 'Run 7'.")
    return title


def headed(result: Headed, title: str | None, data: Any = None, truth_file: Any = None) -> Headed:
    """`data` and `truth_file` have been read already, so their paths are sound."""
    if title is not None or data is not None:
        # Some results are frozen.
        vars(result)["_heading"] = _heading(checked_title(title), data, truth_file)
    return result


def with_commands(result: Result, also_read: Iterable[str], write: Callable[[Mapping[str, str]], Commands]) -> None:
    """`write` is given the short name of each path. `also_read` are the files that options name."""
    heading = heading_of(result)
    short_names = {**_short_names(also_read), **heading.short_names}
    vars(result)["_heading"] = replace(heading, short_names=short_names, commands=write(short_names))


def _heading(title: str | None, data: Any, truth_file: Any) -> Heading:
    from offdiag.read.formats.paths import model_files

    if (found := model_files(data, [""], truth_file)) is None:
        return Heading(title)
    shards = [shard for shards in found.models.values() for shard in shards.each]
    short_names = _short_names([*_written(data), *_written(truth_file)])
    short_names |= _short_names(shard.name for shards in found.distinct() for shard in shards.each)
    changed = max((shard.stamp[1] / 1e9 for shard in shards if shard.stamp), default=None)
    return Heading(title, tuple(dict.fromkeys(short_names[shard.name] for shard in shards)), changed, short_names)


def _written(paths: Any) -> list[str]:
    if isinstance(paths, Mapping):
        paths = list(paths.values())
    if isinstance(paths, list | tuple):
        return [path for each in paths for path in _written(each)]
    return [] if paths is None else [os.fspath(paths)]


def _short_names(paths: Iterable[str]) -> dict[str, str]:
    """Files of the same name keep the folders that tell them apart."""
    by_name = defaultdict(list)
    for path in paths:
        by_name[Path(path).name].append(path)
    names: dict[str, str] = {}
    for alike in by_name.values():
        shared = os.path.commonpath([Path(path).absolute().parent for path in alike])
        names |= {path: str(Path(path).absolute().relative_to(shared)) for path in alike}
    return names
