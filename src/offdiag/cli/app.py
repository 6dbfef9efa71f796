"""Puts the commands together."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Annotated

import typer

from offdiag import __version__, kernels
from offdiag.cli.terminal import emit

# Each is a function in the module of that name. Its docstring is its help.
COMMANDS = (
    "report",
    "diagnose",
    "gaps",
    "compare",
    "check",
    "threshold",
    "calibrate",
    "shares",
    "rows",
    "tally",
    "history",
    "metrics",
)


def _print_version(asked: bool) -> None:
    if asked:
        emit(f"offdiag {__version__} ({'compiled' if kernels.COMPILED else 'NumPy'} kernels)")
        raise typer.Exit


def offdiag(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    """How good is a classifier, where does it go wrong, and is the new one really better?

    \b
    Examples:
      offdiag report predictions.csv
      offdiag report predictions.csv -o report.html
      offdiag diagnose predictions.csv
      offdiag gaps predictions.csv --by sex
      offdiag compare old.csv new.csv
      offdiag check predictions.csv --require "f1_macro >= 0.8"
      offdiag threshold scores.csv --goal f1

    Exit status: 0 done or passed, 1 failed, 2 bad input or usage, 3 inconclusive.
    """


def build_app(first_argument: str) -> typer.Typer:
    """Each command takes time to load and to build, so one that is named is the only one."""
    settings = {"help_option_names": ["-h", "--help"]}
    app = typer.Typer(callback=offdiag, add_completion=False, pretty_exceptions_enable=False, context_settings=settings)
    for name in [first_argument] if first_argument in COMMANDS else COMMANDS:
        app.command()(command_named(name))
    return app


def command_named(name: str) -> Callable[..., None]:
    module = "catalogue" if name == "metrics" else name
    command: Callable[..., None] = getattr(import_module(f"offdiag.cli.{module}"), name)
    return command
