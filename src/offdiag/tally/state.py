"""Everything that counting keeps, and how two such states merge."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise

import numpy as np

from offdiag.arrays import Array, Label, offsets_of
from offdiag.errors import InputError, listed, option
from offdiag.inputs.assumptions import checked_assumptions
from offdiag.inputs.coding import is_text, positions, recode, union
from offdiag.inputs.label_sets import LabelSets
from offdiag.inputs.layout import Layout, of_model
from offdiag.inputs.rows import repeated_ids
from offdiag.inputs.weights import check_total
from offdiag.lazy import cached_property
from offdiag.tally.joint import PREFIX, compacted, models_in
from offdiag.tally.table import Table, distinct_sets, stacked

# For each model: rows times score columns.
MAX_EXACT_SCORES = 100_000_000
# The table that holds exact scores. It alone keeps its rows apart.
ROWS = "rows"


@dataclass(frozen=True)
class State:
    """Immutable. The empty state, which has no layout, merges with any other."""

    layout: Layout | None = None
    vocab: Mapping[str, Array] = field(default_factory=dict)
    # ROWS, and "cells" and each binned facet. With several models, each later one has its own of these,
    # counted jointly with the first, so that size grows with the number of models and not exponentially.
    # The tables of `tally.joint` follow those. They serve only rankings, and may be absent.
    tables: Mapping[str, Table] = field(default_factory=dict)
    sets: LabelSets | None = None
    ids: Array | None = None
    dropped: Mapping[str, int] = field(default_factory=dict)
    orders: frozenset[tuple[Label, ...]] = frozenset()
    assumptions: frozenset[str] = frozenset()
    # For each order in which a categorical column of `by` listed its values: the column's position, and the order.
    slice_orders: frozenset[tuple[int, tuple[Label, ...]]] = frozenset()
    # Of spans: counts that show which scheme the tags follow, and how many spans break its rules.
    tagging: Mapping[str, int] = field(default_factory=dict)

    def table(self, name: str, model: int) -> Table | None:
        """The table of this name that holds the model."""
        if name == ROWS:
            return self.tables.get(ROWS)
        # Its own comes first, which spares a search through every other model's.
        own = self.tables.get(of_model(name, model))
        if own is not None and of_model("pred", model) in own.keys:
            return own
        keys = chain([of_model(name, model)], (key for key in self.tables if key.startswith(f"{name}@")))
        holders = (self.tables[key] for key in keys if key in self.tables)
        return next((table for table in holders if model in models_in(table)), None)

    def shared_table(self, name: str, models: Iterable[int]) -> Table | None:
        """A table of this name, or one that can stand for it, in which all these models are counted together."""
        wanted = set(models)
        holders = [table for key, table in self.tables.items() if key.startswith((f"{name}@", f"{PREFIX}{name}."))]
        if ROWS in self.tables and name in ("cells", ROWS):
            holders.append(self.tables[ROWS])
        return next((table for table in holders if wanted <= models_in(table)), None)

    @cached_property
    def n(self) -> int:
        cells = self.table("cells", 0)
        return cells.total if cells else 0

    @cached_property
    def exact_scores(self) -> int:
        rows = self.tables.get(ROWS)
        return max((column.size for column in rows.values.values()), default=0) if rows else 0

    @cached_property
    def size(self) -> int:
        """About how much work a merge of this state takes."""
        entries = sum(map(len, self.tables.values())) + sum(map(len, self.vocab.values()))
        return entries + (0 if self.ids is None else len(self.ids))


def check_exact_size(scores: int) -> None:
    if scores > MAX_EXACT_SCORES:
        raise InputError(
            f"Exact score metrics hold at most {MAX_EXACT_SCORES:,} scores (rows times columns), and there are "
            f"{scores:,}. Pass {option('bins', 2000)} for the binned form, which takes any number."
        )


def check_mergeable(states: Sequence[State], new: State) -> None:
    """Raise what merging `new` into these states would raise, without doing the work."""
    for state in states:
        checked_assumptions(state.assumptions, new.assumptions)
        if state.ids is not None and new.ids is not None and len(state.ids):
            known, ids = state.ids, new.ids
            union([known[:1], ids[:1]], "id")
            if known.dtype != ids.dtype:
                known, ids = known.astype(object), ids.astype(object)
            if (again := known[known.searchsorted(ids).clip(max=len(known) - 1)] == ids).any():
                raise _repeated(ids[again], new.layout)
        if state.layout is None or new.layout is None:
            continue
        state.layout.require_same(new.layout)
        for name, values in new.vocab.items():
            if is_text(values) != is_text(state.vocab[name]):
                union([values[:1], state.vocab[name][:1]], _called(name))
    check_total(sum(state.n for state in states) + new.n)
    check_exact_size(sum(state.exact_scores for state in states) + new.exact_scores)


def _called(vocabulary: str) -> str:
    return f"{'The labels' if vocabulary == 'class' else vocabulary.partition('.')[0]}, taken over all batches,"


def merge(states: Iterable[State]) -> State:
    """The state that counting all their rows in one go would give."""
    states = list(states)
    if len(states) == 1:
        return states[0]
    merged = State(
        ids=_merge_ids(states),
        dropped=dict(sum((Counter(state.dropped) for state in states), Counter())),
        tagging=dict(sum((Counter(state.tagging) for state in states), Counter())),
        orders=frozenset().union(*(state.orders for state in states)),
        slice_orders=frozenset().union(*(state.slice_orders for state in states)),
        assumptions=checked_assumptions(*(state.assumptions for state in states)),
    )
    filled = [state for state in states if state.layout is not None]
    if not filled:
        return merged
    layout = filled[0].layout
    assert layout is not None
    for state in filled:
        layout.require_same(state.layout or layout)
    check_total(sum(state.n for state in filled))
    check_exact_size(sum(state.exact_scores for state in filled))
    vocab = {name: union([state.vocab[name] for state in filled], _called(name)) for name in filled[0].vocab}
    lookups = [{name: positions(state.vocab[name], values) for name, values in vocab.items()} for state in filled]
    if numbered := layout.numbered_key:
        # Equal numbers in two batches are different images, or different sentences.
        starts = offsets_of(np.array([len(state.vocab[numbered]) for state in filled]))
        vocab[numbered] = np.arange(starts[-1])
        for own, (start, end) in zip(lookups, pairwise(starts), strict=True):
            own[numbered] = np.arange(start, end)
    sets = None
    if filled[0].sets is not None:
        parts = [state.sets.recoded(own["class"]) for state, own in zip(filled, lookups, strict=True) if state.sets]
        numbers, sets = distinct_sets(type(parts[0]).joined(parts))
        for own, part in zip(lookups, np.split(numbers, np.cumsum([len(part) for part in parts])), strict=False):
            own["class"] = part
    tables = {}
    # A joint table that some state lacks would hold only part of the rows.
    for name in (name for name in filled[0].tables if all(name in state.tables for state in filled)):
        table = stacked([_recoded(state.tables[name], own) for state, own in zip(filled, lookups, strict=True)])
        tables[name] = table if name == ROWS else table.grouped()
    return replace(merged, layout=layout, vocab=vocab, tables=compacted(tables), sets=sets)


def vocabulary_of(key: str) -> str:
    """The vocabulary that a key column's codes index, if there is one of that name."""
    return "class" if key == "truth" or key.startswith(of_model("pred", 0)[:-1]) else key


def _recoded(table: Table, lookups: Mapping[str, Array]) -> Table:
    keys = {
        name: recode(codes, lookups[vocabulary_of(name)]) if vocabulary_of(name) in lookups else codes
        for name, codes in table.keys.items()
    }
    return Table(keys, table.values)


def _merge_ids(states: list[State]) -> Array | None:
    parts = [state.ids for state in states if state.ids is not None]
    if not parts:
        return None
    union([part[:1] for part in parts], "id")
    ids = np.sort(np.concatenate(parts), kind="stable")
    if (again := ids[1:] == ids[:-1]).any():
        raise _repeated(ids[1:][again], states[-1].layout)
    return ids


def _repeated(ids: Array, layout: Layout | None) -> InputError:
    if layout is None or not layout.spans:
        return repeated_ids(ids)
    return InputError(
        f"The sentence {listed(ids)} comes in two batches, so its spans would be cut or counted twice. Keep each "
        "sentence whole in one batch, and number the sentences through all the batches."
    )


class Accumulator:
    """Gathers a stream of states. They are merged in tiers, so that each is copied only a few times."""

    WAITING = 16

    def __init__(self) -> None:
        self._tiers: list[State] = []
        self._waiting: list[State] = []

    @property
    def n(self) -> int:
        return sum(state.n for state in self._tiers + self._waiting)

    def add(self, state: State) -> None:
        """Take in a state, or raise and stay as before."""
        check_mergeable(self._tiers + self._waiting, state)
        waiting = [*self._waiting, state]
        if len(waiting) >= self.WAITING or sum(part.size for part in waiting) > 1 << 18:
            self._merge_into_tiers(waiting)
        else:
            self._waiting = waiting

    def parts(self) -> list[State]:
        """A few states that together hold all the rows, in order."""
        if self._waiting:
            self._merge_into_tiers(self._waiting)
        return list(self._tiers)

    def _merge_into_tiers(self, waiting: list[State]) -> None:
        self._tiers, self._waiting = _in_tiers([*self._tiers, merge(waiting)]), []

    def state(self) -> State:
        whole = merge(self._tiers + self._waiting)
        self._tiers, self._waiting = [whole], []
        return whole

    @classmethod
    def joining(cls, first: Sequence[State], second: Sequence[State]) -> Accumulator:
        """Of the `parts` of two others. It shares their large states, which never change, and so need no copy."""
        for state in second:
            check_mergeable(first, state)
        both = [*first, *second]
        check_total(sum(state.n for state in both))
        check_exact_size(sum(state.exact_scores for state in both))
        joined = cls()
        joined._tiers = _in_tiers(both)
        return joined


def _in_tiers(states: Iterable[State]) -> list[State]:
    """Merges neighbours until few are left. A large state is copied only when one about as large has come beside it."""
    tiers = list(states)
    while pairs := [at for at in range(len(tiers) - 1) if _should_merge(tiers, at)]:
        at = min(pairs, key=lambda at: tiers[at].size + tiers[at + 1].size)
        tiers[at : at + 2] = [merge(tiers[at : at + 2])]
    return tiers


def _should_merge(tiers: list[State], at: int) -> bool:
    """Whether this state and the next are close in size, or one of them lies between two larger ones."""
    small, large = sorted((tiers[at].size, tiers[at + 1].size))
    beyond = at - 1 if tiers[at].size == small else at + 2
    return large <= 2 * small or (0 <= beyond < len(tiers) and tiers[beyond].size >= large)
