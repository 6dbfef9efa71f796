"""Probabilities that are too sure, and the mistakes that the model is so sure of that the label may be wrong."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array, largest
from offdiag.diagnosis.findings.case import MOST_TESTED, Case, Draft
from offdiag.diagnosis.findings.shares import Share
from offdiag.diagnosis.findings.steps import Step
from offdiag.intervals.estimate import Estimate
from offdiag.intervals.units import Units
from offdiag.render.numbers import percent, percents
from offdiag.results.curves import class_scores
from offdiag.results.decisions import Decisions, confidence_in
from offdiag.results.notes import counted
from offdiag.results.rereading import Chunk
from offdiag.tally.binning import edges_for
from offdiag.tally.scored import sigmoid

# Both are edges of the bins that calibration is counted in.
VERY_SURE = (0.99, 0.95)


@dataclass(frozen=True)
class _Stated:
    """For each entry, the chance that the model gave its likeliest answer of being wrong, and whether it was."""

    doubt: Array
    wrong: Array
    units: Units
    # The position of the label, where each is a yes or no of its own.
    label: int | None = None

    def among(self, chosen: Array) -> tuple[Share, float]:
        """The share that is wrong, and the share that the probabilities allow."""
        found = Share.of(self.units, self.wrong & chosen, chosen)
        return found, float(self.units.table.mass @ (self.doubt * chosen)) / (found.whole or 1)


def sureness(case: Case) -> Iterator[Draft]:
    """At most one finding of each kind: if multilabel, for the label where it is plainest."""
    tests = len(case.sample.score_columns(case.model)) if case.multilabel else 1
    too_sure, suspects = list[Draft | None](), list[Draft | None]()
    for stated in _stated(case):
        too_sure.append(_too_sure(case, stated, tests))
        by_bar = (_suspects(case, stated, bar, tests * len(VERY_SURE)) for bar in VERY_SURE)
        suspects.append(next(filter(None, by_bar), None))
    yield from sorted(filter(None, too_sure), key=lambda draft: draft.p_value)[:1]
    yield from sorted(filter(None, suspects), key=lambda draft: -draft.gain)[:1]


def scored_labels(case: Case) -> list[int]:
    """Of several labels, those with scores that have the most errors."""
    scored = np.isin(
        np.arange(len(case.eligible)), list(map(case.sample.classes.find, case.sample.score_columns(case.model)))
    )
    errors = (case.counts.fn + case.counts.fp) * (scored & case.eligible)
    return [at for at in largest(errors, MOST_TESTED).tolist() if errors[at] > 0]


def _stated(case: Case) -> Iterator[_Stated]:
    sample, kind = case.sample, case.sample.layout.models[case.model].kind
    if "calibration" in sample.facets(case.model) and not case.multilabel:
        stated, happened, units = case.analysis.scores[case.model].calibration
        if sample.classes.positive_label is not None and kind != "confidence":
            # These speak for the positive class, and not for the likelier one.
            stated, happened = np.maximum(stated, 1 - stated), happened == (stated > 0.5)
        yield _Stated(1 - stated, ~happened, units)
    elif case.multilabel and kind in ("proba", "logits"):
        for at in scored_labels(case):
            floors, hit, table = class_scores(case.analysis, at)
            ceilings = floors
            if sample.options.bins is not None:
                # A binned score gets the benefit of the doubt.
                edges = np.append(edges_for(sample.options.bins, kind), 1 if kind == "proba" else np.inf)
                ceilings = edges[edges.searchsorted(floors, "right").clip(max=len(edges) - 1)]
            low, high = (sigmoid(x) if kind == "logits" else x.astype(float).clip(0, 1) for x in (floors, ceilings))
            yield _Stated(np.where(low >= 0.5, 1 - low, high), hit != (low >= 0.5), Units(table), at)


def _too_sure(case: Case, stated: _Stated, tests: int) -> Draft | None:
    """Rows with unequal chances vary less than a binomial with their mean (Hoeffding), so its tail is safe."""
    found, allowed = stated.among(np.ones(len(stated.wrong), bool))
    if (p_value := found.above(allowed, case.alpha / tests) * tests) > case.alpha:
        return None
    rate, of_label = case.picked_high(found, tests), "" if stated.label is None else f" for {case.titled(stated.label)}"
    text = (
        f"The probabilities{of_label} are too sure: they promise that the likeliest answer is wrong in "
        f"{percent(allowed)} of the rows, and it is in {percents(rate)}. Recalibrating would remove no errors, "
        "but do it before anyone relies on them."
    )
    label = stated.label

    def pick(chunk: Chunk, made: Decisions) -> Array:
        return made.wrong if label is None else made.wrong & (made.label == label)

    step, classes = (Step("reliability"), ()) if label is None else (Step("rows"), (label,))
    return Draft(
        "too_sure", f"probabilities{of_label} too sure", text, Estimate(0.0), rate, p_value, classes, step, pick
    )


def _suspects(case: Case, stated: _Stated, bar: float, tests: int) -> Draft | None:
    # A little short of the bar, so that a stated 0.99 falls on one side in any precision.
    most_doubt = 1 - bar - 1e-7
    sure = stated.doubt < most_doubt
    found, allowed = stated.among(sure)
    if (p_value := found.above(allowed, case.alpha / tests) * tests) > case.alpha:
        return None
    rate, table, label = case.picked_high(found, tests), stated.units.table, stated.label
    among_errors = case.picked_high(Share.of(stated.units, stated.wrong & sure, stated.wrong), tests)
    # The errors of these probabilities, as a share of all the model's.
    scale = min(1.0, float(table.mass @ stated.wrong) / case.all_errors) if case.all_errors else 0.0
    gain = case.estimate(*(scale * x for x in (among_errors.value, among_errors.low, among_errors.high)))
    against = "the label" if label is None else f"what the truth says of {case.titled(label)}"
    rows = counted(int(table.count[stated.wrong & sure].sum()), "row")
    text = (
        f"In {rows} the model is over {bar:.0%} sure against {against}. That is {percents(rate)} of its answers so "
        f"sure, where the probabilities allow {percent(allowed)}. Have a person check them: if all these labels "
        f"were wrong, mending them would remove {percents(gain)} of the errors."
    )

    def pick(chunk: Chunk, made: Decisions) -> Array:
        confidence, _ = confidence_in(case.sample, case.model, chunk.scores.get(case.model), made)
        chosen = made.wrong & (1 - confidence < most_doubt)
        return chosen if label is None else chosen & (made.label == label)

    classes = () if label is None else (label,)
    return Draft("suspects", "labels to check", text, gain, rate, p_value, classes, Step("suspects"), pick)
