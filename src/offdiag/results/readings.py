"""A report's chosen metrics as named numbers, for histories, learning curves and experiment trackers."""

from __future__ import annotations

import re
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence

from offdiag.intervals.estimate import Estimate
from offdiag.metrics import lookup, main_name
from offdiag.results.lookup import Measured

# MLflow takes 250 characters, which must hold a split, a metric and a class, each with a checksum.
LONGEST_PART = 70


def readings(result: Measured) -> dict[str, Estimate]:
    """The headline. A per-class metric in `metrics` gives its macro average, and "recall[cat]" for each class."""
    found, by_class, classes = {}, {}, result._sample.classes
    for name in result._sample.options.metrics or result.headline:
        if name in result.headline:
            found[name] = result.headline[name]
        else:
            found[f"{name}_macro"] = result[f"{name}_macro"]
            for at in range(classes.real):
                by_class[f"{name}[{classes.name(at)}]"] = result[name, classes.label(at)]
    return found | by_class


def by_main_name(metrics: Mapping[str, Estimate]) -> dict[str, Estimate]:
    return {main_name(name): estimate for name, estimate in metrics.items()}


def as_typed(recorded: Mapping[str, Estimate], typed: Sequence[str]) -> dict[str, Estimate]:
    """Readings that are kept by main name, under the names in `typed` that asked for them."""
    found = {}
    for reading, estimate in recorded.items():
        stem, bracket, label = reading.partition("[")
        itself = [name for name in typed if main_name(name) == stem]
        as_average = [f"{name}_macro" for name in typed if f"{main_name(name)}_macro" == stem]
        for name in itself or as_average or [stem]:
            found[name + bracket + label] = estimate
    return found


def as_named_in(recorded: Collection[str], name: str) -> str:
    """What `name` means among readings kept by main name. One of those that looks like an alias is a user's own."""
    return name if name in recorded or not isinstance(name, str) else main_name(name)


def has_direction(reading: str) -> bool:
    return lookup(reading.partition("[")[0]).has_direction


def is_loss(reading: str) -> bool:
    return not lookup(reading.partition("[")[0]).higher_is_better


def columns(metrics: Mapping[str, Estimate], *, intervals: bool = True) -> dict[str, float]:
    numbers = {}
    for name, x in metrics.items():
        numbers[name] = float(x.value)
        if intervals:
            numbers |= {f"{name}_low": float(x.low), f"{name}_high": float(x.high)}
    return numbers


def flat(splits: Mapping[str, Mapping[str, Estimate]], *, intervals: bool) -> dict[str, float]:
    """Keys such as "validation/recall/cat", in the characters that MLflow, W&B and TensorBoard all accept."""
    keyed = {key_of(split, name): x for split, metrics in splits.items() for name, x in metrics.items()}
    return columns(keyed, intervals=intervals)


def key_of(split: str, reading: str) -> str:
    metric, per_class, label = reading.partition("[")
    parts = [*filter(None, [split, metric]), *([label[:-1]] if per_class else [])]
    return "/".join(map(_key_part, parts))


def _key_part(name: str) -> str:
    """A name that must be changed gains a checksum, so that "<5" and ">5" differ whichever of them an epoch has."""
    safe = re.sub(r"[^\w.-]|^\.|\.$", "_", name[:LONGEST_PART])
    # The class "risk_low" would be taken for the lower limit of the class "risk".
    if safe == name and name and not name.endswith(("_low", "_high")):
        return name
    return f"{safe}-{zlib.crc32(name.encode(errors='backslashreplace')):08x}"


def losses_by_key(split: str, metrics: Iterable[str]) -> dict[str, bool]:
    """For each key that `flat` can give, whether lower is better."""
    return {key_of(split, name) + limit: is_loss(name) for name in metrics for limit in ("", "_low", "_high")}
