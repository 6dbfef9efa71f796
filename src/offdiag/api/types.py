"""The types in the public signatures."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol, TypeAlias

import numpy as np

from offdiag.arrays import Label


class ArrayLike(Protocol):
    """An array, a tensor, or a column of a data frame."""

    def __array__(self) -> Any: ...


class DataFrame(Protocol):
    """A pandas, Polars, Dask or Spark data frame, an Arrow table or a DuckDB relation."""

    @property
    def columns(self) -> Any: ...


class Classifier(Protocol):
    def fit(self, X: Any, y: Any, /) -> Any: ...


class Splitter(Protocol):
    def split(self, X: Any, y: Any, groups: Any, /) -> Any: ...


class Sampler(Protocol):
    def fit_resample(self, X: Any, y: Any, /) -> Any: ...


FilePath: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = FilePath | Iterable[FilePath]
Values: TypeAlias = Iterable[object] | ArrayLike | DataFrame
# A value for each row or, beside `data`, the name of a column.
PerRow: TypeAlias = Values | str | int
# Each model's column; or, beside `model`, the one column that holds them all.
PerModel: TypeAlias = Mapping[Any, PerRow] | PerRow
DataSource: TypeAlias = Paths | DataFrame | Mapping[Any, Values | FilePath]
ClassLabel: TypeAlias = Label | np.generic
Labels: TypeAlias = Iterable[ClassLabel] | ArrayLike
# A mapping from each class to a value, or the values in the classes' order.
PerClass: TypeAlias = Mapping[Any, object] | Iterable[object] | ArrayLike
# A period, a number of quantiles or edges; or a mapping from each column's name to one of those.
ByBins: TypeAlias = str | int | Iterable[object] | ArrayLike | Mapping[Any, object]
# True or "words" for whole words, or else a regular expression.
Extract: TypeAlias = bool | str | re.Pattern[str]
MetricLike: TypeAlias = str | Callable[..., object]
Metrics: TypeAlias = MetricLike | Iterable[MetricLike]
Folds: TypeAlias = int | Splitter | Iterable[tuple[Values, Values]]
