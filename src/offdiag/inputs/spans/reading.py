"""Turns a batch of tags or offsets into spans."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from offdiag.arrays import Array, object_array
from offdiag.errors import InputError, called, option, quoted
from offdiag.inputs.batch import Batch
from offdiag.inputs.containers import as_list, check_indexes, is_row, lone_column, one_or_several, row_count, take_rows
from offdiag.inputs.options import Options
from offdiag.inputs.spans import sentences
from offdiag.inputs.spans.decoding import decode, type_of
from offdiag.inputs.spans.forms import Spans, Tags
from offdiag.inputs.spans.offsets import check_not_tokens, holds_spans, is_span, read_offsets
from offdiag.inputs.spans.schemes import check_not_scrambled, facts_of, scheme_of, strict_scheme, well_formed
from offdiag.inputs.spans.tag_names import OUTSIDE, check_names_used
from offdiag.inputs.spans.tags import read_tags
from offdiag.inputs.weights import row_amounts


@dataclass(frozen=True)
class SpanRows:
    """The spans of a batch. Side 0 is the truth, and the models follow it in order."""

    # Sorted text. A span's type is a code into it.
    types: Array
    truth: Spans
    models: tuple[Spans, ...]
    sentences: int
    # Its weights, by, cluster, id and show have one value a sentence. Its answers are spent.
    batch: Batch
    # Counts that add up over batches, for `scheme_of` and `ill_formed`.
    facts: Mapping[str, int] = field(default_factory=dict)
    # For each side; None for one that was given as offsets.
    tagged: tuple[Tags | None, ...] = ()
    # Of flat tags, the row at which each sentence begins.
    first_rows: Array | None = None
    # The column of `show` that holds a list of tokens for each sentence. It is no longer in the batch.
    token_lists: list[Any] | None = None
    # Which of all the tokens `ignore` kept, and where each sentence begins among them; None if it kept all.
    kept: tuple[Array, Array] | None = None

    def tags(self, side: int, sentence: int) -> list[str] | None:
        tagged = self.tagged[side]
        return None if tagged is None else tagged.of(sentence)

    def tokens(self, sentence: int) -> list[str] | None:
        """The tokens that a span's start and end count, if they were given."""
        if self.token_lists is None or not is_row(self.token_lists[sentence]):
            return None
        tokens = [str(token) for token in as_list(self.token_lists[sentence])]
        if self.kept is not None:
            kept, offsets = self.kept
            own = kept[offsets[sentence] : offsets[sentence + 1]]
            # Otherwise they are whole words, which the tags that are left already match.
            if len(own) == len(tokens):
                tokens = [token for token, keep in zip(tokens, own, strict=True) if keep]
        tags = self.tags(0, sentence)
        return tokens if tags is None or len(tags) == len(tokens) else None


def read_spans(batch: Batch, options: Options, *, streaming: bool) -> SpanRows:
    """`streaming` says that more batches may follow, so that nothing may be guessed from this one."""
    _refuse_unsuited(batch, options)
    given = {"y_true": batch.truth} | {batch.called("y_pred", name): out.pred for name, out in batch.models.items()}
    for what, column in given.items():
        if column is None:
            raise InputError(f"{what} is missing: pass the tags of each sentence, or its spans.")
    check_indexes(given | {what: getattr(batch, what) for what in sentences.BESIDE} | one_or_several(batch.by))
    columns = {what: sentences.sentence_column(column, what) for what, column in given.items()}
    size = row_count(columns["y_true"])
    if size and is_span(as_list(take_rows(columns["y_true"], slice(1)))[0]):
        raise InputError("y_true holds one span a row. Give a list of spans for each sentence, empty if it has none.")
    nested = not size or sentences.is_nested(columns["y_true"])
    for what, column in columns.items():
        if size and row_count(column) and sentences.is_nested(column) != nested:
            raise InputError(f"Of y_true and {what}, one has a list for each sentence, and one is flat. Use one form.")
        sentences.check_length(row_count(column), size, what, "sentences" if nested else "tokens")
    if nested:
        sentences.check_one_a_sentence(batch, size)
        items = {what: sentences.end_to_end(column, what) for what, column in columns.items()}
        return _decoded(items, batch, options, streaming=streaming)
    offsets = sentences.offsets_by_cluster(batch.cluster, size)
    # Checked before they are reduced, so that an error names the row as it was given.
    row_amounts(batch, size, -1)
    batch = sentences.by_sentence(batch, offsets)
    if streaming and batch.id is None:
        # A sentence that two batches share would have its spans cut. As an id, it is refused the second time.
        batch = replace(batch, id=batch.cluster)
    items = {what: (column, offsets) for what, column in columns.items()}
    return _decoded(items, batch, options, streaming=streaming, first_rows=offsets[:-1])


def _decoded(
    items: dict[str, tuple[Any, Array]],
    batch: Batch,
    options: Options,
    *,
    streaming: bool,
    first_rows: Array | None = None,
) -> SpanRows:
    def sentence_name(at: int) -> str:
        names = batch.id if first_rows is None else batch.cluster
        if names is None:
            return f"sentence {at} (counting from 0)"
        return f"sentence {quoted(as_list(lone_column(names, 'id'))[at])}"

    given_offsets = items["y_true"][1]
    size = len(given_offsets) - 1
    batch, token_lists = _take_tokens(batch)
    if first_rows is None and any(holds_spans(own) for own, _ in items.values()):
        types, sides = _from_offsets(items, options)
        return SpanRows(
            object_array(types), sides[0], tuple(sides[1:]), size, batch, {}, (None,) * len(sides), None, token_lists
        )
    tagged, kept = read_tags(items, options, sentence_name)
    check_names_used(options)
    types = sorted({type_of(tag) for side in tagged.values() for tag in side.names if tag != OUTSIDE})
    decoded = [decode(side, types) for side in tagged.values()]
    weights = row_amounts(batch, size, -1).get("weight")
    facts: dict[str, int] = {}
    for at, side in enumerate(tagged.values()):
        facts |= facts_of(decoded[at], {tag[0] for tag in side.names} - {OUTSIDE}, at, weights)
    if first_rows is not None:
        check_not_scrambled(facts, len(decoded[0].spans), options)
    scheme = strict_scheme(facts, options, streaming=streaming) if options.strict else scheme_of(facts, options)
    sides = [own.spans for own in decoded]
    if options.strict and scheme:
        types, sides = _only_present(types, [own.spans.take(well_formed(own, scheme)) for own in decoded])
    return SpanRows(
        object_array(types),
        sides[0],
        tuple(sides[1:]),
        size,
        batch,
        facts,
        tuple(tagged.values()),
        first_rows,
        token_lists,
        None if kept is None else (kept, given_offsets),
    )


def _from_offsets(items: dict[str, tuple[Any, Array]], options: Options) -> tuple[list[str], list[Spans]]:
    read = [read_offsets(*own, what) for what, own in items.items()]
    for name in ("scheme", "strict", "ignore"):
        if getattr(options, name):
            raise InputError(f"{called(name)} is about tags, and these spans are given by their offsets. Drop it.")
    types = sorted({kind for _, own in read for kind in own})
    check_not_tokens(types, options.labels or ())
    check_names_used(options)
    position = {kind: code for code, kind in enumerate(types)}
    lookups = [np.array([position[kind] for kind in own], np.int32) for _, own in read]
    return types, [replace(spans, type=lookup[spans.type]) for (spans, _), lookup in zip(read, lookups, strict=True)]


def _only_present(types: list[str], sides: list[Spans]) -> tuple[list[str], list[Spans]]:
    """Without the types whose spans were all dropped."""
    present = np.zeros(len(types), bool)
    for side in sides:
        present[side.type] = True
    lookup = present.cumsum(dtype=np.int32) - 1
    return [types[at] for at in present.nonzero()[0]], [replace(side, type=lookup[side.type]) for side in sides]


def _take_tokens(batch: Batch) -> tuple[Batch, list[Any] | None]:
    """Takes the first column of lists out of `show`. Any others are shown as text."""
    show, tokens = {}, None
    for name, given in one_or_several(batch.show, "show").items():
        column = lone_column(given, f"show ({name})")
        if not sentences.is_nested(column):
            show[name] = given
        elif tokens is None:
            tokens = as_list(column)
        else:
            show[name] = [" ".join(map(str, row)) if is_row(row) else row for row in as_list(column)]
    return replace(batch, show=show or None), tokens


def _refuse_unsuited(batch: Batch, options: Options) -> None:
    spans = option("task", "spans")
    for outputs in batch.models.values():
        if outputs.kind is not None:
            raise InputError(
                f"{spans} scores tags, and takes no {called(outputs.kind)}. Pass each token's most likely tag as "
                f"{called('y_pred')}."
            )
    names = ("positive", "threshold", "bins", "extract", "unknown", "class_axis")
    given = {name: getattr(options, name) is not None for name in names}
    given |= {name: getattr(batch, name) is not None for name in ("run", "model", "judge")}
    given |= {"missing": options.missing != "error", "correct": batch.marked}
    for name, present in given.items():
        if present:
            raise InputError(f"{called(name)} does not go with {spans}. Drop it.")
