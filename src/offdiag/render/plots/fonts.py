"""Makes text appear as it was typed, in whichever installed fonts have its characters."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from functools import cache

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.text import Text

from offdiag.errors import listed

# Tried before the other installed fonts: the usual ones for Chinese, Japanese and Korean on each system.
PREFERRED = (
    "DejaVu Sans",
    "Noto Sans CJK",
    "Source Han Sans",
    "PingFang",
    "Hiragino Sans",
    "Apple SD Gothic",
    "Microsoft YaHei",
    "Yu Gothic",
    "Malgun Gothic",
    "Noto Sans",
)
# The first draws a box for every character. Matplotlib cannot draw the colour fonts.
UNUSABLE = ("LastResort", "ColorEmoji")


def make_literal(texts: Sequence[Text]) -> bool:
    """Turn off TeX, and add the fonts that each text needs.

    What no font has is spelt out, with one warning. Returns whether that happened.
    """
    lacking: set[str] = set()
    for text in texts:
        text.set(parse_math=False, usetex=False)
        content = text.get_text()
        if content.isascii():
            continue
        own = str(font_manager.findfont(text.get_fontproperties()))
        families, missing = _fallbacks(frozenset(c for c in content if c != "\n" and not _has(own, c)))
        text.set_fontfamily([*text.get_fontfamily(), *families])
        text.set_text("".join(ascii(c)[1:-1] if c in missing else c for c in content))
        lacking |= missing
    if lacking:
        warnings.warn(
            f"No installed font has {listed(sorted(lacking), 3)}, so the plot shows their codes. Install one that "
            f"does: for Chinese, Japanese and Korean, Noto Sans CJK (apt install fonts-noto-cjk). Then delete "
            f"fontlist*.json in {mpl.get_cachedir()}, so that Matplotlib looks again.",
            stacklevel=2,
        )
    return bool(lacking)


def _fallbacks(characters: frozenset[str]) -> tuple[list[str], frozenset[str]]:
    """The families to add, and the characters that none of them has."""
    families = []
    for family, path in _installed() if characters else ():
        if found := {c for c in characters if _has(path, c)}:
            families.append(family)
            if not (characters := characters - found):
                break
    return families, characters


@cache
def _has(path: str, character: str) -> bool:
    try:
        return font_manager.get_font(path).get_char_index(ord(character)) != 0
    except (OSError, RuntimeError):
        # Matplotlib's list of fonts outlives the files.
        return False


def _installed() -> list[tuple[str, str]]:
    """Each family with the file of its most nearly regular face, the preferred first."""
    regular = {
        font.name: font.fname
        for font in sorted(font_manager.fontManager.ttflist, key=_oddness, reverse=True)
        if not any(word in font.name.replace(" ", "") for word in UNUSABLE)
    }

    def rank(family: str) -> int:
        return next((at for at, name in enumerate(PREFERRED) if family.startswith(name)), len(PREFERRED))

    return sorted(regular.items(), key=lambda font: (rank(font[0]), font[0]))


def _oddness(font: font_manager.FontEntry) -> tuple[bool, bool, float]:
    return font.style != "normal", font.stretch != "normal", font_manager.fontManager.score_weight(400, font.weight)
