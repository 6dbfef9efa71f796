"""Reads spans that are given by their start, end and type."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.errors import InputError, RowError, listed, option, quoted
from offdiag.inputs.coding import plain_label
from offdiag.inputs.containers import is_row
from offdiag.inputs.spans.forms import Spans
from offdiag.inputs.spans.tag_names import OUTSIDE, split_tag

# The names under which annotation tools and pipelines keep a span's type.
TYPE_KEYS = ("type", "label", "entity_group")
FORM = ". A span is (start, end, type), or a dict with those keys. Its end is exclusive."


def holds_spans(items: Any) -> bool:
    """Whether the items of the sentences are spans and not tags."""
    if not len(items):
        return False
    return isinstance(items[0], Mapping) or is_row(items[0])


def is_span(row: Any) -> bool:
    """Whether a row is one span, where a sentence's list was expected."""
    is_triple = isinstance(row, list | tuple) and len(row) == 3 and all(map(_is_offset, row[:2]))
    return isinstance(row, Mapping) or (is_triple and isinstance(row[2], str))


def read_offsets(items: Any, offsets: Array, what: str) -> tuple[Spans, list[str]]:
    """The spans, and the sorted types that their codes stand for."""
    sentence = np.arange(len(offsets) - 1).repeat(np.diff(offsets))
    triples = [_triple(item, at, what) for item, at in zip(items, sentence.tolist(), strict=True)]
    types = sorted({kind for _, _, kind in triples})
    position = {kind: code for code, kind in enumerate(types)}
    start, end, kind = np.array([(*span[:2], position[span[2]]) for span in triples], np.int64).reshape(-1, 3).T
    spans = Spans(sentence, start, end, kind).take(np.lexsort((kind, end, start, sentence)))
    same = np.logical_and.reduce([np.diff(part) == 0 for part in (spans.sentence, spans.start, spans.end, spans.type)])
    if same.any():
        at = same.argmax()
        span = (int(spans.start[at]), int(spans.end[at]), types[spans.type[at]])
        raise RowError(what, f"holds {span} twice", spans.sentence[at], ". Give each span once.")
    return spans, types


def check_not_tokens(types: list[str], labels: Collection[Label]) -> None:
    """Tokens with their offsets and tags would each count as a span. A lone "B-cell" is no sign of that."""
    by_stem: dict[str, list[str]] = {}
    for kind in types:
        by_stem.setdefault(parts[1] if (parts := split_tag(kind)) else kind, []).append(kind)
    tags = [kind for own in by_stem.values() if _tag_one_type(own) for kind in own] or {OUTSIDE}.intersection(types)
    if not set(tags) <= set(labels):
        raise InputError(
            f"The spans have the types {listed(tags)}, so they look like single tokens with their tags. Pass a list "
            f"of tags for each sentence, or join the tokens into whole spans. If they are types, list all in "
            f"{option('labels')}."
        )


def _tag_one_type(kinds: list[str]) -> bool:
    return len(kinds) > 1 and any(kind.startswith(("B-", "I-")) for kind in kinds)


def _triple(item: Any, sentence: int, what: str) -> tuple[int, int, str]:
    parts: list[Any]
    if isinstance(item, Mapping):
        keys = [key for key in TYPE_KEYS if item.get(key) is not None]
        if len({str(item[key]) for key in keys}) > 1:
            raise InputError(f"A span of {what} has the keys {listed(keys)}, and either could be its type. Keep one.")
        parts = [item.get("start"), item.get("end"), item[keys[0]] if keys else None]
    else:
        parts = list(item) if is_row(item) else []
    if len(parts) > 3 and all(isinstance(part, Real) or getattr(part, "ndim", None) == 0 for part in parts):
        remedy = ". Give one list for each sentence. If these are batches, join them or give a Tally one at a time."
        raise RowError(what, "holds lists of numbers", sentence, remedy)
    if len(parts) != 3 or not all(map(_is_offset, parts[:2])) or (kind := plain_label(parts[2], what)) in (None, ""):
        raise RowError(what, f"holds {quoted(item)}", sentence, FORM)
    if not isinstance(kind, str):
        remedy = ". A span is (start, end, type), and its type must be text, so that it is not taken for an offset."
        raise RowError(what, f"holds {quoted(item)}", sentence, remedy)
    if parts[1] <= parts[0]:
        remedy = ". An end is exclusive, so it lies after the start. If yours are inclusive, add 1 to every end."
        raise RowError(what, f"holds {quoted(item)}", sentence, remedy)
    return int(parts[0]), int(parts[1]), kind


def _is_offset(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) < 2**31 and value % 1 == 0
