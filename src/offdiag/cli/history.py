"""`offdiag history`."""

from __future__ import annotations

from typing import Annotated

import typer

from offdiag.cli.flags import ColumnFlags, FileFlags, InputFlags, OptionFlags, OutputFlags, flag, with_groups
from offdiag.cli.values import items
from offdiag.cli.writing import Destination, check_outputs
from offdiag.read.file_names import file_names
from offdiag.read.formats.paths import expand

_NO_INPUT_FLAGS = InputFlags(ColumnFlags(), OptionFlags(), FileFlags())


@with_groups
def history(
    logs: Annotated[list[str], typer.Argument(metavar="LOG...", help="Logs that od.Evaluator(log=...) wrote.")],
    output: OutputFlags,
    metrics: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Show only these metrics.")] = None,
    split: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Show only this split.")] = None,
    everything: Annotated[bool, flag("Output", None, "Show every epoch and metric.", "--all")] = False,
) -> None:
    """Print and plot the epochs of one or several training runs.

    \b
    Examples:
      offdiag history run.jsonl
      offdiag history run.jsonl --plot log_loss -o loss.png
      offdiag history runs/*.jsonl --split validation -o runs.html
    """
    from offdiag.training.log import read_history

    destination = Destination.of(output)
    check_outputs(destination.files, logs, _NO_INPUT_FLAGS)
    paths = list(map(str, expand(logs)))
    found = read_history(paths[0] if len(paths) == 1 else dict(zip(file_names(paths), paths, strict=True)))
    destination.send(found.select(metrics=items(metrics or []), splits=split), all_classes=everything)
