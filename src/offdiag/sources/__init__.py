"""`data=`: the named columns of a data frame, in memory or in an engine that counts them where they live."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from offdiag.errors import InputError
from offdiag.inputs.batch import Batch
from offdiag.inputs.containers import library_of, named_columns
from offdiag.inputs.options import Options
from offdiag.sources.naming import alias, bind, resolve
from offdiag.tally.counting import count
from offdiag.tally.state import State

if TYPE_CHECKING:
    from offdiag.sources.engine import Engine

__all__ = ["batches", "count_source"]


def count_source(data: Any, columns: Batch, options: Options, *, streaming: bool) -> State:
    """The state that `count` would give on the columns of `data` that `columns` names."""
    kind = _engine_for(data)
    if kind is None:
        return count(_in_memory(data, columns), options, streaming=streaming)
    from offdiag.sources.counting import count_in_engine

    return count_in_engine(kind(data, columns), options, streaming=streaming)


def batches(data: Any, columns: Batch) -> Iterator[Batch]:
    """The rows, in order. Those of a cluster are refused, since they never come to the driver."""
    kind = _engine_for(data)
    if kind is None:
        return iter([_in_memory(data, columns)])
    from offdiag.sources.partitions import row_batches

    return row_batches(kind(data, columns))


def _engine_for(data: Any) -> type[Engine] | None:
    """Tells by the type's name, so that no library is imported to ask."""
    match library_of(data).lstrip("_"), type(data).__name__:
        case "duckdb", "DuckDBPyRelation":
            from offdiag.sources.duckdb_engine import DuckDB

            return DuckDB
        case "polars", "LazyFrame":
            from offdiag.sources.polars_engine import Polars

            return Polars
        case "pyspark", "DataFrame" if hasattr(type(data), "mapInArrow"):
            from offdiag.sources.spark_engine import Spark

            return Spark
        case "dask", "DataFrame":
            from offdiag.sources.dask_engine import Dask

            return Dask
    return None


def _in_memory(data: Any, columns: Batch) -> Batch:
    frame = named_columns(data)
    if frame is None:
        raise InputError(
            f"data is a {library_of(data)} {type(data).__name__}. It takes a path, a dict of columns, a pandas, "
            f"Polars, Dask or Spark SQL data frame, an Arrow table or a DuckDB relation."
        )
    return bind(resolve(columns, list(frame)), {alias(at): each for at, each in enumerate(frame.values())})
