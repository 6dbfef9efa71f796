"""Reads prediction files as people save them. docs/files.md lists the formats, layouts and limits."""

from __future__ import annotations

from typing import Any

from offdiag.files.counting import Counted, count_files
from offdiag.files.table import Reading
from offdiag.files.workspace import Workspace
from offdiag.inputs.batch import Batch
from offdiag.inputs.options import Options

__all__ = ["Counted", "Reading", "Workspace", "count_files", "read_tally"]


def read_tally(data: Any, columns: Batch, options: Options, *, streaming: bool) -> Counted:
    """Count a path, a glob, a folder or a list of them. Roles that `columns` leaves as None are found."""
    files = dict.fromkeys(columns.models, data)
    return count_files(files, columns, options, Reading(), Workspace(), streaming=streaming)
