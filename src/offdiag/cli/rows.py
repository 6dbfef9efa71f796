"""The `rows` command."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from offdiag.cli.flags import Files, InputFlags, given, with_groups
from offdiag.cli.loading import load_models, load_one
from offdiag.cli.terminal import emit, say
from offdiag.cli.writing import check_outputs, write_text
from offdiag.errors import InputError
from offdiag.read.labels import Spelling
from offdiag.render.formats import FORMATS
from offdiag.render.spreadsheet import to_csv
from offdiag.results.comparison import Comparison
from offdiag.results.report import Report


@with_groups
def rows(
    files: Files,
    flags: InputFlags,
    actual: Annotated[str | None, typer.Option(metavar="CLASS", help="Only rows with this true class.")] = None,
    predicted: Annotated[str | None, typer.Option(metavar="CLASS", help="Only rows with this prediction.")] = None,
    baseline: Annotated[str | None, typer.Option(metavar="FILE", help="Only rows that this model got right.")] = None,
    limit: Annotated[int, typer.Option(metavar="N", min=0, help="At most this many rows; 0 for all.")] = 20,
    output: Annotated[str | None, typer.Option("--output", "-o", metavar="FILE", help="Write the CSV here.")] = None,
) -> None:
    """The rows behind a cell of the matrix, as CSV, most confident mistakes first.

    With no class named, the rows behind every mistake. Only the columns that --show names are copied.

    \b
    Examples:
      offdiag rows predictions.csv --id id --show text
      offdiag rows predictions.csv --actual cat --predicted dog --limit 0 -o cats.csv
      offdiag rows new.csv --baseline old.csv --show text
    """
    if baseline is not None and predicted is not None:
        raise InputError("With --baseline, the rows can be narrowed only by --actual.")
    if output is not None and FORMATS.get(Path(output).suffix.lower(), "csv") not in ("csv", "text"):
        raise InputError(f"The rows are written as CSV, which the name {output} does not say. End it with .csv.")
    for name in given(flags.options).keys() & {"metrics", "interval", "level", "class_weight", "prevalence", "costs"}:
        raise InputError(f"--{name.replace('_', '-')} shapes metrics, and `rows` shows none. Drop it.")
    check_outputs(filter(None, [output]), [*files, *filter(None, [baseline])], flags)
    counted = load_one(files, flags) if baseline is None else load_models([[baseline], files], flags)
    if counted.source is None:
        raise InputError("A saved tally or matrix holds counts and no rows. Give the prediction file.")
    result = (Report if baseline is None else Comparison)(**vars(counted))
    spelling = Spelling.of_labels(counted.state.vocab["class"].tolist())
    true, pred = (None if text is None else spelling.given(text) for text in (actual, predicted))
    if isinstance(result, Report):
        text = to_csv(result.rows(true, pred, limit=limit or None))
    else:
        [difference] = result.differences.values()
        text = to_csv(difference.rows("broken", true, limit=limit or None))
    say(str(counted.origin))
    if output is None:
        emit(text)
    else:
        write_text(output, text)
        say(f"Wrote {output}")
