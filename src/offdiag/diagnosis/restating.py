"""Columns that would give a segment with no lesson in it: ids, and those that restate the truth or the outputs."""

from __future__ import annotations

import re

import numpy as np

from offdiag.arrays import Array, run_starts
from offdiag.diagnosis.sampling import Sampled
from offdiag.diagnosis.values import Values, spelt_number
from offdiag.inputs import dates
from offdiag.lazy import cached_property
from offdiag.read.names import parse_name, words
from offdiag.tally.table import number_rows

# One column restates another if knowing it removes this share of the misses in guessing the other.
_RESTATES = 0.97
# A copy of the labels with some changed, as a second annotator's or another model's, removes this share.
_NEARLY = 0.5
_FEWEST_ROWS = 20
_ROLES = {"truth": "the truth", "label": "the truth", "pred": "the prediction"}
_ERROR_NAMES = {"correct", "incorrect", "wrong", "error", "loss", "hit", "miss", "mistake", "misclassified"}


class Restating:
    def __init__(self, sampled: Sampled, classes: set[str]) -> None:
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

    def why_left_out(self, name: str, values: Values) -> str | None:
        """As the end of a sentence about the column."""
        numbers, places = values.distinct()
        # Its lowest numbers show well enough whether a column holds the classes.
        spelt = {*values.texts, *map(spelt_number, numbers[: len(self._classes) + 21].tolist())}
        if what := self._by_name(name, spelt) or self._by_values(values, spelt, places + 1):
            return f"restates {what}"
        return "is an id" if self._is_id(name, values) else None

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
        like_classes = len(distinct & self._classes) > 1 and not all(x in ("0", "1", "True", "False") for x in distinct)
        for what, labels in self._labels:
            least = _NEARLY if like_classes and what != "the error" else _RESTATES
            if _tells(codes, labels, self._counts) >= least or _tells(labels, codes, self._counts) >= _RESTATES:
                return what
        if _tells(self._cells, codes, self._counts) >= _RESTATES:
            return "the error"
        known = ~np.isnan(values.numbers)
        return self._by_order(values.numbers[known], known) if len(distinct) > 20 and known.sum() > 20 else None

    def _by_order(self, numbers: Array, known: Array) -> str | None:
        """For a column of many numbers, such as a loss, a margin or an entropy."""
        ranks = _ranks(numbers)
        for what, labels in self._labels:
            hit = labels[known] > 0
            two_sided = labels.max() == 1 and 5 <= hit.sum() <= len(hit) - 5
            # The chance that a row of one side ranks above a row of the other, less a half.
            if two_sided and abs(ranks[hit].mean() - ranks[~hit].mean()) / len(ranks) > 0.498:
                return what
        for what, theirs in self._ranks:
            if np.ptp(theirs[known]) and np.ptp(ranks) and abs(np.corrcoef(ranks, theirs[known])[0, 1]) > 0.95:
                return what
        return None

    def _is_id(self, name: str, values: Values) -> bool:
        distinct, filled = int(values.distinct()[1].max()) + 1, int((~values.missing).sum())
        if parse_name(name).role == "id" and distinct > min(50, filled / 2):
            return distinct > filled / 10
        if distinct < max(0.98 * filled, _FEWEST_ROWS):
            return False
        if values.texts:
            spaced = any(re.search(r"\s|[\u3400-\u9fff]", text) for text in values.texts)
            return not spaced and not dates.possible_orders(values.texts[:100])
        # Row numbers fill their range, as measurements do not.
        numbers = values.numbers[~values.missing]
        return not (numbers % 1).any() and np.ptp(numbers) < 1.2 * self._all_rows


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
