"""Where the front ends hand over their input. Long tables and stacks of runs are laid out anew; the rest is counted."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any, Protocol

from offdiag.errors import InputError, called
from offdiag.inputs.batch import Batch
from offdiag.inputs.extraction import WHOLE_WORDS
from offdiag.inputs.masks import holds_masks
from offdiag.inputs.options import Options
from offdiag.read import Counted, Reading, count_rows, files_by_model

# What `run` may say in place of a column's name.
STACK, FILES = "stack", "files"


class Counter(Protocol):
    """Counts some columns of some data, as the rest of the call asks."""

    def __call__(self, batch: Batch, data: Any, options: Options, reading: Reading) -> Counted: ...


def run_form(run: Any) -> str | None:
    """STACK or FILES, if `run` is one of those words."""
    return run if isinstance(run, str) and run in (STACK, FILES) else None


def count_input(
    batch: Batch, data: Any, options: Options, reading: Reading, *, streaming: bool, **settings: Any
) -> Counted:
    """`settings` are those of `count_rows`."""

    def count(batch: Batch, data: Any, options: Options, reading: Reading) -> Counted:
        return _count(batch, data, options, reading, streaming=streaming, **settings)

    if reading.ignore_case:
        _check_pattern_ignores_case(options.extract)
    if batch.model is None:
        options = options.among(batch.models)
    if not batch.repeats_ids:
        return count(batch, data, options, reading)

    from offdiag.read import long_tables, stacks
    from offdiag.read.logs import are_logs

    if run_form(batch.run):
        return stacks.count_stacks(batch, data, options, reading, count, streaming=streaming)
    if batch.model is not None or (len(batch.models) > 1 and _has_file_for_each_model(data)):
        if batch.model is None and are_logs(data):
            # Only when they are read together are logs checked to hold the same questions.
            count(replace(batch, run=None), data, options, reading)
        return long_tables.count_long(batch, data, options, reading, count, streaming=streaming)
    return count(batch, data, options, reading)


def _check_pattern_ignores_case(pattern: str | None) -> None:
    if pattern and pattern != WHOLE_WORDS and not re.compile(pattern).flags & re.IGNORECASE:
        raise InputError(
            f"{called('ignore_case')} puts answers in lower case and drops a last full stop before the pattern of "
            f"{called('extract')} sees them. Start the pattern with (?i), or drop {called('ignore_case')}: what a "
            "pattern captures names its class in any letter case."
        )


def _count(batch: Batch, data: Any, options: Options, reading: Reading, **settings: Any) -> Counted:
    if options.task != "spans" and (masks := _count_masks(batch, data, options, reading, **settings)):
        return masks
    if options.class_axis is not None:
        raise InputError(f"{called('class_axis')} is for masks, with three axes or more, and there are none. Drop it.")
    return _count_plain(batch, data, options, reading, **settings)


def _count_masks(batch: Batch, data: Any, options: Options, reading: Reading, **settings: Any) -> Counted | None:
    if data is None and not holds_masks(batch):
        return None
    from offdiag.read.masks import count_masks

    return count_masks(batch, data, options, reading, **settings)


def _count_plain(batch: Batch, data: Any, options: Options, reading: Reading, **settings: Any) -> Counted:
    if options.unknown and data is None and not batch.marked:
        from offdiag.read.answers import with_text_labels

        batch, options = with_text_labels(batch, options, text_elsewhere=settings.get("options_are_text", False))
    return count_rows(batch, data, options, reading, **settings)


def _has_file_for_each_model(data: Any) -> bool:
    from offdiag.read.formats.paths import PathsByModel

    return isinstance(data, PathsByModel) or bool(files_by_model(data))
