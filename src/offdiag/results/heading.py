"""What a result is called, and which files it came from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Commands:
    """How the commands begin that read a result's input again. They hold the user's files and flags."""

    rows: str | None = None
    diagnose: str | None = None
    # If there are several models, the word by which `rows` knows each.
    models: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Heading:
    title: str | None = None
    # The names of the files of predictions, without their folders.
    files: tuple[str, ...] = ()
    # When the newest of them was last changed, in seconds since 1970. The clock would make each saved page differ.
    changed: float | None = None
    # Each input's path as it was written, with what a page shows in its place.
    short_names: Mapping[str, str] = field(default_factory=dict)
    commands: Commands = Commands()
