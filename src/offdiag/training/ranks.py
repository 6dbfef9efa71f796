"""Counts each row once across the processes of `torch.distributed`. torch is imported only when in use."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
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


def on_every_rank(action: Callable[[], object], group: Any = None) -> None:
    """Any rank's refusal is raised on all, so that the others do not wait for a rank that has stopped."""
    refusal = None
    try:
        action()
    except InputError as error:
        refusal = f"On rank {rank()}: {error}" if rank() else str(error)
    if refusals := [found for found in gathered(refusal, group) if found]:
        raise InputError("\n".join(refusals))


def on_first_rank(action: Callable[[], None]) -> None:
    on_every_rank(action if rank() == 0 else lambda: None)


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
    # Reading it brings up any batch that was refused on a GPU.
    on_every_rank(lambda: tally.n, group)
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
        A DataLoader that makes its own batches. One whose drop_last loses rows is refused.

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
    padded = padded_batch(loader)
    return ((batch, slice(-1 if at == padded else None)) for at, batch in enumerate(loader))


def require_every_row(loader: Any) -> None:
    """Refuse a loader whose drop_last loses rows. Every rank has as many rows, so all decide alike."""
    batches = getattr(loader, "batch_sampler", None)
    sampler: Any = getattr(batches, "sampler", None)
    if batches is None or not hasattr(sampler, "__len__"):
        return
    shares_out = hasattr(sampler, "num_replicas") and hasattr(sampler, "dataset")
    if shares_out and getattr(sampler, "drop_last", False) and len(sampler.dataset) % sampler.num_replicas:
        raise _drops_rows(type(sampler).__name__)
    if getattr(batches, "drop_last", False) and len(sampler) % batches.batch_size:
        raise _drops_rows("DataLoader")


def _drops_rows(culprit: str) -> InputError:
    return InputError(
        f"{culprit}(drop_last=True) leaves out the last rows, so only a part would be scored. Give it drop_last=False."
    )


def padded_batch(loader: Any) -> int | None:
    """The batch that ends in a repeated row. A rank has at most one such row, and it comes last."""
    from torch.utils.data import BatchSampler, DataLoader, DistributedSampler, RandomSampler, SequentialSampler

    if not isinstance(loader, DataLoader) or type(batches := loader.batch_sampler) is not BatchSampler:
        raise InputError("unpadded needs a DataLoader that makes its own batches: give it batch_size=.")
    sampler: Any = batches.sampler
    require_every_row(loader)
    if isinstance(sampler, RandomSampler) and (sampler.replacement or len(sampler) != len(sampler.data_source)):
        raise InputError("This RandomSampler does not give each row once. Drop its replacement= and num_samples=.")
    if isinstance(sampler, SequentialSampler | RandomSampler) and world_size() == 1:
        return None
    # Lightning's wrapper shares out another sampler's rows in the same way.
    is_wrapper = type(sampler).__name__ == "DistributedSamplerWrapper"
    if type(sampler).__iter__ is not DistributedSampler.__iter__ and not is_wrapper:
        raise InputError(
            f"The loader samples with {type(sampler).__name__}, so it is unclear which rows other ranks also "
            f"get. Give it sampler=DistributedSampler(dataset)."
        )
    if not getattr(loader, "in_order", True):
        raise InputError("With in_order=False the repeated row could be in any batch. Drop that option.")
    last = len(sampler) - 1
    padded = sampler.rank + last * sampler.num_replicas >= len(sampler.dataset)
    return int(last // batches.batch_size) if padded else None
