"""The `diagnose` command."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from offdiag.cli.flags import Files, InputFlags, OutputFlags, flag, with_groups
from offdiag.cli.loading import load_models, load_one_or_two, result_of
from offdiag.cli.retyping import Typed
from offdiag.cli.terminal import emit, say
from offdiag.cli.writing import Destination, check_outputs, write_text
from offdiag.errors import InputError
from offdiag.read.labels import Spelling
from offdiag.render.spreadsheet import to_csv
from offdiag.results.notes import counted as so_many

if TYPE_CHECKING:
    from offdiag.results.diagnosis import Diagnosis

ROWS_LISTED = 20


@with_groups
def diagnose(
    files: Files,
    flags: InputFlags,
    output: OutputFlags,
    features: Annotated[
        list[str] | None, typer.Option(metavar="COLS", help="Search only these columns for weak segments.")
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="FILE", help="Find where the model got worse than this one.")
    ] = None,
    label: Annotated[
        str | None, typer.Option(metavar="CLASS", help="The class to search on, as with --metrics recall.")
    ] = None,
    rows: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Print the rows behind finding N, as CSV.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="With --rows, at most this many: 20 by default; 0 for all.")
    ] = None,
    all_columns: Annotated[bool, flag("Output", None, "Name every column, however many.", "--all")] = False,
) -> None:
    """What is wrong with a model and how much it matters, as ranked findings.

    It searches every other column for weak segments, and looks at the classes, the confusions, the probabilities and
    the threshold. With two models, it finds where the new one got worse.

    \b
    Examples:
      offdiag diagnose predictions.csv
      offdiag diagnose predictions.csv --features age,country --show text -o diagnosis.html
      offdiag diagnose predictions.csv --rows 2
      offdiag diagnose new.csv --baseline old.csv
      offdiag diagnose both.csv --pred old --pred new
    """
    from offdiag import diagnosis
    from offdiag.cli.next_steps import NextSteps

    destination = Destination.of(output).named_after([*filter(None, [baseline]), *files], flags)
    _check_output(destination, output, flags, rows, limit, all_columns=all_columns)
    check_outputs(destination.files, [*files, *filter(None, [baseline])], flags)
    counted = load_one_or_two(files, flags) if baseline is None else load_models([[baseline], files], flags)
    if rows is not None and counted.source is None:
        raise InputError("A saved tally or matrix holds counts and no rows. Give the prediction file.")
    result = result_of(counted)
    spelling = Spelling.of_labels(counted.state.vocab["class"].tolist())
    steps = NextSteps(files, flags, {"baseline": baseline, "features": features, "label": label}, counted)
    found = diagnosis.diagnose(result, features, None if label is None else spelling.given(label), steps)
    if rows is None:
        typed = Typed(files, flags, baseline=baseline, search={"features": features, "label": label})
        destination.send(found, counted, typed, all_classes=all_columns)
    else:
        _send_rows(found, rows, ROWS_LISTED if limit is None else limit or None, destination)


def _check_output(
    destination: Destination,
    output: OutputFlags,
    flags: InputFlags,
    rows: int | None,
    limit: int | None,
    *,
    all_columns: bool,
) -> None:
    if rows is None:
        if limit is not None:
            raise InputError("--limit is for the rows of one finding. Give --rows N too, or drop it.")
        if flags.columns.show and "html" not in (destination.printed, *destination.files.values()):
            raise InputError("--show adds columns to the rows behind a finding. Give -o diagnosis.html, or --rows N.")
    elif output.format not in (None, "csv") or set(destination.files.values()) - {"csv"}:
        raise InputError("--rows writes CSV. Drop --format, and end the name of any file with .csv.")
    elif output.title is not None:
        raise InputError("--rows writes CSV, which has no place for --title. Drop it.")
    elif all_columns:
        raise InputError("--all names every column that was searched. For all the rows, give --limit 0.")


def _send_rows(found: Diagnosis, rank: int, limit: int | None, destination: Destination) -> None:
    if rank > len(found.findings):
        raise InputError(f"--rows is {rank}, but the diagnosis has {so_many(len(found.findings), 'finding')}.")
    finding = found.findings[rank - 1]
    text = to_csv(finding.rows(limit=limit))
    say(finding.text)
    for path in destination.files:
        write_text(path, text)
        say(f"Wrote {path}")
    if not destination.files:
        emit(text)
