"""The further tables that a ranking needs, in which the models after the baseline are counted with each other."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from itertools import combinations

import numpy as np

from offdiag.arrays import Array
from offdiag.inputs.layout import Layout, model_of
from offdiag.tally.table import Table

# Up to this many models, every pair has a table, which stops growing once it has seen each pair of answers.
# More would make too many pairs, so they share one table, which has at most an entry for each row.
MOST_PAIRED = 5
# Entries times models. A shared table that outgrows this is dropped, so that a long stream stays bounded.
MAX_JOINT_ANSWERS = 100_000_000
PREFIX = "joint."


def lines_up_by_cluster(layout: Layout) -> bool:
    """Whether the clusters already pair every model's table with every other's."""
    return layout.clustered and not layout.judged


def joint_groups(layout: Layout) -> list[tuple[int, ...]]:
    """The models that share each of these tables."""
    if lines_up_by_cluster(layout):
        return []
    models = len(layout.models)
    return list(combinations(range(1, models), 2)) if models <= MOST_PAIRED else [tuple(range(models))]


def joint_name(name: str, group: tuple[int, ...]) -> str:
    """Such as "joint.cells.1.2", or "joint.cells.all"."""
    return f"{PREFIX}{name}." + (f"{group[0]}.{group[1]}" if len(group) == 2 else "all")


def models_in(table: Table) -> frozenset[int]:
    return _models_among(tuple(table.keys))


@lru_cache(maxsize=4096)
def _models_among(keys: tuple[str, ...]) -> frozenset[int]:
    """Remembered, since a ranking asks about every table for each pair of models."""
    return frozenset(model for model in map(model_of, keys) if model is not None)


def compacted(tables: Mapping[str, Table]) -> dict[str, Table]:
    """With each table that all the models share in the narrowest integers, or left out if it is too large.

    A merge never shrinks a table, so whether one is left out does not depend on how the rows were batched.
    """
    kept = {}
    for name, table in tables.items():
        if not (name.startswith(PREFIX) and name.endswith(".all")):
            kept[name] = table
        elif len(table) * len(models_in(table)) <= MAX_JOINT_ANSWERS:
            keys = {key: codes if model_of(key) is None else _narrowed(codes) for key, codes in table.keys.items()}
            kept[name] = Table(keys, table.values)
    return kept


def _narrowed(codes: Array) -> Array:
    # Negated, to get a signed type: a missing answer has a negative code.
    return codes.astype(np.min_scalar_type(-1 - int(codes.max(initial=0))), copy=False)
