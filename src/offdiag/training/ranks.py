"""Counts each row once across the processes of `torch.distributed`. torch is imported only when in use."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from functools import reduce
from operator import add
from typing import TYPE_CHECKING, Any, TypeVar

from offdiag.api.signatures import public
from offdiag.api.tally import ComparisonTally, Tally
from offdiag.errors import InputError

if TYPE_CHECKING:
    from torch.distributed import ProcessGroup
    from torch.utils.data import DataLoader

AnyTally = TypeVar("AnyTally", Tally, ComparisonTally)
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


@public
def merge_ranks(tally: AnyTally, group: ProcessGroup | None = None) -> AnyTally:
    """Add up a tally over all ranks. Each rank must call this.

    Parameters
    ----------
    tally
        This rank's counts.
    group
        The ranks to add up, if not all.

    Returns
    -------
    Tally or ComparisonTally
        The whole, on every rank.

    Examples
    --------
    >>> od.merge_ranks(od.Tally().update([0, 1], [0, 1]))
    Tally(2 rows)
    """
    return spelt(reduce(add, gathered(tally, group)), tally._options.metrics)


def spelt(tally: AnyTally, metrics: tuple[str, ...] | None) -> AnyTally:
    """A tally that has passed between ranks, with its metrics named as the user typed them. Pickles hold no aliases."""
    tally._options = tally._options.changed(metrics=metrics or None)
    return tally


@public
def unpadded(loader: DataLoader[Any]) -> Iterator[tuple[Any, slice]]:
    """Say which rows of each batch to count. DistributedSampler repeats some, to keep the ranks in step.

    Parameters
    ----------
    loader
        A DataLoader that makes its own batches.

    Returns
    -------
    iterator of (batch, slice)
        Each whole batch, with a slice that leaves out the repeated row.

    Examples
    --------
    >>> from torch.utils.data import DataLoader
    >>> [batch[keep].tolist() for batch, keep in od.unpadded(DataLoader(range(3), batch_size=2))]
    [[0, 1], [2]]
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
