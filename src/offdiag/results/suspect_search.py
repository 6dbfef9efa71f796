"""Reads the rows again and keeps those whose labels are most in doubt."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import Any

import numpy as np

from offdiag.arrays import Array, run_starts
from offdiag.errors import InputError, called, listed, option, quoted, worded
from offdiag.inputs.label_sets import LabelSets
from offdiag.results.base import Record
from offdiag.results.confusion import only_ranks
from offdiag.results.decisions import confidence_in
from offdiag.results.doubts import Doubts, doubts_in, states_probabilities
from offdiag.results.report import RowSource
from offdiag.results.rereading import NO_ROWS, NOT_FOR_SPANS, Chunk
from offdiag.results.rolled_rows import chunks_behind
from offdiag.results.row_records import as_records, label_columns_of, rounded, spelt, values_at
from offdiag.results.rows import check_limit
from offdiag.results.suspects import Suspects
from offdiag.tally.runs import needs_one_run
from offdiag.tally.sample import Sample
from offdiag.tally.verdicts import needs_every_label

# What a suspect is sorted by, and its record.
Entry = tuple[tuple[Any, ...], Record]


def find_suspects(sample: Sample, source: RowSource | None, true: Any, pred: Any, limit: int | None) -> Suspects:
    """Memory holds one chunk and the result."""
    if sample.layout.marked:
        raise InputError(f"A suspect is a label that may be wrong, and {called('correct')} gives no labels.")
    if sample.layout.spans:
        raise InputError(NOT_FOR_SPANS)
    if sample.layout.has_runs:
        raise needs_one_run("The search for suspects")
    if sample.layout.judged:
        raise needs_every_label("The search for suspects")
    check_limit(limit)
    _check_evidence(sample, source)
    narrowed = _narrowing(sample, true, pred)
    best: list[Entry] = []
    total = looked_at = 0
    for chunk in chunks_behind(sample, source):
        every = doubts_in(sample, chunk)
        doubts = narrowed(every)
        if sample.task.decides_each_label:
            doubts = _strongest_of_each_row(doubts)
        total, looked_at = total + len(doubts), looked_at + len(chunk.kept)
        if limit is not None:
            doubts = _contenders(doubts, chunk, limit, best[-1][0][0] if len(best) == limit else np.inf)
        if len(doubts):
            best += zip(_sort_keys(doubts, chunk), _records(sample, chunk, doubts, every), strict=True)
        if limit is not None:
            best = sorted(best, key=itemgetter(0))[:limit]
    return Suspects(
        (record for _, record in sorted(best, key=itemgetter(0))),
        total=total,
        n=looked_at,
        models=[sample.layout.models[model].name for model in sample.models] if len(sample.models) > 1 else [],
        ranked=any(states_probabilities(sample, model) for model in sample.models),
        among=_among(sample, true, pred),
        notes=list(_notes(sample)),
    )


def _check_evidence(sample: Sample, source: RowSource | None) -> None:
    if source is None:
        raise InputError(NO_ROWS)
    if len(sample.models) == 1 and not states_probabilities(sample, sample.models[0]):
        has = "scores that only rank" if sample.layout.models[sample.models[0]].kind else "only predicted labels"
        second = worded("use od.compare(...).suspects()", "give a second model with --baseline")
        raise InputError(
            f"Suspects are ranked by the model's probabilities, and these rows have {has}. Pass {option('proba')}, "
            f"{option('logits')} or {option('confidence')}; or {second} for the rows where models agree against "
            "the label."
        )
    if not sample.predicts:
        raise only_ranks("and models agree by their predictions")


def _narrowing(sample: Sample, true: Any, pred: Any) -> Callable[[Doubts], Doubts]:
    """Keeps the doubts that `rows(true, pred)` would."""
    true_at, pred_at = (None if label is None else sample.classes.find(label) for label in (true, pred))
    if true_at is not None and true_at == pred_at:
        raise InputError(
            f"A row that is labelled and predicted {quoted(true)} is no suspect. Name two classes, or one."
        )

    def narrowed(doubts: Doubts) -> Doubts:
        made = doubts.made
        if pred_at is None:
            return doubts if true_at is None else doubts.take(made.true == true_at)
        chosen = made.pred == pred_at
        return doubts.take(chosen if true_at is None else chosen & np.isin(made.row, made.row[made.true == true_at]))

    return narrowed


def _among(sample: Sample, true: Any, pred: Any) -> str:
    classes, wanted = sample.classes, {"labelled": true, "predicted": pred}
    return " and ".join(f"{side} {classes.name(classes.find(x))}" for side, x in wanted.items() if x is not None)


def _first_key(doubts: Doubts) -> Array:
    # Rounded, so that 0.9 against 1 - 0.9 ties with 0.9 against 0.1.
    return -doubts.log_ratio.round(9)


def _numeric_keys(doubts: Doubts) -> list[Array]:
    """The strongest evidence first. The second key ranks the labels that have a probability of 0."""
    likeliest = -np.nan_to_num(doubts.suggested_probability).round(9)
    return [_first_key(doubts), likeliest, doubts.made.true, doubts.suggested]


def _strongest_of_each_row(doubts: Doubts) -> Doubts:
    order = np.lexsort([*reversed(_numeric_keys(doubts)), doubts.made.row])
    return doubts.take(order[run_starts(doubts.made.row[order])]) if len(order) else doubts


def _contenders(doubts: Doubts, chunk: Chunk, limit: int, bar: float) -> Doubts:
    """Those that may be among the first `limit`, found before any record is made. `bar` is the first key to match."""
    first = _first_key(doubts)
    if len(first) > limit:
        bar = min(bar, np.partition(first, limit - 1)[limit - 1])
    doubts = doubts.take(first <= bar)
    if len(doubts) <= limit:
        return doubts
    keys = _sort_keys(doubts, chunk)
    return doubts.take(np.array(sorted(range(len(keys)), key=keys.__getitem__)[:limit]))


def _sort_keys(doubts: Doubts, chunk: Chunk) -> list[tuple[Any, ...]]:
    """Equals go by what they hold, and by their place only last, so that the order of the rows does not matter."""
    places = chunk.kept[doubts.made.row]
    held = list(chunk.shown.values()) if chunk.ids is None else [chunk.ids]
    columns = [key.tolist() for key in _numeric_keys(doubts)]
    columns += [list(map(_comparable, values_at(column, places))) for column in held]
    return list(zip(*columns, chunk.places(doubts.made.row).tolist(), strict=True))


def _comparable(value: Any) -> tuple[int, str]:
    """As text, since a file may give "7" where a frame gives 7. The shorter comes first, which suits whole numbers."""
    text = "" if value is None else str(value)
    return len(text), text


def _records(sample: Sample, chunk: Chunk, doubts: Doubts, every: Doubts) -> Iterator[Record]:
    """`every` holds all the chunk's doubts, since a multilabel suggestion acts on all those of its row."""
    model, rows, classes = sample.models[-1], doubts.made.row, sample.classes
    columns = label_columns_of(sample, chunk, rows, {"true": chunk.truth, "predicted": chunk.preds[model]})
    if len(sample.models) == 1:
        columns["confidence"] = rounded(confidence_in(sample, model, chunk.scores[model], doubts.made)[0])
    if isinstance(chunk.truth, LabelSets):
        columns |= spelt("suggested", _corrected_sets(chunk.truth, every).take(rows), classes)
        columns |= spelt("doubted", doubts.made.label, classes)
    else:
        columns |= spelt("suggested", doubts.suggested, classes)
    columns["given_probability"] = rounded(doubts.given_probability)
    columns["suggested_probability"] = rounded(doubts.suggested_probability)
    return as_records(columns, chunk, rows)


def _corrected_sets(truth: LabelSets, doubts: Doubts) -> LabelSets:
    """Each row's labels, with those in doubt taken away or added."""
    given = truth.owners().astype(np.int64) << 32 | truth.members
    changed = np.setxor1d(given, doubts.made.keys, assume_unique=True)
    return LabelSets.of(changed >> 32, changed & 0xFFFFFFFF, len(truth))


def _notes(sample: Sample) -> Iterator[str]:
    models = [sample.layout.models[model] for model in sample.models]
    silent = [own.name for at, own in zip(sample.models, models, strict=True) if not states_probabilities(sample, at)]
    if 0 < len(silent) < len(models):
        yield f"The probabilities leave out {listed(silent)}, which gave none."
    if len(models) == 1 and (unscored := sample.unscored_classes(models[0])):
        yield f"Rows labelled {listed(unscored)} are not judged, since the model gives no probability for that."
