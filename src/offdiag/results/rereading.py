"""Reads a result's rows again, a chunk at a time, and makes sure that they are still the rows that were counted."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from offdiag.arrays import Array, object_array
from offdiag.errors import InputError
from offdiag.inputs.batch import Batch, Outputs, Provenance
from offdiag.inputs.containers import (
    as_array,
    check_indexes,
    lone_column,
    one_or_several,
    row_count,
    take_rows,
    unwrap,
)
from offdiag.inputs.label_sets import LabelSets, holds_sets, read_sets
from offdiag.inputs.labelled import labelled_only
from offdiag.inputs.layout import of_model
from offdiag.inputs.masks import by_pixel
from offdiag.inputs.options import Options
from offdiag.inputs.rows import Rows, label_columns, read_rows
from offdiag.inputs.scores import ColumnByName
from offdiag.inputs.unknown_cells import marks_of
from offdiag.kernels.threads import row_blocks, spread_out
from offdiag.results.report import RowSource
from offdiag.tally.runs import shared_runs
from offdiag.tally.sample import Sample
from offdiag.tally.scored import Scored
from offdiag.tally.state import ROWS, State
from offdiag.tally.table import Table

ROWS_A_CHUNK = 1 << 18
SCORES_A_CHUNK = 1 << 22
NO_ROWS = (
    "This result holds counts and no rows, as a tally, a matrix, a slice or an unpickled result does. "
    "To see rows, evaluate the predictions themselves."
)
NOT_FOR_SPANS = (
    "Suspects and stored baselines need one answer a row, and these are spans. List the errors with `rows`; to set "
    "two models against each other, pass both to `compare`."
)
CHANGED = (
    "The input no longer holds the rows that were counted: it was changed afterwards, or it is an iterator "
    "that is used up. Evaluate it again, or pass a copy."
)

# Positions among the classes: one for each row, or if multilabel a set for each.
Answers = Array | LabelSets


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows, less those that were dropped."""

    # Where the chunk starts in the input, and where each of its rows stands from there.
    start: int
    kept: Array
    truth: Answers
    # By model.
    preds: Mapping[int, Answers]
    scores: Mapping[int, Array]
    # These still have the dropped rows.
    ids: Any
    shown: Mapping[str, Any]
    cluster: Any
    # The same rows as they were read, and the position among the classes of each of their class codes.
    rows: Rows
    lookup: Array
    # Where the input was laid out anew: each row's place in it, the dropped rows included.
    moved_from: Array | None = None

    def places(self, rows: Array) -> Array:
        """Where some of the rows that count stand in the input."""
        kept = self.kept[rows]
        return self.start + kept if self.moved_from is None else self.moved_from[kept]

    @property
    def amounts(self) -> Mapping[str, Array]:
        return self.rows.amounts

    def scored(self, sample: Sample, model: int) -> Scored:
        table = Table(self.rows.keys, self.rows.scores)
        state = State(sample.layout, self.rows.vocab, {ROWS: table}, self.rows.sets)
        return Sample(state, replace(sample.classes, lookup=self.lookup), sample.options, sample.models).scored(model)


class _Piece(NamedTuple):
    batch: Batch
    size: int
    moved_from: Array | None


def reread(sample: Sample, source: RowSource | None, *, slices: bool = False) -> Iterator[Chunk]:
    """The check comes after the last chunk, so nothing may be shown before this is used up.

    With `slices`, each chunk's `rows` also have the keys of `by`.
    """
    if source is None:
        raise InputError(NO_ROWS)
    if sample.layout.spans:
        raise InputError(NOT_FOR_SPANS)
    pairs, exact = _counted_together(sample), _exact_scores(sample)
    start = rows_found = labels_found = scores_changed = 0
    chunk = None
    for batch in source():
        for piece in _pieces(batch, sample, slices):
            if chunk := _chunk(piece, sample, start, chunk):
                for pair in pairs:
                    answers = [chunk.truth, *(chunk.preds[model] for model in pair.models)]
                    labels_found += _checksum(answers, chunk.amounts.get("count"))
                if exact:
                    counted = _counted_scores(sample, exact, slice(rows_found, rows_found + len(chunk.kept)))
                    scores_changed += _difference([chunk.truth, *chunk.scores.values()], counted)
                rows_found += len(chunk.kept)
                yield chunk
            start += piece.size
    if (labels_found - sum(map(_counted_labels, pairs))) % 2**64 or scores_changed % 2**64:
        raise InputError(CHANGED)


def chunks_of(batch: Batch, sample: Sample) -> Iterator[Chunk]:
    """For a part of the input on a cluster's worker, where a row's place is not known."""
    return filter(None, (_chunk(piece, sample, 0) for piece in _pieces(batch, sample)))


def _settled(sample: Sample, piece: Batch) -> Options:
    """The options, with all that the whole input decided spelt out, since one chunk may lack some classes."""
    options, labels, positive = sample.options, sample.options.labels, sample.options.positive
    if (task := sample.classes.task) == "correct":
        return options
    if not any(model.kind for model in sample.layout.models):
        # The scores of masks may have been cut at the threshold and not kept.
        options = replace(options, threshold=None)
    # An indicator matrix names the classes itself, and in its own order.
    given = [piece.truth, *(outputs.pred for outputs in piece.models.values())]
    indicated = any(_is_indicator(column, options) for column in given)
    for order in sample.state.orders if indicated and labels is None else ():
        labels = order if len(order) == sample.classes.real else None
    for model in sample.layout.models:
        if len(model.columns) == 1 and not sample.task.decides_each_label:
            positive = model.columns[0]
            labels = labels or tuple(sample.classes.labels[: sample.classes.real].tolist())
        elif model.columns and labels is None and not indicated and not sample.unscored_classes(model):
            labels = model.columns
    return replace(options, labels=labels, positive=positive, task=options.task or task)


def _holds_lists(column: Any) -> bool:
    flat = column is not None and not isinstance(column, dict) and getattr(column, "ndim", 1) == 1
    return flat and holds_sets(column)


def _is_indicator(column: Any, options: Options) -> bool:
    if _holds_lists(column):
        return read_sets(column, "The labels", marks_of(options.ignore)).is_matrix
    return column is not None and holds_sets(column)


def _pieces(batch: Batch, sample: Sample, slices: bool = False) -> Iterator[_Piece]:
    truth, *preds = label_columns(batch, sample.options, streaming=False).values()
    batch = by_pixel(batch)
    size = row_count(truth)
    provenance = list(batch.models.values())[sample.models[-1]].provenance
    shown = _shown_columns(batch, size) if provenance is None else _shown_in_place(batch, provenance)
    if batch.run is not None:
        names = sample.layout.models[sample.models[-1]].runs
        runs = object_array(names).take(batch.run, mode="clip") if names else lone_column(batch.run, "run")
        shown = {"run": runs} | {name: column for name, column in shown.items() if name != "run"}
        if (shared := shared_runs(sample.state, sample.models)) is not None:
            # The padding comes last.
            size = int(np.count_nonzero(batch.run < shared))
    scores = [out.kind and _unwrapped_scores(out) for out in batch.models.values()]
    others = {
        name: lone_column(column, name)
        for name in ("sample_weight", "counts", "id", "cluster", "judge")
        if (column := getattr(batch, name)) is not None
    }
    by = {name: lone_column(column, "by") for name, column in one_or_several(batch.by).items()} if slices else {}
    widest = max(1, *(len(model.columns) for model in sample.layout.models))
    step = max(1, min(ROWS_A_CHUNK, SCORES_A_CHUNK // widest))
    if any(map(_holds_lists, [truth, *preds])):
        # Only the whole column shows whether a list such as [0, 1] holds labels or indicators.
        step = max(size, 1)
    for start in range(0, size, step):
        part = slice(start, min(start + step, size))
        # After a threshold was chosen, the predictions follow from the scores whatever the input holds.
        models = {
            own.name: Outputs(
                take_rows(pred, part) if own.predictions == "given" else None, take_rows(x, part), own.kind
            )
            for own, pred, x in zip(sample.layout.models, preds, scores, strict=True)
        }
        piece = Batch(take_rows(truth, part), models, show=take_rows(shown, part), **take_rows(others, part))
        piece = replace(piece, by=take_rows(by, part) or None, marked=batch.marked)
        yield _Piece(piece, part.stop - start, None if provenance is None else provenance.rows[part])


def _unwrapped_scores(outputs: Outputs) -> Any:
    """A frame's lone column loses its name, which must not pass for the user's word on its class."""
    scores = unwrap(outputs.scores, outputs.kind or "")
    is_stated = isinstance(outputs.scores, Mapping) and not isinstance(outputs.scores, ColumnByName)
    return next(iter(scores.values())) if isinstance(scores, dict) and len(scores) == 1 and not is_stated else scores


def _shown_columns(batch: Batch, size: int) -> dict[str, Any]:
    columns = one_or_several(batch.show, "show")
    check_indexes({"y_true": batch.truth} | {f"show ({name})": column for name, column in columns.items()})
    shown = {name: lone_column(column, f"show ({name})") for name, column in columns.items()}
    for name, column in shown.items():
        if row_count(column) != size:
            raise InputError(
                f"y_true has {size:,} rows, but show ({name}) has {row_count(column):,}. They must pair up."
            )
    return shown


def _shown_in_place(batch: Batch, provenance: Provenance) -> dict[str, Any]:
    """The columns to show have the input's rows, from which each row's own entry is picked."""
    given = one_or_several(provenance.show, "show") | one_or_several(batch.show, "show")
    shown = _shown_columns(replace(batch, show=given or None), provenance.length)
    return {name: as_array(column)[provenance.rows] for name, column in shown.items()}


def _chunk(cut: _Piece, sample: Sample, start: int, previous: Chunk | None = None) -> Chunk | None:
    piece, size, places = cut
    try:
        rows = read_rows(replace(piece, id=None, cluster=None), _settled(sample, piece), streaming=False)
    except InputError as error:
        raise InputError(CHANGED) from error
    if rows.layout is not None and rows.layout.judged:
        rows = labelled_only(rows, size)
    if rows.layout is None:
        return None
    labels = rows.vocab["class"]
    is_known = previous is not None and np.array_equal(labels, previous.rows.vocab["class"])
    lookup = previous.lookup if previous and is_known else _class_positions(sample, labels)

    def answers(key: str) -> Answers:
        if rows.sets is not None:
            return rows.sets.take(rows.keys[key]).recoded(lookup[:-2])
        return lookup.take(rows.keys[key])

    return Chunk(
        start,
        np.arange(size) if rows.kept is None else rows.kept,
        answers("truth"),
        {model: answers(of_model("pred", model)) for model in sample.models},
        {at: rows.scores[of_model("scores", at)] for at in sample.models if sample.layout.models[at].kind},
        piece.id,
        piece.show,
        piece.cluster,
        rows,
        lookup,
        places,
    )


def _class_positions(sample: Sample, labels: Array) -> Array:
    """Where each label stands among the classes, and then each of the two special codes."""
    classes = sample.classes
    # A class that the result lacks gets a position that no cell has, which the checksum then finds.
    absent = classes.position.get(None, len(classes)) if sample.options.unknown else len(classes)
    meant = (classes.extracted.get(label, label) for label in labels.tolist())
    known = [classes.position.get(label, absent) for label in meant]
    special = [len(classes)] * 2 if classes.lookup is None else classes.lookup[-2:].tolist()
    return np.array(known + special)


def _counted_together(sample: Sample) -> list[Sample]:
    """The counts pair each model with the baseline, and hold no table of three."""
    if len(sample.models) <= 2:
        return [sample]
    return [Sample(sample.state, sample.classes, sample.options, (0, model)) for model in sample.models[1:]]


def _counted_labels(sample: Sample) -> int:
    cells, answers = sample.raw("cells"), sample.task.answers
    codes = [cells.keys["truth"], *(cells.keys[of_model("pred", model)] for model in sample.models)]
    return _checksum(list(map(answers, codes)), cells.count)


def _exact_scores(sample: Sample) -> list[str]:
    """The names of the scores that were kept as they came."""
    scored = [of_model("scores", at) for at in sample.models if sample.layout.models[at].kind]
    return scored if sample.options.bins is None and not sample.layout.judged else []


def _counted_scores(sample: Sample, names: list[str], part: slice) -> list[Answers]:
    if part.stop > len(sample.row_classes):
        raise InputError(CHANGED)
    return [sample.task.answers(sample.row_classes[part]), *(sample.raw(ROWS).values[name][part] for name in names)]


def _difference(found: list[Answers], counted: list[Answers]) -> int:
    """One checksum less the other. Rows mostly come again in the same order, and comparing is faster than hashing."""
    truth_is_same = np.array_equal(_as_words(found[0]), _as_words(counted[0]))
    if truth_is_same and all(map(_are_equal, found[1:], counted[1:])):  # type: ignore[arg-type]
        return 0
    return _checksum(found) - _checksum(counted)


def _are_equal(found: Array, counted: Array) -> bool:
    def block_is_equal(block: slice) -> bool:
        return np.array_equal(found[block], counted[block])

    blocks = row_blocks(len(found), found[:1].size, 1 << 18)
    return found.shape == counted.shape and all(spread_out(block_is_equal, blocks, found.size))


def _checksum(columns: list[Answers], counts: Array | None = None) -> int:
    """A sum of a hash of each row, so that neither their order nor their grouping matters."""
    hashes = fingerprints(columns)
    return int((hashes if counts is None else hashes * counts.astype(np.uint64)).sum())


def fingerprints(columns: list[Answers]) -> Array:
    """A 64-bit hash of each row."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        hashes = _mixed(hashes + _as_words(column))
    return hashes


def _as_words(column: Answers) -> Array:
    if isinstance(column, LabelSets):
        running = np.append(np.uint64(0), _mixed(column.members.astype(np.uint64)).cumsum())
        words = np.diff(running[column.offsets])
        return words if column.unknown is None else words + _mixed(_as_words(column.unknown))
    if column.dtype.kind != "f":
        return column.astype(np.uint64)
    bits = column.reshape(len(column), -1).view(f"u{column.itemsize}")
    return np.dot(bits, _mixed(np.arange(bits.shape[1], dtype=np.uint64)) | np.uint64(1))  # type: ignore[no-any-return]


def _mixed(words: Array) -> Array:
    odd = np.uint64(0x9E3779B97F4A7C15)
    for _ in range(2):
        words = words + odd
        words *= odd
        words ^= words >> np.uint64(32)
    return words
