"""The `offdiag` command. docs/command.md describes it."""

from __future__ import annotations

import gc
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from offdiag.cli.signals import unwinding_on_stop
from offdiag.errors import InputError, options_as_flags

BAD_INPUT = 2
INTERRUPTED = 130


def run(arguments: Sequence[str]) -> int:
    """Run the command and return its exit status."""
    import typer

    from offdiag.cli.app import build_app
    from offdiag.cli.terminal import complain
    from offdiag.read.formats.paths import pipes_kept

    arguments = list(arguments) or ["--help"]
    try:
        with options_as_flags(), pipes_kept():
            status = build_app(arguments[0])(arguments, prog_name="offdiag", standalone_mode=False)
    except InputError as error:
        complain(str(error))
    except typer.TyperException as error:
        complain(f"{error.format_message().removesuffix('.')}. See `offdiag --help`.".replace("?. ", "? "))
    except MemoryError:
        complain("There is not enough memory. For large files of scores, give --bins 2000.")
    except (KeyboardInterrupt, typer.Abort):
        return INTERRUPTED
    else:
        return int(status or 0)
    return BAD_INPUT


def main() -> NoReturn:
    # Searching the modules for garbage, as they load and again at exit, is a sixth of a small report's time.
    gc.disable()
    for module in ("offdiag.cli.app", "offdiag.cli.loading"):
        import_module(module)
    gc.freeze()
    gc.enable()
    with unwinding_on_stop():
        status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
