"""What the text of labels suggests: one class spelt two ways, or several labels joined in one value."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Set
from typing import Any

from offdiag.arrays import Label

SEPARATORS = ";|, "
_ITEMS = r"""( *(['"\d-]|np\.|True|False).*)?"""
_PRINTED_LIST = re.compile(rf"\[{_ITEMS}\]|\{{{_ITEMS}\}}|\({_ITEMS}\)|set\(\)", re.DOTALL)


def natural_key(label: Label) -> tuple[Any, ...]:
    """Sorts "class2" before "class10"."""
    if not isinstance(label, str):
        return (label,)
    parts = re.split(r"([0-9]{1,100})", label)
    return tuple(int(part) if at % 2 else part for at, part in enumerate(parts)), label


def folded(label: Label) -> str:
    """The text without its letter case, its Unicode form, the spaces around it or a last full stop."""
    return unicodedata.normalize("NFKC", str(label)).casefold().strip().removesuffix(".")


def loosely(label: Label) -> str:
    """A class as a header may spell it, where `Sea_Lion` stands for `sea lion`."""
    return str(label).casefold().replace("_", " ")


def parts(text: str, separator: str) -> list[str]:
    return [part.strip() for part in text.split(separator) if part.strip()]


def are_printed_lists(texts: Set[str]) -> bool:
    """Whether every text is a list as Python prints it, and some hold more or less than one item."""
    printed = all(map(_PRINTED_LIST.fullmatch, texts))
    return printed and any("," in text or "' '" in text or len(text) == 2 for text in texts)


def joined_values(texts: Set[str], separator: str) -> tuple[list[str], list[str], list[str]]:
    """The texts that hold the separator; those whose parts all recur; and those whose parts are also classes."""
    split = {text: parts(text, separator) for text in texts if separator in text}
    # `1,0` may be a decimal.
    if not split or (separator == "," and all(own[1:] in (["0"], ["00"]) for own in split.values())):
        return [], [], []
    uses = Counter(part for text in texts for part in set(split.get(text, [text])))
    recurring = [text for text, own in split.items() if own and all(uses[part] > 1 for part in own)]
    # Commas and spaces also occur inside names, so they need more proof.
    enough = any if separator in ";|" else all
    classes = [text for text in recurring if enough(part in texts for part in split[text])]
    return sorted(split), sorted(recurring), sorted(classes)
