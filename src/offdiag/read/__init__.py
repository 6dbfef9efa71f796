"""The one way in: arrays, data frames, files and engines all become counts here."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from offdiag.files.counting import Counted
from offdiag.inputs.batch import Batch
from offdiag.inputs.options import Options
from offdiag.read.reading import Reading
from offdiag.tally.counting import count

__all__ = ["Counted", "Reading", "count_rows", "files_by_model"]


def files_by_model(data: Any) -> dict[str, Any] | None:
    """Each model's path, if `data` maps the models' names to their files."""
    if isinstance(data, Mapping) and data and all(isinstance(path, str | os.PathLike) for path in data.values()):
        return {str(name): path for name, path in data.items()}
    return None


def count_rows(
    batch: Batch, data: Any, options: Options, reading: Reading, *, streaming: bool, needs_scores: bool = False
) -> Counted:
    """Count the batch's own columns, or the columns of `data` that it names."""
    if data is None:
        return Counted(count(batch, options, streaming=streaming), options, source=lambda: [batch])
    paths = data if isinstance(data, list | tuple) and data else [data]
    if files_by_model(data) or all(isinstance(path, str | os.PathLike) for path in paths):
        from offdiag import files

        how = files.Reading(**vars(reading), metrics=["roc_auc"] * needs_scores)
        by_model = files_by_model(data) or dict.fromkeys(batch.models, data)
        return files.count_files(by_model, batch, options, how, files.Workspace(), streaming=streaming)
    from offdiag.sources import batches, count_source

    state = count_source(data, batch, options, streaming=streaming)
    return Counted(state, options, source=lambda: batches(data, batch))
