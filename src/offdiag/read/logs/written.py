"""Finds the classes in written answers, in a way that agrees with every mark that the tool gave."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from string import ascii_uppercase, punctuation, whitespace

from offdiag.arrays import Label
from offdiag.errors import option
from offdiag.read.logs.items import Scored

MOST_CLASSES = 100
NO_ANSWER = "(no answer)"
_LONGEST_INVALID_ANSWER = 200
Reader = Callable[[str], str | None]


def classify(scored: Scored, labels: Sequence[Label] | None, choices: int = 0) -> None:
    """Sets the classes, the truths and the predictions, if there are any. `choices` is the most that an item has."""
    pairs = [(item.columns["target"], each) for item in scored.items for each in item.attempts if each.mark is not None]
    targets = [item.columns["target"] for item in scored.items]
    classes = list(map(str, labels)) if labels else _classes(targets, choices)
    if not pairs or not classes or any(attempt.mark not in (0, 1) for _, attempt in pairs):
        return
    if any(item.has_several_targets for item in scored.items):
        scored.notes.append("There is no matrix, since some items have several targets.")
        return
    answers = [attempt.columns["answer"] or "" for _, attempt in pairs]
    for read in _readers(classes):
        preds = list(map(cache(read), answers))
        marked = ((pred == target) == attempt.mark for pred, (target, attempt) in zip(preds, pairs, strict=True))
        if any(preds) and all(marked):
            break
    else:
        scored.notes.append(
            "There is no matrix, since no reading of the answers as classes gives the log's own marks. "
            f"To score the answers anew, pass {option('extract', 'words')} or a pattern."
        )
        return
    for pred, answer, (_, attempt) in zip(preds, answers, pairs, strict=True):
        attempt.pred = pred or (answer[:_LONGEST_INVALID_ANSWER] if answer.strip() else NO_ANSWER)
    for item, target in zip(scored.items, targets, strict=True):
        item.truth = target
    scored.classes = classes
    if any(pred not in (None, answer) for pred, answer in zip(preds, answers, strict=True)):
        scored.notes.append("Each answer stands for the class that it names, read so as to give the log's own marks.")


def _classes(targets: Sequence[str], choices: int) -> list[str]:
    """Letters are classes, and so are a few targets that each come twice on average."""
    distinct = sorted(set(targets))
    if set(distinct) <= set(ascii_uppercase[: choices or 10]):
        return list(ascii_uppercase[: max(choices, ascii_uppercase.index(distinct[-1]) + 1)])
    return distinct if 2 <= len(distinct) <= min(MOST_CLASSES, len(targets) / 2) and all(distinct) else []


def _readers(classes: Sequence[str]) -> Iterator[Reader]:
    """The ways in which the usual scorers read an answer, the strictest first."""
    yield {name: name for name in classes}.get
    by_bare = {_bare(name): name for name in classes}
    if len(by_bare) < len(classes) or "" in by_bare:
        return
    yield lambda answer: by_bare.get(_bare(answer))
    # The longest first, so that "very good" is not taken for "good".
    names = "|".join(map(re.escape, sorted(by_bare, key=len, reverse=True)))
    anywhere = re.compile(rf"(?<!\w)({names})(?!\w)")

    def only_one(pattern: re.Pattern[str]) -> Reader:
        def read(answer: str) -> str | None:
            found = set(pattern.findall(_bare(answer)))
            return by_bare[found.pop()] if len(found) == 1 else None

        return read

    # Within a sentence, these two are words and not the letters of choices.
    if by_bare.keys().isdisjoint(["a", "i"]):
        yield only_one(anywhere)
    yield only_one(re.compile(rf"{anywhere.pattern}\Z"))
    yield only_one(re.compile(rf"\A{anywhere.pattern}"))


def _bare(text: str) -> str:
    return text.casefold().strip(punctuation + whitespace)
