"""What became of a model's wordy and invalid answers."""

from __future__ import annotations

from offdiag.errors import worded
from offdiag.render.blocks import Block, Document, Grid, Paragraph
from offdiag.results.answers import Answers
from offdiag.results.notes import counted

ANSWERS_SHOWN = 5
MOST_LETTERS = 60


def document(answers: Answers, all_classes: bool) -> Document:
    return Document([Paragraph([sentence(answers)], lead=True)], _commonest(answers, everything=True))


def blocks(answers: Answers | None, all_classes: bool) -> list[Block]:
    """For a report. Nothing is said where every answer was a class."""
    if answers is None or not (answers.invalid or answers.extracted):
        return []
    kind = "extracted" if answers.extracted else "invalid"
    how = worded(f"report.answers.rows({kind!r})", f"`offdiag rows --answers {kind}`")
    return [
        Paragraph([f"{sentence(answers)} {how} lists the {kind} ones."]),
        *_commonest(answers, everything=all_classes),
    ]


def sentence(answers: Answers) -> str:
    # A log's reader may have found these in wordy answers, so "exactly" is said only against those extracted.
    parts = [f"{answers.exact:,} {'exactly a class' if answers.extracted else 'valid'}"]
    parts += [f"{answers.extracted:,} with the class extracted"] * bool(answers.extracted)
    total = counted(answers.exact + answers.extracted + answers.invalid, "answer")
    return f"{total}: {', '.join(parts)}, {answers.invalid:,} invalid."


def _commonest(answers: Answers, *, everything: bool) -> list[Block]:
    listed = answers.commonest_invalid[: None if everything else ANSWERS_SHOWN]
    rows = [[_on_one_line(answer), f"{count:,}"] for answer, count in listed]
    return [Grid("Commonest invalid answers", ["answer", "rows"], rows)] if rows else []


def _on_one_line(answer: object) -> str:
    text = "(missing)" if answer is None else " ".join(str(answer).split()) or "(empty)"
    return text if len(text) <= MOST_LETTERS else f"{text[: MOST_LETTERS - 3]}..."
