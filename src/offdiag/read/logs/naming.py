"""Names for models whose logs go by the long, dated names that the tools give them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from offdiag.read.formats.paths import Shard
from offdiag.read.logs.recognising import LM_EVAL, tool_of

_DATED = re.compile(r"\d{4}-\d\d-\d\dT\d\d-\d\d")


def names_of_logs(paths: Sequence[str]) -> list[str] | None:
    """The models' names or else the tasks', if these are such logs and that tells them apart."""
    files = list(map(Path, paths))
    tools = [tool_of(str(file), file) if _DATED.search(file.name) and file.is_file() else None for file in files]
    if not tools or None in tools:
        return None
    models, tasks = map(list, zip(*map(_model_and_task, files, tools), strict=True))
    choices = models, tasks, [f"{model} {task}" for model, task in zip(models, tasks, strict=True)]
    return next((names for names in choices if all(names) and len(set(names)) == len(names)), None)


def _model_and_task(file: Path, tool: str | None) -> tuple[str, str]:
    from offdiag.read.formats.opening import reading_errors
    from offdiag.read.logs import inspect_files, lm_eval
    from offdiag.read.logs.items import layout_errors

    shard = Shard(str(file), file, (), None)
    with reading_errors(shard.name), layout_errors(shard.name, str(tool)):
        if tool == LM_EVAL:
            # It puts each model's logs in a folder of that name.
            return str(lm_eval.results_beside(shard)[1].get("model_name") or file.parent.name), lm_eval.task_of(shard)
        with inspect_files.opened(shard, None) as (header, _):
            return str(header["eval"]["model"]), str(header["eval"]["task"])
