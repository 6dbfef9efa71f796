"""The one list of metrics. Averages, intervals, rules, the command's list and the docs all follow from it."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from offdiag.errors import InputError, quoted, suggestion
from offdiag.metrics.averages import averaged
from offdiag.metrics.kinds import Metric

Kind = TypeVar("Kind", bound=Metric)


@dataclass(frozen=True)
class Family:
    """Metrics that differ by a number in their name, such as f2 or top5_accuracy."""

    pattern: re.Pattern[str]
    build: Callable[[str], Metric]
    example: str


_declared: dict[str, Metric] = {}
_families: list[Family] = []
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
        _families.append(Family(re.compile(pattern), build, example))
        return build

    return decorate


def _base(name: str) -> Metric | None:
    if name in _declared:
        return _declared[name]
    return next((kin.build(match[1]) for kin in _families if (match := kin.pattern.fullmatch(name))), None)


def find(name: str) -> Metric | None:
    if name not in _found:
        metric = _base(name)
        stem, _, suffix = name.rpartition("_")
        if metric is None and (base := _base(stem)):
            metric = next((averaged(base, average) for average in base.averages if average == suffix), None)
        if metric is None:
            return None
        _found[name] = metric
    return _found[name]


def lookup(name: str) -> Metric:
    metric = find(name) if isinstance(name, str) else None
    if metric is None:
        raise InputError(f"There is no metric {quoted(name)}. {suggestion(name, all_names())}")
    return metric


def catalogue() -> list[Metric]:
    """Every declared metric, and one example of each family. Their averages are in `.averages`."""
    metrics = [*_declared.values(), *(lookup(kin.example) for kin in _families)]
    return sorted(metrics, key=lambda metric: (metric.needs != "labels", not metric.averages))


def all_names() -> list[str]:
    return [name for base in catalogue() for name in (base.name, *(f"{base.name}_{how}" for how in base.averages))]
