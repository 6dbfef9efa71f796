"""Counts each row once across the processes of `torch.distributed`. torch is imported only when in use."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from functools import reduce
from operator import add
from typing import Any, TypeVar

from offdiag.api.tally import ComparisonTally, Tally
from offdiag.errors import InputError

Counter = TypeVar("Counter", Tally, ComparisonTally)
Value = TypeVar("Value")


def _running() -> Any:
    """torch.distributed, if its process group has been started."""
    module = sys.modules.get("torch.distributed")
    return module if module and module.is_available() and module.is_initialized() else None


def world_size() -> int:
    return int(_running().get_world_size()) if _running() else 1


def rank() -> int:
    return int(_running().get_rank()) if _running() else 0


def gathered(value: Value, group: Any = None) -> list[Value]:
    """Every rank's value, in rank order."""
    if not (distributed := _running()):
        return [value]
    values = [value] * distributed.get_world_size(group)
    distributed.all_gather_object(values, value, group)
    return values


def merge_ranks(tally: Counter, group: Any = None) -> Counter:
    """The sum of every rank's tally. Each rank must call this, and each gets the whole."""
    return reduce(add, gathered(tally, group))


def unpadded(loader: Any) -> Iterator[tuple[Any, slice]]:
    """Each batch of a DataLoader, with the slice of its rows to count.

    DistributedSampler repeats rows so that all ranks run the same number of steps. The batches keep those
    rows, so that the ranks stay in step, and the slice leaves them out.
    """
    padded_batch = _padded_batch(loader)
    return ((batch, slice(-1 if at == padded_batch else None)) for at, batch in enumerate(loader))


def _padded_batch(loader: Any) -> int | None:
    """The batch that ends in a repeated row. A rank has at most one such row, and it comes last."""
    from torch.utils.data import BatchSampler, DataLoader, DistributedSampler, RandomSampler, SequentialSampler

    if not isinstance(loader, DataLoader) or type(batches := loader.batch_sampler) is not BatchSampler:
        raise InputError("unpadded needs a DataLoader that makes its own batches: give it batch_size=.")
    sampler: Any = batches.sampler
    if isinstance(sampler, SequentialSampler | RandomSampler) and world_size() == 1:
        return None
    if type(sampler).__iter__ is not DistributedSampler.__iter__:
        raise InputError(
            f"The loader samples with {type(sampler).__name__}, so it is unclear which rows other ranks also "
            f"get. Give it sampler=DistributedSampler(dataset)."
        )
    if not getattr(loader, "in_order", True):
        raise InputError("With in_order=False the repeated row could be in any batch. Drop that option.")
    last = len(sampler) - 1
    padded = sampler.rank + last * sampler.num_replicas >= len(sampler.dataset)
    # With drop_last, the loader may never reach that batch.
    return int(last // batches.batch_size) if padded else None
