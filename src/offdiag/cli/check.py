"""The `check` command."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import typer

from offdiag.cli.flags import Files, InputFlags, OutputFlags, Unpaired, with_groups
from offdiag.cli.loading import load_models, load_one, load_unpaired, result_of
from offdiag.cli.retyping import Typed
from offdiag.cli.rollup import Rolling, RollupFlags
from offdiag.cli.writing import Destination, check_outputs
from offdiag.errors import DifferentRowsError, InputError
from offdiag.read import Counted
from offdiag.read.file_names import file_names
from offdiag.read.formats.paths import STANDARD_INPUT, expand
from offdiag.results.comparison import Comparison
from offdiag.results.report import Report
from offdiag.results.verdict import Overlap

EXIT_STATUS = {"pass": 0, "fail": 1, "inconclusive": 3}


@with_groups
def check(
    files: Files,
    flags: InputFlags,
    rollup: RollupFlags,
    output: OutputFlags,
    require: Annotated[
        list[str] | None,
        typer.Option(metavar="RULE", help="A rule that must hold. Without any, pyproject.toml gives them."),
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="FILE", help="The model that delta() and broken compare with.")
    ] = None,
    unpaired: Unpaired = False,
    allow_inconclusive: Annotated[
        bool, typer.Option("--allow-inconclusive", help="Pass a miss that noise could explain.")
    ] = False,
) -> int:
    """Pass or fail predictions against rules, for CI.

    Exit status: 0 passed, 1 failed, 2 bad input, 3 missed by less than noise could explain.

    \b
    Examples:
      offdiag check new.csv --require "f1_macro >= 0.8" --require "recall[*] > 0.5"
      offdiag check new.csv --baseline old.csv --require "delta(f1_macro) >= -0.01"
      offdiag check new.csv --baseline old.csv --id id --require "broken <= 3" --show text
      offdiag check now.csv --baseline last.tally --unpaired --require "delta(recall[*]) >= -0.05"
      offdiag check new.csv --format markdown -o junit.xml
    """
    from offdiag import gates
    from offdiag.gates.checking import hold, parsed

    # In `--require A B`, B arrives among the files.
    stray = [text for text in files if require and ("<" in text or ">" in text) and not os.path.lexists(text)]
    paths = [text for text in files if text not in stray]
    rules = [*(require or ()), *stray] or gates.configured_rules()
    if not rules:
        raise InputError(
            "There are no rules. Give --require RULE, or list them as `require` under [tool.offdiag] in pyproject.toml."
        )
    destination = Destination.of(output, verdict=True).named_after([*filter(None, [baseline]), *paths], flags)
    check_outputs(destination.files, [*paths, *filter(None, [baseline]), *rollup.files], flags)
    roll = Rolling(rollup, flags)
    if flags.columns.show and {destination.printed, *destination.files.values()} <= {"csv", None}:
        raise InputError(
            "--show adds columns to the rows behind a failure, which CSV does not list. Choose another format."
        )
    held = parsed(rules)
    asked = [rule.metric.name for rule in held]
    if unpaired:
        if baseline is None:
            raise InputError("--unpaired says that the baseline holds other rows. Name it with --baseline.")
        compared = load_unpaired([[baseline], paths], roll.flags, asked, roll)
        verdict = hold(compared, held, allow_inconclusive=allow_inconclusive)
        destination.send(verdict)
    else:
        result, overlap, counted = _load(paths, baseline, roll.flags, asked)
        overlap = overlap and replace(overlap, report=roll(overlap.report))
        verdict = hold(roll(result), held, overlap, allow_inconclusive=allow_inconclusive)
        # `rows` does not pair files that share only some of their rows.
        paired_in_part = baseline is not None and len(counted.state.layout.models if counted.state.layout else ()) < 2
        destination.send(verdict, counted, None if paired_in_part else Typed(paths, flags, rollup, baseline))
    return 0 if verdict.passed else EXIT_STATUS[verdict.status]


def _load(
    paths: list[str], baseline: str | None, flags: InputFlags, asked: Sequence[str]
) -> tuple[Report | Comparison, Overlap | None, Counted]:
    try:
        counted = load_one(paths, flags, asked) if baseline is None else load_models([[baseline], paths], flags, asked)
    except DifferentRowsError as error:
        if baseline is None or flags.files.row_order:
            raise
        if flags.columns.id is None:
            raise InputError(f"{error} To pair on the shared rows, name their ids with --id.") from None
        # Pairing on shared rows opens each input anew, and a pipe is used up.
        inputs = expand([baseline, *paths, *filter(None, [flags.files.truth_file])])
        if not all(str(file) != STANDARD_INPUT and file.is_file() for file in inputs):
            raise InputError(f"{error} To pair on the shared rows, give files in place of pipes.") from None
        return _on_shared_rows(paths, baseline, flags, asked)
    return result_of(counted), None, counted


def _on_shared_rows(
    paths: list[str], baseline: str, flags: InputFlags, asked: Sequence[str]
) -> tuple[Comparison, Overlap | None, Counted]:
    from offdiag.baselines.pairing import with_baseline
    from offdiag.baselines.predictions import predictions_of

    counted = load_one(paths, flags, asked)
    report = Report(**vars(counted))
    old, unread = _baseline(baseline, paths, flags, asked)
    names = file_names([baseline, paths[0]])
    return *with_baseline(report, predictions_of(report), predictions_of(Report(**vars(old))), names, unread), counted


def _baseline(path: str, current: list[str], flags: InputFlags, asked: Sequence[str]) -> tuple[Counted, int]:
    """Counted by itself, and how many of its rows were left out since the truth no longer has them."""
    # These come from the current rows, for both models.
    columns = replace(flags.columns, by=None, cluster=None, sample_weight=None, show=None)
    flags = replace(flags, columns=columns, options=replace(flags.options, by_bins=None, date_order=None))
    if flags.files.truth_file is None:
        try:
            return load_one([path], flags, asked), 0
        except InputError:
            if len(current) > 1:
                raise
        # It may hold only predictions.
        flags = replace(flags, files=replace(flags.files, truth_file=current[0]))
    try:
        return load_one([path], flags, asked), 0
    except DifferentRowsError as error:
        return load_one([path], flags, asked, partial=True), error.unmatched[0]
