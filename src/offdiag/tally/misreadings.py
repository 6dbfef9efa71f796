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
from offdiag.inputs.spelling import SEPARATORS, are_printed_lists, folded, joined_values, natural_key, parts
from offdiag.tally.state import State

MOST_CLASSES_MATCHED = 50_000
FEW_CLASSES = 200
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
        return beats_chance and beats_plain and otherwise > 1.25 * max(as_read, by_chance)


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
    notes = _check_spelling(true, said) if textual else _check_numbering(sides, true, said, state)
    if true.isdisjoint(said) and state.sets is None:
        _check_disjoint(sides, true, said)
    return notes


def _check_not_joined(texts: set[str]) -> None:
    whole = f"or {option('label_separator', 'none')} if each is one class"
    if are_printed_lists(texts):
        raise InputError(
            f"The labels are text such as {quoted(max(texts, key=len))}, which is how lists print, and what Dask "
            f"makes of them unless dataframe.convert-string is off. Pass {option('label_separator', ',')} to read "
            f"them as lists, {whole}."
        )
    for separator in SEPARATORS:
        joined, _, of_classes = joined_values(texts, separator)
        of_classes = [text for text in of_classes if len(parts(text, separator)) > 1]
        suspects = of_classes if len(of_classes) * 2 > len(joined) else []
        if separator != " ":
            suspects = suspects or [text for text in of_classes if texts.issuperset(parts(text, separator))]
        if suspects:
            raise InputError(
                f"Values such as {quoted(suspects[0])} could each be one class or a list of labels. Pass "
                f"{option('label_separator', separator)} for lists, {whole}."
            )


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
    return re.sub(r"[\s_'-]", "", folded(label))


def _check_numbering(sides: Sides, true: set[Label], said: set[Label], state: State) -> list[str]:
    ours, theirs = ([int(label) for label in side if isinstance(label, int)] for side in (true, said))
    if len(ours) < len(true) or len(theirs) < len(said):
        return []
    readings: list[dict[Label, Label]] = [{label: label + step for label in theirs} for step in (1, -1)]
    if true | said == {-1, 0, 1} and 1 in true & said:
        readings.append({-1: 0, 0: -1, 1: 1})
    ranges = f"The truth runs from {min(ours)} to {max(ours)} and the predictions from {min(theirs)} to {max(theirs)}"
    notes = []
    for reading in readings:
        same_classes = len(true) > 1 and {reading[label] for label in said} == true
        # Any two neighbours among many classes may be one apart by chance.
        suspected = same_classes and (len(true) > 2 or reading.get(1) == 1 or sides.counts.sum() >= 10)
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


def _check_disjoint(sides: Sides, true: set[Label], said: set[Label]) -> None:
    """Among many classes, a bad model may miss them all. Two vocabularies show in how the sides go together."""
    rows = sides.counts.sum()
    if min(len(true), len(said)) < 2 or rows < 2 * max(len(true), len(said)):
        return
    commonest = np.zeros(len(sides.values) + 2, np.int64)
    np.maximum.at(commonest, sides.pred, sides.counts)
    # The accuracy if each prediction stood for its commonest true class. Its first row proves nothing.
    translated = (commonest.sum() - len(said)) / (rows - len(said))
    majority = np.bincount(sides.truth, sides.counts).max() / rows
    as_many_names = is_text(sides.values) and len(true) == len(said) and rows >= 10 * len(true)
    if as_many_names or translated > (1 + majority) / 2:
        raise InputError(
            f"The truth holds {listed(sorted(true, key=str), 3)}, and the predictions "
            f"{listed(sorted(said, key=str), 3)}"
            f". They share no class. Spell the classes alike on both sides, or list all in {option('labels')}."
        )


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
