"""Chooses a method, fits it, and measures it on rows that took no part in either."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from offdiag.arrays import Array
from offdiag.calibration.choosing import CrossValidation, candidates, fit_method
from offdiag.calibration.held_out import comparison, decisions
from offdiag.calibration.problem import Problem, prevalence_shift, problem_of
from offdiag.calibration.yes_or_no import FEW_ROWS
from offdiag.errors import InputError, called, listed, option
from offdiag.inputs.assumptions import OTHER_CLASS_COLUMN, UNNAMED_COLUMNS
from offdiag.inputs.options import Options
from offdiag.kernels.threads import row_blocks, spread_out
from offdiag.maps import ScoreMap
from offdiag.results.fitted import Fitted
from offdiag.results.report import checked_classes
from offdiag.tally.runs import needs_one_run
from offdiag.tally.sample import Sample
from offdiag.tally.state import State
from offdiag.tally.verdicts import needs_every_label

# Beyond so many scores (rows times columns), a sample serves: to choose the method, and to fit it.
SCORES_TO_CHOOSE, SCORES_TO_FIT = 100_000, 1_000_000
# However many columns there are, a sample has this many rows.
ROWS_TO_CHOOSE, ROWS_TO_FIT = 2_000, 10_000


def fit(
    state: State, options: Options, *, method: str | None = None, notes: Sequence[str] = (), origin: str | None = None
) -> Fitted:
    _check_input(state, options)
    sample = Sample(state, checked_classes(state, options, (0,)), options)
    problem = problem_of(sample)
    blank, rows, folds = problem.blank, problem.rows, range(problem.folds)
    methods = _possible(candidates(blank, method), problem, method)
    to_choose = problem.examples(max(ROWS_TO_CHOOSE, SCORES_TO_CHOOSE // blank.width))
    validation = CrossValidation(to_choose, methods, problem.folds)
    chosen, fold_methods = method or validation.choice(), [method or validation.choice(fold) for fold in folds]

    to_fit = problem.examples(max(ROWS_TO_FIT, SCORES_TO_FIT // blank.width))
    blank = replace(blank, shift=prevalence_shift(sample, problem))
    fitted = replace(blank, method=chosen, parameters=fit_method(chosen, to_fit))
    fold_maps = []
    for fold, own in enumerate(fold_methods):
        rest, near = to_fit.take(to_fit.fold != fold), fitted.parameters if own == chosen else None
        fold_maps.append(replace(blank, method=own, parameters=fit_method(own, rest, near)))
    after = _each_by_its_fold(fold_maps, rows.values["given"], rows.values["fold"])

    remarks = [*notes, *sample.classes.notes, *_notes(sample, problem, fitted, fold_methods)]
    steps = {"chosen": to_choose} if method is None else {}
    steps |= {"fitted": to_fit} if chosen != "none" else {}
    if sampled := [f"{step} on {len(x.z):,} rows" for step, x in steps.items() if len(x.z) < len(rows)]:
        remarks.append(
            f"For speed, the method was {' and '.join(sampled)}, in a seeded sample that keeps rare classes whole. "
            "The figures before and after cover every row."
        )
    held_out = comparison(sample, problem, after, origin)
    changed = _changed(fitted, problem, options)
    in_order = UNNAMED_COLUMNS in state.assumptions
    losses = validation.mean_losses()
    return Fitted(fitted, method is None, losses, held_out, problem.folds, changed, tuple(remarks), in_order)


def _each_by_its_fold(maps: Sequence[ScoreMap], given: Array, folds: Array) -> Array:
    after = np.empty(given.shape)

    def fill(block: slice) -> None:
        for fold, own in enumerate(maps):
            held = np.flatnonzero(folds[block] == fold)
            after[block][held] = own.apply(given[block].take(held, axis=0))

    spread_out(fill, row_blocks(len(given), given.shape[1], 1 << 18), given.size)
    return after


def _check_input(state: State, options: Options) -> None:
    layout = state.layout
    if layout is None:
        return
    kind = layout.models[0].kind
    if len(layout.models) > 1:
        raise InputError("A calibration is fitted for one model at a time, and there are several.")
    if layout.judged:
        raise needs_every_label("A calibration")
    if layout.has_runs:
        raise needs_one_run("A calibration")
    if layout.spans:
        raise InputError("Spans have no probabilities to calibrate. Pass each token's tag and scores as a row.")
    if layout.image_key is not None:
        raise InputError(
            "A calibration takes rows, not masks. Pass a row for each pixel of a sample, with its image as "
            f"{option('cluster')}."
        )
    if kind is None:
        kinds = f"{option('proba')}, {option('logits')}, {option('scores')} or {option('confidence')}"
        raise InputError(f"A calibration needs scores. Pass {kinds}.")
    unsuited = {"by": layout.by, "bins": options.bins, "unknown": options.unknown}
    for name in (name for name, given in unsuited.items() if given):
        raise InputError(f"{called(name)} does not apply to a calibration. Drop it.")
    if options.missing == "wrong":
        raise InputError(f"A row with no score cannot be calibrated. Pass {option('missing', 'drop')}.")
    if OTHER_CLASS_COLUMN in state.assumptions:
        raise InputError(
            f"The column of {called(kind)} speaks for the class that is not positive, so it is unclear which class's "
            f"probability should come out. Name the column's own class with {option('positive')}."
        )
    if options.prevalence and (kind == "confidence" or layout.multilabel):
        raise InputError(
            f"A shift to another {called('prevalence')} needs one true class a row, and every class's probability. "
            f"It does not suit a multilabel task, or {called('confidence')}."
        )
    cuts = options.threshold
    in_order = isinstance(cuts, tuple) and not all(isinstance(cut, tuple) for cut in cuts)
    if cuts is not None and (kind != "proba" or in_order):
        raise InputError(
            f"Here {called('threshold')} is a cut on the probabilities both before and after, so it needs "
            f"{option('proba')}. It takes one number, or each label's name with its cut."
        )


def _possible(methods: list[str], problem: Problem, named: str | None) -> list[str]:
    if np.minimum(*problem.support).any():
        return methods
    if methods[0] == "none" and named in (None, "none"):
        return ["none"]
    raise InputError("Every row has the same outcome, so there is nothing to fit. Add rows with another.")


def _changed(fitted: ScoreMap, problem: Problem, options: Options) -> int | None:
    if fitted.task == "correct":
        return 0
    given = problem.rows.values["given"]
    before = decisions(given, fitted.kind, problem, options)
    if before is None:
        return None
    if fitted.method in ("none", "temperature") and fitted.shift is None and options.threshold is None:
        return 0
    differs = before != decisions(fitted.apply(given), "proba", problem, options)
    return int(problem.rows.count[differs.reshape(len(given), -1).any(axis=1)].sum())


def _notes(sample: Sample, problem: Problem, fitted: ScoreMap, fold_methods: list[str]) -> Iterator[str]:
    fewest = np.minimum(*problem.support)
    if not fewest.any():
        yield "Every row has the same outcome, so there was nothing to fit."
    elif fitted.width == 1 and fewest[0] < FEW_ROWS:
        yield f"Fewer than {FEW_ROWS} rows have the rarer outcome, which is too few to judge a calibration by."
    elif fitted.method not in ("none", "temperature") or fitted.task == "multilabel":
        thin = [fitted.classes[at] for at in np.flatnonzero(fewest < FEW_ROWS)]
        if thin and fitted.method != "none":
            kept = fitted.task == "multilabel" and fitted.kind != "scores"
            effect = "Those scores are left alone" if kept else "Those probabilities rest on little evidence"
            yield f"Fewer than {FEW_ROWS} rows have, or lack, {listed(thin)}. {effect}."
    if fitted.method == "sigmoid" and min(fitted.parameters["slope"]) < 0:
        yield "A fitted slope is negative, so a higher score gets a lower probability. Check each column's class."
    if fitted.shift is not None:
        yield (
            f"Before and after, the rows are weighted to the given {called('prevalence')}. The methods were tried on "
            "the rows' own mix of classes, without the shift."
        )
    if others := [method for method in fold_methods if method != fitted.method]:
        yield (
            f"The choice was close: {len(others)} of the {len(fold_methods)} folds chose "
            f"{listed(dict.fromkeys(others))}. The figures after use each fold's own choice."
        )
    if sample.layout.models[0].predictions == "given" and fitted.task != "correct":
        yield f"Predictions here follow from the scores, both before and after. {called('y_pred')} plays no part."
