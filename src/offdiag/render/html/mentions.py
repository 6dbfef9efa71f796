"""Finds where a sentence names a class, so that the page can lead from there to the class's view."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from offdiag.render.documents.conclusion import NAME_WIDTH
from offdiag.render.html.tables import shown
from offdiag.render.text import one_among, shortened
from offdiag.results.facts import Facts

# The words around a name in a conclusion or a finding. They tell the class "1" from the count 1.
BEFORE = r"[Cc]lass(?:es| is)?|[Ll]abel(?:s| is)?|type is|confusion is|for|and|:|Predicting|alarm of|miss|boundary on"
AFTER = r" (?:is|are|in|for|and|from|taken for|more often)\b|, with |: |\. "


class Piece(NamedTuple):
    text: str
    # The class that it names, as the page's data spells it.
    about: str | None = None


def pieces(sentence: str, facts: Facts, positions: Iterable[int]) -> list[Piece]:
    """The sentence, cut at each mention of one of these classes."""
    whole: dict[str, str | None] = {}
    for name in filter(None, set(map(facts.name_of, positions))):
        others = map(facts.name_of, range(facts.column_count))
        for written in {shortened(name, NAME_WIDTH), one_among(name, others, NAME_WIDTH)}:
            # Two long names may be cut to the same text, which then leads nowhere.
            whole[written] = None if written in whole else shown(name)
    if not whole:
        return [Piece(sentence)]
    choices = "|".join(map(re.escape, sorted(whole, key=len, reverse=True)))
    found, start = [], 0
    for match in re.finditer(f"(?:{BEFORE}) ({choices})(?={AFTER})", sentence):
        found += [Piece(sentence[start : match.start(1)]), Piece(match[1], whole[match[1]])]
        start = match.end(1)
    return [*found, Piece(sentence[start:])]
