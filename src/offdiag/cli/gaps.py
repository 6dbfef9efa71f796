"""The `gaps` command."""

from __future__ import annotations

from typing import Annotated

import typer

from offdiag.cli.flags import Files, InputFlags, OutputFlags, flag, with_groups
from offdiag.cli.loading import load_one
from offdiag.cli.rollup import Rolling, RollupFlags
from offdiag.cli.writing import Destination, check_outputs
from offdiag.errors import InputError
from offdiag.read.labels import Spelling
from offdiag.results.report import Report


@with_groups
def gaps(
    files: Files,
    flags: InputFlags,
    rollup: RollupFlags,
    output: OutputFlags,
    reference: Annotated[
        list[str] | None,
        typer.Option(metavar="SLICE", help="Set each slice against this one, not the rest. One for each --by column."),
    ] = None,
    ratio: Annotated[bool, typer.Option("--ratio", help="Divide, as the four-fifths rule does.")] = False,
    label: Annotated[str | None, typer.Option(metavar="CLASS", help="The class whose rates to compare.")] = None,
    all_slices: Annotated[bool, flag("Output", None, "Show every slice, however many.", "--all")] = False,
) -> None:
    """Whether groups are treated alike: each one's gap in recall, fpr and selection rate, or in --metrics.

    \b
    Examples:
      offdiag gaps predictions.csv --by sex
      offdiag gaps predictions.csv --by race --by sex --reference White --reference Male --ratio
      offdiag gaps predictions.csv --by site --metrics roc_auc -o gaps.png
    """
    destination = Destination.of(output).named_after(files, flags)
    if flags.columns.show:
        raise InputError("A table of gaps lists no rows, so --show has nothing to act on.")
    check_outputs(destination.files, [*files, *rollup.files], flags)
    roll = Rolling(rollup, flags)
    counted = load_one(files, roll.flags)
    if counted.state.layout and len(counted.state.layout.models) > 1:
        raise InputError("A gap is between the slices of one model, and this tally holds several.")
    report = roll(Report(**vars(counted)))
    chosen = None if label is None else Spelling.of_labels(report.labels).given(label)
    table = report.slices.gap_table(label=chosen, reference=reference, ratio=ratio)
    destination.send(table, counted, all_classes=all_slices)
