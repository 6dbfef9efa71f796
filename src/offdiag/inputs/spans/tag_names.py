"""What a tag says, and which tag an integer stands for."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from offdiag.arrays import Label
from offdiag.inputs.options import Options

OUTSIDE = "O"
PREFIXES = "BIESLU"
# The type of the spans that bare tags, such as B and I, mark.
UNTYPED = "span"


def split_tag(tag: Label) -> tuple[str, str] | None:
    """A tag's prefix and type, of which the type may be empty; None if it is no tag."""
    if not isinstance(tag, str) or tag != tag.strip():
        return None
    prefix, hyphen, kind = tag.partition("-")
    if tag == OUTSIDE or (len(prefix) == 1 and prefix in PREFIXES and bool(hyphen) == bool(kind)):
        return prefix, kind
    return None


def _speak_of_tags(labels: Iterable[Label]) -> bool:
    """Whether these are tags, or their numbers, and not types."""
    return any(not isinstance(label, str) or label == OUTSIDE or label[:2] in ("B-", "I-") for label in labels)


def tags_by_number(options: Options) -> dict[Label, str]:
    """From `names`, or else from the order of `labels`."""
    if options.names and not isinstance(options.names[0][0], str):
        return dict(options.names)
    if options.labels and isinstance(options.labels[0], str):
        return dict(enumerate(map(str, options.labels)))
    return {}


def declared_tags(options: Options) -> tuple[Label, ...] | None:
    """`labels`, if it lists the tags and not the types."""
    return options.labels if options.labels and _speak_of_tags(options.labels) else None


def for_types(options: Options) -> Options:
    """The options as they apply to the types, without those that were spent on reading the tags."""
    numbered = options.names is not None and not any(isinstance(label, str) for label, _ in options.names)
    return replace(
        options,
        labels=None if declared_tags(options) else options.labels,
        names=None if numbered else options.names,
        ignore=(),
    )
