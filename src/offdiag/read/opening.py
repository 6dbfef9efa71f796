"""Makes a source of whatever is given as `data`."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import fields
from importlib import import_module
from typing import Any

from offdiag.errors import InputError, called, option
from offdiag.inputs.batch import Batch, Outputs
from offdiag.inputs.containers import library_of, named_columns
from offdiag.inputs.options import Options
from offdiag.read.binding import EXTRAS, label_fields, score_fields
from offdiag.read.confusion import unpaired
from offdiag.read.engines.memory import Memory
from offdiag.read.fields import names_in, one_column
from offdiag.read.formats.file import Asked, File
from offdiag.read.formats.grid import check_not_matrix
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
_FOR_SOME_FILES = {
    "encoding": "text",
    "separator": "delimited text",
    "header": "a table of rows in delimited text or a workbook",
    "sheet": "a workbook",
    "records": "a JSON object",
    "skip_lines": "text or a workbook",
    "matrix": "a confusion matrix with a row and a column for each class",
    "log_score": "a log of lm-evaluation-harness or Inspect",
    "log_filter": "a log of lm-evaluation-harness",
}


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
    if not (request.streaming or _names_outputs(request.given)):
        check_not_matrix(source.datasets[0])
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
    others += [given.run, given.model, given.judge]
    named, wanted = _names(others), _names([*others, given.id])
    if reading.matrix is not None:
        _check_fits_matrix("The file", request)
    may_be_matrix = paths.truth is None and not _names_outputs(given)
    asked = Asked(reading, request.options, wanted, may_be_matrix, alone=len(paths.distinct()) == 1)
    with Workspace() as space:
        files = {shards: open_file(shards, asked, space) for shards in paths.distinct()}
        matrix = next((_matrix_roles(file, request) for file in files.values() if file.is_matrix), None)
        _check_options_used(files.values(), request)
        with reading_errors(" or ".join(file.name for file in files.values())):
            pairing = pair(
                list(files.values()),
                given.id,
                space,
                row_order=reading.row_order,
                named=named,
                partial=request.partial,
                first_repeats=given.repeats_ids,
                last_is_sparse=given.judge is not None and paths.truth is not None,
            )
            models = {name: files[shards] for name, shards in paths.models.items()}
            truth = files[paths.truth] if paths.truth else None
            yield Inputs(Files(pairing, space), models, truth, pairing.ids, matrix)
        paths.check_unchanged("while it was read")


def _check_options_used(files: Collection[File], request: Request) -> None:
    used = {name for file in files for name in file.options}
    if request.options_are_text and request.options != Options():
        # The command may have read the classes or their names from a file in this encoding.
        used.add("encoding")
    for name, kind in _FOR_SOME_FILES.items():
        if getattr(request.reading, name) is not None and name not in used:
            raise InputError(f"{option(name)} is for {kind}, and no file is that.")


def _names_outputs(given: Batch) -> bool:
    return any(outputs.pred is not None or outputs.kind for outputs in given.models.values())


def _matrix_roles(file: File, request: Request) -> Batch:
    _check_fits_matrix(file.name, request)
    truth, pred, amount = (column.name for column in file.columns)
    return Batch(truth, dict.fromkeys(request.given.models, Outputs(pred)), **{amount: amount})


def _check_fits_matrix(name: str, request: Request) -> None:
    """Refuse what needs the rows behind a confusion matrix."""
    given = request.given
    if len(given.models) > 1:
        raise unpaired(name)
    [outputs] = given.models.values()
    named = {"y_true": given.truth, "y_pred": outputs.pred, outputs.kind or "scores": outputs.scores}
    named |= {each: getattr(given, each) for each in EXTRAS}
    for each, value in (named | {"truth_file": request.reading.truth_file}).items():
        if value is not None:
            raise InputError(f"{name} is a confusion matrix, which has counts and no rows. Leave out {called(each)}.")


def _names(fields: list[Any]) -> set[str]:
    """Every column name that the user gave."""
    names = {str(name) for field in fields for name in names_in(field, "an option")}
    return names | {part for name in names for part in name.split(",")}
