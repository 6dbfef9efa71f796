"""Sorts a call's keyword arguments into columns and options, and counts the columns wherever they live."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict

from offdiag.errors import InputError, listed, suggestion
from offdiag.inputs.batch import ONLY_MODEL, SCORE_KINDS, Batch, Outputs
from offdiag.inputs.containers import named_columns, unwrap
from offdiag.inputs.label_sets import holds_sets
from offdiag.inputs.options import Options, Task
from offdiag.metrics import lookup
from offdiag.read import files_by_model


class Columns(TypedDict, total=False):
    """One value for each row. Beside `data`, each is a column's name, or a list of names."""

    data: Any
    proba: Any
    logits: Any
    scores: Any
    confidence: Any
    sample_weight: Any
    counts: Any
    by: Any
    cluster: Any
    id: Any


class Settings(TypedDict, total=False):
    """What holds for all rows. docs/options.md explains each."""

    labels: Any
    names: Any
    positive: Any
    threshold: Any
    class_weight: Any
    prevalence: Any
    ignore: Any
    exclude: Any
    missing: Literal["error", "drop", "wrong"]
    costs: Any
    task: Task | None
    metrics: str | Sequence[str | Callable[..., Any]] | None
    interval: Literal["auto", "classic", "bootstrap"] | None
    level: float
    bins: int | Sequence[float] | None


class Cleaning(TypedDict, total=False):
    label_separator: str | None
    ignore_case: bool


class Files(Cleaning, total=False):
    truth_file: Any
    row_order: bool
    encoding: str | None
    separator: str | None
    header: bool | None
    sheet: str | None


class Arguments(Columns, Settings, Files, total=False):
    show: Any


def refuse_unknown(given: Iterable[str], allowed: Iterable[str]) -> None:
    for name in set(given) - set(allowed):
        if name in Settings.__annotations__:
            raise TypeError(f"{name} holds for all rows, so it goes to Tally(), not to update().")
        if name in Columns.__annotations__:
            raise TypeError(f"{name} has a value for each row, so it goes to update(), not to Tally().")
        raise TypeError(f"There is no option {name!r}. {suggestion(name, allowed)}")


def options_of(given: Mapping[str, Any]) -> Options:
    settings = {name: value for name, value in given.items() if name in Settings.__annotations__}
    if settings.get("metrics") is not None:
        from offdiag.metrics.custom import metric_names

        settings["metrics"] = metric_names(settings["metrics"])
    options = Options.of(**settings)
    for name in options.metrics or ():
        lookup(name)
    return options


def reading_of(given: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if name in Files.__annotations__ and value is not None}


def _outputs(pred: Any, scores: Mapping[str, Any]) -> Outputs:
    kinds = [kind for kind in SCORE_KINDS if scores.get(kind) is not None]
    if len(kinds) > 1:
        raise InputError(f"Pass one kind of score for a model, not {' and '.join(kinds)}.")
    return Outputs(pred, scores[kinds[0]], kinds[0]) if kinds else Outputs(pred)


def _batch(y_true: Any, models: Mapping[str, Outputs], given: Mapping[str, Any]) -> Batch:
    return Batch(
        y_true,
        models,
        **{name: given.get(name) for name in ("sample_weight", "counts", "by", "cluster", "id", "show")},
    )


def one_model(y_true: Any, y_pred: Any, given: Mapping[str, Any]) -> Batch:
    if files_by_model(given.get("data")):
        raise InputError("data maps models to their files. To set them side by side, use compare or ComparisonTally.")
    if isinstance(y_pred, Mapping) and (given.get("data") is not None or not holds_sets(unwrap(y_true, "y_true"))):
        raise InputError("y_pred is a mapping. To set several models side by side, use compare or ComparisonTally.")
    return _batch(y_true, {ONLY_MODEL: _outputs(y_pred, given)}, given)


def several_models(y_true: Any, predictions: Any, given: Mapping[str, Any]) -> Batch:
    by_model: dict[str, dict[Any, Any]] = {}
    files = files_by_model(given.get("data")) or {}
    for what in dict.fromkeys(["y_pred", *(name for name in given if name in SCORE_KINDS), *SCORE_KINDS]):
        value = predictions if what == "y_pred" else given.get(what)
        if files and value is not None:
            value = value if isinstance(value, Mapping) else dict.fromkeys(files, value)
            if strays := [name for name in value if name not in files]:
                raise InputError(f"{what} names the model {listed(strays)}, but data has only {listed(files)}.")
        elif given.get("data") is not None and isinstance(value, list | tuple):
            value = {str(column): column for column in value}
        if value is not None and (named := named_columns(value)) is None:
            raise InputError(f"{what} must map each model's name to its column, as in {{'old': a, 'new': b}}.")
        by_model[what] = {} if value is None else named or {}
    names = list(files or dict.fromkeys(name for columns in by_model.values() for name in columns))
    if len(set(map(str, names))) < max(2, len(names)):
        raise InputError(
            f"A comparison needs two or more models with different names, but has {listed(names) or 'none'}."
        )
    for what, columns in by_model.items():
        if not files and names[0] in columns and (first := next(iter(columns))) != names[0]:
            raise InputError(
                f"The first model is the baseline. That is {names[0]!r}, but {what} starts with {first!r}. "
                f"Put the baseline first in each."
            )
    models = {
        str(name): _outputs(by_model["y_pred"].get(name), {kind: by_model[kind].get(name) for kind in SCORE_KINDS})
        for name in names
    }
    return _batch(y_true, models, given)
