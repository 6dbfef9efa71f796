"""Checks that the tags of the truth and of each model pair up, and that each is a tag."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from offdiag.arrays import Array, Label, offsets_of
from offdiag.errors import InputError, called, listed, option, quoted, worded
from offdiag.inputs.coding import encode as encode_sorted
from offdiag.inputs.coding import plain_label
from offdiag.inputs.options import Options
from offdiag.inputs.spans.forms import Tags
from offdiag.inputs.spans.tag_names import OUTSIDE, declared_tags, is_number, split_tag, tags_by_number
from offdiag.kernels import kernel

# Gives the words for a sentence, from its position in the batch.
NameSentence = Callable[[int], str]


def read_tags(
    columns: Mapping[str, tuple[Any, Array]], options: Options, sentence_name: NameSentence
) -> tuple[dict[str, Tags], Array | None]:
    """From each side's items and offsets: its tags, and which tokens `ignore` kept, unless it kept all."""
    given_offsets = columns["y_true"][1]
    for what, (_, own) in columns.items():
        _check_lengths(given_offsets, own, what, sentence_name)
    encoded = {what: _encode(items, what) for what, (items, _) in columns.items()}
    kept = _kept_tokens(*encoded["y_true"], options)
    offsets = given_offsets if kept is None else offsets_of(kept)[given_offsets]
    sides, numbered = {}, tags_by_number(options)
    for what, (labels, codes) in encoded.items():
        if kept is not None:
            codes = codes[kept]
            labels, codes = _present(labels, codes)
        names = []
        for code, label in enumerate(labels):
            tag = numbered.get(str(label), label)
            if problem := _problem(label, tag, what, options):
                sentence = int(offsets.searchsorted((codes == code).argmax(), "right")) - 1
                raise InputError(f"{what} holds {quoted(tag)} in {sentence_name(sentence)}. {problem}")
            names.append(str(tag))
        if len(set(names)) < len(names):
            distinct, lookup = np.unique(names, return_inverse=True)
            names, codes = distinct.tolist(), lookup.take(codes)
        sides[what] = Tags(names, codes, offsets)
    _check_all_typed({tag for side in sides.values() for tag in side.names})
    return sides, kept


def _check_lengths(truth: Array, other: Array, what: str, sentence_name: NameSentence) -> None:
    if np.array_equal(truth, other):
        return
    true_sizes, sizes = np.diff(truth), np.diff(other)
    unequal = (true_sizes != sizes).nonzero()[0]
    at = int(unequal[0])
    more = f" The lengths differ in {len(unequal) - 1:,} more." if len(unequal) > 1 else ""
    raise InputError(
        f"In {sentence_name(at)}, y_true has length {true_sizes[at]:,} and {what} {sizes[at]:,}.{more} Each token "
        f"needs one tag on each side. If the model cut a sentence short, pad its tags with {OUTSIDE!r}."
    )


def _encode(items: Any, what: str) -> tuple[list[Label], Array]:
    """The labels that occur, with None for a missing one, and each token's place among them."""
    if type(items) is list:
        try:
            codes, distinct = kernel.encode_objects(items)
        except TypeError:
            raise InputError(f"{what} mixes tags with lists or dicts. Give tags throughout, or spans.") from None
        return [plain_label(item, what) for item in distinct], codes
    coded = encode_sorted(items, what)
    return _present([None, *coded.values.tolist()], coded.codes.astype(np.int32) + 1)


def _present(labels: list[Label], codes: Array) -> tuple[list[Label], Array]:
    """Without the labels that no token has."""
    present = np.zeros(len(labels), bool)
    present[codes] = True
    return [labels[code] for code in present.nonzero()[0]], (present.cumsum(dtype=np.int32) - 1).take(codes)


def _kept_tokens(labels: list[Label], codes: Array, options: Options) -> Array | None:
    numbered = tags_by_number(options)
    if OUTSIDE in options.ignore or any(numbered.get(str(label)) == OUTSIDE for label in options.ignore):
        raise InputError(
            f"{called('ignore')} names the tag {OUTSIDE!r}, which would join spans that stand apart and hide the "
            "spurious ones. Tokens outside every span earn no credit as it is, so leave it out."
        )
    types = {parts[1] for label in labels if (parts := split_tag(numbered.get(str(label), label)))}
    if named := (types - set(labels)).intersection(options.ignore):
        raise InputError(
            f"{called('ignore')} drops tokens by their true tag, but {listed(named)} is a type. To leave a type out "
            f"of the averages, pass {option('exclude')}."
        )
    ignored = set(map(str, options.ignore))
    keeps = np.array([ignored.isdisjoint([str(label), numbered.get(str(label))]) for label in labels], bool)
    return None if keeps.all() else keeps.take(codes)


def _problem(label: Label, tag: Label, what: str, options: Options) -> str | None:
    """Why a label cannot be read as a tag, and what to do."""
    if label is None:
        return f"Every token needs a tag. Give {OUTSIDE!r} to one that is in no span."
    if what != "y_true" and not split_tag(tag) and {str(label), str(tag)} & set(map(str, options.ignore)):
        return (
            f"{called('ignore')} drops a token only where the truth has that value, and here it has a tag. If the "
            f"model meant no span, put {OUTSIDE!r} in its place."
        )
    if str(tag) == "-100":
        return f"To leave out padding and pieces of words, pass {option('ignore', -100)}."
    if is_number(tag):
        if numbered := tags_by_number(options):
            return f"Only the numbers {listed(sorted(map(int, numbered)), 12)} were given a tag's name."
        example = worded("names=['O', 'B-PER', 'I-PER']", "--names 0=O,1=B-PER,2=I-PER")
        return f"A number does not say where a span begins. Name each one's tag, as in {example}."
    if split_tag(tag) is None:
        return (
            f"A tag is {OUTSIDE!r}, or a prefix (B, I, E, S, L or U), a hyphen and a type, as in 'B-PER'. If your tags "
            "are bare types, put 'I-' before each, and a run of one type is then one span. For padding, pass "
            f"{option('ignore')}. To score each token by itself, pass {option('task', 'multiclass')}."
        )
    declared = declared_tags(options)
    if declared and {str(label), str(tag)}.isdisjoint(map(str, declared)):
        return f"{called('labels')} does not list it."
    return None


def _check_all_typed(tags: set[str]) -> None:
    bare, typed = (sorted(tag for tag in tags - {OUTSIDE} if (len(tag) == 1) == wanted) for wanted in (True, False))
    if bare and typed:
        raise InputError(
            f"Some tags have a type, such as {quoted(typed[0])}, and others have none, such as {quoted(bare[0])}. "
            "Give every tag its type."
        )
