"""The one way in: arrays, data frames, files and engines all become counts here."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from offdiag.inputs.assumptions import CLASSES_UNCHECKED, MAY_BE_TAGS, NEVER_JOINED
from offdiag.inputs.batch import Batch
from offdiag.inputs.coding import Unranked
from offdiag.inputs.containers import library_of
from offdiag.inputs.options import Options
from offdiag.inputs.spans.schemes import check_for_task
from offdiag.read.reading import Counted, Reading, Request
from offdiag.tally.counting import count
from offdiag.tally.score_misreadings import order_to_follow
from offdiag.tally.tag_misreadings import check_not_tag_lists, may_be_tags

__all__ = ["Counted", "Reading", "count_rows", "files_by_model"]

_NOTHING_SAID = Reading()


def files_by_model(data: Any) -> dict[str, Any] | None:
    """Each model's path, if `data` maps the models' names to their files."""
    if isinstance(data, Mapping) and data and all(isinstance(path, str | os.PathLike) for path in data.values()):
        return {str(name): path for name, path in data.items()}
    return None


def count_rows(
    batch: Batch,
    data: Any,
    options: Options,
    reading: Reading,
    *,
    streaming: bool,
    needs_scores: bool = False,
    options_are_text: bool = False,
    partial: bool = False,
) -> Counted:
    """Count the batch's own columns, or the columns of `data` that it names. `Request` explains the rest."""
    if hasattr(type(data), "read_all") and library_of(data) == "pyarrow":
        # A stream of record batches can be read only once, and finding the columns takes several looks.
        data = data.read_all()
    check_for_task(options)
    if data is None:
        check_not_tag_lists(batch.truth, options)
    if data is None and options.by_bins is not None:
        from offdiag.read.bins import rereadable, settle_for_arrays

        batch = rereadable(batch)
        options = settle_for_arrays(batch, options, streaming=streaming)
    if data is None and reading == _NOTHING_SAID:
        counted = Counted(count(batch, options, streaming=streaming), options, source=lambda: [batch])
    else:
        # Plain arrays are counted without loading the rest of the reader.
        from offdiag.read.logs import count_logs
        from offdiag.read.routes import count_arrays, count_data

        if reading.label_separator not in (None, "none") and options.task is None:
            options = replace(options, task="multilabel")
        request = Request(batch, options, reading, streaming, needs_scores, options_are_text, partial)
        if options.task == "spans":
            from offdiag.read.spans import count_spans

            counted = count_spans(data, request)
        elif data is None:
            counted = count_arrays(request)
        else:
            counted = count_logs(data, request) or count_data(data, request)
    if not streaming and options.labels is None and (order := order_to_follow(counted.state)):
        ordered = replace(options, labels=order)
        counted = count_rows(
            batch,
            data,
            ordered,
            reading,
            streaming=False,
            needs_scores=needs_scores,
            options_are_text=options_are_text,
            partial=partial,
        )
        # That is the order of the score columns, which says nothing of how the classes rank.
        return replace(counted, options=replace(counted.options, labels=Unranked(counted.options.labels or order)))
    assumed = {CLASSES_UNCHECKED, NEVER_JOINED} if reading.label_separator == "none" else {CLASSES_UNCHECKED}
    if may_be_tags(counted.state, counted.options):
        assumed.add(MAY_BE_TAGS)
    return replace(counted, state=replace(counted.state, assumptions=counted.state.assumptions | assumed))
