"""Calls a function in both libraries and holds the value, its type, the error and the warnings equal."""

import warnings
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import sklearn.metrics
from hypothesis import strategies as st
from scipy import sparse
from sklearn.exceptions import UndefinedMetricWarning

import offdiag.sklearn

ERRORS = (ValueError, TypeError, NotImplementedError, ZeroDivisionError)
LABEL_SETS = [
    [0, 1, 2, 3, 4],
    [-1, 1, 7, -300, 2**40],
    [1, 2, 3, 10, 20],
    [0.0, 1.0, 2.0, 5.0, -1.0],
    ["cat", "Dog", "10", "2", "a rather long name for 猫"],
    [False, True],
]
COLUMNS = [
    list,
    tuple,
    np.array,
    lambda values: np.array(values)[:, None],
    lambda values: np.array(values + values)[::-1][len(values) :][::-1],
    lambda values: np.array(values, object if isinstance(values[0], str) else None),
    pd.Series,
    lambda values: pd.Series(values).convert_dtypes(),
    lambda values: pd.Series(values, dtype="category"),
    lambda values: pd.DataFrame({"y": values}),
    pl.Series,
    pa.array,
]
DENSE = [np.array, np.ndarray.tolist, pd.DataFrame, lambda m: m.astype(bool), lambda m: m.astype(np.float32)]
SPARSE = [sparse.csr_array, sparse.csc_matrix, sparse.lil_matrix]


def outcome(library, name, args, options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            value = getattr(library, name)(*args, **options)
        except ERRORS as error:
            return error, None
    kinds = [UndefinedMetricWarning if issubclass(w.category, UndefinedMetricWarning) else w.category for w in caught]
    return value, Counter(kinds)


def assert_same(ours, theirs):
    assert type(ours) is type(theirs), (ours, theirs)
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        assert_same(tuple(ours.values()), tuple(theirs.values()))
    elif isinstance(theirs, tuple):
        for own, other in zip(ours, theirs, strict=True):
            assert_same(own, other)
    elif isinstance(theirs, str | None):
        assert ours == theirs
    else:
        np.testing.assert_allclose(ours, theirs, rtol=1e-10, atol=1e-12, strict=True)


def agree(name, *args, **options):
    """Gives scikit-learn's result, or the error it raised."""
    theirs, their_warnings = outcome(sklearn.metrics, name, args, options)
    ours, our_warnings = outcome(offdiag.sklearn, name, args, options)
    if options.get("max_fpr") and str(theirs).startswith("At least 2 points"):
        # scikit-learn trips over its own NaN where the weights leave no negative row.
        assert np.isnan(ours).any()
    elif isinstance(theirs, Exception):
        for kind in ERRORS:
            assert isinstance(ours, kind) or not isinstance(theirs, kind), (ours, theirs)
    else:
        assert_same(ours, theirs)
        assert set(our_warnings) == set(their_warnings)
    return theirs


def rows_of(elements, rows):
    return st.lists(elements, min_size=rows, max_size=rows)


def weights_for(rows):
    def some(elements):
        return rows_of(elements, rows).filter(any)

    fractions = st.integers(1, 10**6).map(lambda x: x / 77_777)
    return st.one_of(
        st.none(),
        st.none(),
        some(st.integers(0, 3)),
        some(st.booleans()).map(np.array),
        some(st.just(0.0) | fractions).map(pd.Series),
        some(st.sampled_from([0.5, 1.0, 2.25])).map(lambda values: np.array(values, np.float32)),
    )


def optional(**strategies):
    """Each parameter is left at its default about half of the time."""
    return st.fixed_dictionaries({}, optional=strategies)


@st.composite
def marks(draw, rows, width, containers):
    matrix = np.array(draw(rows_of(rows_of(st.integers(0, 1), width), rows)))
    return draw(st.sampled_from(containers))(matrix)
