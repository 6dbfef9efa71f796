"""Refuses a finished tally whose scores were probably taken for the wrong class, or for the wrong kind."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from offdiag.arrays import Array, Label, run_starts
from offdiag.errors import InputError, called, listed, option, quoted
from offdiag.inputs.assumptions import (
    OTHER_CLASS_COLUMN,
    POSITIVE_COLUMN,
    ROUNDED_TO_ONE,
    SCORES_FOUND,
    UNNAMED_COLUMNS,
)
from offdiag.inputs.coding import is_text
from offdiag.inputs.layout import ModelLayout, of_model
from offdiag.inputs.options import Options
from offdiag.inputs.scores import check_not_probabilities, for_class
from offdiag.inputs.spelling import folded, natural_key
from offdiag.tally.sides import STRONG_EVIDENCE, Sides
from offdiag.tally.state import ROWS, State

# Enough rows for any of these questions, and few enough to cost nothing.
_ROWS_LOOKED_AT = 5_000
# So large a share of tied pairs moves ROC AUC by at most half of its last printed digit.
_MOST_TIED_PAIRS = 0.001
_NEGATIVE_NAMES = {"0", "-1", "false", "no", "neg", "negative"}


def check_scores(state: State, options: Options) -> None:
    assert state.layout is not None
    for at, model in enumerate(state.layout.models):
        if model.kind == "logits" and ROWS in state.tables:
            check_not_probabilities(state.tables[ROWS].values[of_model("scores", at)])
        if state.sets is not None:
            continue
        if len(model.columns) == 1 and OTHER_CLASS_COLUMN in state.assumptions and ROWS in state.tables:
            _check_turned_round(state, at, model, options)
        if len(model.columns) == 1 and POSITIVE_COLUMN in state.assumptions:
            _check_direction(state, at, model, options)
        elif len(model.columns) > 1 and options.labels is None:
            _check_unscored_classes(state, model, options)
            if UNNAMED_COLUMNS in state.assumptions:
                _check_column_order(state, at, model)


def _spread(rows: int) -> Array:
    """Rows from all over a table. An even step could fall in with rows that take turns."""
    if rows <= _ROWS_LOOKED_AT:
        return np.arange(rows)
    shares: Array = np.arange(_ROWS_LOOKED_AT) * (math.sqrt(5) - 1) / 2 % 1
    return (shares * rows).astype(np.intp)


def separation(scores: Array, hit: Array, counts: Array) -> tuple[float, float]:
    """The chance that a hit scores above another row, and how far that lies from a half in standard errors."""
    order = scores.argsort()
    starts = run_starts(scores[order])
    hits, others = (np.add.reduceat((counts * side)[order].astype(float), starts) for side in (hit, ~hit))
    pairs = float(hits.sum() * others.sum())
    if not pairs:
        return 0.5, 0.0
    chance = float(hits @ (others.cumsum() - others / 2)) / pairs
    return chance, (chance - 0.5) / math.sqrt((hits.sum() + others.sum() + 1) / (12 * pairs))


def _lone_scores(
    state: State, at: int, side: str, label: Label, *, every_row: bool = False
) -> tuple[Array, Array, Array]:
    """One column's scores or bins, whether the key `side` is the class `label` beside each, and each one's rows."""
    if ROWS not in state.tables:
        bins = state.table("ranking", at)
        assert bins is not None
        return bins.keys[of_model("step", at)], bins.keys["hit"] > 0, bins.count
    rows = state.tables[ROWS] if every_row else state.tables[ROWS].take(_spread(len(state.tables[ROWS])))
    return (
        rows.values[of_model("scores", at)],
        rows.keys[side] == state.vocab["class"].tolist().index(label),
        rows.count,
    )


def is_cut_on_scores(state: State, at: int) -> bool:
    """Whether the truth is the best column in every row, or a cut on a lone column."""
    assert state.layout is not None
    columns, sides = state.layout.models[at].columns, Sides.of(state, at)
    if len(columns) > 1:
        return bool((sides.truth == sides.pred).all())
    positive = state.vocab["class"].tolist().index(columns[0])
    if ((sides.truth == positive) == (sides.pred == positive)).all() and (sides.pred == positive).any():
        return True
    chance, evidence = separation(*_lone_scores(state, at, "truth", columns[0]))
    if chance < 1 or evidence < 2.5:
        return False
    return separation(*_lone_scores(state, at, "truth", columns[0], every_row=True))[0] == 1


def _check_direction(state: State, at: int, model: ModelLayout, options: Options) -> None:
    (positive,) = model.columns
    others = [label for label in state.vocab["class"].tolist() if label not in (positive, *options.ignore)]
    if len(others) != 1:
        return
    problem = None
    if model.predictions == "given" and ROWS in state.tables:
        chance, evidence = separation(*_lone_scores(state, at, of_model("pred", at), positive))
        if (chance == 0 and evidence < -2.5) or (chance < 0.1 and evidence < -4):
            problem = "low where that class is predicted"
    # Libraries give the score of the class that sorts last, and an untrained model may well run backwards.
    unusual = natural_key(positive) < natural_key(others[0])
    if not problem and (unusual or SCORES_FOUND in state.assumptions):
        chance, evidence = separation(*_lone_scores(state, at, "truth", positive))
        if chance < 0.2 and evidence < (-2 if folded(positive) in _NEGATIVE_NAMES else -3.5):
            problem = f"low where that class is true (ROC AUC {chance:.2f})"
    if problem:
        kind = model.kind or ""
        raise InputError(
            f"The scores were taken for those of class {quoted(positive)}, but they are {problem}. Say which class "
            f"they speak for, with {for_class(kind, others[0])} or {for_class(kind, positive)}."
        )


def leaves_room_for_more(state: State, at: int) -> bool:
    """Whether two classes each win with a confidence under a half, as no cut between only two would have it."""
    assert state.layout is not None
    if state.layout.models[at].kind != "confidence" or ROWS not in state.tables:
        return False
    rows = state.tables[ROWS]
    unsure = rows.keys[of_model("pred", at)][rows.values[of_model("scores", at)] < 0.495]
    return bool((unsure != unsure[:1]).any())


def _check_turned_round(state: State, at: int, model: ModelLayout, options: Options) -> None:
    """Refuse what goes wrong when the other class's scores are turned into the positive class's."""
    scores, hit, counts = _lone_scores(state, at, "truth", model.columns[0], every_row=True)
    cut = options.for_model(model.name).threshold
    if model.kind == "scores" and isinstance(cut, float) and scores.min() <= -cut and scores.max() <= 0 < cut:
        raise InputError(
            f"The positive class, {quoted(model.columns[0])}, is ranked by the negated scores, and none of those "
            f"reaches the threshold. To predict it where the scores are at most {cut}, pass "
            f"{option('threshold', -cut)}."
        )
    if model.kind == "proba" and ROUNDED_TO_ONE in state.assumptions:
        tied, pairs = (
            float(counts[hit & rows].sum()) * float(counts[~hit & rows].sum()) for rows in (scores == 1, True)
        )
        if tied > _MOST_TIED_PAIRS * pairs:
            raise InputError(
                f"Many probabilities are so small that 1 less each is exactly 1, so for {quoted(model.columns[0])} "
                f"they would tie. Name the column's own class with {option('positive')}, or pass {option('logits')}."
            )


def _check_unscored_classes(state: State, model: ModelLayout, options: Options) -> None:
    """A class without a column may be another spelling of a class that has one."""
    values = state.vocab["class"]
    if len(values) <= len(model.columns):
        return
    true = set(values[np.unique(Sides.of(state, 0).truth)].tolist())
    unscored, idle = true - {*model.columns}, {*model.columns} - true - {*options.ignore}
    spellings = {folded(label): label for label in model.columns}
    for label in sorted(unscored, key=str):
        if folded(label) in spellings and len(str(label)) > 1:
            raise InputError(
                f"The truth holds {quoted(label)} and the scores have a column for {quoted(spellings[folded(label)])}, "
                f"which match only if letter case, form and the spaces around them are ignored. Pass "
                f"{option('ignore_case', True)} or mend them; if they are two classes, list all in {option('labels')}."
            )
    if unscored and idle:
        raise InputError(
            f"{called(model.kind or '')} has no column for {listed(sorted(unscored, key=str))}, and its column for "
            f"{listed(sorted(idle, key=str))} matches no true class. Spell them alike; or if they differ, list all "
            f"the classes in {option('labels')}."
        )


def _shown_order(state: State, at: int) -> list[Label] | None:
    """The class of each score column, if the given predictions are the best column's under just one order."""
    assert state.layout is not None
    model = state.layout.models[at]
    if model.predictions != "given" or state.sets is not None:
        return None
    if ROWS not in state.tables:
        return list(model.columns) if _bins_follow_predictions(state, at) else None
    rows = state.tables[ROWS]
    looked_at = _spread(len(rows))[: max(200, 2**18 // len(model.columns))]
    best, said = (
        rows.values[of_model("scores", at)][looked_at].argmax(axis=1),
        rows.keys[of_model("pred", at)][looked_at],
    )
    pairs, counts = np.unique(np.stack([best, said], axis=1)[said >= 0], axis=0, return_counts=True)
    ranked = counts.argsort(kind="stable")
    # The commonest prediction beside each column comes last, and so stays.
    commonest = {
        column: (code, size) for (column, code), size in zip(pairs[ranked].tolist(), counts[ranked], strict=True)
    }
    shown = {column: state.vocab["class"].item(code) for column, (code, _) in commonest.items()}
    left = [label for label in model.columns if label not in shown.values()]
    follows = sum(size for _, size in commonest.values()) >= 0.9 * len(best)
    if not follows or len(left) > 1 or len(shown) + len(left) != len(model.columns):
        return None
    return [shown[column] if column in shown else left[0] for column in range(len(model.columns))]


def _bins_follow_predictions(state: State, at: int) -> bool:
    """Bins keep no rows. But columns in a wrong order would not be as accurate as predictions that beat chance."""
    ranks, sides = state.table("rank", at), Sides.of(state, at)
    assert ranks is not None
    by_scores, as_given = ranks.count[ranks.keys[of_model("step", at)] == 0], sides.counts[sides.truth == sides.pred]
    return bool(by_scores.sum() >= 0.98 * as_given.sum()) and sides.lead_over_chance() > STRONG_EVIDENCE


def order_to_follow(state: State) -> tuple[Label, ...] | None:
    """A categorical's order, where every model's predictions show that its unnamed score columns are in it."""
    if not state.orders or state.layout is None or UNNAMED_COLUMNS not in state.assumptions:
        return None
    scored = {at: model for at, model in enumerate(state.layout.models) if len(model.columns) > 1}
    order = _other_declared_order(state, next(iter(scored.values())).columns)
    return tuple(order) if order and all(_shown_order(state, at) == order for at in scored) else None


def _other_declared_order(state: State, columns: Sequence[Label]) -> list[Label] | None:
    """A categorical's own order of the score columns' classes, if that is not the sorted one."""
    scored = set(columns)
    orders = ([label for label in order if label in scored] for order in sorted(state.orders, key=repr))
    return next((order for order in orders if len(order) == len(columns) and order != list(columns)), None)


def _check_column_order(state: State, at: int, model: ModelLayout) -> None:
    """Unnamed score columns are taken in sorted order, but a categorical has its own, and text has several."""
    columns, shown = list(model.columns), _shown_order(state, at)
    remedy = f"Pass {option('labels')} with the class of each column, in order."
    if shown == columns:
        return
    # On a few rows, unrelated predictions may follow some order by chance.
    if shown and state.n >= 10 + 2 * len(columns):
        raise InputError(
            f"The score columns were taken for {listed(columns)}, but the predictions follow them as "
            f"{listed(shown)}. {remedy}"
        )
    if declared := _other_declared_order(state, columns):
        raise InputError(
            f"The score columns have no names. They could follow the sorted classes, {listed(columns)}, or the "
            f"categories, {listed(declared)}. {remedy}"
        )
    sides = Sides.of(state, at)
    if model.predictions != "derived" or (not is_text(sides.values) and all(x in range(10) for x in columns)):
        return
    as_text = sorted(columns, key=str)
    for taken, meant in [(columns, as_text), (columns, sorted(columns, key=natural_key)), (as_text, columns)]:
        if meant != taken and sides.far_better(dict(zip(taken, meant, strict=True)), suspected=False):
            raise InputError(
                f"The score columns were taken for {listed(taken)}, but the model is far more accurate if they "
                f"are {listed(meant)}. {remedy}"
            )
