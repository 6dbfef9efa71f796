"""Columns that would give a segment with no lesson in it: ids, and those that restate the truth or the outputs."""

from __future__ import annotations

import re

import numpy as np

from offdiag.arrays import Array, run_starts
from offdiag.diagnosis.describing import Seen
from offdiag.diagnosis.features import UNSPACED, Tokens
from offdiag.diagnosis.sampling import Sampled
from offdiag.diagnosis.values import Values, spelt_number
from offdiag.lazy import cached_property
from offdiag.read.names import parse_name, words
from offdiag.tally.table import number_rows

# One column restates another if knowing it removes this share of the misses in guessing the other.
_RESTATES = 0.97
# A copy of the labels with some changed, as a second annotator's or another model's, removes this share.
_NEARLY = 0.5
# A column is finer than the classes if knowing the class removes less than this share of the misses in guessing it.
_FINER = 0.8
_FEWEST_ROWS = 20
_FLAGS = {"0", "1", "True", "False"}
_SPACED = re.compile(rf"[\s{UNSPACED}]")
_ROLES = {"truth": "the truth", "label": "the truth", "pred": "the prediction"}
_ERROR_NAMES = {"correct", "incorrect", "wrong", "error", "loss", "hit", "miss", "mistake", "misclassified"}


class Restating:
    def __init__(self, sampled: Sampled, classes: set[str], *, subclasses_tell: bool) -> None:
        """`subclasses_tell` says that a row's true class gives its loss away, as it does in precision."""
        self._subclasses_tell = subclasses_tell
        self._outputs, self._counts, self._classes = sampled.outputs, sampled.counts.astype(float), classes
        self._all_rows = sampled.rows
        self._scores_unread = not any(name.startswith("score") for name in sampled.outputs)

    @cached_property
    def _labels(self) -> list[tuple[str, Array]]:
        """What a column could restate, as codes."""
        truth, preds = self._outputs["truth"], [x for name, x in self._outputs.items() if name.startswith("pred")]
        found = [("the truth", truth), *(("the prediction", pred) for pred in preds)]
        found += [("the error", pred != truth) for pred in preds]
        return [(what, np.unique(column, return_inverse=True)[1]) for what, column in found]

    @cached_property
    def _cells(self) -> Array:
        return number_rows([labels for what, labels in self._labels if what != "the error"])[0]

    @cached_property
    def _numbers(self) -> list[tuple[str, Array]]:
        found = [("the scores", x) for name, x in self._outputs.items() if name.startswith("score")]
        return [(what, x) for what, x in [*found, ("the error", self._outputs["loss"])] if len(np.unique(x)) > 20]

    @cached_property
    def _ranks(self) -> list[tuple[str, Array]]:
        return [(what, _ranks(column)) for what, column in self._numbers]

    def why_left_out(self, seen: Seen) -> str | None:
        """As the end of a sentence about the column. `seen` holds its sampled cells."""
        name, values = seen.name, seen.values
        numbers, places = values.distinct()
        # Its lowest numbers show well enough whether a column holds the classes.
        spelt = {*values.texts, *map(spelt_number, numbers[: len(self._classes) + 21].tolist())}
        if what := self._by_name(name, spelt) or self._by_values(values, spelt, places + 1):
            return f"restates {what}"
        return "is an id" if self._is_id(seen) else None

    def has_telltale_word(self, words: Tokens, values: Values) -> bool:
        """Whether one word is in just the wrong rows, or just the right ones, as in a grader's remarks."""
        for what, wrong in self._labels:
            errors, rows = self._counts @ wrong, self._counts.sum()
            if what != "the error" or min(errors, rows - errors) < _FEWEST_ROWS:
                continue
            with_word, wrong_with_word = words.sums(values, np.array([self._counts, self._counts * wrong]))
            # The rows that are guessed amiss by "wrong if it has the word". The opposite rule misses the others.
            misses = with_word + errors - 2 * wrong_with_word
            if np.minimum(misses, rows - misses).min() <= (1 - _RESTATES) * min(errors, rows - errors):
                return True
        return False

    def _by_name(self, name: str, distinct: set[str]) -> str | None:
        found = parse_name(name)
        if found.role in _ROLES and not distinct.isdisjoint(self._classes):
            return _ROLES[found.role] if distinct <= self._classes or not found.rest else None
        if found.role == "scores" and not found.rest and self._scores_unread:
            return "the scores"
        if found.role in ("proba", "logits", "confidence") and all(word in self._classes for word in found.rest):
            return "the scores"
        return "the error" if words(name) and set(words(name)) - {"is", "was"} <= _ERROR_NAMES else None

    def _by_values(self, values: Values, distinct: set[str], codes: Array) -> str | None:
        if self._counts.sum() < _FEWEST_ROWS:
            return None
        like_classes = self._holds_the_classes(values, distinct)
        tells = [_tells(codes, labels, self._counts) for _, labels in self._labels]
        told = [_tells(labels, codes, self._counts) for _, labels in self._labels]
        # Breeds tell the species, and a good model's predictions too, yet one breed may well be the weak spot.
        subclasses = tells[0] >= max(_RESTATES, *tells[1:]) and told[0] < _FINER and not like_classes
        for (what, labels), its_tells, its_told in zip(self._labels, tells, told, strict=True):
            if what == "the error":
                restates = its_tells >= _RESTATES and not self._varies_when_right(values, codes, labels)
            elif subclasses and not self._subclasses_tell:
                continue
            else:
                restates = its_tells >= (_NEARLY if like_classes else _RESTATES)
            if restates or its_told >= _RESTATES:
                return what
        if _tells(self._cells, codes, self._counts) >= _RESTATES:
            return "the error"
        known = ~np.isnan(values.numbers)
        if len(distinct) <= 3 or known.sum() <= _FEWEST_ROWS:
            return None
        ranks = _ranks(values.numbers[known])
        # Few numbers that part the classes are subclasses, which were judged above.
        return (len(distinct) > 20 and self._parted_by(ranks, known)) or self._ranked_like(ranks, known)

    def _holds_the_classes(self, values: Values, distinct: set[str]) -> bool:
        shared = distinct & self._classes
        if len(shared) < 2 or shared <= _FLAGS:
            return False
        # A count holds the numbers of some classes too, and goes on past them. One other number may mean "none".
        return not shared.isdisjoint(values.texts) or len(distinct - shared - set(values.texts)) <= 1

    def _varies_when_right(self, values: Values, codes: Array, wrong: Array) -> bool:
        """A verdict has one word for the right rows. Languages have many, even if one of them always fails."""
        right = np.bincount(codes, self._counts * (wrong == 0))
        return bool(np.isnan(values.numbers).all() and right.max() < 0.6 * right.sum())

    def _parted_by(self, ranks: Array, known: Array) -> str | None:
        """What has two sides that one cut of the column parts, as a cut of a margin parts right from wrong."""
        for what, labels in self._labels:
            hit = labels[known] > 0
            two_sided = labels.max() == 1 and 5 <= hit.sum() <= len(hit) - 5
            # The chance that a row of one side ranks above a row of the other, less a half.
            if two_sided and abs(ranks[hit].mean() - ranks[~hit].mean()) / len(ranks) > 0.498:
                return what
        return None

    def _ranked_like(self, ranks: Array, known: Array) -> str | None:
        """What puts the rows in the column's order, as the scores do for an entropy."""
        for what, theirs in self._ranks:
            if np.ptp(theirs[known]) and np.ptp(ranks) and abs(np.corrcoef(ranks, theirs[known])[0, 1]) > 0.95:
                return what
        return None

    def _is_id(self, seen: Seen) -> bool:
        values = seen.values
        distinct, filled = int(values.distinct()[1].max()) + 1, int(self._counts[~values.missing].sum())
        if parse_name(seen.name).role == "id" and distinct > min(50, filled / 2):
            return distinct > filled / 10
        if distinct < max(0.98 * filled, _FEWEST_ROWS):
            return False
        if seen.quantity is None:
            return not seen.date_orders and not any(map(_SPACED.search, values.texts))
        # Row numbers fill their range, as measurements do not.
        numbers = seen.quantity.of(values)
        numbers = numbers[~np.isnan(numbers)]
        return bool((numbers == np.floor(numbers)).all() and numbers.max() < numbers.min() + 1.2 * self._all_rows)


def _tells(known: Array, guessed: Array, counts: Array) -> float:
    """The share of the misses in guessing a row's code that knowing its other code would spare, on a new row."""
    # Where most rows have a value of their own, on either side, nothing can be learnt.
    if 2 * max(known.max(), guessed.max()) > counts.sum():
        return 0.0
    pairs, examples = number_rows([known, guessed])
    commonest = np.zeros(known.max() + 1)
    np.maximum.at(commonest, known[examples], np.bincount(pairs, counts))
    # A value's first row teaches and proves nothing.
    proofs = counts.sum() - np.count_nonzero(commonest)
    blind = 1 - np.bincount(guessed, counts).max() / counts.sum()
    if blind * proofs < 5:
        return 0.0
    return float(1 - (counts.sum() - commonest.sum()) / proofs / blind)


def _ranks(numbers: Array) -> Array:
    """Ties share their mean rank."""
    order = numbers.argsort()
    starts = run_starts(numbers[order])
    sizes, ranks = np.diff(starts, append=len(order)), np.empty(len(order))
    ranks[order] = np.repeat(starts + (sizes - 1) / 2, sizes)
    return ranks
