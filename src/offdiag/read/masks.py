"""Counts masks that were given as arrays, or found by name in a mapping or in files."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from offdiag.inputs.batch import Batch
from offdiag.inputs.mask_shapes import refuse_batches, refuse_batches_with_classes_last
from offdiag.inputs.masks import laid_flat, numbered
from offdiag.inputs.options import Options
from offdiag.metrics import lookup
from offdiag.read import Counted, Reading, count_rows
from offdiag.tally.masks import as_rows, with_channel_classes, with_images


def count_masks(batch: Batch, data: Any, options: Options, reading: Reading, **settings: Any) -> Counted | None:
    """None if `data` holds no masks. `settings` are those of `count_rows`."""
    if data is None:
        if options.class_axis is None:
            refuse_batches(batch.truth, "y_true")
        else:
            outputs = [column for own in batch.models.values() for column in (own.pred, own.scores)]
            refuse_batches_with_classes_last([batch.truth, *outputs], options.class_axis)
        return _count_arrays(batch, options, reading, settings)
    from offdiag.read.labels import Spelling
    from offdiag.read.mask_files import find_masks

    if (found := find_masks(batch, data, options, reading)) is None:
        return None
    if settings.get("options_are_text"):
        options = Spelling.of_labels([0]).respelled(options)
    counted = _count_arrays(found.read(), options, Reading(), {**settings, "options_are_text": False})
    if found.files is None:
        return counted
    files, read = found.files, found.read
    files.check_unchanged("while it was read")

    def rows() -> list[Batch]:
        files.check_rereadable()
        return [_flat(read(), options, settings)]

    return replace(counted, origin=found.origin, source=rows)


def _flat(batch: Batch, options: Options, settings: Mapping[str, Any]) -> Batch:
    needs_scores = settings.get("needs_scores") or names_score_metric(options)
    return laid_flat(batch, options, streaming=settings["streaming"], needs_scores=needs_scores)


def _count_arrays(batch: Batch, options: Options, reading: Reading, settings: Mapping[str, Any]) -> Counted:
    flat = _flat(batch, options, settings)
    images = numbered(flat)
    used_up = images.masks.decided and not any(outputs.kind for outputs in flat.models.values())
    counted = count_rows(
        as_rows(images), None, replace(options, threshold=None) if used_up else options, reading, **settings
    )
    state = with_channel_classes(with_images(counted.state, images.masks), images.masks)
    options = replace(counted.options, threshold=options.threshold) if used_up else counted.options
    return replace(counted, state=state, options=options, source=lambda: [flat])


def names_score_metric(options: Options) -> bool:
    return any(lookup(name).needs != "labels" for name in options.metrics or ())
