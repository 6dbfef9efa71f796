"""What the logs of both tools hold, in one form."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import isclose, isfinite
from statistics import fmean
from typing import Any, ClassVar

from offdiag.arrays import Label
from offdiag.errors import InputError, quoted


@dataclass
class Attempt:
    """One answer to an item."""

    # The tool's own score, from 0 to 1. None if it gave none, as after an error.
    mark: float | None
    # What can be shown of it: the `answer` that was scored, the whole `output`, and so on.
    columns: dict[str, Any]
    epoch: int = 1
    # Where the answers are classes: the class, or else the text of an answer that is none.
    pred: Label = None
    # The log-likelihood of each class, if the prediction is the greatest of them.
    logits: Mapping[Label, float] | None = None


@dataclass
class Item:
    """One question."""

    id: Label
    # Its `question`, `target` and `choices`, as text.
    columns: dict[str, Any]
    # The single values in its document or metadata.
    fields: dict[str, Any]
    # Alike in two logs only if the question is. None if the log does not say.
    fingerprint: str | None
    attempts: list[Attempt]
    truth: Label = None
    # Whether its target is a list, of which any answer or all may be needed.
    has_several_targets: bool = False

    @property
    def marks(self) -> list[float]:
        return [attempt.mark for attempt in self.attempts if attempt.mark is not None]

    @property
    def is_whole(self) -> bool:
        return len(self.marks) == len(self.attempts)


@dataclass
class Scored:
    """A log's items under one of its scores."""

    log: Log
    score: str | None
    items: list[Item]
    # None unless the answers are classes, and reading them so gives every mark in the log.
    classes: Sequence[Label] | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def mean(self) -> float:
        """As both tools average: first over each item's epochs, and without what has no score."""
        return fmean(fmean(item.marks) for item in self.items if item.marks)

    def check_reproduces(self, reported: Any, source: str, remedy: str) -> None:
        """`reported` is the tool's own average, if it is known."""
        if isinstance(reported, int | float) and isfinite(reported) and not isclose(self.mean, reported, abs_tol=1e-6):
            raise InputError(
                f"The samples in {self.log.name} average {self.mean:.4g} on {quoted(self.score)}, but {source} gives "
                f"{reported:.4g}. Some were lost or changed, or the task averages them in a way of its own. {remedy}"
            )


class Log(ABC):
    """One model's answers on one task."""

    tool: ClassVar[str]
    # What the tool calls an item's own values. It goes before the name of one that clashes with another column.
    fields_name: ClassVar[str]
    name: str
    task: str
    model: str | None
    filters: Sequence[str] = ()
    # The scores that make one value of an item's epochs, and so have no answer.
    reduced: Sequence[str] = ()
    # Why the run ended early, as a sentence, if it did.
    unfinished: str | None = None

    @abstractmethod
    def scores(self, filter: str | None) -> dict[str, bool]:
        """Each score's name, the tool's main one first, and whether all its values lie from 0 to 1."""

    @abstractmethod
    def scored(self, score: str | None, filter: str | None, labels: Sequence[Label] | None) -> Scored:
        """Without a score, no attempt has a mark. `labels` are the classes of written answers, if the user gave any."""


def is_mark(value: Any) -> bool:
    return isinstance(value, int | float) and 0 <= value <= 1


def single_values(record: Any, prefix: str = "") -> dict[str, Any]:
    """The numbers and texts in an object, with dots in the names of nested ones."""
    found: dict[str, Any] = {}
    for key, value in record.items() if isinstance(record, dict) else ():
        if isinstance(value, dict):
            found |= single_values(value, f"{prefix}{key}.")
        elif isinstance(value, str | int | float):
            found[f"{prefix}{key}"] = value
    return found


@contextmanager
def layout_errors(name: str, tool: str) -> Iterator[None]:
    """A log can be any JSON at all, so a part that is absent or of another type is the file's fault."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError, RecursionError) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise InputError(f"{name} starts as a log of {tool}, but is damaged or laid out otherwise: {fault}.") from None
