"""Fits a clone of an estimator on some rows, resampled if asked, and predicts others."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, quoted
from offdiag.inputs.containers import is_sparse
from offdiag.training.extra import optional
from offdiag.training.outputs import TrueLabels, WantedOutputs, outputs_of

_SAMPLERS = {"over": ("over_sampling", "RandomOverSampler"), "under": ("under_sampling", "RandomUnderSampler")}
# The rows to train on, and each set of rows to predict.
Job = tuple[Array, Sequence[Array]]


def take(values: Any, rows: Array) -> Any:
    """Rows of a list, array, sparse matrix or data frame. scikit-learn documents this helper as public."""
    return optional("sklearn.utils")._safe_indexing(values, rows)


def row_count(values: Any) -> int | None:
    if shape := getattr(values, "shape", None):
        return int(shape[0])
    return len(values) if isinstance(values, Sequence) and not isinstance(values, str) else None


def _routed(model: Any, params: dict[str, Any]) -> dict[str, Any]:
    """Under metadata routing, a model may ask for an argument of `fit` by another name."""
    if not params or not optional("sklearn").get_config()["enable_metadata_routing"]:
        return params
    routing = optional("sklearn.utils.metadata_routing")
    calls = routing.MethodMapping().add(caller="fit", callee="fit")
    router = routing.MetadataRouter(owner="offdiag").add(model=model, method_mapping=calls)
    requested = router.consumes("fit", params)
    routed = routing.process_routing(router, "fit", **{name: params[name] for name in requested})
    return {name: x for name, x in params.items() if name not in requested} | dict(routed["model"]["fit"])


@dataclass(frozen=True)
class Fitter:
    estimator: Any
    X: Any
    target: TrueLabels
    request: WantedOutputs
    resample: Any
    params: Mapping[str, Any]
    random_state: int | None

    def __post_init__(self) -> None:
        if self._pairwise and (shape := np.shape(self.X)) != (len(self.target.values),) * 2:
            raise InputError(
                f"A precomputed kernel needs a row and a column for each row of y, but X has shape {shape}."
            )
        if self.resample is None:
            return
        named = isinstance(self.resample, str) and self.resample in _SAMPLERS
        if not (named or hasattr(self.resample, "fit_resample")):
            raise InputError(
                f"resample is {quoted(self.resample)}. It must be 'over', 'under' or an imbalanced-learn sampler."
            )
        if self.target.multilabel:
            raise InputError("resample needs one class a row, and this task is multilabel.")
        if not named and (self._pairwise or any(map(self._per_row, self.params.values()))):
            raise InputError(
                "A sampler can make new rows, which have no entry in params or in a precomputed kernel. "
                "Use resample='over' or 'under'."
            )

    def run(self, jobs: Sequence[Job], n_jobs: int | None, progress: bool | None) -> Iterator[list[dict[str, Array]]]:
        """Each job's outputs, in order. By default the bar shows only on a terminal."""
        from rich.console import Console
        from rich.progress import track

        parallel, console = optional("sklearn.utils.parallel"), Console(stderr=True)
        done = parallel.Parallel(n_jobs, return_as="generator")(parallel.delayed(self._fit)(*job) for job in jobs)
        if progress or (progress is None and console.is_terminal):
            done = track(done, "Fitting", len(jobs), console=console, transient=progress is None)
        yield from done

    @property
    def _pairwise(self) -> bool:
        tagged = hasattr(self.estimator, "__sklearn_tags__")
        return tagged and bool(optional("sklearn.utils").get_tags(self.estimator).input_tags.pairwise)

    def _per_row(self, value: Any) -> bool:
        return row_count(value) == len(self.target.values)

    def _features(self, rows: Array, train: Array) -> Any:
        if not self._pairwise:
            return take(self.X, rows)
        return (self.X if is_sparse(self.X) else np.asarray(self.X))[np.ix_(rows, train)]

    def _fit(self, train: Array, predicted: Sequence[Array]) -> list[dict[str, Array]]:
        clone, labels = optional("sklearn.base").clone, self.target.values
        if isinstance(self.resample, str):
            module, name = _SAMPLERS[self.resample]
            sampler = getattr(optional(f"imblearn.{module}"), name)(random_state=self.random_state)
            # Drawing row numbers suits any X, text included.
            train = sampler.fit_resample(train[:, None], labels[train])[0][:, 0]
        X, y = self._features(train, train), labels[train]
        if hasattr(self.resample, "fit_resample"):
            X, y = clone(self.resample, safe=False).fit_resample(X, y)
        params = {name: take(x, train) if self._per_row(x) else x for name, x in self.params.items()}
        model = clone(self.estimator)
        model.fit(X, y, **_routed(model, params))
        return [outputs_of(model, self._features(rows, train), self.target, self.request) for rows in predicted]
