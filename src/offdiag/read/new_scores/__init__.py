"""Applies a fitted calibration to scores that come with no truth: arrays, series, frames and files."""

from __future__ import annotations

from typing import Any

import numpy as np

from offdiag.errors import InputError, quoted
from offdiag.inputs.batch import ONLY_MODEL
from offdiag.inputs.containers import as_numbers, library_of, named_columns, unwrap
from offdiag.read.formats.paths import model_files
from offdiag.read.new_scores.matching import Wanted, check_lone_name
from offdiag.read.new_scores.tables import in_frame, recalibrated
from offdiag.read.new_scores.values import WHAT, mapped
from offdiag.read.reading import Reading


def refuse_lazy(scores: Any) -> None:
    library = library_of(scores).lstrip("_")
    if library in ("dask", "pyspark", "duckdb") or (library, type(scores).__name__) == ("polars", "LazyFrame"):
        raise InputError(f"The scores are a lazy {library} table. Collect it, or apply this to each of its parts.")


def applied(scores: Any, wanted: Wanted, columns: Any) -> Any:
    refuse_lazy(scores)
    library = library_of(scores)
    if files := model_files(scores, [ONLY_MODEL], None):
        with recalibrated(files, wanted, columns, Reading()) as result:
            order = wanted.map.classes if wanted.labels is None else wanted.order()
            found = [result.by_class[label] for label in order or [None]]
            return found[0] if wanted.lone else np.column_stack(found)
    if named_columns(scores) is not None:
        table = scores.struct.unnest() if library == "polars" and hasattr(scores, "dtype") else scores
        with recalibrated(table, wanted, columns, Reading()) as result:
            return in_frame(table, result)
    if columns is not None:
        raise InputError(f"columns is {quoted(columns)}, but these scores have no named columns. Drop it.")
    values = as_numbers(unwrap(scores, WHAT), WHAT)
    if values.shape == (0,) and not wanted.lone:
        values = values.reshape(0, len(wanted.map.classes))
    is_series = library in ("pandas", "polars") and hasattr(scores, "name") and values.ndim == 1
    check_lone_name(scores.name if is_series else None, wanted, "rename it")
    probabilities = mapped(values, wanted)
    if is_series and library == "pandas":
        return type(scores)(probabilities, index=scores.index, name=scores.name)
    if is_series:
        return type(scores)(scores.name, probabilities)
    return probabilities[:, None] if getattr(scores, "ndim", 1) > probabilities.ndim else probabilities
