"""What a careful colleague would point out about a report. Few, and specific."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import listed
from offdiag.inputs.assumptions import ONE_HOT
from offdiag.inputs.layout import of_model
from offdiag.intervals.analysis import FEWEST_ROWS, Analysis
from offdiag.metrics.overall import accuracy
from offdiag.results.answers import all_cells
from offdiag.results.judge_notes import judge_notes
from offdiag.tally.classes import Classes
from offdiag.tally.sample import Sample
from offdiag.tally.state import State

_DROPPED = {
    "missing": "with a missing value",
    "ignored": "whose true label is ignored",
    "unknown": "with no known cell",
    "weightless": "of weight 0",
}


def counted(amount: int, noun: str, plural: str | None = None) -> str:
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def named(classes: Classes, chosen: Array) -> str:
    """The first few of the classes that a mask picks."""
    found = chosen.nonzero()[0]
    names = ", ".join(classes.short_name(at) for at in found[:5].tolist())
    return names + (f" and {len(found) - 5:,} more" if len(found) > 5 else "")


def dropped_notes(state: State) -> Iterator[str]:
    for reason, rows in sorted(state.dropped.items()):
        yield f"Left out {counted(rows, 'row')} {_DROPPED[reason]}."


def _unknown_cell_notes(sample: Sample) -> Iterator[str]:
    if not (sample.task.decides_each_label and sample.options.ignore):
        return
    cells = sample.raw("cells")
    unknown = sample.task.unknown(cells.keys["truth"])
    if left_out := 0 if unknown is None else int(cells.count @ unknown.sizes):
        where = " in the other rows" * ("unknown" in sample.state.dropped) + ", over all runs" * sample.layout.has_runs
        every = cells.total * len(sample.classes)
        yield f"Left out {counted(left_out, 'cell')} of {every:,} whose truth is not known{where}."


def input_notes(sample: Sample) -> Iterator[str]:
    """About how the rows were read, which holds for every model."""
    state, options = sample.state, sample.options
    yield from sample.classes.notes
    yield from dropped_notes(state)
    yield from _unknown_cell_notes(sample)
    yield from judge_notes(sample)
    if ONE_HOT in state.assumptions:
        yield "Each row names exactly one class, so this was read as one-hot. Otherwise set task to multilabel."
    if options.bins is not None:
        yield "Scores are binned. Each ranking metric's interval includes the most that binning can have moved it."
    if not sample.predicts:
        yield "These scores only rank. For accuracy and the matrix, pass a threshold, or let offdiag choose one."


def _unanswered_rows(sample: Sample) -> int:
    model = sample.models[-1]
    cells = all_cells(sample.state, model)
    return int(cells.count[sample.task.keys(cells.keys[of_model("pred", model)]) == sample.classes.real].sum())


def model_notes(analysis: Analysis) -> Iterator[str]:
    sample, counts = analysis.sample, analysis.cells.counts
    classes, predicts = sample.classes, sample.predicts
    if not classes.real:
        return
    if predicts and classes.real < len(classes) and (unanswered := _unanswered_rows(sample)):
        strays = ", or one that is no class," * bool(sample.options.unknown)
        runs = " in all the runs" * sample.layout.has_runs
        yield f"Counted {counted(unanswered, 'row')}{runs} with no prediction{strays} as wrong."
    for at in sample.models:
        if unscored := sample.unscored_classes(sample.layout.models[at]):
            yield f"The model has no score for {listed(unscored)}, so the metrics that need one are left out."
    if predicts and sample.task.has_majority_baseline:
        commonest, estimate = int(counts.support.argmax()), analysis.estimate(accuracy)
        if (guess := counts.support[commonest] / counts.n) < 1 and (estimate.value <= guess or estimate.low <= guess):
            better = "no" if estimate.value <= guess else "not clearly"
            name = classes.short_name(commonest)
            yield f"Accuracy is {better} better than always guessing class {name} ({guess:.1%} of rows)."
    kinds = "Types" if sample.layout.spans else "Classes"
    # Most reports have every class on both sides, which spares them the next two searches.
    gaps = predicts and np.count_nonzero(counts.support * counts.predicted) < len(classes)
    if gaps and (never := (counts.predicted == 0) & (counts.supported > 0)).any():
        names = named(classes, never)
        yield f"{kinds} never predicted: {names}. Precision there is undefined, and counts as 0 in averages."
    scored = any(sample.layout.models[at].columns for at in sample.models)
    if gaps and (phantom := (counts.support == 0) & (counts.averaged > 0)).any():
        ranking = " Ranking averages leave such classes out." if scored else ""
        yield f"{kinds} never in the truth: {named(classes, phantom)}. Recall there counts as 0 in averages.{ranking}"
    if (scored or sample.task.decides_each_label) and (unseen := classes.included & (counts.averaged == 0)).any():
        yield f"Classes in no row, and so left out of the averages: {named(classes, unseen)}."
    if sample.options.interval and np.count_nonzero(small := analysis.small & (counts.support > 0)):
        unit = "true labels" if sample.corrected else "spans" if sample.layout.spans else "rows"
        yield f"{kinds} too small to judge, with under {FEWEST_ROWS} {unit}: {named(classes, small)}."
