"""The `rows` command."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from offdiag.cli.flags import Files, InputFlags, given, with_groups
from offdiag.cli.loading import load_models, load_one, load_one_or_two, result_of
from offdiag.cli.shares import sheet_to_label
from offdiag.cli.terminal import emit, say
from offdiag.cli.writing import check_outputs, write_text
from offdiag.errors import InputError
from offdiag.read.labels import Spelling
from offdiag.render.documents.suspects import conclusion
from offdiag.render.formats import FORMATS, IMAGES
from offdiag.render.spreadsheet import to_csv
from offdiag.results.report import Report

ROWS_LISTED = 20
SUSPECTS_LISTED = 100
ONLY_FOR_METRICS = (
    "by_bins",
    "date_order",
    "metrics",
    "interval",
    "level",
    "class_weight",
    "prevalence",
    "costs",
    "exclude",
    "by",
    "cluster",
)


@with_groups
def rows(
    files: Files,
    flags: InputFlags,
    actual: Annotated[str | None, typer.Option(metavar="CLASS", help="Only rows with this true class.")] = None,
    predicted: Annotated[str | None, typer.Option(metavar="CLASS", help="Only rows with this prediction.")] = None,
    suspects: Annotated[
        bool, typer.Option("--suspects", help="Likely label errors, as candidates for a person to check.")
    ] = False,
    to_label: Annotated[
        int | None, typer.Option(metavar="N", help="With --judge, draw this many rows for a person to label.")
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Another seed draws other rows to label.")] = None,
    baseline: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Only rows that this model got right; with --suspects, where it agrees."),
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="At most this many rows: 20, or 100 suspects, unless given; 0 for all."),
    ] = None,
    output: Annotated[
        str | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Write the CSV here; suspects also as .json, .md or .html."
        ),
    ] = None,
) -> None:
    """The rows behind a cell of the matrix, likely label errors, or rows to label, as CSV.

    With no class named, the rows behind every mistake, the most confident first. Only the columns that --show names
    are copied. Suspects come with an empty column, `corrected`, to fill in.

    \b
    Examples:
      offdiag rows predictions.csv --id id --show text
      offdiag rows predictions.csv --actual cat --predicted dog --limit 0 -o cats.csv
      offdiag rows new.csv --baseline old.csv --show text
      offdiag rows predictions.csv --suspects --show text -o to_check.csv
      offdiag rows both.csv --suspects --pred old --pred new
      offdiag rows graded.csv --to-label 100 --judge verdict --id id --show text -o to_label.csv
    """
    if to_label is not None:
        others = {"actual": actual, "predicted": predicted, "baseline": baseline, "limit": limit}
        for name in (name for name, value in (others | {"suspects": suspects or None}).items() if value is not None):
            raise InputError(f"--{name} does not go with --to-label, which draws from all the rows. Drop one.")
        _format_of(output, suspects=False)
        check_outputs(filter(None, [output]), files, flags)
        _send(*sheet_to_label(files, flags, to_label, seed or 0), output)
        return
    if seed is not None:
        raise InputError("--seed is for --to-label, as no other rows are drawn at random. Drop it.")
    baselines = baseline or []
    _check_flags(flags, baselines, predicted, suspects=suspects)
    format = _format_of(output, suspects=suspects)
    check_outputs(filter(None, [output]), [*files, *baselines], flags)
    # Unless a metric asks for them, a large file's scores are left out.
    asked = ["roc_auc"] if suspects else []
    if baselines:
        counted = load_models([*([path] for path in baselines), files], flags, asked)
    else:
        counted = (load_one_or_two if suspects else load_one)(files, flags, asked)
    if counted.source is None:
        raise InputError("A saved tally or matrix holds counts and no rows. Give the prediction file.")
    result = result_of(counted)
    spelling = Spelling.of_labels(counted.state.vocab["class"].tolist())
    true, pred = (None if text is None else spelling.given(text) for text in (actual, predicted))
    most = (SUSPECTS_LISTED if suspects else ROWS_LISTED) if limit is None else limit or None
    remarks = [str(counted.origin)]
    if suspects:
        found = result.suspects(true=true, pred=pred, limit=most)
        text = found.render(format, all_classes=True)
        remarks += [*conclusion(found), *found.notes]
    elif isinstance(result, Report):
        text = to_csv(result.rows(true, pred, limit=most))
    else:
        [difference] = result.differences.values()
        text = to_csv(difference.rows("broken", true, limit=most))
    _send(text, remarks, output)


def _send(text: str, remarks: list[str], output: str | None) -> None:
    for line in remarks:
        say(line)
    if output is None:
        emit(text)
    else:
        write_text(output, text)
        say(f"Wrote {output}")


def _check_flags(flags: InputFlags, baselines: list[str], predicted: str | None, *, suspects: bool) -> None:
    if baselines and predicted is not None and not suspects:
        raise InputError("With --baseline, the rows can be narrowed only by --actual.")
    if len(baselines) > 1 and not suspects:
        raise InputError("--baseline takes one value, since rows are broken against one model. --suspects takes more.")
    set_by_user = given(flags.options) | given(flags.columns)
    for name in filter(set_by_user.__contains__, ONLY_FOR_METRICS):
        advice = "Drop it, or copy that column with --show." if name in ("by", "cluster") else "Drop it."
        raise InputError(f"--{name.replace('_', '-')} shapes metrics, and `rows` shows none. {advice}")


def _format_of(output: str | None, *, suspects: bool) -> str:
    suffix = Path(output or "").suffix.lower()
    format = "image" if suffix in IMAGES else FORMATS.get(suffix, "csv")
    if suspects and format in ("image", "junit"):
        raise InputError(f"Suspects cannot be written as {suffix}. Use .csv, .json, .md, .html or .txt.")
    if not suspects and format not in ("csv", "text"):
        raise InputError(f"The rows are written as CSV, which the name {output} does not say. End it with .csv.")
    return format
