"""One cell's text as a value: a number, a list, or plain text."""

from __future__ import annotations

import json
import re
import unicodedata
from decimal import Decimal
from typing import Any

from offdiag.errors import InputError, quoted

MAX_NESTING = 32
MISSING_NUMBERS = ("", "na", "n/a", "nan", "none", "null", "?", "<na>", "#n/a", "-", "\\n")
BOOLEANS = {"true": 1, "false": 0}

_UNSEEN = "\0\x1a\ufeff\u200b"
# `tensor(3, device='cuda:0')`, `np.int64(3)` and `array([1, 2], dtype=int8)`, less the wrapping.
_PRINTED = re.compile(r"(?:tensor|array|(?:np|numpy)\.\w+)\((.*?)(?:, ?(?:device|dtype|grad_fn)=.*)?\)", re.S)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# Full-width digits and signs, as a Chinese or Japanese keyboard types them, and the typeset minus.
_NARROW = {code + 0xFEE0: code for code in range(ord("+"), ord("9") + 1)} | {0x2212: ord("-")}
# Python's `b'cat'`, and the `="007"` that makes Excel keep the zeros.
_QUOTED = re.compile(r"""b'([^'\\]*)'|="([^"]*)["]""")
_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?")
_WHOLE = re.compile(r"[+-]?(?:0|[1-9][0-9]{0,30})(?:\.0*|,0|,00)?|-?[0-9](?:\.[0-9]{1,30})?[eE]\+[0-9]{1,2}")
_STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_WRAPPER = re.compile(r"\b(?:tensor|(?:np|numpy)\.\w+)\(([^()]*)\)")
_ITEM = re.compile(rf"\s*+({_STRING}|[^,]+)")
_SPACED_ITEM = re.compile(rf"{_STRING}|\S+")
_ENTRY = re.compile(rf"\s*+({_STRING}|[^,:=]++)\s*+[:=]([^,]*)(?:,|$)")


def plain(cell: str) -> str:
    """The text without the spaces around it, terminal colours, or the wrapping that Python prints."""
    text = (_COLOUR.sub("", cell) if "\x1b" in cell else cell).strip().strip(_UNSEEN).strip()
    if text.endswith(")") and (printed := _PRINTED.fullmatch(text)):
        text = unquoted(printed[1])
    elif text.endswith(("'", '"')) and (printed := _QUOTED.fullmatch(text)):
        text = printed[1] or printed[2] or ""
    if text.isascii():
        return text
    return narrow if _NUMBER.fullmatch(narrow := text.translate(_NARROW)) else unicodedata.normalize("NFC", text)


def as_text(value: Any) -> str:
    """A typed value as a text file would hold it."""
    if type(value) is str:
        return value
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple | set | frozenset):
        return json.dumps(list(value), default=as_text, ensure_ascii=False)
    absent = value is None or type(value).__name__ in ("NAType", "NaTType") or value != value
    return "" if absent else str(value)


def unquoted(text: str) -> str:
    if len(text) < 2 or text[0] != text[-1] or text[0] not in "'\"":
        return text
    try:
        return str(json.loads(text))
    except ValueError:
        return text[1:-1].replace("\\'", "'")


def is_missing_number(text: str) -> bool:
    return text.lower() in MISSING_NUMBERS


def number(cell: str) -> float | None:
    """The cell's number, or None."""
    text = plain(cell).strip("[] ")
    digits = text.removesuffix("%").rstrip()
    if not _NUMBER.fullmatch(digits):
        return None
    return float(digits.replace(",", ".")) / (100 if text.endswith("%") else 1)


def is_numeric(cell: str) -> bool:
    """Whether the cell fits in a column of numbers."""
    text = plain(cell)
    return is_missing_number(text) or text.lower() in BOOLEANS or number(text) is not None


def whole(text: str) -> int | None:
    """The integer that `1`, `1.0` or `1.000e+00` spells. `007` spells none: it may be a code."""
    if not _WHOLE.fullmatch(text):
        return None
    value = Decimal(text.replace(",", "."))
    return int(value) if value == int(value) else None


def is_list(text: str) -> bool:
    return text[:1] + text[-1:] in ("[]", "()", "{}") or text == "set()"


def items(text: str) -> list[str]:
    """The items of a list as JSON, Python or NumPy prints it."""
    inner = "" if text == "set()" else _WRAPPER.sub(r"\1", text[1:-1]).strip()
    if inner[:1] == "[" and inner[-1:] == "]" and "[" not in inner[1:]:
        inner = inner[1:-1].strip()
    if inner[:1] in ("[", "{"):
        raise InputError(f"The cell {quoted(text)} holds lists within a list, where a flat list is needed.")
    first = inner.split(maxsplit=1)[0] if inner else ""
    spaced = "," not in re.sub(_STRING, "", inner) and (first[:1] in "'\"" or number(first) is not None)
    return [unquoted(item.strip()).strip() for item in (_SPACED_ITEM if spaced else _ITEM).findall(inner)]


def entries(text: str) -> dict[str, str] | None:
    """The keys and values of an object such as `{'cat': 0.9}`, or None if the text is not one."""
    if text[:1] + text[-1:] != "{}":
        return None
    inner, found, at = _WRAPPER.sub(r"\1", text[1:-1]).strip(), {}, 0
    while at < len(inner) and (entry := _ENTRY.match(inner, at)):
        found[unquoted(entry[1].strip())] = entry[2]
        at = entry.end()
    return found if found and at == len(inner) else None
