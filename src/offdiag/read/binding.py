"""Ties a plan's roles to a source's columns by their aliases, and turns chunks of those into batches."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from offdiag.arrays import Label
from offdiag.inputs.batch import Batch
from offdiag.read.source import Chunk

# One column's alias; the alias of each of several, by its class or name; or those of several in order.
Aliases = str | dict[Any, str] | tuple[str, ...] | None
EXTRAS = ("sample_weight", "counts", "by", "cluster", "id", "show", "run", "model", "judge")


def aliases_in(*fields: Aliases) -> list[str]:
    """Each column of the fields, once."""
    groups = ([x] if isinstance(x, str) else x.values() if isinstance(x, dict) else x for x in fields if x)
    return list(dict.fromkeys(alias for group in groups for alias in group))


def label_fields(batch: Batch) -> list[Any]:
    return [batch.truth, *(outputs.pred for outputs in batch.models.values())]


def score_fields(batch: Batch) -> list[Any]:
    return [outputs.scores for outputs in batch.models.values() if outputs.kind]


def mapped(batch: Batch, change: Callable[[str, Any], Any]) -> Batch:
    """The batch with each field that is given changed. `change` is told what messages call the field."""

    def changed(what: str, value: Any) -> Any:
        return None if value is None else change(what, value)

    models = {}
    for name, outputs in batch.models.items():
        pred = changed(batch.called("y_pred", name), outputs.pred)
        scores = changed(batch.called(outputs.kind or "", name), outputs.scores)
        models[name] = replace(outputs, pred=pred, scores=scores)
    extras = {what: changed(what, getattr(batch, what)) for what in EXTRAS}
    return Batch(changed("y_true", batch.truth), models, marked=batch.marked, **extras)


@dataclass(frozen=True)
class Binding:
    """It holds no source, so that it can be sent to a cluster's workers."""

    # Its fields hold aliases.
    named: Batch
    # What turns a column's cells into values, for those that need it.
    readers: Mapping[str, Callable[[Any], Any]] = field(default_factory=dict)
    # Spells the names of indicator columns as the labels that they stand for.
    label_of: Callable[[Label], Label] | None = None

    @property
    def aliases(self) -> list[str]:
        extras = (getattr(self.named, what) for what in EXTRAS)
        return aliases_in(*label_fields(self.named), *score_fields(self.named), *extras)

    def without(self, *extras: str) -> Binding:
        return replace(self, named=replace(self.named, **dict.fromkeys(extras)))  # type: ignore[arg-type]

    def values(self, chunk: Chunk, aliases: Aliases, *, are_labels: bool = False) -> Any:
        if isinstance(aliases, str):
            return self.readers[aliases](chunk[aliases]) if aliases in self.readers else chunk[aliases]
        if isinstance(aliases, dict):
            spelt = self.label_of if are_labels and self.label_of else lambda key: key
            return type(aliases)((spelt(key), self.values(chunk, alias)) for key, alias in aliases.items())
        return aliases and np.stack([np.asarray(self.values(chunk, alias)) for alias in aliases], axis=1)

    def __call__(self, chunk: Chunk) -> Batch:
        return mapped(self.named, lambda what, aliases: self.values(chunk, aliases, are_labels=what.startswith("y_")))
