"""Reads a result's sentences again, and lists chosen spans in them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.errors import InputError
from offdiag.inputs.batch import ONLY_MODEL, Batch, Outputs
from offdiag.inputs.containers import lone_column, one_or_several
from offdiag.inputs.layout import slice_key
from offdiag.inputs.rows import Rows, read_rows
from offdiag.inputs.spans import SpanRows, Spans, read_spans
from offdiag.results.base import Record, unused_name
from offdiag.results.report import RowSource
from offdiag.results.rereading import CHANGED, NO_ROWS
from offdiag.results.row_records import values_at
from offdiag.results.span_confusion import matrix_cells
from offdiag.tally.alignment import NO_SPAN, Alignment, aligned
from offdiag.tally.sample import Sample
from offdiag.tally.span_counting import sentence_options
from offdiag.tally.span_sets import FOUND, KINDS, SpanSets, kinds_of

# How many tokens are shown on each side of a span.
CONTEXT = 8


@dataclass(frozen=True)
class Sentences:
    """One batch, with each model's pairs in the sentences that count. A type is a position among the classes."""

    spans: SpanRows
    pairs: dict[int, Alignment]
    rows: Rows
    types: int

    def wrong(self, model: int, at: int | None = None) -> Array:
        """Whether each pair is an error; and, given a type, one that involves it."""
        own = self.pairs[model]
        wrong: Array = kinds_of(own.true_type, own.pred_type, own.shifted) != FOUND
        return wrong if at is None else wrong & ((own.true_type == at) | (own.pred_type == at))

    def newly_wrong(self, model: int, other: int, at: int | None) -> Array:
        """The errors in the sentences where `other` makes none."""
        erred = self.pairs[other].sentence[self.wrong(other, at)]
        return self.wrong(model, at) & ~np.isin(self.pairs[model].sentence, erred)

    def in_cell(self, model: int, true: int | None, pred: int | None) -> Array:
        """The pairs in one cell; or with a side left open, the errors in that row, that column, or anywhere."""
        own = self.pairs[model]
        places, rows, columns = matrix_cells(own.true_type, own.pred_type, own.shifted, self.types)
        chosen = rows != columns if true is None or pred is None else np.ones(len(rows), bool)
        for wanted, found in ((true, rows), (pred, columns)):
            chosen &= wanted is None or found == wanted
        return np.bincount(places[chosen], minlength=len(own.sentence)) > 0

    def in_slice(self, model: int, values: Sequence[Label]) -> Array:
        inside = np.ones(len(self.rows.keys["truth"]), bool)
        for at, value in enumerate(values):
            known = [*self.rows.vocab[slice_key(at)].tolist(), None]
            inside &= np.array([each == value for each in known])[self.rows.keys[slice_key(at)]]
        return np.isin(
            self.pairs[model].sentence, inside.nonzero()[0] if self.rows.kept is None else self.rows.kept[inside]
        )


# For each list, the places of its pairs among one model's.
Picker = Callable[[Sentences], Sequence[Array]]


def span_lists(
    sample: Sample, source: RowSource | None, model: int, pick: Picker, limit: int | None
) -> tuple[list[list[Record]], list[int]]:
    """Each list's first records, in the order of the input, and how many it has in all."""
    lists: dict[int, list[Record]] = {}
    totals: dict[int, int] = {}
    for start, found in _reread(sample, source):
        for at, chosen in enumerate(pick(found)):
            records = lists.setdefault(at, [])
            totals[at] = totals.get(at, 0) + len(chosen)
            records += _records(sample, found, model, chosen[: None if limit is None else limit - len(records)], start)
    return list(lists.values()), list(totals.values())


def pairs_by_cell(found: Sentences, model: int, cells: Sequence[tuple[int, int]]) -> list[Array]:
    own, width = found.pairs[model], found.types + 2
    places, rows, columns = matrix_cells(own.true_type, own.pred_type, own.shifted, found.types)
    order = np.lexsort((places, columns, rows))
    keys, wanted = (rows * width + columns)[order], [true * width + pred for true, pred in cells]
    ends = zip(keys.searchsorted(wanted), keys.searchsorted(wanted, "right"), strict=True)
    return [places[order[first:end]] for first, end in ends]


def _reread(sample: Sample, source: RowSource | None) -> Iterator[tuple[int, Sentences]]:
    """Each batch, with how many sentences came before it. The check comes after the last."""
    if source is None:
        raise InputError(NO_ROWS)
    start, members = 0, {model: [np.empty(0, np.int32)] for model in sample.models}
    for batch in source():
        try:
            found = _sentences(batch, sample)
        except InputError as error:
            raise InputError(CHANGED) from error
        for model, own in found.pairs.items():
            sets = SpanSets.of_pairs(own.sentence, own.true_type, own.pred_type, own.shifted, found.spans.sentences)
            members[model].append(sets.members)
        yield start, found
        start += found.spans.sentences
    for model, parts in members.items():
        counted = sample.task.answers(sample.pred(model).repeat(sample.cells.count))
        assert isinstance(counted, SpanSets)
        if not np.array_equal(np.sort(np.concatenate(parts)), np.sort(counted.members)):
            raise InputError(CHANGED)


def _sentences(batch: Batch, sample: Sample) -> Sentences:
    spans = read_spans(batch, sample.options, streaming=False)
    # Only the weights and the slices are read, so any answer will do.
    same = np.zeros(spans.sentences, int)
    beside = Batch(same, {ONLY_MODEL: Outputs(same)}, spans.batch.sample_weight, by=spans.batch.by)
    rows = read_rows(beside, sentence_options(sample.options), streaming=False)
    # A type that the result lacks gets a position that no pair has, which the check then finds.
    size = len(sample.classes)
    lookup = np.array([*(sample.classes.position.get(kind, size) for kind in spans.types.tolist()), NO_SPAN])
    pairs = {}
    for model in sample.models:
        own = aligned(spans.truth, spans.models[model])
        starts = np.where(
            own.true == NO_SPAN, _at(spans.models[model].start, own.pred), _at(spans.truth.start, own.true)
        )
        order = np.lexsort((starts, own.sentence))
        order = order if rows.kept is None else order[np.isin(own.sentence[order], rows.kept)]
        own = Alignment(*(column[order] for column in vars(own).values()))
        pairs[model] = replace(own, true_type=lookup[own.true_type], pred_type=lookup[own.pred_type])
    return Sentences(spans, pairs, rows, size)


def _at(column: Array, places: Array) -> Array:
    """With a last entry for NO_SPAN."""
    return np.append(column, NO_SPAN)[places]


def _records(sample: Sample, found: Sentences, model: int, chosen: Array, start: int) -> list[Record]:
    spans, own, classes = found.spans, found.pairs[model], sample.classes
    sentences, flat = own.sentence[chosen], spans.first_rows is not None
    columns: dict[str, list[Any]] = {
        "row": (start + sentences if spans.first_rows is None else spans.first_rows[sentences]).tolist()
    }
    for name, column in {"id": spans.batch.id, "sentence": spans.batch.cluster if flat else None}.items():
        if column is not None:
            columns[name] = values_at(lone_column(column, name), sentences)
    types = {"true": own.true_type[chosen], "predicted": own.pred_type[chosen]}
    for name, codes in types.items():
        # Input that changed may hold a new type. It is refused at the end.
        known = [at if 0 <= at < len(classes) else None for at in codes.tolist()]
        columns[name] = [None if at is None else classes.label(at) for at in known]
        if classes.names:
            columns[f"{name}_name"] = [None if at is None else classes.name(at) for at in known]
    columns["outcome"] = [KINDS[kind] for kind in kinds_of(types["true"], types["predicted"], own.shifted[chosen])]
    true, said = _bounds(spans.truth, own.true[chosen]), _bounds(spans.models[model], own.pred[chosen])
    columns |= {"true_span": true, "predicted_span": said}
    if spans.token_lists is not None or spans.tagged[0] is not None:
        for name, side, ours, theirs in (("true", 0, true, said), ("predicted", model + 1, said, true)):
            words = (spans.tokens(at) or spans.tags(side, at) for at in sentences.tolist())
            columns[f"{name}_context"] = list(map(_in_context, words, ours, theirs))
    for name, column in one_or_several(spans.batch.show, "show").items():
        columns[unused_name(name, columns)] = values_at(lone_column(column, name), sentences)
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def _bounds(spans: Spans, places: Array) -> list[list[int] | None]:
    return [None if at == NO_SPAN else [spans.start.item(at), spans.end.item(at)] for at in places.tolist()]


def _in_context(words: list[str] | None, span: list[int] | None, other: list[int] | None) -> str | None:
    """The words around a pair, with this side's span in brackets. None if the offsets do not count these words."""
    ends = [*(span or ()), *(other or ())]
    if words is None or max(ends) > len(words):
        return None
    first, end = max(0, min(ends) - CONTEXT), max(ends) + CONTEXT
    shown = words[first:end]
    if span is not None:
        shown[span[0] - first] = f"[{shown[span[0] - first]}"
        shown[span[1] - first - 1] += "]"
    return " ".join(["…"] * (first > 0) + shown + ["…"] * (end < len(words)))
