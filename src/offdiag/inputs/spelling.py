"""What the text of labels suggests: one class spelt two ways, or several labels joined in one value."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Set
from dataclasses import dataclass
from typing import Any

from offdiag.arrays import Label
from offdiag.errors import InputError, option, quoted

_ITEMS = r"""( *(['"\d-]|np\.|True|False).*)?"""
_PRINTED_LIST = re.compile(rf"\[{_ITEMS}\]|\{{{_ITEMS}\}}|\({_ITEMS}\)|set\(\)", re.DOTALL)

# What tools and people put where a row has no label. Some are also the names of real classes.
_SURE_MARKS = frozenset(
    {"", "pad", "padding", "ignore", "ignored", "ignoreindex", "unlabeled", "unlabelled", "nolabel", "nan", "null"}
)
_DOUBTFUL_MARKS = frozenset(
    {
        "na",
        "none",
        "nil",
        "unknown",
        "unk",
        "missing",
        "void",
        "undefined",
        "unannotated",
        "skip",
        "tbd",
        "未标注",
        "未知",
    }
)
# These are no class even where they are predicted, since predictions are often padded too.
PADDING = frozenset({-100, "-100", "[PAD]", "<PAD>", "[pad]", "<pad>"})
_NUMBER_MARKS = (-1, -9, -99, -100, -999, -9999, 99, 255, 999, 9999, 65535)


def mark_strength(label: Label, classes: Collection[Label]) -> int:
    """2 if this is a usual mark for "no label", 1 if it could be that or a class like the others, else 0."""
    text = str(label).strip()
    if not re.fullmatch(r"-?[0-9]{1,5}", text):
        word = re.sub(r"[\W_]", "", text).casefold()
        if not word:
            return 2 if not text else int(text in ("?", "-", "--", "_"))
        return 2 if word in _SURE_MARKS else int(word in _DOUBTFUL_MARKS)
    if (number := int(text)) not in _NUMBER_MARKS:
        return 0
    others = [int(str(each)) for each in classes if each != label and re.fullmatch(r"-?[0-9]{1,18}", str(each))]
    if not others:
        return 2 if len(classes) > 1 or number < -1 else 0
    if number == -1:
        # -1, 0 and 1 are also the usual grades of sentiment.
        return 0 if min(others) < 0 else min(len(others) - 1, 2)
    if number < 0:
        return 2 if min(others) >= -1 else 0
    # A large number is a mark only far beyond a run of classes.
    beyond_run = max(others) < 0.75 * number and len(others) > max(others) / 3
    if number not in (255, 65535):
        return int(beyond_run)
    # 0 and 255 are also the two classes of a mask that was saved as an image.
    return 2 if beyond_run and others != [0] else int(max(others) < number - 1)


def natural_key(label: Label) -> tuple[Any, ...]:
    """Sorts "class2" before "class10"."""
    if not isinstance(label, str):
        return (label,)
    parts = re.split(r"([0-9]{1,100})", label)
    return tuple(int(part) if at % 2 else part for at, part in enumerate(parts)), label


def folded(label: Label) -> str:
    """The text without its letter case, its Unicode form, the spaces around it, or a last `.` or `.0`."""
    text = unicodedata.normalize("NFKC", str(label)).casefold().strip().strip("\u200b\ufeff")
    return text.removesuffix(".0" if text[:-2].lstrip("-").isdecimal() and text.endswith(".0") else ".") or str(label)


def loosely(label: Label) -> str:
    """A class as a header may spell it, where `Sea_Lion` stands for `sea lion`."""
    return str(label).casefold().replace("_", " ")


def parts(text: str, separator: str) -> list[str]:
    return [part.strip() for part in text.split(separator) if part.strip()]


def _has_parts(text: str, separator: str) -> bool:
    """Whether it has two or more. Its ends usually show that."""
    ends = text[0] + text[-1]
    return (separator not in ends and ends == ends.strip()) or len(parts(text, separator)) > 1


def is_printed_list(text: str) -> bool:
    return bool(_PRINTED_LIST.fullmatch(text))


@dataclass(frozen=True)
class Joined:
    """The texts that hold a separator, and what speaks for their being lists of labels."""

    # In no order.
    texts: list[str]
    # Those whose parts are classes too, and those whose parts merely all recur.
    of_classes: list[str]
    recurring: list[str]

    @classmethod
    def among(cls, texts: Set[str], separator: str) -> Joined:
        joined = [text for text in texts if separator in text and _has_parts(text, separator)]
        # `1,0` may be a decimal.
        if not joined or (separator == "," and all(parts(text, ",")[1:] in (["0"], ["00"]) for text in joined)):
            return cls([], [], [])
        # Commas and spaces also occur inside names, so they need more proof.
        if separator not in ";|":
            # The first part rules out nearly all free text, which is slow to split.
            likely = (x for x in joined if not (first := x.partition(separator)[0].strip()) or first in texts)
            return cls(joined, sorted(text for text in likely if texts >= set(parts(text, separator))), [])
        split = {text: parts(text, separator) for text in joined}
        uses = Counter(part for text in texts for part in set(split.get(text, [text])))
        recurring = sorted(text for text, own in split.items() if all(uses[part] > 1 for part in own))
        of_classes = [text for text in recurring if any(part in texts for part in split[text])]
        # In classes such as `red|small`, each part keeps its place. In lists it does not.
        places = {(part, at) for own in split.values() for at, part in enumerate(own)}
        moving = len(places) > len({part for part, _ in places})
        return cls(joined, of_classes, recurring if moving else [])

    @property
    def mostly_of_classes(self) -> bool:
        return bool(self.texts) and len(self.of_classes) * 2 >= len(self.texts)


def unclear_values(example: str, separator: str) -> InputError:
    return InputError(
        f"Values such as {quoted(example)} could each be one class or a list of labels. Pass "
        f"{option('label_separator', separator)} for lists, or {option('label_separator', 'none')} if each is one "
        "class."
    )
