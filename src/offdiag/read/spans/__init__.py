"""Tags and spans in files, frames and engines. A tag's meaning depends on its neighbours, so no engine groups them."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any

from offdiag.errors import InputError, called, option
from offdiag.read.formats.paths import PIPE_COPIES, model_files, pipes_kept
from offdiag.read.opening import refuse_file_options
from offdiag.read.reading import Counted, Request
from offdiag.read.spans.conll_route import count_conll
from offdiag.read.spans.tables import count_table
from offdiag.tally.counting import count


def count_spans(data: Any, request: Request) -> Counted:
    """`data` may be None, where arrays came with an option for reading."""
    for name in ("label_separator", "ignore_case", "matrix", "log_score", "log_filter"):
        if getattr(request.reading, name):
            raise InputError(f"{called(name)} does not go with {option('task', 'spans')}. Drop it.")
    if data is None:
        refuse_file_options(request.reading)
        state = count(request.given, request.options, streaming=request.streaming)
        return Counted(state, request.options, source=lambda: [request.given])
    files = model_files(data, request.given.models, request.reading.truth_file)
    if files is None:
        return count_table(data, request)
    # A pipe is looked at before it is read.
    with nullcontext() if PIPE_COPIES.get() else pipes_kept():
        return count_conll(files, request) or count_table(files, request)
