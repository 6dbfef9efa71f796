"""The logs of lm-evaluation-harness and Inspect. They become one table in memory, which is counted as any other."""

from __future__ import annotations

from typing import Any

from offdiag.inputs.batch import ONLY_MODEL
from offdiag.read.formats.paths import model_files
from offdiag.read.logs.recognising import among_tables, logs_among
from offdiag.read.reading import Counted, Request


def are_logs(data: Any) -> bool:
    files = model_files(data, [ONLY_MODEL], None)
    return files is not None and any(logs_among(shards.each) for shards in files.distinct())


def count_logs(data: Any, request: Request) -> Counted | None:
    """None unless `data` names logs."""
    files = model_files(data, request.given.models, request.reading.truth_file)
    if files is None:
        return None
    found = {name: logs_among(shards.each) for name, shards in files.models.items()}
    if not any(found.values()):
        return None
    if not all(found.values()):
        shard, tool = next(filter(None, found.values()))[0]
        raise among_tables(shard.name, tool)
    from offdiag.read.logs.route import count_found

    return count_found(files, found, request)
