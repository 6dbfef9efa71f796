"""Finds the spans in tags, by one rule that serves every scheme."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array
from offdiag.inputs.spans.forms import Spans, Tags
from offdiag.inputs.spans.tag_names import OUTSIDE, UNTYPED

BEGIN, INSIDE, END, SINGLE = range(4)
ROLES = {"B": BEGIN, "I": INSIDE, "E": END, "L": END, "S": SINGLE, "U": SINGLE}


@dataclass(frozen=True)
class Decoded:
    """Every span that some tags mark, well formed or not, with what a scheme needs to judge it."""

    spans: Spans
    # The roles of each span's first and last tags. Those between them are all inside.
    first: Array
    last: Array
    # Whether a span starts just where another of its type ends.
    follows_its_type: Array


def type_of(tag: str) -> str:
    return tag[2:] or UNTYPED


def decode(tags: Tags, types: list[str]) -> Decoded:
    """A span goes on while the type stays the same, no tag has ended it, and no tag begins another."""
    position = {kind: code for code, kind in enumerate(types)}
    type_by_tag = np.array([position.get(type_of(tag), -1) for tag in tags.names], np.int32)
    role_by_tag = np.array([ROLES.get(tag[:1], -1) for tag in tags.names], np.int8)
    outside = tags.names.index(OUTSIDE) if OUTSIDE in tags.names else -1
    # Most tokens are outside every span, so the rest of the work skips them.
    tokens = (tags.codes != outside).nonzero()[0]
    codes = tags.codes.take(tokens)
    kind, role = type_by_tag.take(codes), role_by_tag.take(codes)
    opens_sentence = np.zeros(len(tags.codes) + 1, bool)
    opens_sentence[tags.offsets] = True

    touches = np.zeros(len(tokens), bool)
    touches[1:] = (np.diff(tokens) == 1) & (kind[1:] == kind[:-1])
    touches &= ~opens_sentence.take(tokens)
    starts = ~touches | (role == BEGIN) | (role == SINGLE)
    starts[1:] |= role[:-1] >= END

    firsts = starts.nonzero()[0]
    lasts = np.append(firsts, len(tokens))[1:] - 1
    first_token = tokens.take(firsts)
    spans_by_sentence = np.diff(first_token.searchsorted(tags.offsets))
    sentence = np.arange(len(spans_by_sentence)).repeat(spans_by_sentence)
    origin = tags.offsets.take(sentence)
    spans = Spans(sentence, first_token - origin, tokens.take(lasts) + 1 - origin, kind.take(firsts))
    return Decoded(spans, role.take(firsts), role.take(lasts), touches.take(firsts))
