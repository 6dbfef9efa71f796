"""Which labels a batch holds, and whether they can be its classes."""

from __future__ import annotations

from typing import Any

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.errors import InputError, called, listed, option, quoted
from offdiag.inputs.coding import MISSING, Coded, is_text, vocabulary
from offdiag.inputs.label_sets import SetColumn
from offdiag.inputs.options import Options
from offdiag.inputs.targets import Targets


def values_of(column: Coded | SetColumn) -> Array:
    return column.values if isinstance(column, Coded) else vocabulary(column.labels or (), "The labels")


def check_labels(seen: Array, columns: list[Any], options: Options) -> None:
    if options.labels is not None and len(seen):
        vocabulary([seen[:1].tolist()[0], options.labels[0]], "The data, taken with labels,")
        declared = options.declared.astype(object) if seen.dtype == object else options.declared
        known = declared[declared.searchsorted(seen).clip(max=len(declared) - 1)] == seen
        suspects = set() if known.all() else set(seen[~known].tolist()) - set(options.ignore)
        if strays := suspects and suspects & _in_rows(columns[:1] if options.unknown else columns):
            remedy = f"drop rows with that true label with {option('ignore')}"
            if strays.isdisjoint(_in_rows(columns[:1])):
                remedy = f"count such predictions as misses with {option('unknown', 'wrong')}"
            raise InputError(
                f"The data holds {listed(sorted(strays, key=str))}, which {called('labels')} does not list. "
                f"Add it there, or {remedy}."
            )
    elif seen.dtype == object and not is_text(seen):
        for label in seen.tolist():
            if isinstance(label, float):
                raise InputError(
                    f"The labels include {quoted(label)}, which looks like a score or a regression output. Pass "
                    f"probabilities as {option('proba')}, or list the classes in {option('labels')} if they really are "
                    "fractions."
                )


def _in_rows(columns: list[Any]) -> set[Label]:
    """The labels that some row has, which leaves out a categorical's unused ones."""
    labels: set[Label] = set()
    for column in filter(None, columns):
        codes = column.codes if isinstance(column, Coded) else column.sets.members
        labels.update(values_of(column)[np.unique(codes[codes != MISSING])].tolist())
    return labels


def classes_to_score(seen: Array, targets: Targets, options: Options) -> list[Label]:
    """The classes that score columns have to fit, sorted. A categorical's unused ones are not among them."""
    if not any(getattr(column, "order", None) for column in targets.columns):
        return list(seen.tolist())
    used = _in_rows(targets.columns) | set(options.ignore)
    return [label for label in seen.tolist() if label in used]
