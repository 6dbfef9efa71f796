"""What depends on the kind of answer that a row has: one label, or a set of them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError
from offdiag.inputs.label_sets import LabelSets
from offdiag.inputs.layout import Layout
from offdiag.tally.alignment import NO_SPAN
from offdiag.tally.classes import Classes
from offdiag.tally.span_sets import SpanSets

HIT, MISS, FALSE_ALARM = range(3)


@dataclass(frozen=True)
class Touches:
    """Every class that a cell bears on: the cell's place, the class, and HIT, MISS or FALSE_ALARM."""

    cell: Array
    label: Array
    outcome: Array

    @classmethod
    def of(cls, true: tuple[Array, Array], hit: Array, alarms: tuple[Array, Array]) -> Touches:
        """From the (cell, class) of each true label, whether each was found, and those of each false alarm."""
        outcomes = (~hit).view(np.int8), np.full(len(alarms[0]), FALSE_ALARM, np.int8)
        cells, labels = zip(true, alarms, strict=True)
        return cls(np.concatenate(cells), np.concatenate(labels), np.concatenate(outcomes))


@dataclass(frozen=True)
class Task(ABC):
    """A table keeps each true or predicted answer as one integer, its key. The task knows what a key means."""

    classes: Classes
    # The distinct label sets that were counted, where answers are sets.
    sets: LabelSets | None

    # What a reader calls one of the classes, and several.
    noun: ClassVar[str]
    plural: ClassVar[str]
    row_noun: ClassVar[str] = "row"
    # The metrics of the whole matrix that every saved report holds.
    overall_metrics: ClassVar[tuple[str, ...]]
    # The start of the name of each metric that it can give, if that is only a few.
    only_metrics: ClassVar[tuple[str, ...] | None] = None
    # A cell is one true class and one predicted class, so errors can be drawn and priced class against class.
    has_class_matrix: ClassVar[bool] = False
    # Each label is a yes or no of its own, with its own threshold and its own 2x2 matrix.
    decides_each_label: ClassVar[bool] = False
    # A row's scores share one probability among the classes, so the row has a likeliest class.
    scores_compete: ClassVar[bool] = False
    # With every class included, micro precision, recall and F1 only repeat accuracy.
    micro_is_accuracy: ClassVar[bool] = False
    # Always guessing the commonest class is a baseline for accuracy.
    has_majority_baseline: ClassVar[bool] = False

    @property
    @abstractmethod
    def headline_metrics(self) -> list[str]:
        """The label metrics that a report leads with."""

    @property
    def decisions_a_row(self) -> int:
        return len(self.classes) if self.decides_each_label else 1

    def keys(self, codes: Array) -> Array:
        """From a state's codes for some answers to their keys."""
        return codes

    def unknown(self, keys: Array) -> LabelSets | None:
        """For each true answer, the labels whose truth is not known. None if every cell that was counted is."""
        if self.sets is None or self.sets.unknown is None or not len(self.sets.unknown.members):
            return None
        unknown, lookup = self.sets.unknown.take(keys), self.classes.lookup
        return unknown if lookup is None else unknown.recoded(lookup[:-2])

    @abstractmethod
    def answers(self, keys: Array) -> Array | LabelSets:
        """Each answer as a position among the classes, or a set of them."""

    @abstractmethod
    def members(self, keys: Array) -> tuple[Array, Array]:
        """For every class in every answer: the answer's place in `keys`, and the class."""

    @abstractmethod
    def as_given(self, keys: Array) -> Array:
        """The answers in the form that a user's metric function takes."""

    @abstractmethod
    def touches(self, truth: Array, pred: Array) -> Touches:
        """Matches each true answer with its predicted one."""

    @abstractmethod
    def errors(self, misses: Array, false_alarms: Array) -> Array:
        """Each class's errors, with every wrong decision counted once."""


class OneLabel(Task):
    """Binary and multiclass. A key is a position among the classes."""

    noun, plural = "class", "classes"
    overall_metrics: ClassVar[tuple[str, ...]] = ("accuracy", "balanced_accuracy", "mcc", "kappa")
    has_class_matrix = scores_compete = micro_is_accuracy = has_majority_baseline = True

    @property
    def headline_metrics(self) -> list[str]:
        f1 = "f1_macro" if self.classes.positive_label is None else "f1"
        return ["accuracy", "balanced_accuracy", f1, "mcc", "kappa"]

    def keys(self, codes: Array) -> Array:
        return codes if self.classes.lookup is None else self.classes.lookup[codes]

    def answers(self, keys: Array) -> Array:
        return keys

    def members(self, keys: Array) -> tuple[Array, Array]:
        return np.arange(len(keys)), keys

    def as_given(self, keys: Array) -> Array:
        return self.classes.labels[keys]

    def touches(self, truth: Array, pred: Array) -> Touches:
        hit = truth == pred
        wrong = (~hit).nonzero()[0]
        return Touches.of(self.members(truth), hit, (wrong, pred[wrong]))

    def errors(self, misses: Array, false_alarms: Array) -> Array:
        # Each false alarm is another class's miss.
        return misses


class SeveralLabels(Task):
    """Multilabel. A key is the number of a distinct set of labels."""

    noun, plural = "label", "labels"
    overall_metrics = ("accuracy", "hamming_loss")
    decides_each_label = True

    @property
    def headline_metrics(self) -> list[str]:
        return ["f1_macro", "f1_micro", "accuracy", "hamming_loss"]

    def answers(self, keys: Array) -> LabelSets:
        assert self.sets is not None
        sets, lookup = self.sets.take(keys), self.classes.lookup
        return sets if lookup is None else sets.recoded(lookup[:-2])

    def members(self, keys: Array) -> tuple[Array, Array]:
        sets = self.answers(keys)
        return sets.owners(), sets.members

    def as_given(self, keys: Array) -> Array:
        matrix = np.zeros((len(keys), len(self.classes)), np.int8)
        matrix[self.members(keys)] = 1
        return matrix

    def touches(self, truth: Array, pred: Array) -> Touches:
        (true_cells, true_labels), (pred_cells, pred_labels) = self.members(truth), self.members(pred)
        # Packed into one integer, the pairs are sorted, so one search finds each true pair among the predicted.
        true_pairs = true_cells.astype(np.int64) << 32 | true_labels
        pred_pairs = pred_cells.astype(np.int64) << 32 | pred_labels
        nearest = pred_pairs.searchsorted(true_pairs)
        hit = np.append(pred_pairs, -1)[nearest] == true_pairs
        alarm = np.ones(len(pred_pairs), bool)
        alarm[nearest[hit]] = False
        return Touches.of((true_cells, true_labels), hit, (pred_cells[alarm], pred_labels[alarm]))

    def errors(self, misses: Array, false_alarms: Array) -> Array:
        return misses + false_alarms


class RightOrWrong(OneLabel):
    """Only whether each row is right is known. Every row's truth is "right", and its prediction is its mark."""

    overall_metrics = ("accuracy",)
    only_metrics = ("accuracy", "hamming_loss", "ece")
    has_majority_baseline = False

    @property
    def headline_metrics(self) -> list[str]:
        return ["accuracy"]


class EntitySpans(Task):
    """A row is a sentence. A key is the number of a distinct set of aligned spans, as `SpanSets` explains."""

    noun, plural, row_noun = "type", "types", "sentence"
    overall_metrics = ()

    @property
    def headline_metrics(self) -> list[str]:
        return ["f1_micro", "precision_micro", "recall_micro", "f1_macro"]

    def answers(self, keys: Array) -> SpanSets:
        assert isinstance(self.sets, SpanSets)
        sets, lookup = self.sets.take(keys), self.classes.lookup
        in_order = lookup is None or np.array_equal(lookup[:-2], np.arange(len(lookup) - 2))
        return sets if lookup is None or in_order else sets.recoded(lookup[:-2])

    def members(self, keys: Array) -> tuple[Array, Array]:
        sets = self.answers(keys)
        said = sets.unpacked()[1]
        return sets.owners()[said != NO_SPAN], said[said != NO_SPAN]

    def as_given(self, keys: Array) -> Array:
        raise InputError("A tally keeps no span's place, so it cannot give spans to a function.")

    def touches(self, truth: Array, pred: Array) -> Touches:
        # A model's answer already holds the true spans that it was aligned with.
        sets = self.answers(pred)
        cell, (true, said, shifted) = sets.owners(), sets.unpacked()
        hit, real = (true == said) & ~shifted, true != NO_SPAN
        alarm = ~hit & (said != NO_SPAN)
        return Touches.of((cell[real], true[real]), hit[real], (cell[alarm], said[alarm]))

    def errors(self, misses: Array, false_alarms: Array) -> Array:
        return misses + false_alarms


def task_of(layout: Layout) -> type[Task]:
    if layout.spans:
        return EntitySpans
    if layout.marked:
        return RightOrWrong
    return SeveralLabels if layout.multilabel else OneLabel
