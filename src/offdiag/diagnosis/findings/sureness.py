"""Probabilities that are too sure, and the mistakes that the model is so sure of that the label may be wrong."""

from __future__ import annotations

from collections.abc import Iterator

from offdiag.arrays import Array
from offdiag.diagnosis.findings.case import MOST_TESTED, Case, Draft
from offdiag.diagnosis.findings.steps import Step
from offdiag.intervals.estimate import Estimate
from offdiag.intervals.share_tests import Share
from offdiag.render.numbers import percent, percents
from offdiag.results.decisions import Decisions, confidence_in
from offdiag.results.notes import counted
from offdiag.results.rereading import Chunk
from offdiag.results.sureness import Stated, most_mistaken, stated_by
from offdiag.tally.sample import Sample

# Both are edges of the bins that calibration is counted in.
VERY_SURE = (0.99, 0.95)


def sureness(case: Case) -> Iterator[Draft]:
    """At most one finding of each kind: if multilabel, for the label where it is plainest."""
    tests = len(case.sample.score_columns(case.model)) if case.multilabel else 1
    too_sure, suspects = list[Draft | None](), list[Draft | None]()
    for stated in stated_by(case.analysis, scored_labels(case) if case.multilabel else []):
        too_sure.append(_too_sure(case, stated, tests))
        by_bar = (_suspects(case, stated, bar, tests * len(VERY_SURE)) for bar in VERY_SURE)
        suspects.append(next(filter(None, by_bar), None))
    yield from sorted(filter(None, too_sure), key=lambda draft: draft.p_value)[:1]
    yield from sorted(filter(None, suspects), key=lambda draft: -draft.gain)[:1]


def scored_labels(case: Case) -> list[int]:
    """Of several labels, those with scores that have the most errors."""
    return most_mistaken(case.analysis, case.eligible, MOST_TESTED)


def _can_calibrate(sample: Sample) -> bool:
    """A fit needs one model's exact scores for plain rows, and takes a threshold only on probabilities."""
    options, layout = sample.options, sample.layout
    kind = layout.models[0].kind
    plain = options.bins is None and options.missing != "wrong" and not options.unknown and layout.image_key is None
    cut_suits = options.threshold is None or (kind == "proba" and not isinstance(options.threshold, tuple))
    mix_suits = not options.prevalence or kind != "confidence"
    return len(layout.models) == 1 and plain and cut_suits and mix_suits


def _too_sure(case: Case, stated: Stated, tests: int) -> Draft | None:
    found, allowed = stated.share(stated.wrong), stated.mean(stated.doubt)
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
    if _can_calibrate(case.sample):
        step = Step("calibrate")
    return Draft(
        "too_sure", f"probabilities{of_label} too sure", text, Estimate(0.0), rate, p_value, classes, step, pick
    )


def _suspects(case: Case, stated: Stated, bar: float, tests: int) -> Draft | None:
    # A little short of the bar, so that a stated 0.99 falls on one side in any precision.
    most_doubt = 1 - bar - 1e-7
    sure = stated.doubt < most_doubt
    found, allowed = stated.share(stated.wrong, sure), stated.mean(stated.doubt, sure)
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
