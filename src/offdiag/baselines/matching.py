"""Finds the rows that a baseline shares with the current test set, and refuses where too few can be trusted."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NoReturn

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.baselines.predictions import Predictions
from offdiag.errors import DifferentRowsError, listed, option, quoted
from offdiag.read.fields import spelt

# A gate on a remnant of its test set would pass nearly anything.
FEWEST_SHARED = 0.5
# Of the true labels that would differ if rows were paired at random. More are a sign of renumbered ids.
MOST_RELABELLED = 0.2


@dataclass(frozen=True)
class Match:
    """The two models on the same rows in the same order, and how many rows were left out."""

    baseline: Predictions
    current: Predictions
    added: int = 0
    removed: int = 0
    relabelled: int = 0


def match(baseline: Predictions, current: Predictions, labels: Sequence[Label], unread: int = 0) -> Match:
    """`unread` counts the baseline's rows that were already left out when it was read."""
    if (baseline.ids is None) != (current.ids is None):
        _refuse(f"Only the {'baseline has' if baseline.ids else 'current rows have'} ids")
    baseline = _with_current_labels(baseline, current, labels)
    if baseline.ids is None or current.ids is None:
        _require_same_rows(baseline, current)
        return Match(baseline, current)
    places = _places(baseline.ids, current.ids)
    gone = [baseline.ids[at] for at in np.flatnonzero(places < 0).tolist()]
    _require_answers(gone, current)
    old, new = baseline.take(np.flatnonzero(places >= 0)), current.take(places[places >= 0])
    _require_same_questions(old, new)
    same = np.array([before == now for before, now in zip(old.truth, new.truth, strict=True)], bool)
    _require_same_examples(old, new, np.flatnonzero(~same).tolist())
    same &= np.array([old.unknown_in(at) == new.unknown_in(at) for at in range(len(same))], bool)
    before, shared = len(baseline.ids) + unread, int(same.sum())
    if shared < FEWEST_SHARED * before:
        examples = f" Ids gone: {listed(gone)}" if gone else ""
        _refuse(
            f"Only {shared:,} of the baseline's {before:,} rows remain, and at least half must.{examples}".strip(".")
        )
    kept = np.flatnonzero(same)
    return Match(old.take(kept), new.take(kept), len(current.ids) - len(same), before - len(same), len(same) - shared)


def _refuse(change: str) -> NoReturn:
    raise DifferentRowsError(f"The test set has changed, so the rows cannot be paired. {change}.")


def _places(old: Sequence[Label], new: Sequence[Label]) -> Array:
    """Where each old id is among the new, or -1. The same test set may hold 7 in one file and "7" in another."""
    if type(old[0]) is not type(new[0]):
        texts = [[spelt(str(id)) for id in ids] for ids in (old, new)]
        if all(len(set(each)) == len(each) for each in texts):
            old, new = texts
    places = {id: at for at, id in enumerate(new)}
    return np.array([places.get(id, -1) for id in old])


def _with_current_labels(baseline: Predictions, current: Predictions, labels: Sequence[Label]) -> Predictions:
    """Labels, like ids, may be of another type in another file."""
    by_text = {spelt(str(label)): label for label in labels}
    if baseline.truth == current.truth or len(by_text) < len(labels):
        return baseline

    @lru_cache(maxsize=None, typed=True)
    def one(label: Label) -> Any:
        unknown = str(label) if isinstance(labels[0], str) else label
        return None if label is None else by_text.get(spelt(str(label)), unknown)

    def retyped(answer: Any) -> Any:
        if isinstance(answer, list):
            return sorted(map(one, answer), key=lambda each: (isinstance(each, str), each))
        return one(answer)

    truth, pred = list(map(retyped, baseline.truth)), baseline.pred and list(map(retyped, baseline.pred))
    unknown = baseline.unknown and list(map(retyped, baseline.unknown))
    return replace(baseline, truth=truth, pred=pred, unknown=unknown, columns=tuple(map(retyped, baseline.columns)))


def _require_same_rows(old: Predictions, new: Predictions) -> None:
    if len(old.truth) != len(new.truth):
        _refuse(
            f"The baseline has {len(old.truth):,} rows, and now {len(new.truth):,} count. "
            f"With {option('id')}, a baseline survives added and removed rows"
        )
    if old.truth != new.truth:
        at = next(at for at, (before, now) in enumerate(zip(old.truth, new.truth, strict=True)) if before != now)
        assert new.places is not None
        _refuse(
            f"The true label of row {new.places[at]} was {quoted(old.truth[at])}, and is {quoted(new.truth[at])}. "
            f"If only the order of the rows varies, pass {option('id')}"
        )
    if old.unknown != new.unknown:
        _refuse(f"Other cells of the truth are now unknown. With {option('id')}, the rows that changed are left out")


def _require_answers(gone: list[Label], current: Predictions) -> None:
    """A model must not get rid of its hard rows by leaving them unanswered."""
    dropped = {spelt(str(id)) for id in current.dropped_ids}
    if unanswered := [id for id in gone if spelt(str(id)) in dropped]:
        _refuse(
            f"{option('missing', 'drop')} now drops rows that the baseline answered: {listed(unanswered)}. "
            f"To count a missing prediction as a miss, pass {option('missing', 'wrong')}"
        )


def _require_same_questions(old: Predictions, new: Predictions) -> None:
    if not (old.questions and new.questions and new.ids):
        return
    rows = zip(new.ids, old.questions, new.questions, strict=True)
    if changed := [id for id, before, now in rows if before and now and before != now]:
        _refuse(
            f"{len(changed):,} of the ids now stand for another question: {listed(changed)}. "
            f"If they are the same items worded otherwise, pass {option('id', 'id')}"
        )


def _require_same_examples(old: Predictions, new: Predictions, changed: list[int]) -> None:
    if len(changed) < 2:
        return
    before, now = (Counter(map(repr, side.truth)) for side in (old, new))
    rows = len(new.truth)
    by_chance = rows - sum(count * now[label] for label, count in before.items()) / rows
    if len(changed) > MOST_RELABELLED * by_chance:
        assert new.ids is not None
        at = changed[0]
        _refuse(
            f"{len(changed):,} of the {rows:,} shared ids have a new true label, so they may now name other rows. "
            f"That of id {quoted(new.ids[at])} was {quoted(old.truth[at])}, and is {quoted(new.truth[at])}"
        )
