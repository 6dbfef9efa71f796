"""Writes commands that read the user's input again, with their own files and flags."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from offdiag.cli.flags import InputFlags, given
from offdiag.cli.rollup import RollupFlags
from offdiag.cli.values import option_files
from offdiag.read import Counted
from offdiag.read.file_names import file_names
from offdiag.render.shell import shell_word
from offdiag.results.heading import Commands

GROUPING = ("by", "by_bins", "date_order", "cluster")
ONLY_FOR_METRICS = ("metrics", "interval", "level", "class_weight", "prevalence", "costs", "exclude", *GROUPING)


def idle_in_rows(flags: InputFlags) -> list[str]:
    """The flags that cannot change a list of rows."""
    # Among spans, the cluster says where the sentences end.
    return [name for name in ONLY_FOR_METRICS if name != "cluster" or flags.options.task != "spans"]


def flags_of(flags: InputFlags, without: Collection[str] = ()) -> dict[str, Any]:
    set_by_user = given(flags.columns) | given(flags.options) | given(flags.files)
    return {name: value for name, value in set_by_user.items() if name not in without}


def command(name: str, files: Sequence[str], flags: Mapping[str, Any]) -> str:
    words = ["offdiag", name, *(f"./{path}" if path.startswith("-") and path != "-" else path for path in files)]
    for key, value in flags.items():
        words += _flag_words(key.replace("_", "-"), value)
    return " ".join(map(shell_word, words))


def _flag_words(name: str, value: Any) -> list[str]:
    if isinstance(value, bool):
        return [f"--{name}" if value else f"--no-{name}"]
    values = [] if value is None else value if isinstance(value, list) else [value]
    return [word for each in values for word in ("-o" if name == "output" else f"--{name}", str(each))]


@dataclass(frozen=True)
class Typed:
    """The input of a command, as the user typed it."""

    files: Sequence[str]
    flags: InputFlags
    rollup: RollupFlags = field(default_factory=RollupFlags)
    baseline: str | None = None
    # Whether each file is a model. Otherwise they are the shards of one table.
    compared: bool = False
    # The flags that only `diagnose` has, by name.
    search: Mapping[str, Any] | None = None

    @property
    def option_files(self) -> list[str]:
        return [*option_files(self.flags.options), *self.rollup.files]

    def commands(self, counted: Counted, short_names: Mapping[str, str]) -> Commands:
        """`short_names` has what a page shows in place of each path."""
        files = [short_names.get(path, path) for path in self.files]
        baseline = self.baseline and short_names.get(self.baseline, self.baseline)
        flags = flags_of(self.flags) | given(self.rollup)
        for name in ("truth_file", "rollup"):
            flags[name] = short_names.get(flags[name], flags[name]) if name in flags else None
        for name, value in given(self.flags.options).items():
            if isinstance(value, list) and len(value) == 1 and value[0] in self.option_files:
                flags[name] = short_names[value[0]]
        flags["baseline"] = baseline

        idle = idle_in_rows(self.flags)
        rows = command("rows", files, {name: value for name, value in flags.items() if name not in idle})
        diagnose = None if self.search is None else command("diagnose", files, {**flags, **self.search})
        names = [model.name for model in counted.state.layout.models] if counted.state.layout else []
        if len(names) < 2:
            return Commands(rows, diagnose)
        sources = [baseline, files[0]] if baseline else files
        if len(sources) == 1 or self.flags.columns.model:
            return Commands(rows, diagnose, {name: name for name in names})
        if not (baseline or self.compared):
            # `rows` would take each of these shards for a model.
            return Commands(None, diagnose)
        # Without their folders, the files may give the models other names.
        retyped = file_names(sources)
        # Their places then stand for them, unless `rows` would read a place as the name of a file such as 1.csv.
        by_place = retyped != names and not any(map(str.isdigit, retyped))
        words = [str(at) for at in range(1, len(names) + 1)] if by_place else retyped
        return Commands(rows, diagnose, dict(zip(names, words, strict=True)))
