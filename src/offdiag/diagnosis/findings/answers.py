"""What a model did with each class, asked alike of the counted cells and of rows that are read again."""

from __future__ import annotations

from dataclasses import dataclass

from offdiag.arrays import Array
from offdiag.inputs.label_sets import LabelSets
from offdiag.results.rereading import Answers, Chunk


@dataclass(frozen=True)
class Answered:
    """Each method gives a value for each entry. Classes go by their positions."""

    truth: Answers
    pred: Answers

    @classmethod
    def of(cls, chunk: Chunk, model: int) -> Answered:
        return cls(chunk.truth, chunk.preds[model])

    def true(self, at: int) -> Array:
        return _holds(self.truth, at)

    def absent(self, at: int) -> Array:
        """Where the class is known not to be true."""
        unknown = self.truth.unknown if isinstance(self.truth, LabelSets) else None
        return ~self.true(at) if unknown is None else ~(self.true(at) | unknown.holds(at))

    def said(self, at: int) -> Array:
        return _holds(self.pred, at)

    def missed(self, at: int) -> Array:
        return self.true(at) & ~self.said(at)

    def false_alarm(self, at: int) -> Array:
        return self.said(at) & ~self.true(at)

    def confused(self, true: int, pred: int) -> Array:
        return self.missed(true) & self.false_alarm(pred)


def _holds(answers: Answers, at: int) -> Array:
    if not isinstance(answers, LabelSets):
        return answers == at  # type: ignore[no-any-return]
    return answers.holds(at)
