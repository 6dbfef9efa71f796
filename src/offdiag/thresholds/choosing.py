"""Finds each class's best threshold from one sort, and reports on it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, listed, option
from offdiag.inputs.batch import ONLY_MODEL, Batch, Outputs
from offdiag.inputs.options import Options
from offdiag.intervals.estimate import Estimate, revised
from offdiag.metrics import lookup, main_name
from offdiag.metrics.averages import MEANINGS
from offdiag.metrics.operating import YOUDEN, Points, TwoByTwo, require_labels
from offdiag.metrics.selection import obstacle
from offdiag.results.curves import class_scores, swept
from offdiag.results.handoff import COVERAGE
from offdiag.results.report import Report, RowSource
from offdiag.results.threshold import Assurance, Cut, ThresholdChoice
from offdiag.tally.counting import count
from offdiag.tally.runs import needs_one_run
from offdiag.tally.state import State
from offdiag.tally.table import Table
from offdiag.tally.verdicts import needs_every_label
from offdiag.thresholds.applying import with_thresholds
from offdiag.thresholds.goals import Goal, check_guarantee, constraints_of
from offdiag.thresholds.guarantees import Proofs, assurance
from offdiag.thresholds.optimism import corrected

# Retuning on resamples finds about two thirds of the optimism. The interval allows for the rest.
FULL_OPTIMISM = 1.5


class NoUsefulThresholdError(InputError):
    """No threshold helps this class. Where each label has its own, that is only a note, and the others go on."""


def choose(
    state: State,
    options: Options,
    *,
    goal: str | None = None,
    subject_to: str | Sequence[str] | None = None,
    notes: Sequence[str] = (),
    origin: str | None = None,
    source: RowSource | None = None,
) -> ThresholdChoice:
    whole = Report(state, options)
    classes, each_label = whole._sample.classes, whole._sample.task.decides_each_label
    _check_task(whole)
    aim = _goal(whole, goal or ("cost" if options.costs else YOUDEN), subject_to)
    labels = whole._sample.layout.models[0].columns if whole.positive is None else [whole.positive]
    cuts, remarks = [], list(notes)
    for index in sorted(map(classes.find, labels)):
        try:
            cut, remark = _cut(whole, index, aim)
        except NoUsefulThresholdError as error:
            if not each_label:
                raise InputError(str(error)) from None
            unknown = dict.fromkeys(_reported(aim, options), Estimate(math.nan, reason=str(error)))
            unmet = tuple(Assurance(rule.text, False, math.nan) for rule in aim.constraints)
            cut = Cut(classes.label(index), classes.name(index), math.inf, unknown, unknown, unmet)
            remark = f"{error} It is never predicted{', and no rule is proved for it' * bool(aim.guaranteed)}."
        cuts.append(cut)
        remarks += filter(None, [remark])
    thresholds = {cut.label: cut.threshold for cut in cuts}
    options = options.changed(threshold=thresholds if each_label else cuts[0].threshold)
    report = Report(with_thresholds(whole._sample, thresholds), options, origin=origin, source=source)
    rules = tuple(rule.text for rule in aim.constraints)
    return ThresholdChoice(aim.name, rules, tuple(cuts), report, tuple(remarks), aim.constrained)


def _check_task(whole: Report) -> None:
    options = whole._sample.options
    if len(whole._sample.layout.models) > 1:
        raise InputError("A threshold is chosen for one model at a time, and this tally holds several.")
    if whole._sample.layout.judged:
        raise needs_every_label("Choosing a threshold")
    if whole._sample.layout.has_runs:
        raise needs_one_run("Choosing a threshold")
    if whole._sample.layout.models[0].kind == "confidence":
        raise InputError(
            f"Choosing a threshold needs one class's score. Pass {option('proba')}: the confidence where that class "
            "is predicted, and 1 less the confidence elsewhere."
        )
    if reason := obstacle(lookup("roc_auc"), whole._sample):
        raise InputError(f"Choosing a threshold {reason}.")
    if options.bins is not None or options.threshold is not None:
        unwanted = option("threshold" if options.bins is None else "bins")
        raise InputError(f"Choosing a threshold needs exact scores that have not been cut. Drop {unwanted}.")
    if whole.task == "multiclass":
        raise InputError(
            f"A threshold suits binary and multilabel tasks, but the classes are {listed(whole.labels)}. To choose "
            f"the confidence below which the model hands off, pass {option('goal', COVERAGE)}."
        )
    if whole.task == "binary" and whole.positive is None:
        raise InputError(
            f"A threshold is on the score of one class. Pass {option('positive')}: one of {listed(whole.labels)}."
        )


def _goal(whole: Report, name: str, subject_to: str | Sequence[str] | None) -> Goal:
    sample, constraints = whole._sample, constraints_of(subject_to)
    base, _, how = main_name(name).rpartition("_")
    if sample.task.decides_each_label and how in ("macro", "weighted", "custom"):
        # Such an average is at its best when each label is.
        name = base
    goals = [] if name == YOUDEN else [name]
    for metric in map(lookup, [*(rule.metric.name for rule in constraints), *goals, *(sample.options.metrics or ())]):
        require_labels(metric)
        spans_labels = metric.name == "accuracy" or main_name(metric.name).rpartition("_")[2] in MEANINGS
        if sample.task.decides_each_label and spans_labels:
            raise InputError(
                f"Each label's threshold is chosen alone, and {metric.name} depends on all of them. "
                f"Name a metric of one label, such as f1, precision or hamming_loss."
            )
        if metric.option and getattr(sample.options, metric.option) is None:
            raise InputError(f"{metric.name} needs {option(metric.option)}.")
    goal = Goal(main_name(name), constraints, TwoByTwo.of(whole._analysis.cells))
    for rule in goal.guaranteed:
        check_guarantee(rule)
    return goal


def _reported(goal: Goal, options: Options) -> list[str]:
    usual = ["specificity", "f1", "accuracy", *(["cost"] if goal.matrix.prices else [])]
    chosen = map(main_name, options.metrics or usual)
    return list(dict.fromkeys([goal.name, *goal.constrained, "precision", "recall", *chosen]))


def _cut(whole: Report, index: int, goal: Goal) -> tuple[Cut, str | None]:
    classes, options = whole._sample.classes, whole._sample.options
    name, (scores, hit, table) = classes.name(index), class_scores(whole._analysis, index)
    if hit.all() or not hit.any():
        raise NoUsefulThresholdError(f"A threshold for {name} needs both positive and negative rows.")
    sweep = swept(scores, hit, table)
    # The first point predicts no positives at all.
    points = Points(np.append(0, sweep.tp), np.append(0, sweep.fp), sweep.positives, sweep.negatives)
    if goal.matrix.values(YOUDEN, points).max() <= 1e-12:
        raise NoUsefulThresholdError(
            f"The scores do not separate {name} from the rest: no threshold does better than chance."
        )
    at, met = goal.plain.best(points)
    retuned = goal
    if met and goal.guaranteed:
        proofs = Proofs.of(goal, points, sweep.thresholds, scores, hit, table, options.level)
        if not len(proved := proofs.proved()):
            raise proofs.refusal(goal.constraints, f"for class {name}", table)
        at, retuned = int(proved[goal.plain.best(points.at(proved.tolist()))[0]]), proofs.as_held(goal, points)
    threshold, point, reported = typable(sweep.thresholds, at), points.at([at]), _reported(goal, options)
    if not met:
        reached = ", ".join(f"{metric} {goal.matrix.values(metric, point)[0]:.4g}" for metric in reported[:4])
        rules = " and ".join(rule.text for rule in goal.plain.constraints)
        raise InputError(f"No threshold gives {rules} for {name}. The nearest is {threshold!r}, with {reached}.")
    on_new_rows = corrected(retuned, point, sweep.thresholds, scores, hit, table)
    flagged = scores >= scores.dtype.type(threshold)
    there = _binary_report(hit, flagged, table, goal, options)
    measured = {metric: _estimate(there, metric) for metric in reported}
    expected = {x: _shifted(measured[x], float(goal.matrix.values(x, on_new_rows)[0]), x) for x in reported}
    remark = None
    if at in (0, len(sweep.thresholds)):
        remark = f"The best {goal.name} comes from predicting {name} for {'every' if at else 'no'} row."
    cut = Cut(classes.label(index), name, threshold, measured, expected)
    assured = []
    for rule in goal.constraints:
        own = assurance(rule, cut, flagged, hit, table, options.level)
        if own.guaranteed_form:
            alone = replace(goal, constraints=constraints_of(own.guaranteed_form))
            proofs = Proofs.of(alone, points, sweep.thresholds, scores, hit, table, options.level)
            if not len(proofs.proved()):
                # So near the best that the rows can show, a cut may be only lucky, and the rows cannot tell.
                own = replace(own, chance=math.nan)
        assured.append(own)
    return replace(cut, rules=tuple(assured)), remark


def typable(thresholds: Array, at: int) -> float:
    """A short number that admits exactly the first `at` of the falling scores, in single precision or double."""
    if at == 0:
        return float(np.nextafter(thresholds[0], thresholds.dtype.type(np.inf)))
    upper = float(thresholds[at - 1])
    lower = float(thresholds[at]) if at < len(thresholds) else -math.inf
    if math.isinf(upper) and math.isfinite(lower):
        return float(np.nextafter(thresholds[at], thresholds[at - 1]))
    for digits in range(1, 17) if math.isfinite(upper - lower) else ():
        middle = lower + (upper - lower) / 2
        short = float(f"{middle:.{digits}g}")
        if abs(short - middle) <= (upper - lower) / 20 and lower < thresholds.dtype.type(short) <= upper:
            return short
    return upper


def _binary_report(hit: Array, flagged: Array, table: Table, goal: Goal, options: Options) -> Report:
    """One class against the rest, as classes 1 and 0."""
    batch = Batch(
        hit.view(np.int8),
        {ONLY_MODEL: Outputs(flagged.view(np.int8))},
        cluster=table.keys.get("cluster"),
        counts=table.values.get("count"),
        sample_weight=table.values.get("weight"),
        weight_squares=table.values.get("square"),
    )
    own = Options.of(
        labels=[0, 1],
        interval=options.interval,
        level=options.level,
        class_weight=goal.matrix.importance,
        exclude=(goal.matrix.included == 0).nonzero()[0].tolist(),
        costs=goal.matrix.prices and np.reshape(goal.matrix.prices, (2, 2)),
    )
    return Report(count(batch, own, streaming=False), own)


def _estimate(report: Report, metric: str) -> Estimate:
    if metric != YOUDEN:
        return report[metric]
    sides = report["recall"], report["specificity"]
    value = sides[0].value + sides[1].value - 1
    # The two rates rest on different rows, so their errors add in quadrature.
    down, up = (math.hypot(*(getattr(side, end) - side.value for side in sides)) for end in ("low", "high"))
    return revised(sides[0], value=value, low=value - down, high=value + up)


def _shifted(measured: Estimate, value: float, metric: str) -> Estimate:
    if math.isnan(value) or math.isnan(measured.value):
        return measured
    floor, ceiling = (-1.0, 1.0) if metric == YOUDEN else (lookup(metric).low, lookup(metric).high)
    shifts = 0.0, (value - measured.value) * FULL_OPTIMISM
    if measured.method is None:
        return revised(measured, value=value)
    low, high = max(floor, measured.low + min(shifts)), min(ceiling, measured.high + max(shifts))
    return revised(measured, value=value, low=low, high=high, method=f"{measured.method}, corrected for tuning")
