"""The threshold command."""

from __future__ import annotations

from typing import Annotated

import typer

from offdiag.cli.flags import Files, InputFlags, OutputFlags, with_groups
from offdiag.cli.loading import load_one
from offdiag.cli.writing import checked_destination


@with_groups
def threshold(
    files: Files,
    flags: InputFlags,
    output: OutputFlags,
    goal: Annotated[
        str | None, typer.Option(metavar="NAME", help="youden (default), cost, or a metric such as f1.")
    ] = None,
    subject_to: Annotated[
        list[str] | None, typer.Option(metavar="RULE", help="A constraint, such as 'precision >= 0.9'.")
    ] = None,
) -> None:
    """The best cut for scores, and what to expect of it on new data.

    \b
    Examples:
      offdiag threshold scores.csv
      offdiag threshold scores.csv --goal recall --subject-to "precision >= 0.9"
      offdiag threshold scores.csv --goal cost --costs fp=1,fn=5
    """
    from offdiag.thresholds import choose

    destination = checked_destination(output, files, flags)
    counted = load_one(files, flags, ["roc_auc"])
    destination.send(choose(**vars(counted), goal=goal, subject_to=subject_to), counted)
