"""The `shares` command, and `rows --to-label`. Both need only a judge's verdicts and some true labels."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any

from offdiag.cli.flags import Files, InputFlags, OutputFlags, flag, refuse_flags_beyond, with_groups
from offdiag.cli.loading import load_one
from offdiag.cli.writing import Destination, check_outputs
from offdiag.errors import InputError
from offdiag.read import Counted
from offdiag.render.spreadsheet import to_csv


@with_groups
def shares(
    files: Files,
    flags: InputFlags,
    output: OutputFlags,
    all_classes: Annotated[bool, flag("Output", None, "Show every class and slice, however many.", "--all")] = False,
) -> None:
    """How common each class is, from a cheap judge's verdicts and a few true labels.

    \b
    Examples:
      offdiag shares graded.csv --truth human --judge verdict
      offdiag shares graded.csv --judge verdict --truth-file labelled.csv --id id --by topic
    """
    from offdiag.api.shares import class_shares
    from offdiag.results.shares import Shares

    destination = Destination.of(output).named_after(files, flags)
    check_outputs(destination.files, files, flags)
    counted = _load(files, flags, class_shares, "`shares`")
    result = Shares(counted.state, counted.options, notes=counted.notes, origin=counted.origin)
    destination.send(result, counted, all_classes=all_classes)


def sheet_to_label(files: list[str], flags: InputFlags, count: int, seed: int) -> tuple[str, list[str]]:
    """The rows as CSV, and what to say beside them."""
    from offdiag.api.shares import to_label
    from offdiag.results.to_label import LABEL_COLUMN, rows_to_label

    columns, has_truth = flags.columns, bool(flags.columns.truth or flags.files.truth_file)
    if not has_truth and columns.judge:
        flags = replace(flags, columns=replace(columns, truth=[columns.judge]))
    counted = _load(files, flags, to_label, "--to-label")
    records = rows_to_label(counted.state, counted.options, counted.source, count, seed, has_truth=has_truth)
    remarks = [f"Drew {count:,} of {counted.state.n:,} rows, at random within each verdict."]
    if not has_truth:
        remarks.append("No row was taken to have a label yet. If some do, give --truth or --truth-file.")
    if "id" in records[0]:
        remarks.append(f"Fill in the column `{LABEL_COLUMN}`, and give that file as --truth-file.")
    else:
        remarks.append("Copy each label to its row, counted from 0. With --id, --truth-file would read them back.")
    return to_csv(records), remarks


def _load(files: list[str], flags: InputFlags, call: Callable[..., Any], what: str) -> Counted:
    """It takes the flags that `call` has as options. Counting needs a model, so the judge stands in for one."""
    refuse_flags_beyond(flags, inspect.signature(call).parameters, what)
    if not flags.columns.judge:
        raise InputError(f"{what} needs the file of rows, with --judge to name the column of verdicts.")
    columns = replace(flags.columns, pred=flags.columns.pred or [flags.columns.judge])
    options = replace(flags.options, missing="wrong", unknown="wrong")
    return load_one(files, replace(flags, columns=columns, options=options))
