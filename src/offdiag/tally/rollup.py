"""Merges the classes of a finished tally into groups, giving the state that counting the groups would have."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from offdiag.arrays import Array, Label, object_array, run_starts
from offdiag.inputs.assumptions import ASSUMED_COLUMNS, CLASSES_UNCHECKED
from offdiag.inputs.coding import MISSING, encode, recode
from offdiag.inputs.label_sets import LabelSets
from offdiag.inputs.layout import Layout, ModelLayout, model_of
from offdiag.inputs.options import Options
from offdiag.lazy import cached_property
from offdiag.tally.classes import Classes
from offdiag.tally.joint import PREFIX, compacted, joint_groups, joint_name
from offdiag.tally.sample import Sample
from offdiag.tally.state import ROWS, State, vocabulary_of
from offdiag.tally.table import Table, distinct_sets
from offdiag.tally.verdicts import verdict_classes


@dataclass(frozen=True)
class Rollup:
    """The counts of the fine classes, and the group of each."""

    state: State
    classes: Classes
    options: Options
    # The groups as a vocabulary, and the code in it of each fine class.
    groups: Array
    codes: Array
    # The groups in display order.
    labels: tuple[Label, ...]

    def fine(self, models: tuple[int, ...]) -> Sample:
        return Sample(self.state, self.classes, self.options, models)

    @cached_property
    def of_class(self) -> Array:
        """By a fine class's position, its group's code. The column of missing predictions comes after the classes."""
        return np.append(self.codes, MISSING).astype(np.int32)

    @cached_property
    def _sets(self) -> tuple[Array, LabelSets]:
        assert self.state.sets is not None
        every_set = self.fine((0,)).task.answers(np.arange(len(self.state.sets)))
        assert isinstance(every_set, LabelSets)
        return distinct_sets(every_set.recoded(self.codes))

    @property
    def of_key(self) -> Array:
        """By the key of a fine answer, the code of the coarse one."""
        return self.of_class if self.state.sets is None else self._sets[0]

    def keeps_scores(self, model: int) -> bool:
        """Probabilities that share one unit among all the classes add up within a group. No other score does."""
        sample = self.fine((model,))
        own = sample.layout.models[model]
        covered = set(own.columns) == set(self.classes.labels[: self.classes.real].tolist())
        adds_up = own.kind in ("proba", "logits") and sample.task.scores_compete and self.options.bins is None
        return adds_up and covered and len(self.groups) > 1

    def summed(self, model: int, scores: Array) -> Array:
        """One model's scores, with a column for each of `labels`."""
        own, place = self.fine((model,)).layout.models[model], {label: at for at, label in enumerate(self.labels)}
        groups = self.groups[self.codes[[self.classes.position[label] for label in own.columns]]]
        targets = np.array([place[group] for group in groups.tolist()])
        order = targets.argsort(kind="stable")
        add = np.add if own.kind == "proba" else np.logaddexp
        sums = add.reduceat(scores[:, order], run_starts(targets[order]), axis=1, dtype=np.float64)
        result = np.full((len(scores), len(place)), 0.0 if own.kind == "proba" else -np.inf, scores.dtype)
        result[:, np.unique(targets)] = np.minimum(sums, 1) if own.kind == "proba" else sums
        return result

    def coarse_values(self, values: Mapping[str, Array]) -> dict[str, Array]:
        """The amounts, and the scores that carry over."""
        return {
            name: column if model is None else self.summed(model, column)
            for name, column in values.items()
            if (model := model_of(name)) is None or self.keeps_scores(model)
        }

    def coarse_state(self) -> State:
        state, layout = self.state, self.fine((0,)).layout
        models = [
            ModelLayout(own.name, "given", own.kind, self.labels, own.runs)
            if self.keeps_scores(at)
            else ModelLayout(own.name, runs=own.runs)
            for at, own in enumerate(layout.models)
        ]
        vocab, verdicts = {**state.vocab, "class": self.groups}, None
        if layout.judged:
            vocab["judge"], verdicts = self._verdicts()
        tables = {
            name: self._coarse_table(table, verdicts).grouped()
            for name, table in state.tables.items()
            if name.removeprefix(PREFIX).startswith("cells")
        }
        if ROWS in state.tables:
            rows = self._coarse_table(state.tables[ROWS], verdicts)
            tables |= {ROWS: rows} if any(own.kind for own in models) else _joint_tables(rows, layout)
        return replace(
            state,
            layout=replace(layout, models=tuple(models)),
            vocab=vocab,
            tables=compacted(tables),
            sets=None if state.sets is None else self._sets[1],
            orders=frozenset(),
            # The labels were checked as the user gave them.
            assumptions=state.assumptions - {CLASSES_UNCHECKED, ASSUMED_COLUMNS},
        )

    def _coarse_table(self, table: Table, verdicts: Array | None) -> Table:
        keys, task = dict(table.keys), self.fine((0,)).task
        for name in (name for name in keys if vocabulary_of(name) == "class"):
            keys[name] = self.of_key[task.keys(keys[name])]
        if verdicts is not None:
            keys["truth"] = np.where(table.keys["truth"] < 0, table.keys["truth"], keys["truth"])
            keys["judge"] = recode(keys["judge"], verdicts)
        return Table(keys, self.coarse_values(table.values))

    def _verdicts(self) -> tuple[Array, Array]:
        """A verdict that spells a class becomes its group. Gives the new vocabulary, and each old verdict's code."""
        verdicts, classes = self.state.vocab["judge"], self.classes
        spelt = verdict_classes(verdicts, classes.labels[: classes.real].tolist(), classes.names)[:-1].tolist()
        groups: Sequence[Label] = self.groups[self.codes].tolist()
        renamed = [groups[at] if at >= 0 else verdict for at, verdict in zip(spelt, verdicts.tolist(), strict=True)]
        coded = encode(object_array(renamed if min(spelt, default=0) >= 0 else list(map(str, renamed))), "judge")
        return coded.values, coded.codes


@dataclass(frozen=True, kw_only=True)
class RolledClasses(Classes):
    """The groups, with the roll-up that made them."""

    rollup: Rollup

    @classmethod
    def of(cls, classes: Classes, rollup: Rollup) -> RolledClasses:
        return cls(**{field.name: getattr(classes, field.name) for field in fields(classes)}, rollup=rollup)


def rollup_behind(sample: Sample) -> Rollup | None:
    return sample.classes.rollup if isinstance(sample.classes, RolledClasses) else None


def _joint_tables(rows: Table, layout: Layout) -> dict[str, Table]:
    """What a ranking read from the table of exact scores, which is now dropped."""
    return {
        joint_name("cells", group): rows.grouped(key for key in rows.keys if model_of(key) in (None, *group))
        for group in joint_groups(layout)
    }


def scored_models(rollup: Rollup) -> dict[str, bool]:
    """For each model that had scores, by name, whether they carry over."""
    models = rollup.fine((0,)).layout.models
    return {own.name: rollup.keeps_scores(at) for at, own in enumerate(models) if own.kind}
