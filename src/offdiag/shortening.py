"""Shortens long names, so that they can still be told apart."""

from __future__ import annotations

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from os.path import commonprefix


def width(text: str) -> int:
    """Terminal cells: two for a wide character, none for a combining mark."""
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.category(c) in ("Mn", "Me") else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text
    )


def shortened(text: str, most: int) -> str:
    """Cut from the middle, since long names often differ only at their ends."""
    if width(text) <= most:
        return text
    kept = most - 3
    while width(short := f"{text[: (kept + 1) // 2]}...{text[len(text) - kept // 2 :]}") > most:
        kept -= 1
    return short


def told_apart(names: Iterable[str], most: int) -> list[str]:
    """Each name shortened. Those that would then look alike keep the part where they differ, or else stay whole."""
    whole = list(names)
    if "".join(whole).isascii() and max(map(len, whole), default=0) <= most:
        return whole
    alike = defaultdict(set)
    for name in whole:
        alike[shortened(name, most)].add(name)
    short: dict[str, str] = {}
    for common, group in alike.items():
        short |= dict.fromkeys(group, common) if len(group) == 1 else _from_the_difference(group, most)
    uses = Counter(short.values())
    return [short[name] if uses[short[name]] == 1 else name for name in whole]


def short_forms(names: Iterable[str], most: int) -> dict[str, str]:
    """`told_apart` by name, for names that come up in several places."""
    whole = list(dict.fromkeys(names))
    return dict(zip(whole, told_apart(whole, most), strict=True))


def one_among(name: str, others: Iterable[str], most: int) -> str:
    """A name that stands alone, shortened so that it cannot be taken for any of the others."""
    return name if width(name) <= most else told_apart([name, *others], most)[0]


def _from_the_difference(names: set[str], most: int) -> dict[str, str]:
    shared = commonprefix(list(names))  # noqa: RUF071 (these are names, not paths)
    # A few shared letters stay, so that the word that differs can be read.
    start = max(0, len(shared) - most // 5)
    return {name: shortened("..." * bool(start) + name[start:], most) for name in names}
