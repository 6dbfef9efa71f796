"""Refuses counts that are better explained by a misreading of the labels than by a bad model.

These guards see only a finished tally, so they hold alike for arrays, frames, files, engines and streams. Each
needs strong evidence, since an honestly bad model must never be stopped.
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.errors import InputError, listed, option, quoted
from offdiag.inputs.assumptions import CLASSES_UNCHECKED, LISTED_NUMBERS, NEVER_JOINED
from offdiag.inputs.coding import is_text
from offdiag.inputs.layout import Layout, of_model
from offdiag.inputs.options import Options
from offdiag.inputs.spelling import PADDING, mark_strength
from offdiag.tally.column_misreadings import check_doubtful_columns
from offdiag.tally.mask_misreadings import check_numbering_of_masks, is_black_and_white
from offdiag.tally.score_misreadings import check_scores
from offdiag.tally.sides import STRONG_EVIDENCE, Sides
from offdiag.tally.state import State
from offdiag.tally.table import Table
from offdiag.tally.tag_misreadings import check_not_tags
from offdiag.tally.text_misreadings import check_not_free_text, check_not_joined, check_spelling
from offdiag.tally.verdicts import UNLABELLED, labelled_part

MOST_CLASSES_MATCHED = 50_000
# A smaller matrix may lack a 0 by chance.
FEWEST_MARKED_CELLS = 5

# Whether each class code occurs in the truth, and in one model's predictions. The negative codes come last.
Occurring = tuple[Array, Array]


def check_classes(state: State, options: Options) -> list[str]:
    """Raises on a likely misreading, and gives notes on a possible one. `labels` settles those about labels."""
    state = labelled_part(state)
    if state.layout is None or CLASSES_UNCHECKED not in state.assumptions:
        return []
    check_not_tags(state, options)
    check_doubtful_columns(state)
    check_scores(state, options)
    if options.labels is not None:
        return []
    each_model, notes = [Sides.of(state, at) for at in range(len(state.layout.models))], []
    occurs = [_occurring(state, at) for at in range(len(each_model))]
    if state.sets is None:
        notes += _check_no_marks(each_model, occurs, state.layout, options)
        values = state.vocab["class"]
        if is_text(values) and NEVER_JOINED not in state.assumptions:
            check_not_joined(set((values[each_model[0].truth] if options.unknown else values).tolist()))
    elif -1 in options.ignore:
        _check_some_cell_says_no(state)
    for sides, own, model in zip(each_model, occurs, state.layout.models, strict=True):
        if model.predictions == "given":
            notes += _check_predictions(sides, own, state, options)
    return list(dict.fromkeys(notes))


def _check_some_cell_says_no(state: State) -> None:
    """In a truth of only -1 and 1, the -1 means no. Leaving it out would hide every false alarm."""
    cells, sets = state.table("cells", 0), state.sets
    assert cells is not None
    if sets is None or sets.unknown is None:
        return
    present, unknown = (own.sizes[cells.keys["truth"]] for own in (sets, sets.unknown))
    if (present + unknown == len(state.vocab["class"])).all() and cells.count @ unknown >= FEWEST_MARKED_CELLS:
        raise InputError(
            f"The truth holds no 0, so its -1 may mean no, and {option('ignore', -1)} would hide every false alarm. "
            f"If so, make each -1 a 0. If those cells are unknown, list the labels in {option('labels')}."
        )


def _occurring(state: State, model: int) -> Occurring:
    cells, size = state.table("cells", model), len(state.vocab["class"]) + 2
    assert cells is not None
    if state.sets is None:
        return cells.occurring("truth", size), cells.occurring(of_model("pred", model), size)
    in_truth, in_pred = np.zeros((2, size), bool)
    for side, key in ((in_truth, "truth"), (in_pred, of_model("pred", model))):
        side[state.sets.take(cells.keys[key]).members] = True
    return in_truth, in_pred


def _check_predictions(sides: Sides, occurs: Occurring, state: State, options: Options) -> list[str]:
    in_truth, in_pred = occurs[0][:-2], occurs[1][:-2]
    textual = is_text(sides.values)
    many = len(sides.values) > MOST_CLASSES_MATCHED
    may_be_wordy = textual and state.sets is None and not options.unknown
    if (many and not may_be_wordy) or not (textual or np.count_nonzero(in_pred > in_truth)):
        return []
    true, said = (set(sides.values[side].tolist()) - set(options.ignore) for side in (in_truth, in_pred))
    if not true or not said:
        return []
    notes = check_spelling(true, said & true if options.unknown else said) if textual and not many else []
    if may_be_wordy:
        check_not_free_text(sides, true, said - true)
    if many:
        return []
    if state.layout is not None and state.layout.image_key and not textual:
        return notes + check_numbering_of_masks(sides, true, said)
    if said - true:
        notes += _check_numbering(sides, true, said, state)
    if true.isdisjoint(said) and state.sets is None and not options.extract:
        notes += _check_disjoint(sides, true, said)
    return notes


def _check_no_marks(
    each_model: Sequence[Sides], occurs: Sequence[Occurring], layout: Layout, options: Options
) -> list[str]:
    """Refuse a true value that is spelt like "no label", unless a model predicts or scores it as a class."""
    values = each_model[0].values
    if len(values) > MOST_CLASSES_MATCHED:
        return []
    is_true, is_said = occurs[0]
    for _, said in occurs[1:]:
        is_said = is_said | said
    known = {*options.exclude, options.positive, *dict(options.names or ())}
    known.update(label for model in layout.models for label in model.columns)
    labels = values.tolist()
    # One column of scores predicts the other class without naming it.
    if len(labels) <= 2 and any(len(model.columns) == 1 for model in layout.models):
        return []
    suspects = (is_true > is_said).nonzero()[0].tolist()
    suspects += [code for code, label in enumerate(labels) if label in PADDING and is_true[code] and is_said[code]]
    classes = [label for label in labels if label not in options.ignore] if options.ignore else labels
    notes = []
    for code in suspects:
        if (label := labels[code]) in known or not (strength := mark_strength(label, classes)):
            continue
        if layout.image_key and is_black_and_white(set(values[each_model[0].truth].tolist())):
            continue
        remedy = f"add it to {option('ignore')}" if options.ignore else f"pass {option('ignore', label)}"
        advice = UNLABELLED if layout.judged else f"To leave those rows out, {remedy}"
        doubt = (
            f"The truth holds {quoted(label)}, which {'' if is_said[code] else 'is never predicted and '}often marks a "
            f"row with no label. {advice}."
        )
        if strength == 2 or any(sides.knows_all_but(code) for sides in each_model):
            raise InputError(f"{doubt} If it is a class, list all in {option('labels')}.")
        notes.append(doubt)
    return notes


def _check_numbering(sides: Sides, true: set[Label], said: set[Label], state: State) -> list[str]:
    numbered = {int(str(x)): x for x in true | said if re.fullmatch(r"-?[0-9]{1,18}", str(x))}
    if len(numbered) < len(true | said):
        return []
    ours, theirs = ({number for number, label in numbered.items() if label in side} for side in (true, said))
    recodings = [{number: number + step for number in theirs} for step in (1, -1)]
    signed = {frozenset(ours), frozenset(theirs)} == {frozenset([0, 1]), frozenset([-1, 1])}
    recodings += [{-1: 0, 0: -1, 1: 1}] if signed else []
    ranges = f"The truth runs from {min(ours)} to {max(ours)} and the predictions from {min(theirs)} to {max(theirs)}"
    notes = []
    for recoding in recodings:
        reading = {numbered[number]: numbered.get(recoding[number]) for number in theirs}
        same_classes = len(true) > 1 and set(reading.values()) == true
        # On a few rows, only an unbroken run of classes is unlikely to be one apart by chance.
        unbroken = max(ours) - min(ours) + 1 == len(ours) > 2
        suspected = same_classes and (unbroken or recoding.get(1) == 1 or sides.counts.sum() >= 10)
        if state.sets is None:
            misread = sides.far_better(reading, suspected=suspected)
        else:
            misread = suspected and len(true) > 2 and LISTED_NUMBERS in state.assumptions
        if misread:
            raise InputError(
                f"{ranges}, and they agree far better if they number the classes differently. Number them alike, "
                f"or list all the classes in {option('labels')}."
            )
        if suspected:
            notes.append(f"{ranges}. Make sure that they number the classes alike.")
    return notes


def _check_disjoint(sides: Sides, true: set[Label], said: set[Label]) -> list[str]:
    """A bad model may miss every class. One whose answers still follow the truth speaks another vocabulary."""
    found = (
        f"The truth holds {listed(sorted(true, key=str), 3)}, and the predictions {listed(sorted(said, key=str), 3)}"
    )
    answered = sides.pred >= 0
    cells = Table(
        {"truth": sides.truth[answered], "pred": sides.pred[answered]}, {"count": sides.counts[answered]}
    ).grouped()
    true_totals, pred_totals = (np.bincount(codes, cells.count)[codes] for codes in cells.keys.values())
    # Pearson's chi-squared less its mean, from pairs of rows, so that one odd row in a cell of its own proves nothing.
    rows, pairs = cells.total, float((cells.mass * (cells.mass - 1) / true_totals / pred_totals).sum())
    excess = rows * pairs - (rows - len(true)) * (rows - len(said)) / max(rows - 1, 1)
    freedom = (len(true) - 1) * (len(said) - 1)
    one_to_one = len(cells) == len(true) == len(said) and cells.total >= 4 * len(cells)
    if freedom and (one_to_one or excess > STRONG_EVIDENCE * (STRONG_EVIDENCE + 2 * math.sqrt(freedom))):
        raise InputError(f"{found}. They share no class. Spell the classes alike, or list all in {option('labels')}.")
    return [f"{found}. They share no class, so make sure that they spell the classes alike."]
