"""Refuses counts that are better explained by a misreading of the labels than by a bad model.

These guards see only a finished tally, so they hold alike for arrays, frames, files, engines and streams. Each
needs strong evidence, since an honestly bad model must never be stopped.
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from offdiag.arrays import Label
from offdiag.errors import InputError, listed, option, quoted
from offdiag.inputs.assumptions import CLASSES_UNCHECKED, LISTED_NUMBERS, NEVER_JOINED, doubtful_columns
from offdiag.inputs.coding import is_text
from offdiag.inputs.layout import Layout
from offdiag.inputs.options import Options
from offdiag.inputs.spelling import Joined, folded, is_printed_list, mark_strength, parts, unclear_values
from offdiag.tally.mask_misreadings import check_numbering_of_masks, is_black_and_white
from offdiag.tally.score_misreadings import check_scores, is_cut_on_scores
from offdiag.tally.sides import STRONG_EVIDENCE, Sides
from offdiag.tally.state import State
from offdiag.tally.table import Table

MOST_CLASSES_MATCHED = 50_000
FEW_CLASSES = 200
MOST_COMPOUND_NAMES = 4
# On fewer rows, any good model may be perfect.
FEWEST_ROWS_TO_DOUBT = 8


def check_classes(state: State, options: Options) -> list[str]:
    """Raises on a likely misreading, and gives notes on a possible one. `labels` settles those about labels."""
    if state.layout is None or CLASSES_UNCHECKED not in state.assumptions:
        return []
    _check_doubtful_columns(state)
    check_scores(state, options)
    if options.labels is not None:
        return []
    each_model, notes = [Sides.of(state, at) for at in range(len(state.layout.models))], []
    if state.sets is None:
        notes += _check_no_marks(each_model, state.layout, options)
        values = state.vocab["class"]
        if is_text(values) and NEVER_JOINED not in state.assumptions:
            _check_not_joined(set((values[each_model[0].truth] if options.unknown else values).tolist()))
    for sides, model in zip(each_model, state.layout.models, strict=True):
        if model.predictions == "given":
            notes += _check_predictions(sides, state, options)
    return list(dict.fromkeys(notes))


def _check_predictions(sides: Sides, state: State, options: Options) -> list[str]:
    occurs = np.zeros((2, len(sides.values) + 2), bool)
    for side, codes in zip(occurs, (sides.truth, sides.pred), strict=True):
        side[codes if state.sets is None else state.sets.take(codes).members] = True
    in_truth, in_pred = occurs[:, :-2]
    textual = is_text(sides.values)
    if len(sides.values) > MOST_CLASSES_MATCHED or not (textual or (in_pred > in_truth).any()):
        return []
    true, said = (set(sides.values[side].tolist()) - set(options.ignore) for side in (in_truth, in_pred))
    if not true or not said:
        return []
    notes = _check_spelling(true, said & true if options.unknown else said) if textual else []
    if textual and state.sets is None and not options.unknown:
        _check_not_free_text(sides, true, said - true)
    if state.layout is not None and state.layout.by_image and not textual:
        return notes + check_numbering_of_masks(sides, true, said)
    if said - true:
        notes += _check_numbering(sides, true, said, state)
    if true.isdisjoint(said) and state.sets is None:
        notes += _check_disjoint(sides, true, said)
    return notes


def _check_doubtful_columns(state: State) -> None:
    """A result that is perfect, or far below chance, shows that a column was taken for what it is not."""
    assert state.layout is not None
    for role, column in doubtful_columns(state.assumptions) if state.sets is None else ():
        taken = f"{column} was taken for the {'truth' if role == 'y_true' else 'prediction'}"
        for at, model in enumerate(state.layout.models):
            sides = Sides.of(state, at)
            if model.predictions != "given":
                if state.n >= FEWEST_ROWS_TO_DOUBT and is_cut_on_scores(state, at):
                    raise InputError(
                        f"{taken}, but it follows exactly from the scores, as a prediction would. Name the true labels "
                        f"with {option('y_true')}, also if they are these."
                    )
            elif (perfect := (sides.truth == sides.pred).all()) or sides.lead_over_chance() < -3:
                raise InputError(
                    f"{taken}, which makes the model {'perfect' if perfect else 'far worse than chance'}. Name the "
                    f"columns with {option('y_true')} and {option('y_pred')}."
                )


def _check_no_marks(each_model: Sequence[Sides], layout: Layout, options: Options) -> list[str]:
    """Refuse a true value that is spelt like "no label", and that no model predicts or scores."""
    values, unsaid = each_model[0].values, np.zeros(len(each_model[0].values) + 2, bool)
    unsaid[each_model[0].truth] = True
    for sides in each_model:
        unsaid[sides.pred] = False
    if not unsaid.any() or len(values) > MOST_CLASSES_MATCHED:
        return []
    known = {*options.exclude, options.positive, *dict(options.names or ())}
    known.update(label for model in layout.models for label in model.columns)
    labels, one_column = values.tolist(), any(len(model.columns) == 1 for model in layout.models)
    notes = []
    for code in unsaid.nonzero()[0].tolist():
        # One column of scores predicts the other class without naming it.
        if (label := labels[code]) in known or (one_column and len(labels) <= 2):
            continue
        if not (strength := mark_strength(label, labels)):
            continue
        if layout.by_image and is_black_and_white(set(values[each_model[0].truth].tolist())):
            continue
        doubt = (
            f"The truth holds {quoted(label)}, which is never predicted and often marks a row with no label. "
            f"To leave those rows out, pass {option('ignore', label)}."
        )
        if strength == 2 or any(sides.knows_all_but(code) for sides in each_model):
            raise InputError(f"{doubt} If it is a class, list all in {option('labels')}.")
        notes.append(doubt)
    return notes


def _check_not_free_text(sides: Sides, true: set[Label], strays: set[Label]) -> None:
    """Refuse predictions that are wordy answers. Each would become a class of its own, and pull down the averages."""
    if not strays or len(true) > FEW_CLASSES * 5:
        return
    by_words = {_words(label): label for label in true}
    longest, signs = max(map(len, by_words)), set("".join(map(str, true)))
    # With so many rows a class, the truth is unlikely to lack a real one.
    closed = sides.counts.sum() >= 10 * len(true)
    holding, wordy = {}, []
    for stray in sorted(strays, key=str):
        own = _words(stray)
        runs = {own[at : at + size] for size in range(1, longest + 1) for at in range(len(own))}
        if held := [by_words[run] for run in runs & by_words.keys()]:
            holding[stray] = held[0] if len(held) == 1 else stray
        punctuated = bool(set(re.findall(r"[:*\n\"!?`，。：]|\.(?= |$)", str(stray))) - signs)
        if (held and (punctuated or len(own) > longest + 1)) or (closed and len(own) > longest + 2):
            wordy.append(stray)
    if wordy or (holding and sides.far_better(holding, suspected=False)):
        raise InputError(
            f"The predictions hold free text, such as {listed(wordy or holding, 2)}, and each would count as a class. "
            f"Reduce each answer to its class, or pass {option('unknown', 'wrong')} to count these as misses. "
            f"If they are classes, list all in {option('labels')}."
        )


def _words(label: Label) -> tuple[str, ...]:
    """Each Chinese character counts as a word."""
    return tuple(re.findall(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+(?:[-+'][^\W\u4e00-\u9fff]*)*", folded(label)[:500]))


def _check_not_joined(texts: set[str]) -> None:
    if all(map(is_printed_list, texts)) and any("," in text or "' '" in text or len(text) == 2 for text in texts):
        dask = "Dask makes such text of lists unless dataframe.convert-string is off."
        raise InputError(f"{unclear_values(max(texts, key=len), ',')} {dask}")
    for separator in ";|,":
        joined = Joined.among(texts, separator)
        suspects = [text for text in joined.of_classes if texts.issuperset(parts(text, separator))]
        suspects += joined.recurring if len(joined.recurring) * 2 > len(joined.texts) else []
        if suspects or joined.mostly_of_classes:
            raise unclear_values((suspects or joined.of_classes)[0], separator)
    # A few names, such as "north east", are made of other classes' names.
    if (joined := Joined.among(texts, " ")).mostly_of_classes and len(joined.of_classes) > MOST_COMPOUND_NAMES:
        raise unclear_values(joined.of_classes[0], " ")


def _check_spelling(true: set[Label], said: set[Label]) -> list[str]:
    remedy = (
        f"Pass {option('ignore_case', True)} or mend them; if they are two classes, list all in {option('labels')}."
    )
    spellings: dict[str, list[Label]] = {}
    for label in sorted(true, key=str):
        spellings.setdefault(folded(label), []).append(label)
    unsaid = {_gist(label): label for label in sorted(true - said, key=str)}
    for label in sorted(said - true, key=str):
        # Handwriting has both C and c, and a model may write a letter that the truth lacks.
        if _is_letter(label) and not true.isdisjoint(said):
            continue
        if twins := spellings.get(folded(label)):
            raise InputError(
                f"The truth holds {quoted(twins[0])} and the predictions {quoted(label)}, which match only if "
                f"letter case, form and the spaces around them are ignored. {remedy}"
            )
        if _gist(label) in unsaid:
            raise InputError(
                f"The truth has {quoted(unsaid[_gist(label)])} and the predictions {quoted(label)}. If they are one "
                f"class, spell them alike. If they are two, list all in {option('labels')}."
            )
    groups = [group for group in spellings.values() if len(group) > 1 and not all(map(_is_letter, group))]
    for group in groups:
        # Among few classes, a spelling that is never predicted is a slip.
        if len(true) <= FEW_CLASSES and not said.issuperset(group):
            raise InputError(f"The truth holds {listed(group)}, which match if case and form are ignored. {remedy}")
    return [f"{listed(group)} are separate classes, though nearly the same text." for group in groups[:1]]


def _is_letter(label: Label) -> bool:
    return len(str(label)) == 1 and str(label).isalpha()


def _gist(label: Label) -> float | str:
    """What `01` shares with `1`, and `sea lion` with `sea_lion`."""
    if re.fullmatch(r"[+-]?[\d.,]+", str(label)):
        with suppress(ValueError):
            return float(str(label).replace(",", "."))
    return re.sub(r"(?<=\w)[\s_'-]+(?=\w)", "", folded(label))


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
