"""Checks a batch and encodes it: the one door through which rows enter a tally."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.errors import InputError, RowError, called, listed, option
from offdiag.inputs.batch import Batch
from offdiag.inputs.bin_rules import Rule, rules_by_column
from offdiag.inputs.coding import Coded, Numbered, encode, positions, union, vocabulary, widen
from offdiag.inputs.containers import check_indexes, lone_column, one_or_several, row_count, unwrap
from offdiag.inputs.label_checks import check_labels, classes_to_score, values_of
from offdiag.inputs.label_sets import LabelSets, SetColumn
from offdiag.inputs.layout import Layout, of_model, slice_key
from offdiag.inputs.marks import check_marked, read_marks
from offdiag.inputs.option_checks import check_options
from offdiag.inputs.options import Options
from offdiag.inputs.predictions import predict
from offdiag.inputs.scores import Scores, check_not_probabilities, check_sums, missing_rows, read_scores
from offdiag.inputs.screening import absent_rows, screen
from offdiag.inputs.slice_bins import cut
from offdiag.inputs.targets import Targets, assumptions_of, read_targets
from offdiag.inputs.weights import row_amounts

# The columns of a batch that name something about each row, beside those of `by`.
GROUPS = ("cluster", "id", "run", "model", "judge")


@dataclass(frozen=True)
class Rows:
    """The rows of a batch that count. `layout` is None if none do."""

    layout: Layout | None = None
    # The values behind the codes: "class", "cluster", and one for each slice column.
    vocab: Mapping[str, Array] = field(default_factory=dict)
    # "truth", each model's "pred", "cluster" and the slice columns. Multilabel codes index `sets`.
    keys: Mapping[str, Array] = field(default_factory=dict)
    amounts: Mapping[str, Array] = field(default_factory=dict)
    scores: Mapping[str, Array] = field(default_factory=dict)
    sets: LabelSets | None = None
    ids: Array | None = None
    dropped: Mapping[str, int] = field(default_factory=dict)
    orders: frozenset[tuple[Label, ...]] = frozenset()
    slice_orders: frozenset[tuple[int, tuple[Label, ...]]] = frozenset()
    assumptions: frozenset[str] = frozenset()
    # The positions in the batch of the rows that count; None if all do.
    kept: Array | None = None


def label_columns(batch: Batch, options: Options, *, streaming: bool) -> dict[str, Any]:
    """The truth and each model's predictions, unwrapped, under the names that messages use for them."""
    if batch.marked:
        return _mark_columns(batch, options)
    if batch.truth is None:
        raise InputError("y_true is missing: pass the true labels.")
    given = {"y_true": batch.truth}
    for name, outputs in batch.models.items():
        what = batch.called("y_pred", name)
        if outputs.pred is None and outputs.scores is None:
            raise InputError(
                f"{what} is missing: pass predictions, or {option('proba')}, {option('logits')} or {option('scores')}."
            )
        given[what] = outputs.pred
    check_indexes(given | _other_columns(batch))
    read = unwrap if options.task == "multilabel" else lone_column
    return {what: None if column is None else read(column, what) for what, column in given.items()}


def _other_columns(batch: Batch) -> dict[str, Any]:
    others = {name: getattr(batch, name) for name in ("sample_weight", "counts", *GROUPS)}
    others |= {f"{outputs.kind} of {name!r}": outputs.scores for name, outputs in batch.models.items()}
    return others | one_or_several(batch.by)


def _mark_columns(batch: Batch, options: Options) -> dict[str, Any]:
    check_marked(batch, options)
    given = {batch.called("correct", name): outputs.pred for name, outputs in batch.models.items()}
    check_indexes(given | _other_columns(batch))
    marks = [read_marks(column, what, options) for what, column in given.items()]
    return {"y_true": np.ones(len(marks[0]), bool), **dict(zip(given, marks, strict=True))}


def read_rows(batch: Batch, options: Options, *, streaming: bool) -> Rows:
    """`streaming` says that more batches may follow, so that nothing may be guessed from this one."""
    given = label_columns(batch, options, streaming=streaming)
    if all(column is None or row_count(column) == 0 for column in given.values()):
        return Rows()
    scores = [
        out.kind and read_scores(out.scores, out.kind, batch.called(out.kind, name))
        for name, out in batch.models.items()
    ]
    by = one_or_several(batch.by)
    wanted = {slice_key(at): (f"by ({name})", column) for at, (name, column) in enumerate(by.items())}
    wanted |= {key: (key, column) for key in GROUPS if (column := getattr(batch, key)) is not None}
    rules = {slice_key(list(by).index(name)): rule for name, rule in rules_by_column(options.by_bins, by).items()}
    groups = {key: _group(column, what, rules.get(key), options) for key, (what, column) in wanted.items()}
    lengths = {what: row_count(column) for what, column in given.items() if column is not None}
    lengths |= {entry.what: len(entry.values) for entry in scores if entry and len(entry.values) != lengths["y_true"]}
    size = _common_length(lengths | {wanted[key][0]: len(column.codes) for key, column in groups.items()})
    targets = read_targets(given, scores, options, streaming=streaming)
    amounts = row_amounts(batch, size, len(values_of(targets.columns[0])))
    check_options(targets, scores, batch, options)
    for key in groups.keys() & {"cluster", "id", "run", "model"}:
        if (absent := absent_rows(groups[key])) is not None:
            raise RowError(key, "is missing", int(absent.argmax()), ". Every row needs one.")
    by_item = "run" in groups and "cluster" not in groups
    ids = _take_ids(groups, batch)
    unscored = {entry.what: gaps for entry in scores if entry and (gaps := missing_rows(entry)) is not None}
    columns = dict(zip(given, targets.columns, strict=True))
    # Beside a judge, a row needs no true label.
    kept, dropped = screen(columns | ({"y_true": None} if "judge" in groups else {}), unscored, amounts, options)
    if kept is not None and not len(kept):
        return Rows(ids=ids, dropped=dropped, kept=kept)
    # Ignored labels still count as seen, since they may own a score column.
    before = [values_of(column) for column in targets.columns if column is not None]
    if kept is not None:
        targets = replace(targets, columns=[column and _take(column, kept) for column in targets.columns])
        scores = [entry and _take_scores(entry, kept) for entry in scores]
        groups = {key: replace(column, codes=column.codes[kept]) for key, column in groups.items()}
        amounts = {name: amount[kept] for name, amount in amounts.items()}
    rows = _assemble(batch, targets, scores, before, options, streaming=streaming)
    assert rows.layout is not None
    layout = replace(
        rows.layout,
        by=tuple(by),
        clustered="cluster" in groups,
        by_image=batch.by_image,
        weighted="weight" in amounts,
        identified=ids is not None,
        has_runs="run" in groups,
        by_item=by_item,
        judged="judge" in groups,
        marked=batch.marked,
    )
    return replace(
        rows,
        layout=layout,
        vocab={**rows.vocab, **{key: column.values for key, column in groups.items()}},
        keys={**rows.keys, **{key: column.codes for key, column in groups.items()}},
        slice_orders=frozenset((at, tuple(own)) for at in range(len(by)) if (own := groups[slice_key(at)].order)),
        amounts=amounts,
        ids=ids,
        dropped=dropped,
        kept=kept,
    )


def _take_ids(groups: dict[str, Coded], batch: Batch) -> Array | None:
    """Takes the ids out of the groups. Where there are runs, they stay as the key of the items."""
    # A long table is counted only to be checked, before it is laid out with a column for each model.
    groups.pop("model", None)
    if batch.repeats_ids and "id" not in groups:
        what = "run" if "run" in groups else "model"
        raise InputError(f"{called(what)} needs {option('id')}, to tell which rows are the same item.")
    if "id" not in groups:
        return None
    ids = groups.pop("id")
    if "run" in groups:
        groups["item" if "cluster" in groups else "cluster"] = ids
    return None if batch.repeats_ids else _distinct_ids(ids)


def _group(given: Any, what: str, rule: Rule | None, options: Options) -> Coded:
    column = lone_column(given, what)
    if rule is None or isinstance(column, Numbered):
        return encode(column, what)
    return cut(column, what, rule, options.date_order)


def _assemble(
    batch: Batch,
    targets: Targets,
    scores: list[Scores | None],
    before: list[Array],
    options: Options,
    *,
    streaming: bool,
) -> Rows:
    truth, *given = targets.columns
    seen = union(before, "The truth and predictions")
    check_labels(seen, targets.columns, options)
    if options.labels is None and targets.matrix_labels is not None:
        # Bare score columns follow the indicator matrix's.
        options = replace(options, labels=targets.matrix_labels)
    classes = classes_to_score(seen, targets, options) if any(scores) else []
    models = []
    for name, pred, entry in zip(batch.models, given, scores, strict=True):
        if entry and not targets.multilabel:
            check_sums(entry)
        # Binned scores are gone by the time that the whole tally is checked.
        if entry and entry.kind == "logits" and options.bins is not None and len(entry.values) >= 20:
            check_not_probabilities(entry.values)
        own = options.for_model(name)
        model = predict(name, pred, entry, classes, own, multilabel=targets.multilabel, streaming=streaming)
        runs = batch.models[name].runs
        models.append(replace(model, layout=replace(model.layout, runs=runs)) if runs else model)
    columns: dict[str, Any] = {"truth": truth} | {of_model("pred", at): model.pred for at, model in enumerate(models)}
    scored = [vocabulary(model.layout.columns, "positive") for model in models if model.layout.columns]
    values = union([seen, *scored], "The labels and the classes of the scores")
    for named in scored if options.labels else ():
        if odd := set(named.tolist()) - {*options.labels, *options.ignore}:  # type: ignore[misc]
            raise InputError(f"The scores speak for {listed(odd)}, which labels does not list.")
    sets = None
    if targets.multilabel:
        parts = [column.sets.recoded(positions(values_of(column), values)) for column in columns.values()]
        sets, size = LabelSets.joined([part.hiding(parts[0].unknown) for part in parts]), len(parts[0])
        keys = {key: np.arange(at * size, (at + 1) * size) for at, key in enumerate(columns)}
    else:
        keys = {key: widen(column, values) for key, column in columns.items()}
    order = targets.matrix_labels or next((x.order for x in targets.columns if getattr(x, "order", None)), None)
    assumptions = assumptions_of(targets, options, {name for model in models for name in model.assumptions})
    return Rows(
        Layout(tuple(model.layout for model in models), targets.multilabel),
        {"class": values},
        keys,
        scores={of_model("scores", at): model.scores for at, model in enumerate(models) if model.scores is not None},
        sets=sets,
        orders=frozenset([order] if order else []),
        assumptions=assumptions,
    )


def _common_length(lengths: Mapping[str, int]) -> int:
    size = lengths["y_true"]
    for what, length in lengths.items():
        if length != size:
            raise InputError(f"y_true has {size:,} rows, but {what} has {length:,}. They must pair up row by row.")
    return size


def _take(column: Coded | SetColumn, kept: Array) -> Coded | SetColumn:
    if isinstance(column, Coded):
        return replace(column, codes=column.codes[kept])
    return replace(column, sets=column.sets.take(kept), missing=column.missing[kept])


def _take_scores(scores: Scores, kept: Array) -> Scores:
    best, totals = (None if column is None else column[kept] for column in (scores.best, scores.totals))
    return replace(scores, values=scores.values[kept], best=best, totals=totals)


def _distinct_ids(ids: Coded) -> Array:
    repeats = np.bincount(ids.codes, minlength=len(ids.values))
    if (repeats > 1).any():
        raise repeated_ids(ids.values[repeats > 1])
    return ids.values[repeats > 0]


def repeated_ids(ids: Array) -> InputError:
    return InputError(
        f"id repeats: {listed(ids)}. Each row must be counted once. A distributed sampler pads shards with "
        f"repeats; for several rows that belong together, use {option('cluster')} instead."
    )
