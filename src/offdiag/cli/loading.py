"""From the files and flags of a command to counts."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from offdiag.cli.flags import ColumnFlags, FileFlags, InputFlags, given
from offdiag.cli.terminal import progress
from offdiag.cli.values import items, option_values
from offdiag.errors import InputError, called, listed
from offdiag.inputs.batch import ONLY_MODEL, SCORE_KINDS, Batch, Outputs
from offdiag.inputs.marks import marks_beside_labels
from offdiag.inputs.options import AFTER_COUNTING, Options
from offdiag.metrics import lookup
from offdiag.metrics.registry import find
from offdiag.read import Counted, Reading
from offdiag.read.binding import EXTRAS
from offdiag.read.entry import FILES, STACK, count_input
from offdiag.read.file_names import file_names
from offdiag.read.formats.opening import reading_errors
from offdiag.read.formats.paths import PathsByModel, expand
from offdiag.read.labels import Spelling
from offdiag.read.workspace import query_progress
from offdiag.results.comparison import Comparison
from offdiag.results.report import Report
from offdiag.results.unpaired import UnpairedComparison
from offdiag.tally import storage
from offdiag.tally.state import merge


def load_one(
    paths: Sequence[str],
    flags: InputFlags,
    metrics: Sequence[str] = (),
    *,
    streaming: bool = False,
    partial: bool = False,
) -> Counted:
    """One model's predictions, from files that are shards of one table or from saved tallies."""
    if tallies := _tallies_among(paths):
        return _merged(tallies, flags)
    return _count(paths, {ONLY_MODEL: _outputs(flags.columns)}, flags, metrics, streaming, partial)


def load_models(sources: Sequence[Sequence[str]], flags: InputFlags, metrics: Sequence[str] = ()) -> Counted:
    """Several models on the same rows: one for each source, or for each column named in a lone source."""
    if any(map(_tallies_among, sources)):
        raise InputError(
            "A comparison pairs the models row by row, so it needs prediction files, not tallies. "
            "For results on different rows, give --unpaired."
        )
    outputs = _outputs(flags.columns)
    if flags.columns.model:
        return _count([path for paths in sources for path in paths], {ONLY_MODEL: outputs}, flags, metrics, False)
    if len(sources) > 1:
        names = file_names([paths[0] for paths in sources])
        return _count(
            PathsByModel(zip(names, sources, strict=True)), dict.fromkeys(names, outputs), flags, metrics, False
        )
    preds, scores = outputs.pred or [], outputs.scores or []
    # One model alone is no comparison, so `--pred old,new` is two.
    preds, scores = (items(each) if len(each) == 1 else each for each in (preds, scores))
    names = preds or scores
    if len(set(names)) < max(len(names), 2) or (preds and scores and len(preds) != len(scores)):
        raise InputError(
            "compare needs two or more files, or one file with a column for each model: --pred old --pred new, "
            "or --proba old --proba new. For a long table, give --model and --id."
        )
    models = {
        name.replace("*", "").strip("_.- ") or name: Outputs(
            preds[at] if preds else None, scores[at] if scores else None, outputs.kind
        )
        for at, name in enumerate(names)
    }
    return _count(sources[0], models, flags, metrics, False)


def load_one_or_two(paths: Sequence[str], flags: InputFlags, metrics: Sequence[str] = ()) -> Counted:
    """Two models if the flags name a column for each. Several columns can also be one for each class or label."""
    outputs, truth = _outputs(flags.columns), flags.columns.truth
    if flags.columns.run in (STACK, FILES):
        return load_one(paths, flags, metrics)
    if outputs.pred:
        one_truth = not truth or (len(items(truth)) == 1 and "*" not in truth[0])
        patterns = all("*" in name for name in outputs.pred)
        several = len(items(outputs.pred)) > 1 and (one_truth or patterns)
        return load_models([paths], flags, metrics) if several else load_one(paths, flags, metrics)
    if len(outputs.scores or ()) != 2:
        return load_one(paths, flags, metrics)
    with suppress(InputError):
        counted = load_one(paths, flags, metrics)
        # Two models' probabilities would not have added up to 1, but any two other scores can pass for two classes.
        classes = tuple(str(label).lower() for label in counted.state.vocab.get("class", ()))
        if outputs.kind == "proba" or all(name.lower().endswith(classes) for name in outputs.scores):
            return counted
    return load_models([paths], flags, metrics)


def result_of(counted: Counted) -> Report | Comparison:
    layout = counted.state.layout
    kind = Comparison if layout and len(layout.models) > 1 else Report
    return kind(**vars(counted))


def load_unpaired(
    sources: Sequence[Sequence[str]], flags: InputFlags, metrics: Sequence[str], roll: Callable[[Report], Report]
) -> UnpairedComparison:
    """Each source by itself. The flags that read files act on those that are not saved tallies."""
    if len(sources) < 2:
        raise InputError("--unpaired needs two or more files or saved tallies, the baseline first.")
    if flags.files.truth_file or flags.columns.show:
        unusable = "--truth-file" if flags.files.truth_file else "--show"
        raise InputError(f"{unusable} is about one set of rows, and --unpaired has several. Drop one of the two.")
    saved = [bool(_tallies_among(paths)) for paths in sources]
    for_tallies = flags if all(saved) else replace(flags, columns=ColumnFlags(), files=FileFlags())
    reports = {}
    for name, paths, is_saved in zip(file_names([paths[0] for paths in sources]), sources, saved, strict=True):
        counted = load_one(paths, for_tallies if is_saved else flags, metrics)
        if counted.state.layout and len(counted.state.layout.models) > 1:
            raise InputError(f"{paths[0]} holds several models, and --unpaired takes one from each.")
        reports[name] = roll(Report(**vars(counted)))
    return UnpairedComparison(reports)


def _outputs(columns: ColumnFlags) -> Outputs:
    kinds = [kind for kind in SCORE_KINDS if getattr(columns, kind)]
    if len(kinds) > 1:
        raise InputError(f"--{kinds[0]} and --{kinds[1]} both name the scores. Give one of them.")
    if columns.correct and (columns.truth or columns.pred):
        raise marks_beside_labels()
    pred = columns.pred or columns.correct
    return Outputs(pred, getattr(columns, kinds[0]), kinds[0]) if kinds else Outputs(pred)


def _count(
    data: Any,
    models: Mapping[str, Outputs],
    flags: InputFlags,
    metrics: Sequence[str],
    streaming: bool,
    partial: bool = False,
) -> Counted:
    options = Options.of(**option_values(flags.options, flags.files.encoding))
    for name in options.metrics or ():
        lookup(name)
    named = {name: value for name, value in given(flags.columns).items() if name in EXTRAS}
    columns = Batch(flags.columns.truth, models, marked=bool(flags.columns.correct), **named)
    needs_scores = any(metric.needs != "labels" for metric in filter(None, map(find, metrics)))
    reading = Reading(**given(flags.files))
    with progress(query_progress):
        return count_input(
            columns,
            data,
            options,
            reading,
            streaming=streaming,
            needs_scores=needs_scores,
            options_are_text=True,
            partial=partial,
        )


def _tallies_among(paths: Sequence[str]) -> list[Path]:
    files = expand(paths)
    with reading_errors(paths[0]):
        tallies = list(filter(storage.is_tally, files))
    if 0 < len(tallies) < len(files):
        other = next(file for file in files if file not in tallies)
        raise InputError(f"{tallies[0]} is a saved tally, but {other} is not. Count it first with `offdiag tally`.")
    return tallies


def _merged(paths: Sequence[Path], flags: InputFlags) -> Counted:
    if unusable := [*given(flags.columns), *given(flags.files)]:
        raise InputError(
            f"--{unusable[0].replace('_', '-')} is about the rows of a file, and a saved tally holds only counts. "
            "Give it to `offdiag tally`."
        )
    states, saved = zip(*map(storage.load, paths), strict=True)
    classes = [label for state in states if state.layout for label in state.vocab["class"].tolist()]
    changes = option_values(flags.options, None)
    wanted = Options.of(**{"labels": saved[0].labels, **changes})
    wanted = Spelling.of_labels([*classes, *(saved[0].labels or ())]).respelled(wanted)
    scored = any(model.columns for state in states if state.layout for model in state.layout.models)
    free = AFTER_COUNTING | (set() if scored else {"positive", "labels"})
    for name in changes.keys() - free:
        if getattr(wanted, name) != getattr(saved[0], name):
            raise InputError(f"{called(name)} acts as the rows are counted, so give it to `offdiag tally`.")
    options, *others = (replace(each, **{name: getattr(wanted, name) for name in changes}) for each in saved)
    for other in others:
        options.require_same(other)
    if "labels" in changes and (strays := set(classes) - {*(options.labels or ()), *options.ignore}):
        raise InputError(f"The tally holds {listed(sorted(strays, key=str))}, which --labels does not list.")
    origin = f"Saved tally: {paths[0]}" if len(paths) == 1 else f"Merged from {len(paths):,} saved tallies"
    return Counted(merge(states), options, origin=origin)
