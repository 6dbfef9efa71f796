"""Where a result goes: standard output, and the files that -o names."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from offdiag.api.headings import checked_title, headed, with_commands
from offdiag.cli.flags import InputFlags, OutputFlags
from offdiag.cli.retyping import Typed
from offdiag.cli.terminal import emit, say
from offdiag.cli.values import option_files, plot_options
from offdiag.errors import InputError, listed, quoted
from offdiag.output import write_atomically
from offdiag.read import Counted
from offdiag.read.formats.paths import STANDARD_INPUT, PathsByModel, expand
from offdiag.render.formats import FORMATS, IMAGES
from offdiag.results.base import Result


def check_outputs(outputs: Iterable[str], paths: Sequence[str], flags: InputFlags) -> None:
    """Refuse, before any work, a closed standard input, and a file that cannot be written or that is also read."""
    sources = [*paths, *filter(None, [flags.files.truth_file])]
    inputs = [file for source in sources for file in expand(source)] + list(map(Path, option_files(flags.options)))
    if sys.stdin is None and Path(STANDARD_INPUT) in inputs:
        raise InputError("- stands for standard input, which is closed. Pipe the rows in, or name their file.")
    for output in outputs:
        if output == STANDARD_INPUT:
            raise InputError("-o takes the name of a file, and - is not one.")
        if not os.path.isdir(folder := os.path.dirname(output) or "."):  # noqa: PTH112, PTH120 - Path raises on odd names
            raise InputError(f"Cannot write {output}: there is no folder {folder}.")
        if os.path.exists(output) and any(_is_same(Path(output), file) for file in inputs):  # noqa: PTH110
            raise InputError(f"{output} is also an input, and writing would destroy it. Choose another name.")


def _is_same(output: Path, file: Path) -> bool:
    if str(file) == STANDARD_INPUT:
        return output.is_file() and os.path.samestat(output.stat(), os.fstat(0))
    return file.exists() and output.samefile(file)


@dataclass(frozen=True)
class Destination:
    printed: str
    # Each file's format, or None for a picture.
    files: dict[str, str | None]
    plot: str | None
    plot_options: dict[str, Any]
    title: str | None
    # The paths that a page is named after, and that of the truth.
    inputs: Sequence[str] = ()
    truth_file: str | None = None

    @classmethod
    def of(cls, flags: OutputFlags, *, verdict: bool = False) -> Destination:
        formats = {suffix: name for suffix, name in FORMATS.items() if verdict or name != "junit"}
        printed = {"md": "markdown", None: "text"}.get(flags.format, flags.format or "")
        if printed not in formats.values():
            raise InputError(
                f"--format is {quoted(flags.format)}. It must be one of {listed(dict.fromkeys(formats.values()))}."
            )
        files = {}
        for path in flags.output or ():
            suffix = Path(path).suffix.lower()
            if suffix not in (*formats, *IMAGES) and flags.format is None:
                raise InputError(
                    f"The extension of {path} does not say what to write. Use one of "
                    f"{', '.join([*formats, *IMAGES])}, or give --format."
                )
            files[path] = None if suffix in IMAGES else formats.get(suffix, printed)
        if (flags.plot or flags.plot_option) and None not in files.values():
            raise InputError("--plot needs a picture to draw in: add -o plot.png, or .svg or .pdf.")
        if flags.title is not None and {printed, *files.values()} <= {"csv", "junit", None}:
            raise InputError("--title has no place in CSV or JUnit XML. Drop it.")
        return cls(printed, files, flags.plot, plot_options(flags.plot_option or []), checked_title(flags.title))

    def named_after(self, paths: Sequence[str], flags: InputFlags) -> Destination:
        return replace(self, inputs=paths, truth_file=flags.files.truth_file)

    def send(
        self, result: Result, counted: Counted | None = None, typed: Typed | None = None, *, all_classes: bool = False
    ) -> None:
        """The files come first, so that a failure among them leaves standard output empty."""
        inputs = PathsByModel({path: path for path in self.inputs})
        headed(result, self.title, inputs or None, self.truth_file)
        if typed and counted and "html" in (self.printed, *self.files.values()):
            with_commands(result, typed.option_files, partial(typed.commands, counted))
        for path, format in self.files.items():
            if format is None:
                result.save(path, kind=self.plot, **self.plot_options)
            else:
                write_text(path, result.render(format, all_classes=all_classes))
        emit(result.render(self.printed, all_classes=all_classes))
        if self.printed == "csv" and counted is not None:
            # A table has no place for them.
            for line in filter(None, [counted.origin, *getattr(result, "notes", counted.notes)]):
                say(line)
        for path in self.files:
            say(f"Wrote {path}")


def checked_destination(
    output: OutputFlags, paths: list[str], flags: InputFlags, also_read: Sequence[str] = ()
) -> Destination:
    destination = Destination.of(output).named_after(paths, flags)
    check_outputs(destination.files, [*paths, *also_read], flags)
    if flags.columns.show and "html" not in (destination.printed, *destination.files.values()):
        raise InputError("--show adds columns to the rows behind a cell. Give -o report.html, or use `offdiag rows`.")
    return destination


def write_text(path: str, text: str) -> None:
    write_atomically(path, f"{text}\n".encode(errors="backslashreplace"))
