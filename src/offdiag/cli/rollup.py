"""The --rollup flag, which several commands share."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, TypeVar

from offdiag.cli.flags import InputFlags, OptionFlags, Text, flag, given
from offdiag.cli.values import option_values
from offdiag.errors import InputError
from offdiag.inputs.options import Options
from offdiag.read.formats.mapping import read_mapping
from offdiag.read.labels import Spelling
from offdiag.results.comparison import Comparison
from offdiag.results.report import Report

Rolled = TypeVar("Rolled", bound=Report | Comparison)
# Beside --rollup, these are about the groups. The other flags say how to read the fine classes.
FOR_GROUPS = ("positive", "exclude", "class_weight", "prevalence", "costs", "metrics")


@dataclass(frozen=True)
class RollupFlags:
    rollup: Annotated[
        Text, flag("Classes", "FILE", "Merge the classes into groups: a file of them, or a level of paths such as 1.")
    ] = None
    rollup_separator: Annotated[Text, flag("Classes", "TEXT", "What parts those paths, if not a slash.")] = None

    @property
    def files(self) -> list[str]:
        return [] if self.rollup is None or re.fullmatch(r"-?[0-9]{1,9}", self.rollup) else [self.rollup]


class Rolling:
    """Gives the `flags` with which to count, and rolls up the result. Without --rollup it changes neither."""

    def __init__(self, asked: RollupFlags, flags: InputFlags) -> None:
        self.flags, self._separator = flags, asked.rollup_separator
        self._hierarchy: Any = None
        if asked.rollup is None:
            if asked.rollup_separator is not None:
                raise InputError("--rollup-separator goes with a level, such as --rollup 1. Give both, or neither.")
            return
        spelling = Spelling(parsed=False)
        if asked.files:
            self._hierarchy, spelling = _read(asked.rollup, flags.files.encoding)
        else:
            self._hierarchy = int(asked.rollup)
        for_groups = {name: value for name, value in given(flags.options).items() if name in FOR_GROUPS}
        checked = spelling.respelled(Options.of(**option_values(OptionFlags(**for_groups), flags.files.encoding)))
        self._changes = {name: getattr(checked, name) for name in for_groups}
        self.flags = replace(flags, options=replace(flags.options, **dict.fromkeys(for_groups)))

    def __call__(self, result: Rolled) -> Rolled:
        if self._hierarchy is None:
            return result
        return result._rolled_up(self._hierarchy, self._separator, self._changes)  # type: ignore[return-value]


def _read(path: str, encoding: str | None) -> tuple[Any, Spelling]:
    """The mapping, and the type of its groups. Groups that are all whole numbers become numbers."""
    if not os.path.exists(path):  # noqa: PTH110 - Path raises on odd names
        raise InputError(f"There is no file {path}, which --rollup names. It takes a file, or a level such as 1.")
    found = read_mapping(Path(path), encoding, of_groups=True)
    by_group = isinstance(found, dict) and any(isinstance(value, list) for value in found.values())
    groups = found.values() if isinstance(found, dict) and not by_group else found
    spelling = Spelling.of_texts(str(group) for group in groups if group is not None)

    def spelt(group: Any) -> Any:
        return spelling.label(str(group)) if isinstance(group, str | int | float) else group

    if isinstance(found, list):
        return list(map(spelt, found)), spelling
    if by_group:
        return {spelt(group): members for group, members in found.items()}, spelling
    return {member: spelt(group) for member, group in found.items()}, spelling
