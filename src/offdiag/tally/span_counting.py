"""Counts spans. Each sentence becomes one row, whose answers are the numbers of its sets of aligned spans."""

from __future__ import annotations

from dataclasses import replace
from typing import Protocol

import numpy as np

from offdiag.errors import InputError, called, listed, option
from offdiag.inputs.batch import Batch, Outputs
from offdiag.inputs.options import Options
from offdiag.inputs.spans import SpanRows, for_types, read_spans
from offdiag.tally.alignment import NO_SPAN, aligned
from offdiag.tally.span_sets import SpanSets
from offdiag.tally.state import State, vocabulary_of
from offdiag.tally.table import distinct_sets
from offdiag.tally.text_misreadings import check_spelling


class CountRows(Protocol):
    def __call__(self, batch: Batch, options: Options, *, streaming: bool) -> State: ...


def count_spans(batch: Batch, options: Options, count_rows: CountRows, *, streaming: bool) -> State:
    _check_options(options)
    if batch.counts is not None:
        raise InputError(
            f"{called('counts')} does not go with {option('task', 'spans')}. Repeat the sentences, or weigh them with "
            f"{option('sample_weight')}."
        )
    spans = read_spans(batch, options, streaming=streaming)
    if not spans.sentences:
        return State()
    _check_types(spans, for_types(options))
    numbers, sets = distinct_sets(SpanSets.joined(_sentence_sets(spans)))
    truth, *preds = numbers.reshape(-1, spans.sentences)
    models = {name: Outputs(pred) for name, pred in zip(batch.models, preds, strict=True)}
    # Of flat tags, `cluster` only said where the sentences end.
    by_sentence = spans.batch.cluster is None or spans.first_rows is not None
    cluster = np.arange(spans.sentences) if by_sentence else spans.batch.cluster
    rows = replace(spans.batch, truth=truth, models=models, cluster=cluster, show=None)
    state = count_rows(rows, sentence_options(options), streaming=streaming)
    if state.layout is None:
        return state
    assert isinstance(sets, SpanSets)
    # Sentences of weight 0 may have taken some types with them.
    cells = [table.keys for table in state.tables.values()]
    occurring = np.concatenate([keys[name] for keys in cells for name in keys if vocabulary_of(name) == "class"])
    types = sets.take(state.vocab["class"][np.bincount(occurring).nonzero()[0]]).types()
    lookup = np.full(len(spans.types), -1)
    lookup[types] = np.arange(len(types))
    return replace(
        state,
        layout=replace(state.layout, spans=True, by_sentence=by_sentence),
        vocab={**state.vocab, "class": spans.types[types]},
        sets=sets.take(state.vocab["class"]).recoded(lookup),
        tagging=spans.facts,
    )


def sentence_options(options: Options) -> Options:
    """Those that still apply once each sentence is a row."""
    return Options(task="multiclass", by_bins=options.by_bins, date_order=options.date_order)


def _sentence_sets(spans: SpanRows) -> list[SpanSets]:
    """For the truth and then each model, every sentence's pairs."""
    truth, size = spans.truth, spans.sentences
    sides = [SpanSets.of_pairs(truth.sentence, truth.type, truth.type, np.zeros(len(truth), bool), size)]
    for pairs in (aligned(truth, model) for model in spans.models):
        sides.append(SpanSets.of_pairs(pairs.sentence, pairs.true_type, pairs.pred_type, pairs.shifted, size))
    return sides


def _check_options(options: Options) -> None:
    for name in ("prevalence", "costs"):
        if getattr(options, name) is not None:
            raise InputError(
                f"{called(name)} does not go with {option('task', 'spans')}. Drop it; to weigh the types in an "
                f"average, pass {option('class_weight')}."
            )


def _check_types(spans: SpanRows, options: Options) -> None:
    if options.labels and (strays := set(spans.types.tolist()) - {*options.labels}):
        raise InputError(
            f"Some spans have the type {listed(sorted(strays))}, which {called('labels')} does not list. Add it; "
            f"to leave a type out of the averages, pass {option('exclude')} too."
        )


def check_span_types(state: State, options: Options) -> list[str]:
    """Of a finished tally. Refuses types that two sides seem to spell differently, and gives notes on a doubt."""
    _check_options(options)
    assert isinstance(state.sets, SpanSets)
    if options.labels is not None:
        return []
    if not len(state.vocab["class"]):
        raise InputError("There is no span to evaluate: neither the truth nor the predictions hold any.")
    true, said = (set(state.vocab["class"][np.unique(x[x != NO_SPAN])].tolist()) for x in state.sets.unpacked()[:2])
    return check_spelling(true, said, can_ignore_case=False) if true and said else []
