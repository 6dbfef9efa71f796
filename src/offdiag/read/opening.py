"""Makes a source of whatever is given as `data`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from importlib import import_module
from typing import Any

from offdiag.errors import InputError, option
from offdiag.inputs.containers import library_of, named_columns
from offdiag.read.binding import label_fields, score_fields
from offdiag.read.engines.memory import Memory
from offdiag.read.fields import names_in, one_column
from offdiag.read.formats.paths import ModelFiles
from offdiag.read.reading import Reading, Request
from offdiag.read.source import Inputs, Source

# By the type's package and name, so that no library is imported to ask.
_ENGINES = {
    ("duckdb", "DuckDBPyRelation"): ("duckdb_relation", "DuckDB"),
    ("polars", "LazyFrame"): ("polars_frame", "Polars"),
    ("pyspark", "DataFrame"): ("spark_frame", "Spark"),
    ("dask", "DataFrame"): ("dask_frame", "Dask"),
}
_FOR_ANY_SOURCE = ("label_separator", "ignore_case")


def refuse_file_options(reading: Reading) -> None:
    for field in fields(reading):
        if field.name not in _FOR_ANY_SOURCE and getattr(reading, field.name) is not field.default:
            raise InputError(f"{option(field.name)} is for reading files, and no path is given as data=.")


@contextmanager
def opened(data: Any, request: Request) -> Iterator[Inputs]:
    if isinstance(data, ModelFiles):
        with _opened_files(data, request) as inputs:
            yield inputs
        return
    refuse_file_options(request.reading)
    source = _frame_source(data)
    ids = one_column(request.given.id, source.datasets, "id")
    yield Inputs(source, dict.fromkeys(request.given.models, source.datasets[0]), ids=[ids] if ids else [])


def _frame_source(data: Any) -> Source:
    library, kind = library_of(data).lstrip("_"), type(data).__name__
    # The pandas API on Spark also calls its class DataFrame.
    if (library, kind) in _ENGINES and (library != "pyspark" or hasattr(type(data), "mapInArrow")):
        module, engine = _ENGINES[library, kind]
        source: Source = getattr(import_module(f"offdiag.read.engines.{module}"), engine)(data)
        return source
    if (columns := named_columns(data)) is None:
        raise InputError(
            f"data is a {library} {kind}. It takes a path, a dict of columns, a pandas, Polars, Dask or Spark SQL "
            "data frame, an Arrow table or a DuckDB relation."
        )
    return Memory(columns)


@contextmanager
def _opened_files(paths: ModelFiles, request: Request) -> Iterator[Inputs]:
    from offdiag.read.engines.files import Files
    from offdiag.read.engines.pairing import pair
    from offdiag.read.formats.opening import open_file, reading_errors
    from offdiag.read.workspace import Workspace

    given, reading = request.given, request.reading
    others = [*label_fields(given), *score_fields(given), given.sample_weight, given.counts, given.by, given.cluster]
    named, wanted = _names(others), _names([*others, given.id])
    with Workspace() as space:
        files = {shards: open_file(shards, reading, wanted, space) for shards in paths.distinct()}
        for name, kind in (("separator", "delimited text"), ("header", "text or a workbook"), ("sheet", "a workbook")):
            if getattr(reading, name) is not None and not any(name in file.options for file in files.values()):
                raise InputError(f"{option(name)} is for {kind}, and no file is that.")
        with reading_errors(" or ".join(file.name for file in files.values())):
            pairing = pair(list(files.values()), given.id, space, row_order=reading.row_order, named=named)
            models = {name: files[shards] for name, shards in paths.models.items()}
            yield Inputs(Files(pairing, space), models, files[paths.truth] if paths.truth else None, pairing.ids)
        paths.check_unchanged("while it was read")


def _names(fields: list[Any]) -> set[str]:
    """Every column name that the user gave."""
    names = {str(name) for field in fields for name in names_in(field, "an option")}
    return names | {part for name in names for part in name.split(",")}
