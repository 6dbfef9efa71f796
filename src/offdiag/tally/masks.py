"""Prepares masks for counting, and then gives the counted images their ids and their larger clusters."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError
from offdiag.inputs.batch import Batch, Masks, Outputs
from offdiag.inputs.coding import Coded, encode, positions, union, vocabulary
from offdiag.inputs.containers import one_or_several
from offdiag.inputs.masks import by_pixel, for_each_image, of_images
from offdiag.inputs.rows import repeated_ids
from offdiag.inputs.screening import absent_rows
from offdiag.tally.images import cells_by_image
from offdiag.tally.state import State, vocabulary_of
from offdiag.tally.table import Table


def as_rows(batch: Batch) -> Batch:
    """Flat masks as plain rows: one for each cell of each image where that can be done, or else one for each pixel."""
    assert batch.masks is not None
    sizes, by, models = batch.masks.sizes, one_or_several(batch.by), batch.models.values()
    sides = [batch.truth, *(outputs.pred for outputs in models)]
    columns = [column for column in (batch.sample_weight, *by.values()) if column is not None]
    plain = batch.by_image and all(x is None for x in (batch.counts, batch.id, *(own.scores for own in models)))
    plain = plain and sizes.all() and _are_integers(sides, int(sizes.sum()))
    if not (plain and all(for_each_image(column, sizes) for column in columns)):
        return replace(by_pixel(replace(batch, show=None)), masks=None)
    images, truth, *preds, pixels = cells_by_image(sides, sizes)

    def of_cells(column: Any) -> Any:
        return None if column is None else of_images(column, images)

    return Batch(
        truth,
        dict(zip(batch.models, map(Outputs, preds), strict=True)),
        of_cells(batch.sample_weight),
        counts=pixels,
        by={name: of_cells(column) for name, column in by.items()} or None,
        cluster=images,
        by_image=True,
        distinct=True,
    )


def _are_integers(sides: list[Any], pixels: int) -> bool:
    flat = pixels > 0 and all(isinstance(side, np.ndarray) and side.shape == (pixels,) for side in sides)
    return flat and np.result_type(*sides).kind in "iub"


def with_images(state: State, masks: Masks) -> State:
    """From the state of masks whose clusters are the numbers of their images."""
    ids = None if masks.ids is None else _for_each_image(masks.ids, "id")
    if ids is not None and (again := np.bincount(ids.codes) > 1).any():
        raise repeated_ids(ids.values[: len(again)][again])
    if ids is not None:
        state = replace(state, ids=ids.values[np.sort(ids.codes)])
    layout, vocab = state.layout, dict(state.vocab)
    if layout is None:
        return state
    # For each key, the key that it follows from, and its code for each code of that one.
    lookups: dict[str, tuple[str, Array]] = {}
    numbers = state.vocab["cluster"]
    if ids is not None:
        layout = replace(layout, identified=True, named_images=True)
    if masks.clusters is not None:
        clusters = _for_each_image(masks.clusters, "cluster")
        layout = replace(layout, by_image=False, images_in_clusters=True)
        vocab["cluster"], lookups["cluster"] = clusters.values, ("cluster", clusters.codes[numbers])
    if image := layout.image_key:
        own = ids or encode(np.arange(len(masks.sizes)), "id")
        vocab[image], lookups[image] = own.values, ("cluster", own.codes[numbers])
    return _rekeyed(replace(state, layout=layout, vocab=vocab), lookups)


def _for_each_image(column: Any, what: str) -> Coded:
    coded = encode(column, what)
    if (absent := absent_rows(coded)) is not None:
        raise InputError(f"{what} is missing for image {absent.argmax()}. Every image needs one.")
    return coded


def _rekeyed(state: State, lookups: dict[str, tuple[str, Array]]) -> State:
    def recoded(codes: Array, lookup: Array) -> Array:
        return codes if np.array_equal(lookup, np.arange(len(lookup))) else lookup[codes]

    tables = {
        name: Table(
            {**table.keys, **{key: recoded(table.keys[old], x) for key, (old, x) in lookups.items()}}, table.values
        )
        for name, table in state.tables.items()
    }
    return replace(state, tables=tables)


def with_channel_classes(state: State, masks: Masks) -> State:
    """Each channel is a class, even if no pixel has it. Three channels must not pass for a binary task."""
    if state.layout is None or not masks.classes:
        return state
    known = state.vocab["class"]
    values = union([known, vocabulary(masks.classes, "The channels")], "The labels and the channels")
    # Before the negative codes, which stand for themselves.
    lookup = np.append(positions(known, values), [-2, -1])
    tables = {
        name: Table(
            {key: lookup[x] if vocabulary_of(key) == "class" else x for key, x in table.keys.items()}, table.values
        )
        for name, table in state.tables.items()
    }
    orders = state.orders | {masks.classes}
    return replace(state, vocab={**state.vocab, "class": values}, tables=tables, orders=orders)
