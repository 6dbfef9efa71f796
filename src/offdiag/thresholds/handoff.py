"""Finds the lowest confidence at which the rows that the model answers still meet the rules."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from offdiag.arrays import Array, sorted_distinct
from offdiag.errors import InputError, called, option
from offdiag.gates.rules import Rule
from offdiag.inputs.assumptions import UNNAMED_COLUMNS
from offdiag.inputs.layout import of_model
from offdiag.inputs.options import Options
from offdiag.maps.blank import blank_map
from offdiag.metrics import lookup, main_name
from offdiag.results.handoff import COVERAGE, Handoff, Question
from offdiag.results.report import Report
from offdiag.tally.runs import needs_one_run
from offdiag.tally.sample import Sample
from offdiag.tally.state import ROWS, State
from offdiag.tally.table import Table
from offdiag.tally.verdicts import needs_every_label
from offdiag.thresholds.answered_rules import AnsweredRule, check_form, last_cut
from offdiag.thresholds.choosing import typable
from offdiag.thresholds.confidences import SUREST, confidence_in, confidences, divisor_that_unties
from offdiag.thresholds.goals import rules_in
from offdiag.thresholds.policy import HandoffPolicy, UnchangedScores

# Past this many rows, the cuts that are tried lie evenly among them.
MOST_CUTS = 100_000
JOB = "Choosing when to hand off"


def choose_handoff(
    state: State, options: Options, subject_to: str | Sequence[str] | None, notes: Sequence[str], origin: str | None
) -> Handoff:
    rules = _rules(subject_to)
    whole = Report(state, options, notes=notes, origin=origin)
    sample = whole._sample
    _check_input(sample)
    confidence, rows = confidences(sample), _rows(sample)
    rising = np.sort(confidence)
    cuts, steps = _cuts(confidence, rising)
    held = [AnsweredRule.of(rule, whole, rows, steps, len(cuts)) for rule in rules]
    try:
        cut = last_cut(held, rows)
    except InputError as error:
        raise _blame_on_ties(whole, rules, rows, confidence) or error from None
    policy = _policy(sample, _threshold(rising, cuts[cut]), confidence)
    cells = Table({**rows.keys, "answered": (steps <= cut).view(np.int8)}, rows.values).grouped()
    answered = np.bincount(steps, rows.mass, len(cuts)).cumsum()
    right = np.bincount(steps, rows.mass * (rows.keys["truth"] == rows.keys["pred"]), len(cuts)).cumsum()
    tradeoff = {"kept": answered / answered[-1], "accuracy": right / answered, "threshold": cuts}
    promises = tuple(each.promise(cut) for each in held)
    return Handoff(whole, cells, _questions(whole, held), policy, promises, tradeoff)


def _cuts(confidence: Array, rising: Array) -> tuple[Array, Array]:
    """The falling confidences that are tried, and for each row the number of the first that answers it."""
    cuts = sorted_distinct(rising[:: math.ceil(len(rising) / MOST_CUTS)])[::-1]
    return cuts, len(cuts) - cuts[::-1].searchsorted(confidence, "right")


def _blame_on_ties(whole: Report, rules: Sequence[Rule], rows: Table, confidence: Array) -> InputError | None:
    """The better refusal, if the rules fail only because large logits all give the same probability."""
    tied = int(rows.count[confidence == SUREST].sum())
    if not tied or (divisor := divisor_that_unties(whole._sample)) == 1:
        return None
    untied = confidences(whole._sample, divisor)
    cuts, steps = _cuts(untied, np.sort(untied))
    try:
        last_cut([AnsweredRule.of(rule, whole, rows, steps, len(cuts)) for rule in rules], rows)
    except InputError:
        return None
    return InputError(
        f"The logits of {tied:,} rows are so large that their probabilities all round to 1, and no threshold can part "
        f"them. Divide the logits by {divisor}, here and on new rows: then a threshold meets what is asked."
    )


def _rules(subject_to: str | Sequence[str] | None) -> list[Rule]:
    rules = list(rules_in(subject_to))
    if not rules:
        raise InputError(
            f"{option('goal', COVERAGE)} answers as many rows as a rule allows, and there is no rule. "
            f"Pass one, as in {option('subject_to', 'accuracy.low >= 0.9')}."
        )
    for rule in rules:
        check_form(rule)
    return rules


def _check_input(sample: Sample) -> None:
    layout, options = sample.layout, sample.options
    if len(layout.models) > 1:
        raise InputError("A threshold is chosen for one model at a time, and this tally holds several.")
    if layout.judged:
        raise needs_every_label(JOB)
    if layout.has_runs:
        raise needs_one_run(JOB)
    if layout.spans or layout.multilabel:
        task = "spans" if layout.spans else "multilabel"
        raise InputError(f"{JOB} needs one answer and one confidence a row, and this task is {task}.")
    if layout.models[0].kind in (None, "scores"):
        raise InputError(
            f"{JOB} needs to know how sure the model is. Pass {option('proba')}, {option('logits')}, "
            f"or the predictions with their {option('confidence')}."
        )
    if options.bins is not None:
        raise InputError(f"{JOB} needs exact scores. Drop {option('bins')}.")
    if options.threshold is not None:
        raise InputError(
            f"{called('threshold')} turns scores into predictions, and is not the confidence at which to hand off. "
            f"Drop it. If your predictions come from such a cut, pass them as {option('y_pred')}."
        )
    for name in ("class_weight", "exclude"):
        if getattr(options, name) and not options.metrics:
            raise InputError(
                f"{called(name)} acts on averages over classes, and not on accuracy. "
                f"Name an average in {option('metrics')}, or drop it."
            )


def _rows(sample: Sample) -> Table:
    """Each row's slice, cluster and weight, with its true and predicted classes as positions."""
    rows, counted = sample.rows, sample.state.tables[ROWS].keys
    keys = {name: codes for name, codes in counted.items() if name.startswith("by.") or name in ("cluster", "image")}
    keys |= {"truth": sample.row_classes, "pred": sample.task.keys(counted[of_model("pred", 0)])}
    return Table(keys, rows.amounts)


def _threshold(rising: Array, lowest_answered: float) -> float:
    """A short number between the last row that is answered and the first that is not."""
    handed_off = int(rising.searchsorted(lowest_answered))
    return typable(rising[[handed_off, handed_off - 1]], 1) if handed_off else 0.0


def _policy(sample: Sample, threshold: float, confidence: Array) -> HandoffPolicy:
    scores = UnchangedScores(**vars(blank_map(sample)))
    names = tuple(str(sample.classes.names.get(label, label)) for label in scores.classes)
    in_order = UNNAMED_COLUMNS in sample.state.assumptions or scores.classes == tuple(range(len(scores.classes)))
    likeliest = confidence_in(scores.kind, sample.rows.values[of_model("scores", 0)], None)
    return HandoffPolicy(threshold, scores, names, in_order, bool((confidence < likeliest).any()))


def _questions(whole: Report, held: Sequence[AnsweredRule]) -> list[Question]:
    """What is reported of the answered rows and of the others."""
    options, positive = whole._sample.options, whole._sample.classes.positive
    asked = [Question("accuracy", None), *(Question(main_name(x.rule.metric.name), x.index) for x in held)]
    for metric in map(lookup, [*(options.metrics or ()), *(["cost"] if options.costs else [])]):
        if metric.needs != "labels":
            raise InputError(f"{metric.name} judges scores, not answers. Name a label metric in {option('metrics')}.")
        # Asking the whole report refuses a name that needs a class.
        _ = whole[metric.name]
        asked.append(Question(main_name(metric.name), positive if metric.averages else None))
    return list(dict.fromkeys(asked))
