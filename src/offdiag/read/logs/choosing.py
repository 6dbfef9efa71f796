"""Opens each model's logs, and chooses for each task the filter and the score that all the models are read by."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from offdiag.errors import InputError, called, listed, option, quoted, suggestion, worded
from offdiag.read.formats.opening import reading_errors
from offdiag.read.formats.paths import Shard
from offdiag.read.logs.items import Log, Scored, layout_errors
from offdiag.read.logs.recognising import LM_EVAL
from offdiag.read.reading import Request


@dataclass(frozen=True)
class Chosen:
    models: dict[str, list[Scored]]
    # The line that says what was read, and notes on what else there is.
    origin: str
    notes: list[str]


def open_log(shard: Shard, tool: str, encoding: str | None) -> Log:
    with reading_errors(shard.name), layout_errors(shard.name, tool):
        if tool == LM_EVAL:
            from offdiag.read.logs.lm_eval import LmEvalLog

            return LmEvalLog(shard, encoding)
        from offdiag.read.logs.inspect_ai import InspectLog

        return InspectLog(shard, encoding)


def choose(logs: Mapping[str, Sequence[Log]], request: Request, *, needs_marks: bool) -> Chosen:
    every = [log for own in logs.values() for log in own]
    notes = [note for log in every if (note := _if_unfinished(log, request))]
    for own in logs.values():
        _check_one_model(own)
    # Two prompts are often two tasks, so lone tasks are compared whatever their names.
    lone = all(len({log.task for log in own}) == 1 for own in logs.values())
    shared = _shared([[log.task for log in own] for own in logs.values()])
    strays = list(dict.fromkeys(log.task for log in every if log.task not in shared))
    if shared and strays and request.options.missing == "drop":
        notes.append(f"Left out the tasks that some model lacks: {listed(strays)}.")
        logs = {name: [log for log in own if log.task in shared] for name, own in logs.items()}
        every = [log for log in every if log.task in shared]
    tasks: dict[str, list[Log]] = {}
    for log in every:
        tasks.setdefault("" if lone else log.task, []).append(log)
    scored: dict[Log, Scored] = {}
    filters: dict[str | None, None] = {}
    wanted = request.reading.log_filter
    is_known = any(wanted in log.filters for log in every)
    for group in tasks.values():
        # The filter that was asked for is about the tasks that offer a choice.
        is_exempt = is_known and all(log.filters == ["none"] for log in group)
        filter = _filter(group, None if is_exempt else wanted, notes)
        score = _score(group, filter, request.reading.log_score, notes, needs_marks=needs_marks)
        filters[filter] = None
        for log in group:
            with layout_errors(log.name, log.tool):
                scored[log] = log.scored(score, filter, request.options.labels)
    models = {name: [scored[log] for log in own] for name, own in logs.items()}
    return Chosen(models, _origin(list(scored.values()), list(filters), with_score=needs_marks), notes)


def _if_unfinished(log: Log, request: Request) -> str | None:
    if log.unfinished and request.options.missing != "drop":
        raise InputError(
            f"{log.unfinished} Those may be the easier ones. To read them all the same, pass "
            f"{option('missing', 'drop')}."
        )
    return log.unfinished


def _check_one_model(logs: Sequence[Log]) -> None:
    if len(names := list(dict.fromkeys(log.model for log in logs if log.model))) > 1:
        how = worded("pass each model's logs to compare", "give each model's log or folder to `offdiag compare`")
        raise InputError(f"These logs are of several models: {listed(names)}. Name those of one, or {how}.")


def _filter(logs: Sequence[Log], wanted: str | None, notes: list[str]) -> str | None:
    if wanted is not None:
        for log in logs:
            if not log.filters:
                raise InputError(f"{called('log_filter')} is for {LM_EVAL}, and {log.name} is a log of {log.tool}.")
            if wanted not in log.filters:
                raise InputError(f"{log.name} has no filter {quoted(wanted)}. {suggestion(wanted, log.filters)}")
        return wanted
    offered = [log.filters for log in logs if log.filters]
    if not offered:
        return None
    if not (shared := _shared(offered)):
        raise InputError(f"The logs have no filter in common: {'; '.join(map(listed, offered))}.")
    if len(shared) > 1:
        notes.append(f"The log has other filters, for {called('log_filter')}: {listed(shared[1:])}.")
    return shared[0]


def _score(
    logs: Sequence[Log], filter: str | None, wanted: str | None, notes: list[str], *, needs_marks: bool
) -> str | None:
    usable = []
    for log in logs:
        with layout_errors(log.name, log.tool):
            scores = log.scores(filter)
        usable.append([name for name in scores if scores[name] and (needs_marks or name not in log.reduced)])
        if wanted in usable[-1] or (wanted is None and (usable[-1] or not needs_marks)):
            continue
        if wanted is not None and wanted not in scores:
            raise InputError(f"{log.name} has no score {quoted(wanted)}. {suggestion(wanted, usable[-1] or scores)}")
        raise _unusable(log, [wanted] if wanted else list(scores), usable[-1])
    if wanted is not None:
        return wanted
    shared = _shared(usable)
    if not shared and needs_marks:
        held = "; ".join(f"{log.name} has {listed(names)}" for log, names in zip(logs, usable, strict=True))
        raise InputError(f"The logs have no score in common, so they measure different things: {held}.")
    if len(shared) > 1 and needs_marks:
        notes.append(f"The log has other scores, for {called('log_score')}: {listed(shared[1:])}.")
    return next(iter(shared), None)


def _unusable(log: Log, names: Sequence[str], usable: Sequence[str]) -> InputError:
    fault = f"In {log.name}, {listed(names)} gives no mark from 0 to 1" if names else f"{log.name} has no scores"
    remedy = f"To score its answers against its targets, pass {option('extract', 'words')} or a pattern."
    if usable:
        remedy = f"For {called('log_score')}, it has {listed(usable)}."
    return InputError(f"{fault}, so nothing says which answers are right. {remedy}")


def _shared(offered: Sequence[Sequence[str]]) -> list[str]:
    return [name for name in offered[0] if all(name in own for own in offered)]


def _origin(scored: Sequence[Scored], filters: Sequence[str | None], *, with_score: bool) -> str:
    tasks = list(dict.fromkeys(each.log.task for each in scored))
    parts = [" and ".join(dict.fromkeys(each.log.tool for each in scored))]
    parts.append(f"task {quoted(tasks[0])}" if len(tasks) == 1 else f"{len(tasks):,} tasks")
    if with_score:
        parts.append(f"score {listed(dict.fromkeys(each.score for each in scored))}")
    if named := [name for name in filters if name not in (None, "none")]:
        parts.append(f"filter {listed(named)}")
    return f"Log: {'; '.join(parts)}"
