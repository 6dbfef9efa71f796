"""Sets the scores before and after side by side, as the two models of a comparison."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from offdiag.arrays import Array
from offdiag.calibration.problem import Problem
from offdiag.inputs.batch import ScoreKind
from offdiag.inputs.coding import MISSING, NEGATIVE, positions, vocabulary
from offdiag.inputs.label_sets import LabelSets, from_mask
from offdiag.inputs.layout import ModelLayout, of_model
from offdiag.inputs.options import Options
from offdiag.inputs.scores import Scores, cuts_for
from offdiag.maps import ScoreMap
from offdiag.results.comparison import Comparison
from offdiag.results.fitted import AFTER, BEFORE
from offdiag.tally.sample import Sample
from offdiag.tally.state import ROWS, State
from offdiag.tally.table import Table, distinct_sets

METRICS = ("log_loss", "brier", "ece")


def decisions(values: Array, kind: ScoreKind, problem: Problem, options: Options) -> Array | None:
    """Each row's best column, or whether each yes-or-no column reaches its cut. None if there is no cut."""
    blank = problem.blank
    if blank.compete:
        return np.asarray(values.argmax(axis=1))
    if values.shape[1] > blank.width:
        positive = blank.classes.index(blank.positive)
        if options.threshold is None:
            return np.asarray(values.argmax(axis=1) == positive)[:, None]
        values = values[:, [positive]]
    # The cut keeps the precision of the given scores, so that a score which is left alone stays on its side.
    cuts = cuts_for(Scores(kind, problem.rows.values["given"], None), blank.classes[: blank.width], options)
    return None if cuts is None else values >= cuts


def comparison(sample: Sample, problem: Problem, after: Array, origin: str | None) -> Comparison:
    """`after` has a row for each of the problem's, and its columns in the map's order."""
    blank, rows = problem.blank, problem.rows
    if blank.task == "correct":
        state, options = _right_or_wrong(sample, problem, after)
    else:
        own, options = sample.layout.models[0], sample.options
        codes = positions(vocabulary(blank.classes, "labels"), sample.state.vocab["class"])
        before = rows.values[of_model("scores", 0)]
        made = [decisions(rows.values["given"], blank.kind, problem, options)]
        made.append(decisions(after, "proba", problem, options))
        keys, sets = _answers(sample, blank, rows, codes, made)
        models = (
            replace(own, name=BEFORE, predictions="absent" if made[0] is None else "derived"),
            ModelLayout(AFTER, "derived", "proba", own.columns),
        )
        if (np.diff(codes) < 0).any():
            after = after[:, codes.argsort()]
        tables = _tables(keys, rows, before, after.reshape(before.shape))
        state = replace(sample.state, layout=replace(sample.layout, models=models), tables=tables, sets=sets)
    metrics = None if blank.kind == "scores" else METRICS
    return Comparison(state, replace(options, metrics=metrics), origin=origin)


def _tables(keys: dict[str, Array], rows: Table, before: Array, after: Array) -> dict[str, Table]:
    scores = {of_model("scores", 0): before, of_model("scores", 1): after}
    return {of_model("cells", 1): Table(keys, rows.amounts).grouped(), ROWS: Table(keys, rows.amounts | scores)}


def _answers(
    sample: Sample, blank: ScoreMap, rows: Table, codes: Array, made: list[Array | None]
) -> tuple[dict[str, Array], LabelSets | None]:
    """The rows' keys with both models' predictions, and the sets that those number if multilabel."""
    names, sets = [of_model("pred", 0), of_model("pred", 1)], sample.state.sets
    if sets is not None:
        truth = sets.take(rows.keys["truth"])
        flags = [np.zeros((len(rows), len(codes)), bool) if own is None else own for own in made]
        answers = [from_mask(own).recoded(codes).hiding(truth.unknown) for own in flags]
        numbers, sets = distinct_sets(LabelSets.joined([truth, *answers]))
        return {**rows.keys, **dict(zip(["truth", *names], np.split(numbers, 3), strict=True))}, sets
    if not blank.compete:
        code_of = {label: at for at, label in enumerate(sample.state.vocab["class"].tolist())}
        codes = np.array([code_of.get(blank.negative, NEGATIVE), code_of[blank.positive]])
    preds = [np.full(len(rows), MISSING) if own is None else codes[own.ravel().astype(np.intp)] for own in made]
    return {**rows.keys, **dict(zip(names, preds, strict=True))}, None


def _right_or_wrong(sample: Sample, problem: Problem, after: Array) -> tuple[State, Options]:
    """Confidence is the probability of a binary outcome: that the answer is right. Both models say that it is."""
    rows, models = problem.rows, tuple(ModelLayout(name, "given", "proba", ("right",)) for name in (BEFORE, AFTER))
    # Codes follow the sorted labels, so "right" is 0.
    truth, right = 1 - rows.values["outcome"][:, 0], np.zeros(len(rows), np.int8)
    keys = {**rows.keys, "truth": truth, of_model("pred", 0): right, of_model("pred", 1): right}
    state = State(
        replace(sample.layout, models=models, marked=False),
        {**sample.state.vocab, "class": vocabulary(("right", "wrong"), "labels")},
        _tables(keys, rows, rows.values["given"][:, 0], after[:, 0]),
        dropped=sample.state.dropped,
    )
    given = sample.options
    return state, Options(("wrong", "right"), positive="right", interval=given.interval, level=given.level)
