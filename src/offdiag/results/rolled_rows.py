"""The rows behind a roll-up: read and checked with their fine classes, and then merged into groups."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace

import numpy as np

from offdiag.arrays import Array
from offdiag.inputs.label_sets import LabelSets
from offdiag.inputs.layout import of_model
from offdiag.results.base import Record, unused_name
from offdiag.results.report import RowSource
from offdiag.results.rereading import Answers, Chunk, reread
from offdiag.results.rollup import FineRows
from offdiag.results.row_records import records_of
from offdiag.tally.rollup import Rollup, rollup_behind
from offdiag.tally.sample import Sample

SIDES = ("true", "baseline", "predicted")


@dataclass(frozen=True, kw_only=True)
class RolledChunk(Chunk):
    # The same rows with the classes that the input has, however often they were rolled up.
    finest: tuple[Sample, Chunk]


def chunks_behind(sample: Sample, source: RowSource | None, *, slices: bool = False) -> Iterator[Chunk]:
    """`reread`, for a sample that may be a roll-up."""
    rollup = rollup_behind(sample)
    if rollup is None or not isinstance(source, FineRows):
        return reread(sample, source, slices=slices)
    fine = rollup.fine(sample.models)
    return (_rolled(chunk, rollup, fine, sample) for chunk in chunks_behind(fine, source.source, slices=slices))


def listed_records(sample: Sample, chunk: Chunk, model: int, rows: Array, stated: Array) -> list[Record]:
    """`records_of`, with the fine class beside each group."""
    records = records_of(sample, chunk, model, rows, stated)
    if not isinstance(chunk, RolledChunk):
        return list(records)
    sides = [side for side in SIDES if side != "baseline" or len(sample.models) > 1]
    fine_records, named = records_of(*chunk.finest, model, rows, stated), bool(chunk.finest[0].classes.names)
    last = "predicted_name" if sample.classes.names else "predicted"
    listed = []
    for coarse, fine in zip(records, fine_records, strict=True):
        # A wordy answer is shown as it was written.
        items = [(key, fine[key] if key.endswith("answer") else value) for key, value in coarse.items()]
        added = [(unused_name(f"{side}_fine", coarse), fine[f"{side}_name" if named else side]) for side in sides]
        place = list(coarse).index(last) + 1
        listed.append(dict([*items[:place], *added, *items[place:]]))
    return listed


def _rolled(chunk: Chunk, rollup: Rollup, fine: Sample, coarse: Sample) -> RolledChunk:
    lookup = np.arange(len(rollup.groups) + 2) if coarse.classes.lookup is None else coarse.classes.lookup
    # Input that changed may hold a new class, past the last position. `reread` refuses it at the end.
    codes = np.append(rollup.of_class, rollup.of_class[-1])

    def grouped(answers: Answers) -> Answers:
        return answers.recoded(lookup[codes]) if isinstance(answers, LabelSets) else lookup[codes[answers]]

    keys, sets = dict(chunk.rows.keys), chunk.rows.sets
    if sets is None:
        for name in ("truth", *(of_model("pred", model) for model in range(len(coarse.layout.models)))):
            keys[name] = codes[chunk.lookup[keys[name]]]
    else:
        sets = sets.recoded(codes[chunk.lookup[:-2]].clip(0))
    scores, vocab = rollup.coarse_values(chunk.rows.scores), {**chunk.rows.vocab, "class": rollup.groups}
    own = {field.name: getattr(chunk, field.name) for field in fields(Chunk)}
    return replace(
        RolledChunk(**own, finest=chunk.finest if isinstance(chunk, RolledChunk) else (fine, chunk)),
        truth=grouped(chunk.truth),
        preds={model: grouped(answers) for model, answers in chunk.preds.items()},
        scores={model: scores[of_model("scores", model)] for model in chunk.scores if rollup.keeps_scores(model)},
        rows=replace(chunk.rows, layout=coarse.layout, keys=keys, vocab=vocab, sets=sets, scores=scores),
        lookup=lookup,
    )
