"""A report's chosen metrics as named numbers, for histories, learning curves and experiment trackers."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from offdiag.intervals.estimate import Estimate
from offdiag.metrics import lookup

if TYPE_CHECKING:
    from offdiag.results.report import Report

# MLflow takes 250 characters, which must hold a split, a metric and a class.
LONGEST_PART = 70


def readings(report: Report) -> dict[str, Estimate]:
    """The headline. A per-class metric in `metrics` gives its macro average, and "recall[cat]" for each class."""
    found, by_class = {}, {}
    for name in report._sample.options.metrics or report.headline:
        if name in report.headline:
            found[name] = report.headline[name]
        else:
            found[f"{name}_macro"] = report[f"{name}_macro"]
            for label, shown in zip(report.labels, report.names, strict=True):
                by_class[f"{name}[{shown}]"] = report[name, label]
    return found | by_class


def is_loss(reading: str) -> bool:
    return not lookup(reading.partition("[")[0]).higher_is_better


def columns(metrics: Mapping[str, Estimate], *, intervals: bool = True) -> dict[str, float]:
    return {
        name + suffix: float(number)
        for name, x in metrics.items()
        for suffix, number in [("", x.value), *[("_low", x.low), ("_high", x.high)] * intervals]
    }


def flat(splits: Mapping[str, Mapping[str, Estimate]], *, intervals: bool) -> dict[str, float]:
    """Keys such as "validation/recall/cat", in the characters that MLflow, W&B and TensorBoard all accept."""
    numbers: dict[str, float] = {}
    for split, metrics in splits.items():
        for name, estimate in metrics.items():
            metric, per_class, label = name.partition("[")
            parts = [*filter(None, [split]), metric, *[label[:-1]] * bool(per_class)]
            key = "/".join(re.sub(r"[^\w.-]|^\.|\.$", "_", part[:LONGEST_PART]) or "_" for part in parts)
            # The classes "<5" and ">5" must not overwrite each other.
            while (own := columns({key: estimate}, intervals=intervals)).keys() & numbers.keys():
                key += "_"
            numbers |= own
    return numbers
