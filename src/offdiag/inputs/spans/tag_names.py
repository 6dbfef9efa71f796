"""What a tag says, and which tag an integer stands for."""

from __future__ import annotations

import re
from dataclasses import replace

from offdiag.arrays import Label
from offdiag.errors import InputError, called, worded
from offdiag.inputs.options import Options

OUTSIDE = "O"
PREFIXES = "BIESLU"
# The type of the spans that bare tags, such as B and I, mark.
UNTYPED = "span"
# A type may hold a space or a comma, but not one that another tag follows.
_ANOTHER_TAG = re.compile(r"[\s,;|]([BIESLU]-|O($|[\s,;|]))")


def split_tag(tag: Label) -> tuple[str, str] | None:
    """A tag's prefix and type, of which the type may be empty; None if it is no tag."""
    if not isinstance(tag, str) or tag != tag.strip() or _ANOTHER_TAG.search(tag):
        return None
    prefix, hyphen, kind = tag.partition("-")
    if tag == OUTSIDE or (len(prefix) == 1 and prefix in PREFIXES and bool(hyphen) == bool(kind)):
        return prefix, kind
    return None


def is_number(label: Label) -> bool:
    """A file, a command line and a model's config all hold the number of a tag as text."""
    return not isinstance(label, str) or label.removeprefix("-").isdecimal()


def _names_tags(options: Options) -> bool:
    """Whether `names` gives numbers their tags, and not types their names."""
    names = options.names or ()
    if not names or not all(is_number(label) for label, _ in names):
        return False
    return not isinstance(names[0][0], str) or any(split_tag(name) for _, name in names)


def check_names_used(options: Options) -> None:
    """Names for numbers are spent on reading the tags. Any that were meant for the types would vanish."""
    if _names_tags(options) and not any(split_tag(name) for _, name in options.names or ()):
        example = worded("names={'PER': 'Person'}", "--names PER=Person")
        raise InputError(
            f"{called('names')} holds no tags, and does not say which type each name belongs to. Map each type to "
            f"its name, as in {example}."
        )


def tags_by_number(options: Options) -> dict[str, str]:
    """By the number's text. From `names`, or else from the order of `labels`."""
    if _names_tags(options):
        return {str(number): tag for number, tag in options.names or ()}
    tags = declared_tags(options) or ()
    return {str(number): str(tag) for number, tag in enumerate(tags) if not is_number(tag)}


def declared_tags(options: Options) -> tuple[Label, ...] | None:
    """`labels`, if it lists the tags or their numbers, and not the types."""
    labels = options.labels or ()
    numbered = _names_tags(options) and all(map(is_number, labels))
    tagged = any(label == OUTSIDE or str(label)[:2] in ("B-", "I-") for label in labels)
    return options.labels if numbered or tagged else None


def for_types(options: Options) -> Options:
    """The options as they apply to the types, without those that were spent on reading the tags."""
    return replace(
        options,
        labels=None if declared_tags(options) else options.labels,
        names=None if _names_tags(options) else options.names,
        ignore=(),
    )
