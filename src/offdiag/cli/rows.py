"""The `rows` command."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from offdiag.cli.flags import Files, InputFlags, given, with_groups
from offdiag.cli.loading import load_models, load_one, load_one_or_two, result_of
from offdiag.cli.retyping import idle_in_rows
from offdiag.cli.rollup import Rolling, RollupFlags
from offdiag.cli.shares import sheet_to_label
from offdiag.cli.terminal import emit, say
from offdiag.cli.writing import check_outputs, write_text
from offdiag.errors import InputError, listed, quoted
from offdiag.read.labels import Spelling
from offdiag.render.documents.suspects import conclusion
from offdiag.render.formats import FORMATS, IMAGES
from offdiag.render.spreadsheet import to_csv
from offdiag.results.base import Record
from offdiag.results.comparison import Comparison, Difference
from offdiag.results.report import Report

ROWS_LISTED = 20
SUSPECTS_LISTED = 100


@with_groups
def rows(
    files: Files,
    flags: InputFlags,
    rollup: RollupFlags,
    actual: Annotated[str | None, typer.Option(metavar="CLASS", help="Only rows with this true class.")] = None,
    predicted: Annotated[str | None, typer.Option(metavar="CLASS", help="Only rows with this prediction.")] = None,
    suspects: Annotated[
        bool, typer.Option("--suspects", help="Likely label errors, as candidates for a person to check.")
    ] = False,
    answers: Annotated[
        str | None, typer.Option(metavar="KIND", help="Only rows whose answer was invalid, or extracted.")
    ] = None,
    to_label: Annotated[
        int | None, typer.Option(metavar="N", help="With --judge, draw this many rows for a person to label.")
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Another seed draws other rows to label.")] = None,
    baseline: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Only rows that this model got right; with --suspects, where it agrees."),
    ] = None,
    broken: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Compare the files, and list the rows that this model breaks.")
    ] = None,
    fixed: Annotated[str | None, typer.Option(metavar="MODEL", help="Likewise, the rows that it fixes.")] = None,
    of: Annotated[str | None, typer.Option(metavar="MODEL", help="Likewise, that model's own rows.")] = None,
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
      offdiag rows old.csv new.csv --fixed new
      offdiag rows predictions.csv --suspects --show text -o to_check.csv
      offdiag rows both.csv --suspects --pred old --pred new
      offdiag rows graded.csv --to-label 100 --judge verdict --id id --show text -o to_label.csv
    """
    choices = {"actual": actual, "predicted": predicted, "baseline": baseline, "suspects": suspects or None}
    roll = Rolling(rollup, flags)
    models = {"broken": broken, "fixed": fixed, "of": of}
    # Which of the three flags names a model, and that model.
    part, model = next(((flag, name) for flag, name in models.items() if name is not None), (None, None))
    if part is not None:
        others = {"suspects": suspects or None, "answers": answers, "to-label": to_label}
        _refuse_beside(f"--{part}", models | others | {part: None})
    if answers is not None:
        _refuse_beside("--answers", choices)
    if to_label is not None:
        _refuse_beside("--to-label", choices | {"answers": answers, "limit": limit, "rollup": rollup.rollup})
        _format_of(output, suspects=False)
        check_outputs(filter(None, [output]), files, flags)
        _send(*sheet_to_label(files, flags, to_label, seed or 0), output)
        return
    if seed is not None:
        raise InputError("--seed is for --to-label, as no other rows are drawn at random. Drop it.")
    baselines = baseline or []
    _check_flags(flags, baselines, None if of else predicted, suspects=suspects)
    format = _format_of(output, suspects=suspects)
    check_outputs(filter(None, [output]), [*files, *baselines, *rollup.files], flags)
    # Unless a metric asks for them, a large file's scores are left out.
    asked = ["roc_auc"] if suspects else []
    if baselines:
        counted = load_models([*([path] for path in baselines), files], roll.flags, asked)
    elif part is not None:
        counted = load_models([[file] for file in files], roll.flags)
    else:
        counted = (load_one_or_two if suspects else load_one)(files, roll.flags, asked)
    if counted.source is None:
        raise InputError("A saved tally or matrix holds counts and no rows. Give the prediction file.")
    result = roll(result_of(counted))
    if isinstance(result, Comparison) and model is not None:
        model = _model_named(result, model)
        result = result.reports[model] if part == "of" else result
    first = result if isinstance(result, Report) else result.reports[result.baseline]
    spelling = Spelling.of_labels(first.labels if rollup.rollup else counted.state.vocab["class"].tolist())
    true, pred = (None if text is None else spelling.given(text) for text in (actual, predicted))
    most = (SUSPECTS_LISTED if suspects else ROWS_LISTED) if limit is None else limit or None
    remarks = [str(counted.origin)]
    if suspects:
        found = result.suspects(true=true, pred=pred, limit=most)
        text = found.render(format, all_classes=True)
        remarks += [*conclusion(found), *found.notes]
    elif answers is not None:
        text = to_csv(_answer_rows(result, answers, most))
    elif isinstance(result, Report):
        text = to_csv(result.rows(true, pred, limit=most))
    else:
        own = _difference(result, model, predicted)
        text = to_csv(own.rows("fixed" if part == "fixed" else "broken", true, limit=most))
    _send(text, remarks, output)


def _refuse_beside(flag: str, others: Mapping[str, object]) -> None:
    for name in (name for name, value in others.items() if value is not None):
        raise InputError(f"--{name} does not go with {flag}, which picks the rows by itself. Drop one of the two.")


def _answer_rows(result: Report | Comparison, kind: Any, limit: int | None) -> list[Record]:
    if kind not in ("invalid", "extracted"):
        raise InputError(f"--answers is {quoted(kind)}. It must be invalid or extracted.")
    if not isinstance(result, Report):
        raise InputError(f"--answers lists one model's answers, and there are those of {listed(result.reports)}.")
    if result.answers is None:
        raise InputError("--answers needs --unknown wrong or --extract, without which every answer is a class.")
    return result.answers.rows(kind, limit=limit)


def _model_named(comparison: Comparison, text: str) -> str:
    """A model goes by its name, or else by its place from 1."""
    names = list(comparison.reports)
    known = {str(place): name for place, name in enumerate(names, 1)} | {name: name for name in names}
    if text not in known:
        raise InputError(f"There is no model {quoted(text)}. The models are {listed(names)}.")
    return known[text]


def _difference(comparison: Comparison, model: str | None, predicted: str | None) -> Difference:
    if model is None and len(comparison.differences) > 1:
        raise InputError(f"Rows are broken by one model against one other, and there are {listed(comparison.reports)}.")
    if model == comparison.baseline:
        raise InputError(f"{quoted(model)} is the baseline. Name one of {listed(comparison.differences)}.")
    if predicted is not None:
        raise InputError("Between two models, the rows can be narrowed only by --actual.")
    return comparison.differences[next(iter(comparison.differences)) if model is None else model]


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
    for name in filter(set_by_user.__contains__, idle_in_rows(flags)):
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
