"""Finds a side whose name says nothing, by the classes that it holds and by how it goes with the scores."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing

import numpy as np

from offdiag.arrays import Array, object_array
from offdiag.errors import InputError
from offdiag.inputs.containers import as_numbers
from offdiag.read import cells
from offdiag.read.fields import Field, columns_of, is_fractional, labels_in, spelt
from offdiag.read.labels import distinct_cells
from offdiag.read.source import Chunk, Column, Source
from offdiag.read.survey import Survey
from offdiag.read.vectors import VectorReader, vector_width
from offdiag.tally.score_misreadings import separation

# So many rows of each of a column's values show whether it follows the scores.
_ROWS_A_VALUE = 300
_SCORES_A_CHUNK = 1 << 18
_YES_OR_NO = {"yes", "no", "y", "n", "t", "f", "是", "否", "unknown"}


def are_text(classes: set[str]) -> bool:
    """Any feature may hold 0 and 1, but few hold the same words as the classes."""
    return any(cells.number(label) is None for label in classes)


def are_yes_or_no(classes: set[str]) -> bool:
    """The words that features hold as often as classes do."""
    return {label.casefold() for label in classes} <= _YES_OR_NO


def holding(classes: set[str], columns: Sequence[Column], survey: Survey | None) -> list[Column]:
    """The columns whose labels are mostly among these classes. With a survey, those of all their rows are."""

    def holds(column: Column) -> bool:
        own = labels_in(column)
        return bool(own) and 2 * len(own & classes) > len(own) - (len(own & classes) > 1)

    found = [each for each in columns if each.matrix is None and not is_fractional(each) and holds(each)]
    if survey is not None:
        survey.labels(found[:10])
    return list(filter(holds, found))


def following(candidates: Sequence[Column], scores: Field, source: Source, least: float) -> list[Column]:
    """The columns whose labels the scores tell, at least so surely. Rows are read until that is clear for each."""
    if not candidates:
        return []
    keys = {column: source.alias(column, "label") for column in candidates}
    width = vector_width(source.first(scores)) if isinstance(scores, Column) and scores.matrix is None else 1
    is_vector = isinstance(scores, Column) and (width > 1 or scores.matrix is not None)
    aliases = [source.alias(column, "vector" if is_vector else "guess") for column in columns_of(scores)]
    kept: dict[Column, dict[str, Array]] = {column: {} for column in candidates}
    rows = max(100, _SCORES_A_CHUNK // (width + len(aliases) + len(keys)))
    with closing(source.chunks([*keys.values(), *aliases], rows)) as chunks:
        for chunk in chunks:
            try:
                verdicts = _verdicts(chunk, aliases, scores, width)
            except InputError:
                # Counting will name the fault, with its place.
                return []
            for column, key in keys.items():
                _keep(kept[column], chunk[key], verdicts)
            if all(_is_enough(by_label) for by_label in kept.values()):
                break
    return [column for column in candidates if _agreement(kept[column], verdicts.dtype.kind == "f") >= least]


def _verdicts(chunk: Chunk, aliases: Sequence[str], scores: Field, width: int) -> Array:
    """For each row, a score that rises with one of two classes, or else the best of several columns."""
    if isinstance(scores, Column) and width > 1:
        keys = list(cells.entries(scores.filled[0]) or ()) if scores.filled else []
        read = VectorReader(scores.name, width, scores.storage == "text" or bool(keys), keys)
        matrix = as_numbers(read(chunk[aliases[0]]), scores.name)
    else:
        matrix = np.column_stack([as_numbers(chunk[alias], "The scores") for alias in aliases])
    if matrix.ndim == 2 and matrix.shape[1] > 2:
        return np.asarray(matrix.argmax(axis=1))
    matrix = matrix.reshape(len(matrix), -1).astype(float)
    return np.asarray(matrix[:, 0] if matrix.shape[1] == 1 else matrix[:, 1] - matrix[:, 0])


def _keep(by_label: dict[str, Array], column: Array, verdicts: Array) -> None:
    distinct, codes = distinct_cells(column)
    labels = object_array([spelt(cells.as_text(cell)) for cell in distinct])
    for code, label in enumerate(labels[:100].tolist()):
        if label and len(known := by_label.get(label, verdicts[:0])) < _ROWS_A_VALUE:
            own = verdicts[(codes == code) & ~np.isnan(verdicts)]
            by_label[label] = np.append(known, own[:: max(1, len(own) // _ROWS_A_VALUE)])


def _is_enough(by_label: dict[str, Array]) -> bool:
    sizes = [len(verdicts) for verdicts in by_label.values()]
    return sum(sizes) - max(sizes, default=0) >= _ROWS_A_VALUE


def _agreement(by_label: dict[str, Array], ranks: bool) -> float:
    """1 if the labels are a cut on the scores or stand for the best column, and about a half or less if unrelated."""
    groups = [verdicts for verdicts in by_label.values() if len(verdicts)]
    if len(groups) < 2:
        return 0.0
    pooled = np.concatenate(groups)
    if ranks:
        chance, _ = separation(pooled, np.arange(len(pooled)) < len(groups[0]), np.ones(len(pooled)))
        return max(chance, 1 - chance)
    # Each column counts for one label, so that a model that always gives one answer is followed by none.
    counts = np.array([np.bincount(verdicts, minlength=pooled.max() + 1) for verdicts in groups])
    best = np.arange(len(groups))[:, None] == counts.argmax(axis=0)
    return float(np.mean((counts * best).max(axis=1) / counts.sum(axis=1)))
