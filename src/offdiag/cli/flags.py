"""The flags that several commands share, each declared once."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from typing import Annotated, Any, get_type_hints

import typer

from offdiag.errors import InputError, listed

_COLUMNS, _CLASSES, _RESULTS, _FILES, _OUTPUT = "Columns", "Classes", "Results", "Reading files", "Output"


def flag(panel: str, metavar: str | None, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel=panel, show_default=False)


Text = str | None
Texts = list[str] | None


@dataclass(frozen=True)
class ColumnFlags:
    truth: Annotated[Texts, flag(_COLUMNS, "COL", "The true labels. For multilabel, several or '*_true'.")] = None
    pred: Annotated[Texts, flag(_COLUMNS, "COL", "The predicted labels.")] = None
    proba: Annotated[Texts, flag(_COLUMNS, "COL", "Probabilities: one column, one a class, or 'prob_*'.")] = None
    logits: Annotated[Texts, flag(_COLUMNS, "COL", "Raw logits.")] = None
    scores: Annotated[Texts, flag(_COLUMNS, "COL", "Scores that only rank.")] = None
    confidence: Annotated[Texts, flag(_COLUMNS, "COL", "The probability of the predicted class.")] = None
    id: Annotated[Text, flag(_COLUMNS, "COL", "Row ids. They must not repeat, and they pair the files.")] = None
    by: Annotated[Texts, flag(_COLUMNS, "COL", "Slice the results by this column.")] = None
    cluster: Annotated[Text, flag(_COLUMNS, "COL", "Rows that belong together, such as one patient's.")] = None
    sample_weight: Annotated[Text, flag(_COLUMNS, "COL", "Sampling weights.")] = None
    counts: Annotated[Text, flag(_COLUMNS, "COL", "How many rows each row stands for.")] = None
    show: Annotated[Texts, flag(_COLUMNS, "COL", "Show this column with the rows behind a cell.")] = None


@dataclass(frozen=True)
class OptionFlags:
    labels: Annotated[Texts, flag(_CLASSES, "A,B", "The classes, in order, or a file of them.")] = None
    names: Annotated[Texts, flag(_CLASSES, "FILE", "Display names: a file, or 0=cat,1=dog.")] = None
    positive: Annotated[Text, flag(_CLASSES, "CLASS", "The class that one column of scores speaks for.")] = None
    threshold: Annotated[Texts, flag(_CLASSES, "X", "Predict where score >= X. For multilabel, a=0.2,b=0.5.")] = None
    ignore: Annotated[Texts, flag(_CLASSES, "CLASS", "Drop the rows with this true label.")] = None
    exclude: Annotated[Texts, flag(_CLASSES, "CLASS", "Keep the rows, but leave it out of averages.")] = None
    missing: Annotated[Text, flag(_CLASSES, "HOW", "Missing values: error (default), drop or wrong.")] = None
    task: Annotated[Text, flag(_CLASSES, "TASK", "binary, multiclass or multilabel.")] = None
    class_weight: Annotated[Texts, flag(_CLASSES, "A=X", "How much each class matters, or balanced.")] = None
    prevalence: Annotated[Texts, flag(_CLASSES, "A=X", "Results under this mix of classes, or balanced.")] = None
    costs: Annotated[Texts, flag(_CLASSES, "A=X", "fp=1,fn=5, or 'true>predicted=5', or a JSON file.")] = None
    metrics: Annotated[Texts, flag(_RESULTS, "A,B", "The metrics to show. `offdiag metrics` lists them.")] = None
    interval: Annotated[Text, flag(_RESULTS, "HOW", "auto (default), classic, bootstrap or none.")] = None
    level: Annotated[float | None, flag(_RESULTS, "X", "The intervals' level, 0.95 by default.")] = None
    bins: Annotated[Text, flag(_RESULTS, "N", "Bin the scores to bound memory: N, or LOW:HIGH:N.")] = None


@dataclass(frozen=True)
class FileFlags:
    truth_file: Annotated[Text, flag(_COLUMNS, "FILE", "The truth, if it is in another file.")] = None
    row_order: Annotated[bool, flag(_FILES, None, "Pair files by position, not id.", "--row-order")] = False
    encoding: Annotated[Text, flag(_FILES, "NAME", "The encoding of text that is not UTF-8.")] = None
    separator: Annotated[Text, flag(_FILES, "CHAR", "Between fields: a character, tab, space or none.")] = None
    header: Annotated[bool | None, flag(_FILES, None, "Whether the first row names the columns.")] = None
    sheet: Annotated[Text, flag(_FILES, "NAME", "The sheet of a workbook.")] = None
    label_separator: Annotated[Text, flag(_FILES, "CHAR", "Between the labels in one cell, or none.")] = None
    ignore_case: Annotated[bool, flag(_FILES, None, "Take Cat and cat for one class.", "--ignore-case")] = False


@dataclass(frozen=True)
class InputFlags:
    columns: ColumnFlags
    options: OptionFlags
    files: FileFlags


@dataclass(frozen=True)
class OutputFlags:
    format: Annotated[
        Text, flag(_OUTPUT, "FORMAT", "What to print: text, json, markdown, csv, html or, for check, junit.")
    ] = None
    output: Annotated[
        Texts,
        flag(
            _OUTPUT,
            "FILE",
            "Also write .html, .json, .md, .csv, .txt, .xml, .png, .svg or .pdf.",
            "--output",
            "-o",
        ),
    ] = None
    plot: Annotated[Text, flag(_OUTPUT, "KIND", "The plot that -o draws, such as confusion or roc.")] = None
    plot_option: Annotated[Texts, flag(_OUTPUT, "NAME=X", "For the plot, such as normalize=true or most=50.")] = None


def given(flags: Any) -> dict[str, Any]:
    """The flags of a group that the user set."""
    return {field.name: value for field in fields(flags) if (value := getattr(flags, field.name)) != field.default}


def _repeatable(hint: Any) -> Any:
    """Given a flag for one value twice, Typer would silently keep the last."""
    return Annotated[Texts, *hint.__metadata__] if getattr(hint, "__origin__", None) == Text else hint


def _only(name: str, values: Texts) -> Text:
    if len(set(values or ())) > 1:
        raise InputError(f"--{name.replace('_', '-')} takes one value, but was given {listed(values or ())}.")
    return values[0] if values else None


def with_groups(command: Callable[..., Any]) -> Callable[..., Any]:
    """Shows Typer each field of a command's dataclass parameters as a flag, and gathers the values again."""

    def spread(owner: Any) -> list[inspect.Parameter]:
        hints = get_type_hints(owner, include_extras=True)
        return [
            each
            for name, parameter in inspect.signature(owner).parameters.items()
            for each in (
                spread(hints[name])
                if is_dataclass(hints[name])
                else [parameter.replace(kind=parameter.KEYWORD_ONLY, annotation=_repeatable(hints[name]))]
            )
        ]

    def gather(owner: Any, values: dict[str, Any]) -> Any:
        hints = get_type_hints(owner)
        names = inspect.signature(owner).parameters
        own = {name: gather(hints[name], values) if is_dataclass(hints[name]) else values[name] for name in names}
        return owner(**{name: _only(name, value) if hints[name] == Text else value for name, value in own.items()})

    @wraps(command)
    def wrapper(**values: Any) -> Any:
        return gather(command, values)

    parameters = spread(command)
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    del wrapper.__wrapped__
    return wrapper
