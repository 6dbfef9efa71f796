"""A table's cells of text as tags, lists of tags or lists of spans."""

from __future__ import annotations

import ast
import json
from contextlib import suppress
from typing import Any

from offdiag.arrays import object_array
from offdiag.errors import RowError, quoted
from offdiag.inputs.coding import encode
from offdiag.inputs.containers import as_list
from offdiag.inputs.spans.sentences import is_nested
from offdiag.read import cells


def parsed_answers(column: Any, what: str, *, may_be_spaced: bool) -> Any:
    """`may_be_spaced` says that a row may be a sentence, with spaces between its tags."""
    if is_nested(column):
        return column
    coded = encode(column, what)
    texts = coded.values.tolist()
    if not texts or not isinstance(texts[0], str):
        return column
    texts = list(map(cells.plain, texts))
    values: list[Any]
    if any(map(cells.is_list, texts)):
        values = list(map(_parsed_list, texts))
        if None in values:
            at = values.index(None)
            remedy = ". It should be a whole list of tags or of spans."
            raise RowError(what, f"holds {quoted(texts[at])}", int((coded.codes == at).argmax()), remedy)
    elif may_be_spaced and any(" " in text for text in texts):
        values = [text.split() for text in texts]
    else:
        values = [_tag(text) for text in texts]
    rows = object_array([*values, None]).take(coded.codes)
    return rows.tolist()


def _tag(text: str) -> str | None:
    """A number is spelt in one way, since pandas writes 1.0 in a column that has a gap."""
    number = cells.whole(text)
    return text or None if number is None else str(number)


def _parsed_list(text: str) -> list[Any] | None:
    """As JSON, Python or NumPy prints it."""
    if not cells.is_list(text) or text[0] == "{":
        return None
    with suppress(ValueError, RecursionError):
        return list(json.loads(text))
    if text[1:].lstrip()[:1] not in "[({":
        return list(map(_tag, cells.items(text)))
    with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return list(ast.literal_eval(text))
    return None


def parsed_tokens(column: Any) -> Any:
    """A column to show, with any printed lists as lists."""
    values = as_list(column)
    if not values or not all(isinstance(text, str) and text[:1] + text[-1:] == "[]" for text in values):
        return column
    return [_parsed_list(text) or [] for text in values]
