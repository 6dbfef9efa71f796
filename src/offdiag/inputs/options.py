"""The options of a report, checked once and held as plain, comparable data."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Set
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, Literal, TypeVar

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.errors import InputError, called, listed, option, quoted, suggestion, worded
from offdiag.inputs.bin_rules import BinRules, checked_rules
from offdiag.inputs.coding import Unranked, plain_label, vocabulary
from offdiag.inputs.containers import as_array, library_of, lone_column
from offdiag.inputs.extraction import checked_pattern
from offdiag.inputs.unknown_cells import EMPTY_CELL
from offdiag.lazy import cached_property

TaskName = Literal["binary", "multiclass", "multilabel", "spans"]
Value = TypeVar("Value")
ByLabel = tuple[tuple[Label, Value], ...]
MOST_BINS = 100_000
SCHEMES = ("IOB1", "IOB2", "IOE1", "IOE2", "IOBES", "BILOU")
# These shape only the results, so they can be set anew for rows that are already counted.
AFTER_COUNTING = frozenset({"names", "exclude", "class_weight", "prevalence", "costs", "metrics", "interval", "level"})


class SavedName(str):
    """A metric's name in saved options. Built-in metrics are saved under their main names, so it is never an alias."""


class ByModel(tuple[tuple[str, Any], ...]):
    """The names of some models, each with a threshold of its own."""


@dataclass(frozen=True)
class Options:
    """Build one with `Options.of`, which takes the forms that users give."""

    labels: tuple[Label, ...] | None = None
    names: ByLabel[str] | None = None
    positive: Label = None
    # One cut, one for each score column in order, or one for each label; or one of those for each model.
    threshold: float | tuple[float, ...] | ByLabel[float] | ByModel | None = None
    class_weight: ByLabel[float] | None = None
    prevalence: ByLabel[float] | Literal["balanced"] | None = None
    ignore: tuple[Label, ...] = ()
    exclude: tuple[Label, ...] = ()
    missing: Literal["error", "drop", "wrong"] = "error"
    unknown: Literal["wrong"] | None = None
    # WHOLE_WORDS, or a regular expression.
    extract: str | None = None
    # Keys are (true, predicted) pairs, or "fp" and "fn".
    costs: tuple[tuple[tuple[Label, Label] | str, float], ...] | None = None
    task: TaskName | None = None
    scheme: str | None = None
    strict: bool = False
    class_axis: int | None = None
    metrics: tuple[str, ...] | None = None
    interval: Literal["auto", "classic", "bootstrap"] | None = "auto"
    level: float = 0.95
    # A number of bins, or their edges.
    bins: int | tuple[float, ...] | None = None
    by_bins: BinRules | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None

    @classmethod
    def of(cls, **given: Any) -> Options:
        """Check and normalise options. None stands for an option's default, except in `interval`."""
        for name in given:
            if name not in cls.__dataclass_fields__:
                raise TypeError(f"There is no option {name!r}. {suggestion(name, cls.__dataclass_fields__)}")
        given = {name: value for name, value in given.items() if value is not None or name == "interval"}
        labels = _labels(given["labels"]) if "labels" in given else None
        checked: dict[str, Any] = {
            name: _check(name, value, labels) for name, value in given.items() if name != "labels"
        }
        if checked.get("extract"):
            checked["unknown"] = "wrong"
        options = cls(labels, **checked)
        if options.bins is not None and options.interval == "bootstrap":
            raise InputError(f"The bootstrap needs exact scores. Drop {option('bins')}, or use the default interval.")
        if options.bins is not None and options.prevalence is not None:
            raise InputError(
                f"{called('prevalence')} needs exact scores. Drop {option('bins')} or {option('prevalence')}."
            )
        if options.date_order is not None and options.by_bins is None:
            raise InputError(f"{called('date_order')} is about the dates that {called('by_bins')} cuts. Pass both.")
        return options

    def changed(self, **given: Any) -> Options:
        """These options, with some replaced."""
        checked = Options.of(**{"labels": self.labels, **given})
        return replace(self, **{name: getattr(checked, name) for name in given})

    def among(self, models: Collection[str]) -> Options:
        """With a threshold that is keyed by these models' names marked as one for each model."""
        cuts = self.threshold
        if not isinstance(cuts, tuple) or not any(isinstance(pair, tuple) for pair in cuts):
            return self
        by_name = {str(name): cut for name, cut in cuts}  # type: ignore[misc]
        if len(models) > 1 and by_name.keys() <= set(models):
            if not all(isinstance(name, str) for name, _ in cuts):  # type: ignore[misc]
                name = next(iter(by_name))
                raise InputError(
                    f"The keys of {called('threshold')} could be models or classes. Write a model's name as text, as "
                    f"in {{{name!r}: 0.3}}. Put cuts for classes under a model, as in {{{name!r}: {{{name}: 0.3}}}}."
                )
            return replace(self, threshold=ByModel(by_name.items()))
        nested = any(isinstance(cut, tuple) for cut in by_name.values())
        if nested or (len(models) > 1 and not by_name.keys().isdisjoint(models)):
            known = f"the models are {listed(models)}" if len(models) > 1 else "there is only one model"
            raise InputError(f"{called('threshold')} gives cuts for the models {listed(by_name)}, but {known}.")
        return self

    def for_model(self, name: str) -> Options:
        """With the threshold that applies to this model."""
        if not isinstance(self.threshold, ByModel):
            return self
        return replace(self, threshold=dict(self.threshold).get(name))

    def require_same(self, other: Options) -> None:
        for name in (field.name for field in fields(self)):
            ours, theirs = getattr(self, name), getattr(other, name)
            if ours != theirs:
                raise InputError(
                    f"These tallies cannot be merged: {called(name)} is {quoted(ours)} in one and {quoted(theirs)} "
                    f"in the other. Count both with the same options."
                )

    @cached_property
    def declared(self) -> Array:
        """`labels`, sorted, as a vocabulary."""
        return np.sort(vocabulary(self.labels or (), "labels"))


def _check(name: str, value: Any, labels: tuple[Label, ...] | None) -> Any:
    match name:
        case "names":
            names = _by_label(name, value, labels)
            if len({str(text) for _, text in names}) < len(names):
                raise InputError(f"{called('names')} gives two classes the same name. Each needs its own.")
            return tuple((label, str(text)) for label, text in names)
        case "positive":
            return _label(name, value)
        case "threshold":
            return _threshold(value)
        case "class_weight" | "prevalence":
            if isinstance(value, str) and name == "prevalence":
                return _choice(name, value, ("balanced",))
            if isinstance(value, Real) and name == "prevalence":
                form = worded(f"{{label: {value}}}", f"CLASS={value}")
                raise InputError(f"{called(name)} does not say which class has that share. Write it as {form}.")
            if isinstance(value, str):
                form = worded("a mapping from each class to how much it matters", "CLASS=NUMBER for each class")
                raise InputError(
                    f"{called(name)} takes {form}. For equal classes, "
                    f"read the _macro averages, or pass {option('prevalence', 'balanced')}."
                )
            shares = tuple((label, _number(name, x, 0)) for label, x in _by_label(name, value, labels))
            if not any(x for _, x in shares):
                raise InputError(f"{called(name)} is zero for every class.")
            return shares
        case "ignore":
            named = (plain_label(label, name) for label in _several(value))
            return tuple(sorted({EMPTY_CELL if label is None else label for label in named}, key=repr))
        case "exclude":
            return tuple(sorted({_label(name, label) for label in _several(value)}, key=repr))
        case "missing":
            return _choice(name, value, ("error", "drop", "wrong"))
        case "unknown":
            return _choice(name, value, ("wrong",))
        case "extract":
            return checked_pattern(value)
        case "costs":
            return _costs(value, labels)
        case "task":
            return _choice(name, value, ("binary", "multiclass", "multilabel", "spans"))
        case "scheme":
            return _choice(name, value.upper() if isinstance(value, str) else value, SCHEMES)
        case "strict":
            if not isinstance(value, bool):
                raise InputError(f"{called(name)} is {quoted(value)}. It must be True or False.")
            return value
        case "class_axis":
            if isinstance(value, bool) or not isinstance(value, Integral):
                raise InputError(f"{called(name)} is {quoted(value)}. It takes the number of an axis, such as 1 or -1.")
            return int(value)
        case "by_bins":
            return checked_rules(value)
        case "date_order":
            return _choice(name, value, ("dmy", "mdy", "ymd"))
        case "metrics":
            if not (chosen := _several(value)) or not all(isinstance(metric, str) for metric in chosen):
                raise InputError(f"{called('metrics')} must name one or more metrics, but it is {quoted(value)}.")
            return tuple(dict.fromkeys(chosen))
        case "interval":
            return None if value is None else _choice(name, value, ("auto", "classic", "bootstrap"))
        case "level":
            if not 0 < _number(name, value) < 1:
                raise InputError(f"{called('level')} is {quoted(value)}. It must lie between 0 and 1, such as 0.95.")
            return float(value)
    return _bins(value)


def _several(value: Any) -> list[Any]:
    single = isinstance(value, str | bytes) or not isinstance(value, Iterable) or getattr(value, "ndim", 1) == 0
    return [value] if single else list(value)


def _ordered(name: str, value: Any) -> list[Any]:
    if isinstance(value, Set) and not hasattr(value, "mapping"):
        raise InputError(f"{called(name)} is a set, which has no order. Pass a list.")
    column = list(value) if isinstance(value, Set | Mapping) else lone_column(value, name)
    return column if isinstance(column, list) else list(as_array(column).tolist())


def _label(name: str, value: Any) -> Label:
    label = plain_label(value, name)
    if label is None:
        raise InputError(
            f"{called(name)} holds a missing value. Use {option('missing')} to say what becomes of those rows."
        )
    return label


def _labels(value: Any) -> tuple[Label, ...]:
    labels = tuple(_label("labels", label) for label in _ordered("labels", value))
    if not labels or len(set(labels)) < len(labels):
        raise InputError(f"{called('labels')} must name each class once, but it is {quoted(list(labels[:20]))}.")
    vocabulary(labels, "labels")
    return Unranked(labels) if isinstance(value, Unranked) else labels


def _choice(name: str, value: Any, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{called(name)} is {quoted(value)}. It must be one of {listed(choices)}.")
    return value


def _number(name: str, value: Any, least: float = -math.inf) -> float:
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    if not isinstance(value, Real) or not math.isfinite(value) or value < least:
        wanted = "finite numbers" if least < 0 else "finite numbers, zero or more"
        raise InputError(f"{called(name)} holds {quoted(value)}. It takes {wanted}.")
    return float(value)


def _is_keyed(value: Any) -> bool:
    return isinstance(value, Mapping) or (library_of(value) == "pandas" and hasattr(value, "items"))


def _by_label(name: str, value: Any, labels: tuple[Label, ...] | None) -> ByLabel[Any]:
    """A mapping, or a sequence that follows `labels` or the integers from 0, as sorted pairs."""
    if _is_keyed(value):
        pairs = [(_label(name, label), item) for label, item in value.items()]
    else:
        items = _ordered(name, value)
        if labels is not None and len(items) != len(labels):
            raise InputError(f"{called(name)} has {len(items)} entries, but {called('labels')} has {len(labels)}.")
        pairs = list(zip(labels or range(len(items)), items, strict=True))
    return tuple(sorted(pairs, key=lambda pair: repr(pair[0])))


def _threshold(value: Any) -> Any:
    def cut(number: Any) -> float:
        # An infinite cut is how a label is never, or always, predicted.
        return float(number) if isinstance(number, float) and math.isinf(number) else _number("threshold", number)

    if isinstance(value, ByModel):
        return value
    if _is_keyed(value):
        # Each model of a comparison may have a cut for each label.
        return tuple((key, _threshold(own)) for key, own in _by_label("threshold", value, None))
    if _several(value) and _several(value)[0] is value:
        return cut(value)
    return tuple(cut(number) for number in _ordered("threshold", value))


def _costs(value: Any, labels: tuple[Label, ...] | None) -> Any:
    if library_of(value) == "pandas" and hasattr(value, "iterrows"):
        value = dict(value.iterrows())
    if isinstance(value, Mapping) and value and set(value) <= {"fp", "fn"}:
        return tuple((error, _number("costs", value.get(error, 1))) for error in ("fn", "fp"))
    if isinstance(value, Mapping) and all(isinstance(key, tuple) and len(key) == 2 for key in value):
        cells = [((_label("costs", true), _label("costs", pred)), x) for (true, pred), x in value.items()]
    else:
        rows = _by_label("costs", value, labels)
        if any(isinstance(row, Real | str) or not (_is_keyed(row) or len(row) == len(rows)) for _, row in rows):
            pairs = worded("a mapping such as {(true, predicted): cost}", "pairs such as 'true>predicted=5'")
            raise InputError(
                f"{called('costs')} must be a square matrix with the truth in rows, {pairs}, "
                f"or {costs_of_errors()} for a binary task."
            )
        cells = [((true, pred), x) for true, row in rows for pred, x in _by_label("costs", row, labels)]
    return tuple(sorted(((cell, _number("costs", x)) for cell, x in cells), key=repr))


def costs_of_errors() -> str:
    """An example of the costs of a false positive and a false negative."""
    return worded("{'fp': 1, 'fn': 5}", "fp=1,fn=5")


def _bins(value: Any) -> int | tuple[float, ...]:
    if isinstance(value, Integral):
        if not 2 <= int(value) <= MOST_BINS:
            raise InputError(
                f"{called('bins')} is {value}. Give a number from 2 to {MOST_BINS:,}, such as 2000, or edges."
            )
        return int(value)
    edges = tuple(_number("bins", edge) for edge in _ordered("bins", value))
    if not 1 <= len(edges) <= MOST_BINS or (np.diff(edges) <= 0).any():
        raise InputError(f"The edges in {called('bins')} must rise, and number from 1 to {MOST_BINS:,}.")
    return edges
