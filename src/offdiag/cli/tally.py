"""The `tally` command."""

from __future__ import annotations

from typing import Annotated

import typer

from offdiag.cli.flags import Files, InputFlags, with_groups
from offdiag.cli.loading import load_one
from offdiag.cli.terminal import say
from offdiag.cli.writing import check_outputs
from offdiag.errors import InputError
from offdiag.metrics import as_saved
from offdiag.tally import storage


@with_groups
def tally(
    files: Files,
    flags: InputFlags,
    output: Annotated[str, typer.Option("--output", "-o", metavar="FILE", help="Where to save it, as NAME.tally.")],
) -> None:
    """Count files now, to merge and report later.

    \b
    Examples:
      offdiag tally monday.csv -o monday.tally
      offdiag report monday.tally tuesday.tally
    """
    from offdiag.api import dead_ends

    if flags.columns.show:
        raise InputError("A tally holds counts and no rows, so --show has nothing to act on.")
    check_outputs([output], files, flags)
    counted = load_one(files, flags, streaming=True)
    storage.save(output, dead_ends.checked(counted.state, counted.options), as_saved(counted.options))
    for line in filter(None, [counted.origin, *counted.notes]):
        say(line)
    layout = counted.state.layout
    say(f"Wrote {output}: {counted.state.n:,} {'sentences' if layout and layout.spans else 'rows'}")
