"""Counts PyTorch tensors on the GPU that holds them.

Holding a batch only queues work on the device. Counting it waits for the device, so a tally counts many at once.
"""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any

from offdiag.inputs.batch import Batch


def is_on_device(value: Any) -> bool:
    """Only CUDA, which includes ROCm. On MPS, `argmax` and `unique` have given wrong answers without an error."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor) and bool(value.is_cuda)


def uses_device(batch: Batch) -> bool:
    """Whether the truth, or something that a model said, is on a GPU."""
    if not hasattr(sys.modules.get("torch"), "Tensor"):
        return False
    said = (column for outputs in batch.models.values() for column in (outputs.pred, outputs.scores))
    return any(is_on_device(_first_part(column)) for column in (batch.truth, *said))


def _first_part(column: Any) -> Any:
    if isinstance(column, Mapping):
        return next(iter(column.values()), None)
    return column[0] if isinstance(column, list | tuple) and column else column
