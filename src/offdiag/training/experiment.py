"""What cross-validation and learning curves share: the rows, their folds, and pooling the folds' outputs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from offdiag.api.arguments import among, given_options, options_of
from offdiag.api.options_table import COLUMNS, SETTINGS
from offdiag.arrays import Array
from offdiag.errors import InputError
from offdiag.inputs.bin_rules import check_columns
from offdiag.inputs.containers import check_indexes, lone_column, named_columns, one_or_several
from offdiag.results.notes import counted
from offdiag.training.extra import optional
from offdiag.training.fitting import Fitter, row_count, take
from offdiag.training.folds import group_codes, split, straddling
from offdiag.training.outputs import TrueLabels, WantedOutputs


class Experiment:
    """Made from the arguments of `cross_validate` or `learning_curve`, by name."""

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        indexable = optional("sklearn.utils").indexable
        X, y, groups, params = arguments["X"], arguments["y"], arguments["groups"], arguments["params"] or {}
        given = given_options(arguments)
        self.options = options_of(given)
        self.target = TrueLabels.of(y, self.options)
        self.settings = self.target.settings(among(SETTINGS, given))
        self.columns = among(COLUMNS, given)
        if self.options.by_bins is not None:
            check_columns(self.options.by_bins, one_or_several(self.columns.get("by")))
        self._check_rows({"X": X, "y": y, "groups": groups, **self.columns}, params)
        if groups is not None:
            groups = np.asarray(lone_column(groups, "groups"))
            self.columns.setdefault("cluster", groups)
        (X,) = indexable(X)
        estimator, resample, seed = arguments["estimator"], arguments["resample"], arguments["random_state"]
        self.fitter = Fitter(estimator, X, self.target, WantedOutputs.of(self.options), resample, params, seed)
        self.folds = split(arguments["cv"], X, self.target, groups)
        self.validation_rows = [rows for _, rows in self.folds]

    def _check_rows(self, given: Mapping[str, Any], params: Mapping[str, Any]) -> None:
        columns: dict[str, Any] = {}
        for what, column in given.items():
            if isinstance(column, Mapping):
                columns |= {f"{what} ({name})": values for name, values in column.items()}
            elif column is not None:
                columns[what] = column
        check_indexes(columns | dict(params))
        for what, column in columns.items():
            if (rows := row_count(column)) != len(self.target.values):
                raise InputError(
                    f"y has {len(self.target.values):,} rows, but {what} has {rows or 0:,}. They must pair up."
                )

    def pooled(self, rows: Sequence[Array], outputs: Sequence[Mapping[str, Array]]) -> dict[str, Any]:
        """The arguments of `evaluate` for all folds' rows together, in their original order."""
        order = pooled_order(rows)
        index = np.concatenate(rows)[order]
        kinds = [kind for kind in outputs[0] if all(kind in part for part in outputs)]
        joined = {kind: np.concatenate([part[kind] for part in outputs])[order] for kind in kinds}
        columns = {name: _rows_of(column, index) for name, column in self.columns.items()}
        if (index[1:] == index[:-1]).any():
            if self.options.bins is not None:
                raise InputError("Several folds predict the same rows, and that needs exact scores. Drop bins=.")
            # The same row predicted by several models is one piece of evidence.
            columns.setdefault("cluster", index)
        if not np.array_equal(index, np.arange(len(index))):
            columns["show"] = {"row of X": index}
        return {"y_true": self.target.values[index], **self.target.arguments(joined), **columns, **self.settings}

    def notes(self, arguments: Mapping[str, Any]) -> Iterator[str]:
        """What the folds mean for the results. `arguments` are the pooled validation rows."""
        size = len(self.target.values)
        times = np.bincount(np.concatenate(self.validation_rows), minlength=size)
        if times.max() > 1:
            yield (
                f"The validation folds overlap: {times.sum():,} predictions come from "
                f"{counted(int((times > 0).sum()), 'row')}. The intervals allow for that."
            )
        if unused := int((times == 0).sum()):
            yield f"Left out {counted(unused, 'row')} that no fold validates on."
        cluster = self.columns.get("cluster")
        if cluster is not None and straddling(self.folds, group_codes(cluster, "cluster")) is not None:
            yield "A cluster has rows in both training and validation. To judge new clusters, pass it as groups=."
        if self.fitter.resample is not None:
            shifted = " That shifts the predicted probabilities." if "proba" in arguments else ""
            yield f"Only the training folds were resampled.{shifted}"


def fold_numbers(rows: Sequence[Array]) -> Array:
    """The fold of each pooled row, from 1."""
    return np.repeat(np.arange(1, len(rows) + 1), list(map(len, rows)))[pooled_order(rows)]


def pooled_order(rows: Sequence[Array]) -> Array:
    return np.concatenate(rows).argsort(kind="stable")


def _rows_of(column: Any, index: Array) -> Any:
    named = named_columns(column)
    return take(column, index) if named is None else {name: take(x, index) for name, x in named.items()}
