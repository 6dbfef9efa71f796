"""Works out the predictions of lm-evaluation-harness on multiple choice, which it does not log."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from os.path import commonprefix
from string import ascii_uppercase

import numpy as np

from offdiag.arrays import Label
from offdiag.errors import InputError, quoted
from offdiag.read.logs.items import Scored

_LONGEST_DELIMITER = 16


@dataclass(frozen=True)
class Question:
    target: str
    # Each choice as it was put to the model: the task's delimiter, then its text. Empty if the log has none.
    continuations: Sequence[str]
    likelihoods: Sequence[float]
    # The same without the question, which only acc_mutual_info asks for.
    unconditional: Sequence[float]

    def choices(self, delimiter: str) -> list[str]:
        return [text.removeprefix(delimiter) for text in self.continuations]

    def pick(self, score: str | None, delimiter: str) -> int:
        values = np.array(self.likelihoods)
        with np.errstate(all="ignore"):
            if score == "acc_norm" and self.continuations:
                values = values / [len(choice) for choice in self.choices(delimiter)]
            elif score == "acc_bytes" and self.continuations:
                values = values / [len(choice.encode()) for choice in self.choices(delimiter)]
            elif score == "acc_mutual_info" and self.unconditional:
                values = values - self.unconditional
        return int(values.argmax())


def predict(scored: Scored, questions: Sequence[Question]) -> None:
    """Sets the classes, truths and predictions, if they give the log's marks; and the marks, if it has none."""
    marks = [item.attempts[0].mark for item in scored.items]
    if any(mark not in (0, 1, None) for mark in marks):
        return
    is_unmarked = set(marks) == {None}
    for delimiter in _delimiters(questions):
        picks = [question.pick(scored.score, delimiter) for question in questions]
        readings = [golds for golds in _readings(questions, delimiter) if _gives(marks, golds, picks)]
        if len(readings) == 1:
            _fill(scored, questions, delimiter, readings[0], picks)
            for item in scored.items:
                [attempt] = item.attempts
                if is_unmarked:
                    attempt.mark = float(attempt.pred == item.truth)
                elif attempt.mark is None:
                    attempt.pred = None
            return
        if readings:
            break
    if is_unmarked:
        raise InputError(
            f"{scored.log.name} has no scores, and its targets, such as {quoted(questions[0].target)}, do not point to "
            "one choice each. Run the task with the metric acc."
        )
    scored.notes.append("There is no matrix, since the log does not show one right choice and one pick for each item.")


def _delimiters(questions: Sequence[Question]) -> list[str]:
    """The log does not say where a choice's own text starts. Nearly always, a space comes before it."""
    shared = commonprefix([text for question in questions for text in question.continuations])  # noqa: RUF071 - no paths
    starts = [shared[:length] for length in range(min(len(shared), _LONGEST_DELIMITER) + 1)]
    return sorted(starts, key=lambda start: not start[-1:].isspace())


def _readings(questions: Sequence[Question], delimiter: str) -> set[tuple[int, ...]]:
    """The right choices, if every target is an index; if every one is a choice's text; and if a choice's letter."""
    indexes, texts, letters = [], [], []
    for question in questions:
        target, size, choices = question.target, len(question.likelihoods), question.choices(delimiter)
        indexes.append(_position(target, list(map(str, range(size)))))
        texts.append(_position(target, choices))
        letters.append(_position(target, list(ascii_uppercase[:size])))
    return {tuple(golds) for golds in (indexes, texts, letters) if -1 not in golds}


def _position(target: str, names: list[str]) -> int:
    return names.index(target) if target in names else -1


def _gives(marks: Sequence[float | None], golds: Sequence[int], picks: Sequence[int]) -> bool:
    return all(mark in (None, gold == pick) for mark, gold, pick in zip(marks, golds, picks, strict=True))


def _fill(
    scored: Scored, questions: Sequence[Question], delimiter: str, golds: Sequence[int], picks: Sequence[int]
) -> None:
    choices = [[text.strip() for text in question.choices(delimiter)] for question in questions]
    first = sorted(choices[0])
    by_text = all(first) and len(set(first)) == len(first) > 0 and all(sorted(own) == first for own in choices)
    positions = range(max(len(question.likelihoods) for question in questions))
    scored.classes = choices[0] if by_text else positions
    if not by_text:
        scored.notes.append("The classes are the positions of the choices, from 0.")
    for item, question, own, gold, pick in zip(scored.items, questions, choices, golds, picks, strict=True):
        names: Sequence[Label] = own if by_text else range(len(question.likelihoods))
        [attempt] = item.attempts
        item.truth, attempt.pred = names[gold], names[pick]
        attempt.columns["answer"] = own[pick] if own else str(pick)
        if own:
            item.columns |= {"target": own[gold], "choices": " | ".join(own)}
        if scored.score not in ("acc_norm", "acc_bytes", "acc_mutual_info") and np.isfinite(question.likelihoods).all():
            attempt.logits = dict(zip(names, question.likelihoods, strict=True))
