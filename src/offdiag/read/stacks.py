"""Runs that come side by side: as a stack of predictions, as several columns, or as a file for each."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from offdiag.arrays import Label
from offdiag.errors import InputError, called, listed, option
from offdiag.inputs.batch import Batch, Outputs
from offdiag.inputs.containers import is_row, named_columns, row_count, unwrap
from offdiag.inputs.options import Options
from offdiag.read import Counted, Reading, files_by_model
from offdiag.read.entry import FILES, STACK, Counter
from offdiag.read.file_names import file_names
from offdiag.read.formats.opening import reading_errors
from offdiag.read.formats.paths import PathsByModel, expand, is_path
from offdiag.read.reading import Request
from offdiag.read.rearranging import Run, counted_again, for_first_reading, laid_out
from offdiag.read.routes import named_columns_of

MOST_RUNS = 500
_SHAPE = f"A stack has the runs along its first axis, at most {MOST_RUNS}, and then the rows."
# Each model's runs by name, with what each run gave.
Runs = dict[str, dict[Label, Outputs]]


def count_stacks(
    batch: Batch, data: Any, options: Options, reading: Reading, count: Counter, *, streaming: bool
) -> Counted:
    """Each run is first read as a model of its own, which pairs and checks them as in any comparison."""
    if batch.model is not None:
        raise InputError(f"In a long table, with {option('model')}, {called('run')} names the column of the runs.")
    if streaming and batch.id is None:
        raise InputError(f"A tally of runs needs {option('id')}, to tell one batch's items from another's.")
    with _runs_in(batch, data, options, reading) as (runs, data):
        for model, own in runs.items():
            _check_several(model if len(runs) > 1 else None, own, batch.run)
        wide = {_called(model, run, runs): outputs for model in runs for run, outputs in runs[model].items()}
        first = count(replace(batch, models=wide, run=None), data, for_first_reading(options), reading)

        def arrange(table: Batch) -> Batch:
            rows = np.arange(row_count(table.truth))
            return laid_out(
                {
                    model: {run: Run(table, table.models[_called(model, run, runs)], rows) for run in own}
                    for model, own in runs.items()
                },
                has_runs=True,
            )

        counted = counted_again([first], arrange, options.threshold, streaming=streaming)
    return replace(counted, origin=_origin(first.origin, wide))


def _called(model: str, run: Label, runs: Runs) -> str:
    return f"run {run}" if len(runs) == 1 else f"{model}, run {run}"


def _origin(origin: str | None, wide: Mapping[str, Outputs]) -> str | None:
    """With a clause for each run, the line would say the same many times."""
    return origin if origin is None or len(wide) <= 4 else origin.partition(f"; {list(wide)[1]}: ")[0]


def _check_several(model: str | None, runs: Mapping[Label, Outputs], form: str) -> None:
    if len(runs) < 2:
        raise InputError(
            f"{option('run', form)} finds {len(runs)} run{f' of {model!r}' if model else ''}, which cannot show how "
            f"much runs differ. Give two or more, or drop {option('run')} for intervals that cover the rows alone."
        )


@contextmanager
def _runs_in(batch: Batch, data: Any, options: Options, reading: Reading) -> Iterator[tuple[Runs, Any]]:
    """The runs, and the data in which each is a model."""
    paths = _paths_by_model(data, batch)
    if batch.run == FILES:
        if paths is None:
            raise InputError(f"{option('run', FILES)} takes each file for a run, but data names no files.")
        if paths.keys() != batch.models.keys():
            raise InputError("data maps models to their files. To set them side by side, use compare.")
        files = {model: expand(own) for model, own in paths.items()}
        named = {model: dict(zip(file_names(list(map(str, own))), own, strict=True)) for model, own in files.items()}
        yield _of_files(named, batch)
    elif data is None:
        yield {model: _of_arrays(outputs, batch) for model, outputs in batch.models.items()}, None
    elif paths and all(file.suffix.lower() == ".npy" for own in paths.values() for file in expand(own)):
        with TemporaryDirectory() as folder:
            named = {model: _split(own, Path(folder, str(at))) for at, (model, own) in enumerate(paths.items())}
            yield _of_files(named, batch)
    elif paths and len(set(map(str, paths.values()))) > 1:
        raise InputError(
            f"{option('run', STACK)} reads .npy files, or the columns of one table. For a table for each model, give "
            f"the runs one below another, and name their column with {option('run')}."
        )
    else:
        request = Request(replace(batch, run=None), options, reading, False, False, False)
        yield {model: _of_columns(outputs, data, request) for model, outputs in batch.models.items()}, data


def _paths_by_model(data: Any, batch: Batch) -> Mapping[str, Any] | None:
    if isinstance(data, PathsByModel) or files_by_model(data) or (batch.run == FILES and isinstance(data, Mapping)):
        return {str(model): paths for model, paths in data.items()}
    is_paths = is_path(data) or (isinstance(data, list | tuple) and bool(data) and all(map(is_path, data)))
    return dict.fromkeys(batch.models, data) if is_paths else None


def _of_files(files: Mapping[str, Mapping[Any, Path]], batch: Batch) -> tuple[Runs, PathsByModel]:
    runs: Runs = {model: dict.fromkeys(own, batch.models[model]) for model, own in files.items()}
    return runs, PathsByModel({_called(model, run, runs): files[model][run] for model in runs for run in runs[model]})


def _split(paths: Any, folder: Path) -> dict[Any, Path]:
    """Writes each run of a stack to a file, which is then read as any .npy is."""
    file, *others = expand(paths)
    if others:
        raise InputError(
            f"{option('run', STACK)} takes one .npy file. For a file for each run, {option('run', FILES)}."
        )
    with reading_errors(str(file)):
        try:
            stack = np.load(file, mmap_mode="r", allow_pickle=False)
        except (ValueError, EOFError) as error:
            raise InputError(f"{file} cannot be read as a stack of runs: {error}") from None
    if stack.ndim < 2 or len(stack) > MOST_RUNS:
        raise InputError(f"{file} has the shape {stack.shape}. {_SHAPE}")
    folder.mkdir()
    files = {run: folder / f"{file.stem}[{run}].npy" for run in range(len(stack))}
    for run, path in files.items():
        np.save(path, stack[run])
    return files


def _of_arrays(outputs: Outputs, batch: Batch) -> dict[Label, Outputs]:
    what = "correct" if batch.marked else "y_pred"
    preds, scores = _unstacked(outputs.pred, what, batch), _unstacked(outputs.scores, outputs.kind or "", batch)
    return _paired(preds, scores, outputs)


def _unstacked(given: Any, what: str, batch: Batch) -> dict[Any, Any]:
    if given is None:
        return {}
    if (named := named_columns(given)) is not None:
        return named
    stack = given if isinstance(given, list | tuple) else unwrap(given, what)
    runs = dict(enumerate(stack)) if len(stack) <= MOST_RUNS else {}
    if not runs or not all(is_row(run) or named_columns(run) or hasattr(run, "to_numpy") for run in runs.values()):
        raise InputError(f"{called(what)} has {len(stack):,} entries, which are not runs. {_SHAPE}")
    rows = None if batch.truth is None else row_count(unwrap(batch.truth, "y_true"))
    if rows is not None and (found := row_count(unwrap(runs[0], what))) != rows:
        raise InputError(f"y_true has {rows:,} rows, but the first run in {called(what)} has {found:,}. {_SHAPE}")
    return runs


def _of_columns(outputs: Outputs, data: Any, request: Request) -> dict[Label, Outputs]:
    if outputs.pred is None and outputs.kind is None:
        raise InputError(
            f"{option('run', STACK)} needs the column of each run. Name them with {option('y_pred')} or "
            f"{option('proba')}, as a list or a pattern such as 'seed_*'."
        )
    preds = named_columns_of(data, request, outputs.pred, "y_pred")
    scores = named_columns_of(data, request, outputs.scores, outputs.kind or "")
    return _paired(preds, scores, outputs)


def _paired(preds: Mapping[Any, Any], scores: Mapping[Any, Any], outputs: Outputs) -> dict[Label, Outputs]:
    """Each run's predictions with its scores: by name where they have the same names, and else in order."""
    in_order = dict(zip(preds, scores, strict=False))
    crossed = preds.keys() != scores.keys() and any(run in scores and run != x for run, x in in_order.items())
    if preds and scores and (crossed or len(preds) != len(scores)):
        raise InputError(f"The predictions have the runs {listed(preds)}, and the scores {listed(scores)}.")
    if preds and scores and preds.keys() != scores.keys():
        scores = dict(zip(preds, scores.values(), strict=True))
    names = {run: run if isinstance(run, int | str) else str(run) for run in preds or scores}
    return {name: Outputs(preds.get(run), scores.get(run), outputs.kind) for run, name in names.items()}
