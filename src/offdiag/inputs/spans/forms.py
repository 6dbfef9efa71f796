"""The two forms that the truth, or a model's answers, take on the way in."""

from __future__ import annotations

from dataclasses import dataclass

from offdiag.arrays import Array


@dataclass(frozen=True)
class Spans:
    """Parallel arrays, sorted by sentence, start, end and type. An end is exclusive, and a type is a code."""

    sentence: Array
    start: Array
    end: Array
    type: Array

    def __len__(self) -> int:
        return len(self.sentence)

    def take(self, chosen: Array) -> Spans:
        return Spans(self.sentence[chosen], self.start[chosen], self.end[chosen], self.type[chosen])


@dataclass(frozen=True)
class Tags:
    """The tags of all the sentences, end to end."""

    # The distinct tags, and each token's place among them.
    names: list[str]
    codes: Array
    # Where each sentence begins, and where the last ends.
    offsets: Array

    def of(self, sentence: int) -> list[str]:
        return [self.names[code] for code in self.codes[self.offsets[sentence] : self.offsets[sentence + 1]]]
