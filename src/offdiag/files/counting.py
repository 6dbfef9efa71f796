"""Counts prediction files: opens them, makes the plan, and keeps memory bounded whatever their size."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import duckdb

from offdiag.errors import InputError, listed
from offdiag.files.fields import columns_of
from offdiag.files.numbers import teach_numbers
from offdiag.files.opening import open_table, reading_errors
from offdiag.files.paths import expand
from offdiag.files.plan import Plan, make_plan, wanted_names
from offdiag.files.query import FAULT, Query
from offdiag.files.score_roles import score_width
from offdiag.files.staging import Staged
from offdiag.files.table import Reading, RowError, Table
from offdiag.files.workspace import Workspace
from offdiag.inputs.batch import Batch
from offdiag.inputs.containers import row_count
from offdiag.inputs.options import Options
from offdiag.tally.counting import count
from offdiag.tally.state import MAX_EXACT_SCORES, Accumulator, State

# Scores that nobody asked for are held exactly only up to these sizes.
MAX_UNASKED_ROWS = 1_000_000
MAX_UNASKED_SCORES = 10_000_000
DEFAULT_BINS = 2000


@dataclass(frozen=True)
class Counted:
    state: State
    # As given, with labels in the file's own type, and `bins` if the scores had to be binned.
    options: Options
    notes: tuple[str, ...] = ()
    origin: str | None = None
    # Reads the rows again, in order, with their ids and the columns to show.
    source: Callable[[], Iterable[Batch]] | None = None


def count_files(
    files: Mapping[str, Any],
    columns: Batch,
    options: Options,
    reading: Reading,
    space: Workspace,
    *,
    streaming: bool,
) -> Counted:
    """`files` maps each model to its paths. Models that share one object share one reading of it."""
    teach_numbers(space)
    wanted = wanted_names(columns)
    sources = {id(data): data for data in (*files.values(), reading.truth_file) if data is not None}
    tables = {key: open_table(data, reading, wanted, space) for key, data in sources.items()}
    _check_reading(reading, list(tables.values()))
    stamp = _stamps(sources.values())

    def attempt() -> Counted:
        models = {name: tables[id(data)] for name, data in files.items()}
        plan = make_plan(models, tables.get(id(reading.truth_file)), columns, options, reading)
        counted, plan = _count(plan, options, reading, space, streaming=streaming)

        def source() -> Iterator[Batch]:
            if _stamps(sources.values()) != stamp:
                raise InputError(f"{names} changed after it was counted, so its rows cannot be shown.")
            with reading_errors(names):
                query = Query(plan, options.missing, grouped=False)
                yield from Staged(query, options, reading, space).batches(whole=False)

        return replace(counted, source=source)

    names = " or ".join(table.name for table in tables.values())
    with reading_errors(names):
        try:
            return attempt()
        except (RowError, duckdb.InvalidInputException, duckdb.NotImplementedException) as error:
            suspects = {
                key: table.mended
                for key, table in tables.items()
                if table.mended and (not isinstance(error, RowError) or _has_blank_rows(table, space))
            }
            if not suspects:
                raise
        tables |= {key: mended() for key, mended in suspects.items()}
        return attempt()


def _check_reading(reading: Reading, tables: Sequence[Table]) -> None:
    for flag, kind in {
        "separator": "delimited text",
        "header": "delimited text or a workbook",
        "sheet": "a workbook",
    }.items():
        if getattr(reading, flag) is not None and not any(flag in table.flags for table in tables):
            raise InputError(f"--{flag} is for {kind}, and no file is that.")
    if reading.row_order and len(tables) == 1:
        raise InputError("--row-order says how to pair several files, but there is only one.")


def _stamps(sources: Iterable[Any]) -> list[tuple[int, int]]:
    with suppress(InputError):
        files = [path.stat() for data in sources for path in expand(data) if path.is_file()]
        return [(file.st_size, file.st_mtime_ns) for file in files]
    return []


def _has_blank_rows(table: Table, space: Workspace) -> bool:
    blank = f"SELECT 1 FROM ({table.scan.sql}) WHERE coalesce(trim(COLUMNS(*)::VARCHAR), '') = '' LIMIT 1"
    try:
        return bool(space.value(blank))
    except (duckdb.InvalidInputException, duckdb.NotImplementedException):
        return True


def _count(
    plan: Plan, options: Options, reading: Reading, space: Workspace, *, streaming: bool
) -> tuple[Counted, Plan]:
    plan, options = _within_limits(plan, options, space, streaming=streaming)
    plan.pairing.check(space)
    if not plan.pairing.ids and not reading.row_order:
        plan.pairing.check_order(plan.outputs, space)
    try:
        return _count_plan(plan, options, reading, space, streaming=streaming), plan
    except InputError as error:
        if isinstance(error, RowError) or not plan.scores_optional or options.bins is not None:
            raise
        # If the scores were not the cause, the same error comes again.
        cause = str(error).partition(". ")[0].removesuffix(".")
        plan = plan.without_scores(f"Not used as scores: {plan.score_names()}. {cause[0].upper()}{cause[1:]}.")
        return _count_plan(plan, options, reading, space, streaming=streaming), plan


def _within_limits(plan: Plan, options: Options, space: Workspace, *, streaming: bool) -> tuple[Plan, Options]:
    """Refuse more exact scores than fit; if nobody asked for them, leave them out or bin them instead."""
    if not plan.has_scores or options.bins is not None:
        return plan, options
    models = plan.batch.models.values()
    width = max(sum(map(score_width, columns_of(outputs.scores))) for outputs in models)

    def exceeds(rows: int) -> bool:
        return bool(
            space.value(f"SELECT count(*) > {rows} FROM (SELECT 1 FROM {plan.pairing.source(0)} LIMIT {rows + 1})")
        )

    if streaming and not plan.scores_named:
        # What a tally holds must not depend on a file's size, or a large shard would not merge with a small one.
        if not exceeds(MAX_UNASKED_SCORES // width):
            return plan, options
        raise InputError(
            f"{plan.pairing.tables[0].name} has over {MAX_UNASKED_SCORES:,} scores, in {plan.score_names()}. Say "
            f"what every tally is to keep: pass bins={DEFAULT_BINS} to bin them, or name their columns to keep them "
            f"exactly{', or name only the predictions to leave them out' * plan.scores_optional}."
        )
    if plan.scores_optional:
        if not exceeds(min(MAX_UNASKED_ROWS, MAX_UNASKED_SCORES // width)):
            return plan, options
        return plan.without_scores(
            f"To keep memory low on so large a file, its scores were left out: {plan.score_names()}. "
            f"Give --bins {DEFAULT_BINS} to include them."
        ), options
    binnable = options.prevalence is None and options.interval != "bootstrap" and plan.batch.cluster is None
    if not plan.scores_named and binnable and all(outputs.kind not in ("scores", None) for outputs in models):
        if not exceeds(min(MAX_UNASKED_ROWS, MAX_EXACT_SCORES // width)):
            return plan, options
        note = (
            f"To keep memory low on so large a file, its scores were put in {DEFAULT_BINS:,} bins. Metrics of the "
            "predictions are exact. Name the score columns to have exact score metrics too."
        )
        return replace(plan, notes=(*plan.notes, note)), replace(options, bins=DEFAULT_BINS)
    if exceeds(MAX_EXACT_SCORES // width):
        raise InputError(
            f"Exact score metrics hold at most {MAX_EXACT_SCORES:,} scores (rows times columns), and "
            f"{plan.pairing.tables[0].name} has more. Give --bins {DEFAULT_BINS} for the binned form, which "
            "takes any number."
        )
    return plan, options


def _count_plan(plan: Plan, options: Options, reading: Reading, space: Workspace, *, streaming: bool) -> Counted:
    # DuckDB has checked the ids. A tally keeps them, to find repeats among the tallies it is merged with.
    keeps_ids = streaming and plan.pairing.ids_named
    batch = replace(plan.batch, show=None, id=plan.batch.id if keeps_ids else None)
    fields = [batch.truth, *(outputs.pred for outputs in batch.models.values())]
    matrices = any(column.matrix is not None for field in fields for column in columns_of(field))
    grouped = not (plan.has_scores or keeps_ids or matrices)
    query = Query(replace(plan, batch=batch), options.missing, grouped=grouped)
    whole = options.bins is None
    try:
        staged = Staged(query, options, reading, space)
        options = staged.spelling.respelled(options)
        _check_encodings(plan, staged)
        total = Accumulator()
        for rows in staged.batches(whole=whole):
            partial = not whole and staged.rows > row_count(rows.truth)
            settled = _for_batches(options, staged, rows) if partial else options
            total.add(count(rows, settled, streaming=streaming or partial))
    except duckdb.InvalidInputException as error:
        raise (FAULT in str(error) and query.first_fault(space)) or error from None
    except RowError:
        raise
    except InputError as error:
        place = plan.pairing.tables[0].place if whole and not grouped else None
        raise query.first_fault(space) or _relocated(error, place) from None
    return Counted(total.state(), options, (*plan.notes, *staged.vocabulary.notes), plan.origin())


def _for_batches(options: Options, staged: Staged, rows: Batch) -> Options:
    """One batch may lack some classes, so it is told all that the file has."""
    classes: set[Any] = staged.vocabulary.all_classes
    widths = {out.scores.shape[1] for out in rows.models.values() if getattr(out.scores, "ndim", 0) == 2}
    if options.labels is None and widths == {len(classes)}:
        return options.changed(labels=sorted(classes))
    return options


def _relocated(error: InputError, place: Callable[[int], str] | None) -> InputError:
    """The core numbers the rows of a batch, which here may be groups of rows, or one part of the file."""

    def where(match: re.Match[str]) -> str:
        text = f"the row ({place(int(match[2]))})" if place else "a row"
        return text[0].upper() + text[1:] if match[1] == "R" else text

    return InputError(re.sub(r"\b([Rr])ow (\d+)\b(?:, counting from 0)?", where, str(error), count=1))


def _check_encodings(plan: Plan, staged: Staged) -> None:
    """A wrong guess at one file's encoding would spell a class in two ways."""
    tables, classes = plan.pairing.tables, list(staged.vocabulary.classes.values())
    if len(tables) > 1 and len(classes) > 1 and any(table.encoding_guessed for table in tables):
        ours, theirs = (
            {str(x) for x in one - other if not str(x).isascii()} for one, other in (classes[:2], classes[1::-1])
        )
        if ours and theirs:
            raise InputError(
                f"One file has {listed(sorted(ours), 3)} and another {listed(sorted(theirs), 3)}, perhaps because "
                "an encoding was guessed wrongly. Name it with --encoding."
            )
