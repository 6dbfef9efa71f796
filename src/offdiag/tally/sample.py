"""A finished tally as metrics see it: one model, or a pair, with codes that are positions among the classes."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from offdiag.arrays import Array, Label, share
from offdiag.errors import InputError, called, listed, option
from offdiag.inputs.layout import Layout, ModelLayout, model_of, of_model
from offdiag.inputs.options import Options
from offdiag.lazy import cached_property
from offdiag.tally.classes import Classes
from offdiag.tally.counting import scored_rows
from offdiag.tally.outcomes import Outcomes, outcomes_of
from offdiag.tally.runs import shared_runs
from offdiag.tally.scored import Scored, facets_of
from offdiag.tally.state import ROWS, State, vocabulary_of
from offdiag.tally.strata import Strata
from offdiag.tally.table import Table
from offdiag.tally.tasks import Task, task_of
from offdiag.tally.verdicts import needs_correction, strata_of, uneven_labelling


@dataclass(frozen=True)
class Sample:
    state: State
    classes: Classes
    options: Options
    # One model, or the baseline and another.
    models: tuple[int, ...] = (0,)
    # The tables as counted, once read. A resample supplies its own.
    counted: dict[str, Table] = field(default_factory=dict)

    @cached_property
    def layout(self) -> Layout:
        assert self.state.layout is not None
        return self.state.layout

    @cached_property
    def task(self) -> Task:
        return task_of(self.layout)(self.classes, self.state.sets)

    @cached_property
    def predicts(self) -> bool:
        """False where some model has only scores that rank, and no threshold."""
        return all(self.layout.models[at].predictions != "absent" for at in self.models)

    def raw(self, name: str) -> Table:
        """A table with only these models' columns, before any change of prevalence.

        Beside a judge, the cells are only those of the rows that have a true label.
        """
        if name not in self.counted:
            self.counted[name] = self._read(name)
        return self.counted[name]

    def _read(self, name: str) -> Table:
        table = self.state.table(name, self.models[-1])
        assert table is not None
        values = {key: table.values[key] for key in table.values if model_of(key) in (None, *self.models)}
        if self.layout.has_runs and (runs := shared_runs(self.state, self.models)) is not None:
            table = Table(table.keys, values).take(table.keys["run"] < runs)
            values = dict(table.values)
        if self.layout.judged and name == "cells":
            table = Table(table.keys, values).take(table.keys["truth"] >= 0)
            values = dict(table.values)
        keys = [key for key in table.keys if model_of(key) in (None, *self.models)]
        keys = [key for key in keys if not key.startswith("by.") and key not in ("run", "item", "judge")]
        if name == ROWS or len(keys) == len(table.keys):
            table = Table({key: table.keys[key] for key in keys}, values)
        else:
            table = Table(table.keys, values).grouped(keys)
        if name != "cells":
            return table
        columns = {key: self.task.keys(x) if vocabulary_of(key) == "class" else x for key, x in table.keys.items()}
        if self.layout.spans:
            # The interval must know how many spans come and go with a sentence.
            assert self.state.sets is not None
            table = Table(
                table.keys, {**table.values, "members": table.count * self.state.sets.sizes[columns["truth"]]}
            )
        # Answers that are no class all share one key.
        return Table(columns, table.values).grouped() if self.options.unknown else Table(columns, table.values)

    @cached_property
    def cells(self) -> Table:
        if self.corrected:
            return self.outcomes.corrected(self.pred_keys)
        cells = self.raw("cells")
        return cells if self.options.prevalence is None else self.reweighted(cells, cells.keys["truth"])

    @cached_property
    def corrected(self) -> bool:
        """Whether `cells` are estimates, from a judge's verdicts and the true labels of some rows."""
        return needs_correction(self.state)

    @cached_property
    def strata(self) -> Strata:
        # Two models share their strata, so that the difference is that of their own values.
        models = (0, 1) if len(self.layout.models) == 2 else self.models
        return strata_of(self.state, self.classes, models)

    @cached_property
    def outcomes(self) -> Outcomes:
        return outcomes_of(self.strata)

    @cached_property
    def uneven_labelling(self) -> str | None:
        """How the counts show that the labelled rows were not drawn as the correction assumes, if they do."""
        return uneven_labelling(self.state, self.models[-1], self.strata.pred_keys)

    def as_counted(self, cells: Table) -> Sample:
        """A sample of these cells, with a true label on every row."""
        state = replace(self.state, layout=replace(self.layout, judged=False), tables={})
        return replace(self, state=state, counted={"cells": cells})

    @cached_property
    def rows(self) -> Table:
        """The exact scores. Its class codes are still the state's."""
        rows = self.raw(ROWS)
        return rows if self.options.prevalence is None else self.reweighted(rows, self.row_classes)

    @cached_property
    def row_classes(self) -> Array:
        """The key of the true answer of each row of exact scores."""
        return self.task.keys(self.raw(ROWS).keys["truth"])

    @property
    def pred_keys(self) -> list[str]:
        return [of_model("pred", model) for model in self.models]

    def pred(self, model: int) -> Array:
        return self.cells.keys[of_model("pred", model)]

    def score_columns(self, model: int) -> tuple[Label, ...]:
        """The classes that have scores. Between two classes, the winner's confidence gives both their probability."""
        own = self.layout.models[model]
        between_two = len(self.classes) == 2 == self.classes.real and model not in self.classes.beyond_two
        if own.kind == "confidence" and between_two and self.options.bins is None:
            return tuple(self.classes.labels.tolist())
        return own.columns

    def unscored_classes(self, own: ModelLayout) -> list[Label]:
        """The classes that a model's named score columns lack."""
        if not 1 < len(own.columns) < self.classes.real or not self.task.scores_compete:
            return []
        accounted = {*own.columns, *self.options.ignore}
        return [label for label in self.classes.labels[: self.classes.real].tolist() if label not in accounted]

    def facets(self, model: int) -> tuple[str, ...]:
        """The facts about each row that one model's scores can give."""
        own = self.layout.models[model]
        if own.kind == "confidence" and self.score_columns(model):
            return "ranking", "log_loss", "brier", "calibration"
        return ("calibration",) if self.unscored_classes(own) else facets_of(self.layout, model)

    def scored(self, model: int) -> Scored:
        rows = self.raw(ROWS)
        scored = scored_rows(self.layout, model, self.state.vocab["class"], rows, self.state.sets, self.options)
        if scored.kind == "confidence" and self.classes.extracted:
            # A wordy answer is right if the class that was found in it is.
            scored = replace(scored, truth=self.row_classes == self.task.keys(rows.keys[of_model("pred", model)]))
        if scored.kind != "confidence" or not self.score_columns(model):
            return scored
        stated, won = scored.probabilities(), self.task.keys(rows.keys[of_model("pred", model)])[:, None] == (0, 1)
        # Rounded, so that 0.35 stated for one class ties with 0.65 stated for the other.
        both = np.where(won, stated, 1 - stated).round(15 if scored.values.itemsize == 8 else 7)
        return Scored("proba", both, self.row_classes, self.classes.positive, compete=True, confidence=scored)

    def reweighted(self, table: Table, truth: Array) -> Table:
        """The table under the mix of true classes that `prevalence` asks for, with the same total weight."""
        present = np.bincount(truth, table.mass, len(self.classes))
        target = np.where(present > 0, self.mix(present > 0), 0)
        return table.scaled(share(share(target, target.sum()) * present.sum(), present)[truth])

    def mix(self, present: Array) -> Array:
        """The share that `prevalence` gives each class."""
        wanted = self.options.prevalence
        if not isinstance(wanted, tuple):
            return present.astype(float)
        shares = self.classes.spread("prevalence", wanted, np.nan, present)
        unnamed = np.isnan(shares) & self.classes.included
        if self.classes.task == "binary" and unnamed.sum() == 1 and np.nansum(shares) < 1:
            shares[unnamed] = 1 - np.nansum(shares)
        if (unnamed := ~(shares > 0) & present).any():
            raise InputError(
                f"{called('prevalence')} gives no share to {listed(self.classes.labels[unnamed])}. "
                f"Give each true class one above 0, or drop its rows with {option('ignore')}."
            )
        return np.nan_to_num(shares)
