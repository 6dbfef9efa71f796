"""Takes a request from the logs that it names to their counts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from offdiag.arrays import Label
from offdiag.errors import InputError, called, listed, option
from offdiag.inputs.batch import Batch, Outputs
from offdiag.inputs.coding import Unranked
from offdiag.read.fields import names_in
from offdiag.read.formats.paths import ModelFiles, Shard
from offdiag.read.logs.choosing import choose, open_log
from offdiag.read.logs.items import Item, Log, Scored
from offdiag.read.logs.pairing import Key, pair, spelt
from offdiag.read.logs.remarks import on_gaps, on_rows
from offdiag.read.logs.source import log_rows
from offdiag.read.logs.table import Row, by_name, rows_of, shared_columns
from offdiag.read.reading import Counted, Reading, Request
from offdiag.read.routes import Rereader, count_data

Columns = dict[str, Any]
_FOR_LOGS = ("log_score", "log_filter", "encoding", "label_separator", "ignore_case")
# Of the log's own columns, a diagnosis searches only these. The others would give the answer away.
_FEATURES = ("question", "task")


def count_found(files: ModelFiles, found: Mapping[str, Sequence[tuple[Shard, str]]], request: Request) -> Counted:
    """`found` has each model's logs, with their tools."""
    _check_request(request)
    given, reading, own_marks = request.given, request.reading, not _scores_anew(request)
    logs = {name: [open_log(*each, reading.encoding) for each in own] for name, own in found.items()}
    files.check_unchanged("while it was read")
    chosen = choose(logs, request, needs_marks=own_marks)
    paired = pair(chosen.models, request)
    every = [each for own in chosen.models.values() for each in own]
    if not own_marks:
        _mark_answered(every)
    gaps = on_gaps(chosen.models, paired.items, request, own_marks=own_marks)
    items = paired.items
    if given.run == "epoch" and request.options.missing == "drop":
        items = {key: records for key, records in items.items() if all(item.is_whole for item in records)}
    rows = rows_of(items, keep_unscored=request.options.missing == "wrong")
    classes, notes = _classes(every, paired.items) if own_marks else (None, [])
    columns, request = _laid_out(rows, classes, request)
    features = _add_fields(columns, rows, every[0].log)
    notes = [*gaps, *paired.notes, *notes, *chosen.notes]
    notes += on_rows(rows)
    if not (own_marks or given.marked):
        notes.append("The answers were scored anew, so this may differ from the log's own score.")
    if request.options.missing == "error" and any(part.correct is None for row in rows for part in row.parts):
        request = replace(request, options=replace(request.options, missing="drop"))
    counted = count_data(columns, request)
    assert isinstance(counted.source, Rereader)
    source = replace(counted.source, unused={name: True for name in counted.source.unused if name in features})
    source = log_rows(source, rows, weighted="weight" in columns, trusts_ids=given.id is not None)
    return replace(counted, origin=chosen.origin, notes=[*dict.fromkeys(notes), *counted.notes], source=source)


def _check_request(request: Request) -> None:
    for field in fields(Reading):
        if field.name not in _FOR_LOGS and getattr(request.reading, field.name) is not field.default:
            raise InputError(f"{called(field.name)} is for tables, and has no use with a log. Drop it.")
    if request.given.model is not None:
        raise InputError(f"A log holds one model, so drop {option('model')} and name a log for each.")
    if request.given.id is not None and not isinstance(request.given.id, str):
        raise InputError(f"{called('id')} takes the name of one field of the items.")
    if request.streaming:
        raise InputError("A tally takes no logs, since a log is scored as a whole. Name all the logs in one report.")


def _scores_anew(request: Request) -> bool:
    """Whether the user says how to score the answers, in place of the tool."""
    names_outputs = any(each.pred is not None or each.kind for each in request.given.models.values())
    return names_outputs or request.given.truth is not None or request.options.extract is not None


def _mark_answered(every: Sequence[Scored]) -> None:
    """The tool's marks then play no part. What counts is whether the model answered."""
    for attempt in (attempt for each in every for item in each.items for attempt in item.attempts):
        if attempt.mark is not None or attempt.columns["output"] is not None:
            attempt.mark = 1.0


def _classes(every: Sequence[Scored], items: Mapping[Key, Sequence[Item]]) -> tuple[list[Label] | None, list[str]]:
    """The classes of all the tasks and models, if they share any; and notes on those."""
    notes = [note for each in every for note in each.notes]
    if all(each.classes is None for each in every):
        return None, notes
    widest = max((list(each.classes or ()) for each in every), key=len)
    if any(each.classes is None or not set(each.classes) <= set(widest) for each in every):
        return None, [
            "There is no matrix, since the logs do not all have the same classes. One by itself may have one."
        ]
    if any(item.truth != records[0].truth for records in items.values() for item in records):
        return None, ["There is no matrix, since the logs name the right answers differently."]
    return widest, notes


def _laid_out(rows: Sequence[Row], classes: Sequence[Label] | None, request: Request) -> tuple[Columns, Request]:
    """The table, and the request with its columns named."""
    given, options, columns = request.given, request.options, shared_columns(rows)
    truth = given.truth
    if classes:
        columns[truth := "truth"] = [row.item.truth for row in rows]
    elif _scores_anew(request) and not given.marked and truth is None:
        _check_lone_targets(rows, request)
        truth = "target"
    has_logits = classes and all(
        (part.attempt.logits or {}).keys() == set(classes) for row in rows for part in row.parts
    )
    models, per_model = {}, dict[str, list[str]]()
    for at, name in enumerate(given.models):
        parts = [row.parts[at] for row in rows]
        own = by_name([part.attempt.columns for part in parts]) | {"correct": [part.correct for part in parts]}
        outputs = Outputs("correct")
        if classes:
            own["prediction"] = [part.attempt.pred for part in parts]
            outputs = Outputs("prediction")
        if classes and has_logits:
            names = {label: f"log_likelihood.{label}" for label in classes}
            own |= {names[label]: [(part.attempt.logits or {})[label] for part in parts] for label in classes}
            outputs = Outputs("prediction" if options.threshold is None else None, names, "logits")
        if _scores_anew(request):
            outputs = _asked_for(given.models[name], own, extracts=options.extract is not None)
        renamed = {column: column if len(given.models) == 1 else f"{column}.{name}" for column in own}
        columns |= {renamed[column]: values for column, values in own.items()}
        for column in own:
            per_model.setdefault(column, []).append(renamed[column])
        models[name] = Outputs(_renamed(outputs.pred, renamed), _renamed(outputs.scores, renamed), outputs.kind)
    if classes and options.labels is None:
        said = {each for row in rows for each in (row.item.truth, *(part.attempt.pred for part in row.parts))}
        options = replace(options, labels=Unranked(each for each in classes if has_logits or each in said))
    if classes and any(part.attempt.pred not in (None, *classes) for row in rows for part in row.parts):
        options = replace(options, unknown="wrong")
    given = replace(given, truth=truth, models=models, marked=truth is None, show=_shown(given.show, per_model))
    batch = _with_extras(given, columns, rows)
    reading = Reading(label_separator=request.reading.label_separator, ignore_case=request.reading.ignore_case)
    return columns, replace(request, given=batch, options=options, reading=reading)


def _check_lone_targets(rows: Sequence[Row], request: Request) -> None:
    several = list(dict.fromkeys(spelt(row.key) for row in rows if row.item.has_several_targets))
    if several and request.reading.label_separator is None:
        raise InputError(
            f"Some items have a list of targets, so their answers cannot be scored anew: {listed(several)}. Use the "
            f"log's own score, or name a field that holds one right answer with {option('y_true')}."
        )


def _asked_for(outputs: Outputs, own: Columns, *, extracts: bool) -> Outputs:
    if outputs.pred is not None or outputs.kind:
        return outputs
    if extracts and not any(own["output"]):
        raise InputError(f"{called('extract')} is for written answers, and the log holds none. Drop it.")
    return Outputs("output" if extracts else "answer")


def _renamed(given: Any, names: Mapping[str, str]) -> Any:
    if isinstance(given, Mapping):
        return {key: _renamed(each, names) for key, each in given.items()}
    return [_renamed(each, names) for each in given] if isinstance(given, list | tuple) else names.get(given, given)


def _shown(names: Any, per_model: Mapping[str, Sequence[str]]) -> Any:
    """In a comparison, `answer` stands for every model's."""
    if names is None or isinstance(names, Mapping):
        return names
    parts = [part.strip() for name in names_in(names, "show") for part in str(name).split(",")]
    return [column for part in parts for column in per_model.get(part, [part])]


def _with_extras(given: Batch, columns: Columns, rows: Sequence[Row]) -> Batch:
    """What the log implies, where the user has not said otherwise."""
    implied: dict[str, Any] = {"id": "id"}
    if "task" in columns and given.by is None:
        implied["by"] = "task"
    if "weight" in columns:
        if taken := [name for name in ("sample_weight", "counts", "run") if getattr(given, name) is not None]:
            raise InputError(
                f"{called(taken[0])} cannot be used here. The items have partial credit or unequal numbers of epochs, "
                "so their rows already carry weights."
            )
        implied["sample_weight"] = "weight"
    if given.run == "epoch":
        columns["id"] = [spelt(row.key) for row in rows]
        columns.setdefault("epoch", [1] * len(rows))
    elif "item" in columns and given.cluster is None:
        implied["cluster"] = "item"
    return replace(given, **implied)


def _add_fields(columns: Columns, rows: Sequence[Row], log: Log) -> set[str]:
    """Adds the items' own values to the table. Returns the columns that a diagnosis may search."""
    features = set(_FEATURES)
    taken = {*columns, *(name for part in rows[0].parts for name in part.attempt.columns)}
    for name, values in by_name([row.item.fields for row in rows]).items():
        name = f"{log.fields_name}.{name}" if name in taken else name
        columns[name] = values
        features.add(name)
    texts = [value for value in rows[0].item.fields.values() if isinstance(value, str) and " " in value]
    if any(text in str(rows[0].item.columns["question"]) for text in texts):
        # The prompt only wraps a field, perhaps with examples that are no part of the item.
        features.remove("question")
    return features
