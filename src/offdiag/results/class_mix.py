"""Tells a change in the model from a change in the mix of true classes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.intervals.analysis import Analysis
from offdiag.intervals.estimate import Estimate
from offdiag.intervals.runs import RunsAnalysis
from offdiag.intervals.unpaired import UnpairedAnalysis, subtracted
from offdiag.metrics.counts import Counts
from offdiag.metrics.kinds import ClassRatio
from offdiag.tally.sample import Sample
from offdiag.tally.state import ROWS


def _class_and_all_rows(k: Counts) -> tuple[Array, Array]:
    return k.support, k.support + k.negatives


CLASS_SHARE = ClassRatio(
    name="share",
    meaning="The share of the rows that truly are the class.",
    formula=_class_and_all_rows,
    proportion=_class_and_all_rows,
)


def true_classes(analysis: Analysis) -> dict[Label, float]:
    """The classes that have rows, each with its weight."""
    support, classes = analysis.cells.counts.support, analysis.sample.classes
    return {classes.label(at): float(support[at]) for at in support.nonzero()[0].tolist()}


def at_same_mix(analysis: UnpairedAnalysis) -> UnpairedAnalysis | None:
    """Both sides with the baseline's mix of the classes that both have. None if rows have several labels."""
    before, after = true_classes(analysis.before), true_classes(analysis.after)
    mix = {label: weight for label, weight in before.items() if label in after}
    if not mix or not analysis.sample.task.has_class_matrix:
        return None
    return UnpairedAnalysis(*(_reweighted(side.sample, mix) for side in (analysis.before, analysis.after)))


def _reweighted(sample: Sample, mix: dict[Label, float]) -> Sample:
    state, classes = sample.state, sample.classes
    kept = np.array([label in mix for label in state.vocab["class"].tolist()])
    tables = {
        name: table.take(kept[table.keys["truth"]]) if name == ROWS or name.startswith("cells") else table
        for name, table in state.tables.items()
    }
    # A class that is predicted but never true on one side would count as 0 in only that side's averages.
    shared = np.array([label in mix for label in classes.labels.tolist()])
    classes = replace(classes, included=classes.included & shared)
    options = replace(sample.options, prevalence=tuple(mix.items()))
    return Sample(replace(state, tables=tables), classes, options, sample.models)


def changed_shares(analysis: UnpairedAnalysis, alpha: float) -> dict[Label, tuple[float, float]]:
    """The classes whose share of the rows really changed, each with its share before and after. Most first."""
    labels = list(true_classes(analysis.before) | true_classes(analysis.after))
    strict = analysis.at_level(1 - alpha / tests_among(labels, analysis))
    before, after = (_shares(side, labels) for side in (strict.before, strict.after))
    changes = {label: subtracted(before[label], after[label]) for label in labels}
    real = [label for label, change in changes.items() if change.low > 0 or change.high < 0]
    real.sort(key=lambda label: (-round(abs(changes[label].value), 12), -changes[label].value))
    return {label: (before[label].value, after[label].value) for label in real}


def tests_among(labels: list[Label], analysis: Analysis) -> int:
    """Between two classes, one's share tells the other's."""
    return max(1, len(labels) - (len(labels) == 2 and not analysis.sample.task.decides_each_label))


def _shares(analysis: Analysis, labels: list[Label]) -> dict[Label, Estimate]:
    if isinstance(analysis, RunsAnalysis):
        # Every run has the same truth.
        analysis = analysis.runs[analysis.sample.models[-1]].analyses[0]
    position, sample = analysis.sample.classes.position, analysis.sample
    if not sample.predicts:
        # A share needs no predictions.
        models = tuple(replace(model, predictions="given") for model in sample.layout.models)
        cells = sample.cells
        keys = {name: cells.keys["truth"] if name.startswith("pred") else codes for name, codes in cells.keys.items()}
        state = replace(sample.state, layout=replace(sample.layout, models=models))
        analysis = Analysis(replace(sample, state=state, counted={"cells": replace(cells, keys=keys)}))
    known = [label for label in labels if label in position]
    found = dict(zip(known, analysis.class_estimates(CLASS_SHARE, [position[x] for x in known]), strict=True))
    # The usual upper limit for something never seen.
    unseen = min(1.0, -np.log((1 - sample.options.level) / 2) * analysis.labels[sample.models[-1]].units.row_share)
    return {label: found.get(label, Estimate(0.0, 0.0, unseen, "exact")) for label in labels}
