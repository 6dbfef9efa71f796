"""The three forms in which a batch waits on its device, and the choice among them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import torch

from offdiag.errors import InputError
from offdiag.inputs.batch import Batch, Outputs
from offdiag.inputs.mask_shapes import are_masks
from offdiag.inputs.options import Options
from offdiag.read import Counted
from offdiag.read.device.cells import count_cells
from offdiag.read.device.mask_layout import hold_masks
from offdiag.read.device.masks import HeldMasks
from offdiag.read.device.tensors import INTEGERS, CannotCopyError, as_tensor, bytes_in, copied, tensors_in
from offdiag.read.masks import names_score_metric

# A larger batch that must cross whole does so at once. Beside that copy, the wait is small.
LARGEST_COPY = 64 << 20


@dataclass(frozen=True)
class HeldRows:
    """A batch of which the host needs every row."""

    batch: Batch

    @property
    def tensors(self) -> list[Any]:
        return list(tensors_in(self.batch))

    def count(self, count: Callable[[Batch], Counted], options: Options) -> Counted:
        return count(self.batch)


@dataclass(frozen=True)
class HeldLabels:
    """Integer labels and nothing else: the truth, and then each model's predictions."""

    models: tuple[str, ...]
    tensors: list[Any]

    @property
    def form(self) -> tuple[Any, ...]:
        """Batches of one form can be joined."""
        return self.models, *((column.dtype, column.device) for column in self.tensors)

    @classmethod
    def joined(cls, batches: Sequence[HeldLabels]) -> HeldLabels:
        columns = zip(*(batch.tensors for batch in batches), strict=True)
        return cls(batches[0].models, [torch.cat(parts) for parts in columns])

    def count(self, count: Callable[[Batch], Counted], options: Options) -> Counted:
        rows = self._batch(self.tensors)
        # A refusal may name a row, so it is made again from the rows.
        with suppress(InputError):
            if cells := count_cells(self.tensors):
                return replace(count(self._batch(*cells)), source=lambda: [rows])
        return count(rows)

    def _batch(self, columns: Sequence[Any], counts: Any = None) -> Batch:
        return Batch(columns[0], dict(zip(self.models, map(Outputs, columns[1:]), strict=True)), counts=counts)


Held = HeldRows | HeldLabels | HeldMasks


def hold(batch: Batch, options: Options, *, streaming: bool, needs_scores: bool = False) -> Held | None:
    """None if the batch must go to the host now. With `streaming`, this never waits for the device."""
    try:
        if are_masks(batch.truth):
            needs_scores = needs_scores or names_score_metric(options)
            if masks := hold_masks(batch, options, streaming=streaming, needs_scores=needs_scores):
                return masks
        if labels := _hold_labels(batch, options):
            return labels
        return HeldRows(copied(batch)) if streaming and bytes_in(tensors_in(batch)) <= LARGEST_COPY else None
    except CannotCopyError:
        return None


def _hold_labels(batch: Batch, options: Options) -> HeldLabels | None:
    others = (value for name, value in vars(batch).items() if name not in ("truth", "models"))
    if any(value is not None and value is not False for value in others) or options.task in ("multilabel", "spans"):
        return None
    if any(outputs.kind for outputs in batch.models.values()):
        return None
    columns = [as_tensor(column) for column in (batch.truth, *(x.pred for x in batch.models.values()))]
    if any(x is None or x.ndim != 1 or x.dtype not in INTEGERS or len(x) != len(columns[0]) for x in columns):
        return None
    return HeldLabels(tuple(batch.models), [column.clone() for column in columns])
