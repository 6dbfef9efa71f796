"""Spark SQL data frames. Labels are grouped in the JVM; scores are counted by the executors' Python."""

from __future__ import annotations

import pickle
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

from pyspark.errors import PythonException
from pyspark.sql.functions import col, when
from pyspark.sql.types import BooleanType, DateType, NumericType, StringType, TimestampType

from offdiag.errors import InputError
from offdiag.read.engines.group_by import Frame
from offdiag.read.engines.lazy import LazySource
from offdiag.read.source import Chunk, Count, FrameSource, Merger, Storage, position

try:
    import pyarrow as pa
except ImportError as error:
    raise ImportError("Spark data frames need pyarrow: pip install 'offdiag[spark]'.") from error

# However many partitions there are, at most so many states come to the driver.
STATES = 8
PACKED = "state binary"
NOT_ON_EXECUTORS = (
    "Scores are counted on the Spark executors, which cannot import offdiag. Install the same version there: "
    "pip install 'offdiag[spark]'."
)


class Spark(LazySource, FrameSource):
    engine = "Spark"
    remote = True

    def __init__(self, data: Any) -> None:
        if data.isStreaming:
            raise InputError("data is a Spark stream, which has no end. Update a Tally in foreachBatch.")
        self._data = data.toDF(*(f"c{at}" for at in range(len(data.columns))))
        super().__init__((field.name, _storage(field.dataType)) for field in data.schema.fields)

    def select(self, aliases: Sequence[str]) -> Any:
        fields = self._data.schema.fields
        return self._data.select(*(_plain(fields[position(each)]).alias(each) for each in aliases))

    def collect(self, frame: Frame) -> Chunk:
        return _columns(frame.to_native().toArrow())

    def chunks(self, aliases: Sequence[str], rows: int | None) -> Generator[Chunk]:
        # The driver holds one partition at a time.
        found = self.select(aliases)
        schema, rest = found.limit(0).toArrow().schema, found.toLocalIterator()
        while part := [row.asDict(recursive=True) for row in islice(rest, rows)]:
            yield _columns(pa.Table.from_pylist(part, schema))

    def fold(
        self, aliases: Sequence[str], rows: int | None, counter: Callable[[Chunk], Count], merged: Merger[Count]
    ) -> Count:
        # Spark sizes the batches itself, by spark.sql.execution.arrow.maxRecordsPerBatch.
        with warnings.catch_warnings():
            # PySpark warns about the version of pandas even here, where only Arrow is used.
            warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
            counted = self.select(aliases).mapInArrow(partial(_count_partition, counter, merged), PACKED)
            few = counted.repartition(STATES).mapInArrow(partial(_merge_partition, merged), PACKED)
        try:
            packed = few.toArrow()
        except PythonException as error:
            if "No module named 'offdiag" in str(error):
                raise ImportError(NOT_ON_EXECUTORS) from error
            raise
        return merged(_unpacked(packed.to_batches()))


def _storage(kind: Any) -> Storage:
    """Any unusual type counts as a list, so that it is fetched only if it is used."""
    usual = isinstance(kind, StringType | BooleanType | DateType | TimestampType)
    return "number" if isinstance(kind, NumericType) else "typed" if usual else "list"


def _plain(field: Any) -> Any:
    """Text without a collation that would merge labels, and Spark ML's vectors, dense or sparse, as arrays."""
    column = col(field.name)
    if isinstance(field.dataType, StringType):
        return column.cast(StringType())
    if type(field.dataType).__name__ != "VectorUDT":
        return column
    from pyspark.ml.functions import vector_to_array

    return when(column.isNotNull(), vector_to_array(column))


def _columns(table: Any) -> Chunk:
    return dict(zip(table.column_names, table.columns, strict=True))


def _count_partition(counter: Callable[[Chunk], Count], merged: Merger[Count], batches: Iterable[Any]) -> Iterator[Any]:
    yield _packed(merged, (counter(_columns(batch)) for batch in batches))


def _merge_partition(merged: Merger[Count], batches: Iterable[Any]) -> Iterator[Any]:
    yield _packed(merged, _unpacked(batches))


def _packed(merged: Merger[Count], counts: Iterable[Count]) -> Any:
    """A refusal travels as a value, or Spark would retry the task and bury the message in a Java trace."""
    try:
        outcome: Count | InputError = merged(counts)
    except InputError as error:
        outcome = error
    return pa.record_batch({"state": [pickle.dumps(outcome)]})


def _unpacked(batches: Iterable[Any]) -> Iterator[Any]:
    for batch in batches:
        for outcome in map(pickle.loads, batch.column(0).to_pylist()):
            if isinstance(outcome, InputError):
                raise outcome
            yield outcome
