"""The rows, a block at a time, with their losses and their features. Each pass sums something over the blocks."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO, Any, Protocol, Self, TypeVar

import numpy as np

from offdiag.arrays import Array, share
from offdiag.diagnosis.losses import Loss
from offdiag.diagnosis.values import Values
from offdiag.errors import InputError
from offdiag.inputs.batch import Batch
from offdiag.inputs.coding import encode, positions
from offdiag.inputs.label_sets import LabelSets
from offdiag.lazy import cached_property
from offdiag.read.formats.paths import ModelFiles
from offdiag.results.report import Report, RowSource
from offdiag.results.rereading import CHANGED, Chunk, chunks_of, fingerprints, reread
from offdiag.tally.sample import Sample

# Between the passes, blocks of rows that are in memory are kept up to so many cells, and those of a file up to so
# many bytes. Past that, the first are made anew and the second go to a scratch file.
MOST_CELLS_KEPT = 25_000_000
MOST_BYTES_KEPT = 100_000_000
# The classes past the commonest so many are one class, when a segment's mix of classes is judged.
MOST_STRATA = 1_000


class Summary(Protocol):
    """What a pass gathers. Summaries add up alike in any order."""

    @property
    def rows(self) -> int: ...

    def __add__(self, other: Self) -> Self: ...


Gathered = TypeVar("Gathered", bound=Summary)


@dataclass(frozen=True)
class Block:
    # The truth and the models' outputs, which only the first pass needs.
    chunk: Chunk | None
    columns: Mapping[str, Values]
    loss: Array
    # How much each row bears on the metric: 0 for a negative row, in recall. None if all bear alike.
    bearing: Array | None
    # "count", "weight" and "square", as a table has them.
    amounts: Mapping[str, Array]
    stratum: Array
    cluster: Array | None

    @cached_property
    def count(self) -> Array:
        return self.amounts.get("count", np.ones(len(self.loss), np.int64))

    @cached_property
    def rows(self) -> int:
        return int(self.count.sum())

    @cached_property
    def weight(self) -> Array:
        mass = self.amounts.get("weight", self.count).astype(float)
        return mass if self.bearing is None else mass * self.bearing

    @cached_property
    def sums(self) -> Array:
        """Three rows: each entry's weight, its weighted loss, and its rows' squared weights."""
        square = self.amounts.get("square", self.count) * (1.0 if self.bearing is None else self.bearing**2)
        return np.array([self.weight, self.weight * self.loss, square])


@dataclass(frozen=True)
class _Maker:
    """It holds no counts, so that it can be sent to a cluster's workers."""

    sample: Sample
    loss: Loss
    # For each class, its stratum; and what `prevalence` multiplies its rows' weights by.
    strata: Array
    factors: Array | None

    def __call__(self, chunk: Chunk) -> Block:
        columns = {name: Values.of(column, name) for name, column in chunk.shown.items()}
        columns = {name: own if len(own) == len(chunk.kept) else own.take(chunk.kept) for name, own in columns.items()}
        amounts, cluster = dict(chunk.amounts), None
        if self.factors is not None:
            factors = self.factors[np.asarray(chunk.truth)]
            mass = amounts.get("weight", amounts.get("count", 1.0))
            amounts |= {"weight": mass * factors, "square": amounts.get("square", mass) * factors**2}
        if chunk.cluster is not None:
            coded, known = encode(chunk.cluster, "cluster"), self.sample.state.vocab["cluster"]
            cluster = positions(coded.values, known)[coded.codes[chunk.kept]]
        return Block(chunk, columns, *self.loss.of_rows(self.sample, chunk), amounts, self._stratum(chunk), cluster)

    def _stratum(self, chunk: Chunk) -> Array:
        """A row's true class. If it has several labels, the rarest; and 0 if none."""
        if not isinstance(chunk.truth, LabelSets):
            return np.asarray(self.strata[chunk.truth])
        rarest = np.zeros(len(chunk.truth), np.intp)
        np.maximum.at(rarest, chunk.truth.owners(), self.strata[chunk.truth.members])
        return rarest

    def gather(self, summarise: Callable[[Block], Gathered], batch: Batch) -> Gathered | None:
        return added(summarise(self(chunk)) for chunk in chunks_of(batch, self.sample))


def added(summaries: Iterable[Gathered | None]) -> Gathered | None:
    parts = (summary for summary in summaries if summary is not None)
    first, second = next(parts, None), next(parts, None)
    if first is None or second is None:
        return first
    # A new summary, which may then be added to in place.
    total = first + second
    for part in parts:
        total += part
    return total


class Blocks:
    def __init__(self, report: Report, sample: Sample, source: RowSource, columns: int, loss: Loss) -> None:
        """`sample` has the models to search on, and `source` shows so many `columns` of features."""
        self._fit_in_memory = sample.state.n * (columns + 3) <= MOST_CELLS_KEPT
        self.sample, self.loss, self._source = sample, loss, source
        support, cells = report._analysis.cells.counts.support, sample.raw("cells")
        strata = (np.argsort(-support, kind="stable").argsort() + 1).clip(max=MOST_STRATA)
        self.strata, factors = int(strata.max()) + 1, None
        if sample.options.prevalence:
            factors = share(support, np.bincount(cells.keys["truth"], cells.mass, len(support)))
        no_counts = Sample(replace(sample.state, tables={}, ids=None), sample.classes, sample.options, sample.models)
        self._make, self._scratch = _Maker(no_counts, loss, strata, factors), ExitStack()
        self._replay: Callable[[], Iterable[Block]] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._scratch.close()

    def gather(self, summarise: Callable[[Block], Gathered]) -> Gathered:
        """One pass. On a cluster, only the summaries leave the workers."""
        source: Any = self._source
        if getattr(source, "remote", False):
            total = source.fold(partial(self._make.gather, summarise), added)
        else:
            total = added(map(summarise, self._replay() if self._replay else self._read()))
        if total is None or total.rows != self.sample.state.n:
            raise InputError(CHANGED)
        return total  # type: ignore[no-any-return]

    def _read(self) -> Iterator[Block]:
        """Files are parsed only once. Rows that are in memory anyway are cheap to go through again."""
        kept, from_files = list[Block](), isinstance(getattr(self._source, "data", None), ModelFiles)
        spill = self._scratch.enter_context(SpooledTemporaryFile(MOST_BYTES_KEPT)) if from_files else None  # noqa: SIM115
        for block in map(self._make, reread(self.sample, self._source)):
            yield block
            if spill:
                pickle.dump(replace(block, chunk=None), spill, pickle.HIGHEST_PROTOCOL)
            elif self._fit_in_memory:
                kept.append(replace(block, chunk=None))
        self._replay = partial(_unspilt, spill) if spill else kept.copy if kept else None


def _unspilt(spill: IO[bytes]) -> Iterator[Block]:
    spill.seek(0)
    with suppress(EOFError):
        while True:
            yield pickle.load(spill)


def row_fingerprints(block: Block) -> Array:
    """A number for each row that follows from all that is known of it, and is spread evenly."""
    chunk, total = block.chunk, np.zeros(len(block.loss), np.uint64)
    assert chunk is not None
    for at, values in enumerate(block.columns.values(), 1):
        total += values.fingerprints() * np.uint64(pow(0x9E3779B97F4A7C15, at, 2**64))
    return fingerprints([total, chunk.truth, *chunk.preds.values(), *chunk.scores.values()])
