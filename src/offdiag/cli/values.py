"""Turns the text of flags into options. Labels stay text here, until the file shows their type."""

from __future__ import annotations

import os
import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from offdiag.cli.flags import OptionFlags, given
from offdiag.errors import InputError, quoted
from offdiag.inputs.options import MOST_BINS
from offdiag.read import cells
from offdiag.read.formats.mapping import parse_json, read_mapping

# Commas part the items, except inside quotes or brackets: `Cause(e1,e2),"tench, Tinca"` is two.
_ITEM = re.compile(r'(?:"[^"]*"|\([^()]*\)|\[[^\[\]]*\]|[^,])+')
_FROM_FILES = ("labels", "names", "threshold", "class_weight", "prevalence", "costs")


def option_values(flags: OptionFlags, encoding: str | None) -> dict[str, Any]:
    """What `Options.of` takes, for the flags that were given."""
    return {name: _value(name, value, encoding) for name, value in given(flags).items()}


def option_files(flags: OptionFlags) -> list[str]:
    return [text for name in _FROM_FILES for text in getattr(flags, name) or () if _is_file(name, text)]


def _is_file(name: str, text: str) -> bool:
    return name in _FROM_FILES and text != "balanced" and cells.number(text) is None and os.path.isfile(text)  # noqa: PTH113 - Path raises on a long list


def items(texts: list[str]) -> list[str]:
    return [item.strip() for text in texts for item in _ITEM.findall(text)]


def _value(name: str, value: Any, encoding: str | None) -> Any:
    if name == "interval":
        return None if value.lower() == "none" else value
    if name == "bins":
        return _bins(value)
    if name == "by_bins":
        return _by_bins(value)
    if not isinstance(value, list):
        return value
    if value == ["balanced"] and name in ("class_weight", "prevalence"):
        return "balanced"
    found = _collection(name, value, encoding)
    if name == "names":
        return _names(found)
    if name == "costs" and isinstance(found, dict):
        return {tuple(key.split(">", 1)) if ">" in key else key: _numbers(name, x) for key, x in found.items()}
    if name in ("threshold", "class_weight", "prevalence", "costs"):
        numbers = _numbers(name, found)
        return numbers[0] if name == "threshold" and isinstance(found, list) and len(found) == 1 else numbers
    return _in_order(found) if isinstance(found, dict) else found


def _in_order(labels: dict[str, Any]) -> list[str]:
    """The keys; by their values, if those are the places 0 to K-1, as in a `label2id`."""
    by_place = {str(place): label for label, place in labels.items()}
    ordered = [by_place[place] for place in map(str, range(len(labels))) if place in by_place]
    return ordered if len(ordered) == len(labels) else list(labels)


def _collection(name: str, texts: list[str], encoding: str | None) -> dict[str, Any] | list[Any]:
    flag = f"--{name.replace('_', '-')}"
    if len(texts) == 1 and _is_file(name, texts[0]):
        return read_mapping(Path(texts[0]), encoding)
    if len(texts) == 1 and re.match(r'\{|\[\s*["\[]', texts[0]) and name in _FROM_FILES:
        return parse_json(texts[0], flag)
    found = items(texts)
    if len(found) == 1 and name in _FROM_FILES and re.search(r"\.(json|txt|csv|tsv|ya?ml)$", found[0]):
        raise InputError(f"There is no file {found[0]}, which {flag} names.")
    if name == "labels" or name not in _FROM_FILES or not all("=" in item for item in found):
        return list(map(cells.unquoted, found))
    # A class such as `<=50K` may hold the sign itself, and so may a name; a number never does.
    pairs = [re.split("(?<![<>])=", item, maxsplit=1) if name == "names" else item.rsplit("=", 1) for item in found]
    if any(len(pair) < 2 for pair in pairs):
        return found
    mapping = {cells.unquoted(key.strip()): cells.unquoted(value.strip()) for key, value in pairs}
    if len(mapping) < len(pairs):
        raise InputError(f"{flag} names a class twice.")
    return mapping


def _numbers(name: str, found: Any) -> Any:
    if isinstance(found, dict):
        return {key: _numbers(name, value) for key, value in found.items()}
    if isinstance(found, list):
        return [_numbers(name, value) for value in found]
    try:
        return float(found)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"--{name.replace('_', '-')} holds {quoted(found)}, which is not a number.") from None


def _names(found: dict[str, Any] | list[Any]) -> dict[str, str] | list[str]:
    if isinstance(found, dict) and all(str(x).isdigit() for x in found.values()) and not any(map(str.isdigit, found)):
        # From names to numbers, as torchvision's class_to_idx has it.
        found = {str(label): name for name, label in found.items()}
    pairs = list(found.items() if isinstance(found, dict) else enumerate(found))
    # ImageNet's index gives [code, name], and calls two classes "crane".
    names = [str(name[-1] if isinstance(name, list) and name else name) for _, name in pairs]
    uses = Counter(names)
    names = [name if uses[name] == 1 else f"{name} ({label})" for (label, _), name in zip(pairs, names, strict=True)]
    return dict(zip(found, names, strict=True)) if isinstance(found, dict) else names


def plot_options(texts: list[str]) -> dict[str, Any]:
    """`most=50`, `labels=a,b` or a bare `errors_only`. The plot checks the names and the values."""
    found: dict[str, Any] = {}
    for text in texts:
        name, is_valued, value = text.partition("=")
        name = name.strip().replace("-", "_")
        if name in ("path", "kind", "format", "all_classes", "result", "self"):
            raise InputError(f"No plot has the option {quoted(name)}.")
        values = [cells.unquoted(item) if cells.whole(item) is None else cells.whole(item) for item in items([value])]
        if name in ("labels", "metrics"):
            found[name] = values
        elif name in ("errors_only", "log"):
            found[name] = not is_valued or _yes_or_no(name, value)
        else:
            found[name] = values[0] if len(values) == 1 else value
    return found


def _yes_or_no(name: str, text: str) -> bool:
    if text.lower() not in cells.BOOLEANS:
        raise InputError(f"The plot option {name} is {quoted(text)}. It must be true or false.")
    return bool(cells.BOOLEANS[text.lower()])


def _bins(text: str) -> Any:
    if re.fullmatch(r"[0-9]{1,9}", text):
        return int(text)
    span = re.fullmatch(r"([^:]+):([^:]+):([0-9]{1,9})", text)
    if span and int(span[3]) < MOST_BINS:
        low, high = _numbers("bins", [span[1], span[2]])
        with np.errstate(all="ignore"):
            return np.linspace(low, high, int(span[3]) + 1)
    if "," not in text:
        raise InputError(f"--bins is {quoted(text)}. Give a number, LOW:HIGH:N with N below {MOST_BINS:,}, or edges.")
    return _numbers("bins", items([text]))


def _by_bins(texts: list[str]) -> Any:
    """`week`, `4` or `18,30,65`; for several columns, each as `age=18,30,65`, in one flag or in several."""
    if len(texts) == 1 and "=" not in texts[0]:
        return _bin_rule(texts[0])
    named = [part.rpartition("=") for text in texts for part in re.split(r",(?=[^,=]+=)", text)]
    rules = {name.strip(): _bin_rule(rule) for name, _, rule in named}
    if "" in rules or len(rules) < len(named):
        raise InputError("--by-bins takes one rule, or COLUMN=RULE once for each column, such as date=week.")
    return rules


def _bin_rule(text: str) -> Any:
    if re.fullmatch(r"[0-9]{1,9}", text):
        return int(text)
    return items([text]) if re.search(r"[0-9]", text) else text
