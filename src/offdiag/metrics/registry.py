"""The one list of metrics. Averages, intervals, rules, the command's list and the docs all follow from it."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from offdiag.errors import InputError, quoted, suggestion, worded
from offdiag.inputs.options import Options, SavedName
from offdiag.metrics.averages import averaged
from offdiag.metrics.kinds import Metric

Kind = TypeVar("Kind", bound=Metric)

# These averages may also come first, as in macro_f1.
PREFIXES = ("macro", "micro", "weighted")

_declared: dict[str, Metric] = {}
# Metrics that differ by a number in their name, such as f2: by pattern, the function that builds one, and an example.
_families: dict[str, tuple[Callable[[str], Metric], str]] = {}
_found: dict[str, Metric] = {}


def register(metric: Kind) -> Kind:
    _declared[metric.name] = metric
    _found.clear()
    return metric


def declare(kind: Callable[..., Kind], **facts: Any) -> Callable[[Callable[..., Any]], Kind]:
    """Register a formula under its own name. Its docstring is the metric's meaning."""

    def decorate(formula: Callable[..., Any]) -> Kind:
        meaning = " ".join((formula.__doc__ or "").split())
        return register(kind(name=formula.__name__, meaning=meaning, formula=formula, **facts))

    return decorate


def family(pattern: str, example: str) -> Callable[[Callable[[str], Kind]], Callable[[str], Kind]]:
    """Register a function that builds a metric from the number that the pattern captures."""

    def decorate(build: Callable[[str], Kind]) -> Callable[[str], Kind]:
        _families[pattern] = build, example
        return build

    return decorate


def _base(name: str) -> Metric | None:
    """A metric named without an average. Aliases come last, so that a user's own metric may take their names."""
    if name in _declared:
        return _declared[name]
    for pattern, (build, _) in _families.items():
        if match := re.fullmatch(pattern, name):
            return build(match[1])
    return next((replace(x, name=name, alias_of=x.name) for x in _declared.values() if name in x.aliases), None)


def _average(name: str) -> Metric | None:
    stem, _, suffix = name.rpartition("_")
    if (base := _base(stem)) and suffix in base.averages:
        return averaged(base, suffix)
    prefix, _, stem = name.partition("_")
    if prefix in PREFIXES and (base := _base(stem)) and base.built_in and prefix in base.averages:
        return replace(averaged(base, prefix), name=name, alias_of=f"{base.alias_of or stem}_{prefix}")
    return None


def find(name: str) -> Metric | None:
    if name not in _found and (metric := _base(name) or _average(name)):
        _found[name] = metric
    metric = _found.get(name)
    return None if metric and metric.alias_of and isinstance(name, SavedName) else metric


def main_name(name: str) -> str:
    """An alias as its metric's main name, such as "recall[cat]" for "tpr[cat]". Any other name stays as it is."""
    if isinstance(name, SavedName):
        return name
    stem, bracket, label = name.partition("[")
    metric = find(stem)
    return metric.alias_of + bracket + label if metric and metric.alias_of else name


def as_saved(options: Options) -> Options:
    """The options without aliases, which could mean a user's own metric where they are opened."""
    if options.metrics is None:
        return options
    return options.changed(metrics=[SavedName(main_name(name)) for name in options.metrics])


def lookup(name: str) -> Metric:
    if type(name) is str and name in _found:
        return _found[name]
    metric = find(name) if isinstance(name, str) else None
    if metric is None and isinstance(name, SavedName):
        raise InputError(
            f"There is no metric {quoted(name)}. These counts were saved with a user's own metric of that name. "
            + worded("Register it here too, with @od.metric.", "Name others with --metrics.")
        )
    if metric is None:
        aliases = [alias for known in _declared.values() for alias in known.aliases]
        raise InputError(f"There is no metric {quoted(name)}. {suggestion(name, all_names() + aliases)}")
    return metric


def catalogue() -> list[Metric]:
    """Every declared metric, and one example of each family. Their averages are in `.averages`."""
    metrics = [*_declared.values(), *(lookup(example) for _, example in _families.values())]
    return sorted(metrics, key=lambda metric: (metric.needs != "labels", not metric.averages))


def all_names() -> list[str]:
    return [name for base in catalogue() for name in (base.name, *(f"{base.name}_{how}" for how in base.averages))]
