"""Refuses counts that are better explained by a misreading of the labels than by a bad model.

These guards see only a finished tally, so they hold alike for arrays, frames, files, engines and streams. Each
needs strong evidence, since an honestly bad model must never be stopped.
"""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.errors import InputError, listed, option, quoted
from offdiag.inputs.assumptions import CLASSES_UNCHECKED, LISTED_NUMBERS, NEVER_JOINED
from offdiag.inputs.coding import is_text
from offdiag.inputs.layout import of_model
from offdiag.inputs.options import Options
from offdiag.inputs.spelling import Joined, folded, is_printed_list, natural_key, parts, unclear_values
from offdiag.tally.state import State
from offdiag.tally.table import Table

MOST_CLASSES_MATCHED = 50_000
FEW_CLASSES = 200
MOST_COMPOUND_NAMES = 4
# In standard errors. Chance reaches it about once in 30,000 evaluations.
STRONG_EVIDENCE = 4


@dataclass(frozen=True)
class Sides:
    """One model's cells, with codes that index `values`. The code -1 or -2 is a prediction of no class."""

    values: Array
    truth: Array
    pred: Array
    counts: Array

    def far_better(self, reading: Mapping[Label, Label], *, suspected: bool) -> bool:
        """Whether the model is far more accurate if each prediction means what `reading` maps it to.

        Where the classes alone make the reading `suspected`, a large gain is enough, on however few rows.
        """
        labels = self.values.tolist()
        code = {label: at for at, label in enumerate(labels)}
        meant = np.array([*(code.get(reading.get(label, label), -1) for label in labels), -1, -1])[self.pred]
        rows = float(self.counts.sum())
        as_read, otherwise = (float(self.counts[self.truth == pred].sum()) for pred in (self.pred, meant))
        if suspected and otherwise - as_read >= rows / 2:
            return True
        true_totals = np.bincount(self.truth, self.counts, len(labels) + 1)
        by_chance = float(true_totals[meant] @ self.counts) / rows
        beats_chance = otherwise - by_chance > STRONG_EVIDENCE * math.sqrt(by_chance * (1 - by_chance / rows))
        beats_plain = otherwise - as_read > STRONG_EVIDENCE * math.sqrt(otherwise + as_read)
        rival = max(as_read, by_chance)
        return beats_chance and beats_plain and otherwise - rival > min(rival, rows - rival) / 4


def check_classes(state: State, options: Options) -> list[str]:
    """Raises on a likely misreading, and gives notes on a possible one. `labels` settles every doubt."""
    if state.layout is None or options.labels is not None or CLASSES_UNCHECKED not in state.assumptions:
        return []
    values, notes = state.vocab["class"], []
    if is_text(values) and state.sets is None and NEVER_JOINED not in state.assumptions:
        _check_not_joined(set(values.tolist()))
    for at, model in enumerate(state.layout.models):
        cells = state.table("cells", at)
        assert cells is not None
        sides = Sides(values, cells.keys["truth"], cells.keys[of_model("pred", at)], cells.count)
        if model.predictions == "given":
            notes += _check_predictions(sides, state, options)
        elif model.predictions == "derived" and len(model.columns) > 1 and state.sets is None:
            _check_score_order(sides, model.columns, state)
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
    notes = _check_spelling(true, said) if textual else []
    if said - true:
        notes += _check_numbering(sides, true, said, state)
    if true.isdisjoint(said) and state.sets is None:
        notes += _check_disjoint(sides, true, said)
    return notes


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


def _check_score_order(sides: Sides, columns: Sequence[Label], state: State) -> None:
    """Unnamed score columns are taken in sorted order, but text has several: "10" may come before "2", or after."""
    if not state.orders and not is_text(sides.values) and all(label in range(10) for label in columns):
        return
    as_text, columns = sorted(columns, key=str), list(columns)
    others = [as_text, sorted(columns, key=natural_key)]
    scored = set(columns)
    others += [[label for label in order if label in scored] for order in state.orders]
    for taken, meant in [*((columns, other) for other in others), (as_text, columns)]:
        if len(meant) < len(taken) or meant == taken:
            continue
        if sides.far_better(dict(zip(taken, meant, strict=True)), suspected=False):
            raise InputError(
                f"The score columns were taken for {listed(taken)}, but the model is far more accurate if they "
                f"are {listed(meant)}. Pass {option('labels')} with the class of each column, in order."
            )
