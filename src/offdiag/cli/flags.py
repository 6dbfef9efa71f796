"""The flags that several commands share. Those that are also Python options come from the table of options."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Container
from dataclasses import dataclass, fields, is_dataclass, make_dataclass
from functools import wraps
from typing import Annotated, Any, get_type_hints

import typer

from offdiag.api.options_table import COLUMNS, READING, SETTINGS, Option
from offdiag.errors import InputError, called, listed

_OUTPUT = "Output"
_FIELD_NAMES = {"y_true": "truth", "y_pred": "pred"}
# These stand in another panel of the help than the rest of their group.
_PANELS = dict.fromkeys(["truth_file", "by_bins", "date_order"], "Columns") | dict.fromkeys(
    ["metrics", "interval", "level", "bins"], "Results"
)


def flag(panel: str, metavar: str | None, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel=panel, show_default=False)


Text = str | None
Texts = list[str] | None
Files = Annotated[
    list[str],
    typer.Argument(metavar="FILE", help="Files, globs, folders of shards, or - for standard input."),
]

AllClasses = Annotated[bool, flag("Output", None, "Show every class, however many.", "--all")]
Unpaired = Annotated[bool, typer.Option("--unpaired", help="The files hold different rows, such as two weeks'.")]


def _flags_of(group: tuple[Option, ...], panel: str) -> Any:
    """A dataclass with a field for each option of the group that has a flag."""
    declared: list[Any] = []
    for each in group:
        if each.flag is None:
            continue
        name = _FIELD_NAMES.get(each.name, each.name)
        metavar, help, takes = each.flag
        # Unless it is given its spelling, a switch also gets a --no- form.
        spelling = [f"--{name.replace('_', '-')}"] if takes is bool else []
        kind, default = (bool, False) if takes is bool else (takes | None, None)
        declared.append((name, Annotated[kind, flag(_PANELS.get(name, panel), metavar, help, *spelling)], default))
    return make_dataclass("Flags", declared, frozen=True)


class ColumnFlags(_flags_of(COLUMNS, "Columns")):  # type: ignore[misc]
    """Which columns hold what."""


class OptionFlags(_flags_of(SETTINGS, "Classes")):  # type: ignore[misc]
    """What holds for all rows."""


class FileFlags(_flags_of(READING, "Reading files")):  # type: ignore[misc]
    """How to read the files."""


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
        flag(_OUTPUT, "FILE", "Also write .html, .json, .md, .csv, .txt, .xml, .png, .svg or .pdf.", "--output", "-o"),
    ] = None
    title: Annotated[Text, flag(_OUTPUT, "TEXT", "A name for the result. A page takes its file's otherwise.")] = None
    plot: Annotated[Text, flag(_OUTPUT, "KIND", "The plot that -o draws, such as confusion or roc.")] = None
    plot_option: Annotated[Texts, flag(_OUTPUT, "NAME=X", "For the plot, such as normalize=true or most=50.")] = None


def given(flags: Any) -> dict[str, Any]:
    """The flags of a group that the user set."""
    return {field.name: value for field in fields(flags) if (value := getattr(flags, field.name)) != field.default}


def refuse_flags_beyond(flags: InputFlags, options: Container[str], what: str) -> None:
    """`options` has those that `what` takes, by their names in Python."""
    in_python = {field: name for name, field in _FIELD_NAMES.items()}
    for field in (*given(flags.columns), *given(flags.options), *given(flags.files)):
        if (name := in_python.get(field, field)) not in options:
            raise InputError(f"{called(name)} does not apply to {what}. Drop it.")


def _repeatable(hint: Any) -> Any:
    """Given a flag for one value twice, Typer would silently keep the last."""
    return Annotated[Texts, *hint.__metadata__] if getattr(hint, "__origin__", None) == Text else hint


def _only(name: str, values: Texts) -> Text:
    if len(set(values or ())) > 1:
        raise InputError(f"--{name.replace('_', '-')} takes one value, but was given {listed(values or ())}.")
    return values[0] if values else None


def _spread(owner: Any) -> list[inspect.Parameter]:
    """The parameters of a command or a group, with each group among them replaced by its own."""
    hints = get_type_hints(owner, include_extras=True)
    parameters = []
    for name, parameter in inspect.signature(owner).parameters.items():
        if is_dataclass(hints[name]):
            parameters += _spread(hints[name])
        else:
            parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY, annotation=_repeatable(hints[name])))
    return parameters


def _gather(owner: Any, values: dict[str, Any]) -> Any:
    """Call a command, or build a group, from the values of the flags that `_spread` listed."""
    hints = get_type_hints(owner)
    arguments = {}
    for name in inspect.signature(owner).parameters:
        value = _gather(hints[name], values) if is_dataclass(hints[name]) else values[name]
        arguments[name] = _only(name, value) if hints[name] == Text else value
    return owner(**arguments)


def with_groups(command: Callable[..., Any]) -> Callable[..., Any]:
    """Shows Typer each field of a command's dataclass parameters as a flag, and gathers the values again."""

    @wraps(command)
    def wrapper(**values: Any) -> Any:
        return _gather(command, values)

    parameters = _spread(command)
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    del wrapper.__wrapped__
    return wrapper
