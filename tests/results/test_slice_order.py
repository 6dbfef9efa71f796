import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import offdiag as od
from tests.samples import close, numbers

ORDER = ["low", "mid", "high"]
AT = np.arange(120)
FRAME = pd.DataFrame(
    {
        "y_true": AT % 2,
        "y_pred": AT // 7 % 2,
        "p": (AT * 37 % 100 + 0.5) / 100,
        "site": np.array(["b", "a"])[AT // 5 % 2],
        "band": pd.Categorical.from_codes(2 - AT % 3, ORDER, ordered=True),
    }
)
POLARS = pl.from_pandas(FRAME.astype({"band": str})).cast({"band": pl.Enum(ORDER)})


def written(write, path):
    write(path)
    return path


ROUTES = {
    "pandas": lambda _: FRAME,
    "polars": lambda _: POLARS,
    "lazy": lambda _: POLARS.lazy(),
    "arrow": lambda _: pa.Table.from_pandas(FRAME),
    "duckdb": lambda _: duckdb.connect().from_df(FRAME),
    "dask": lambda _: dd.from_pandas(FRAME, npartitions=3),
    "pandas' parquet": lambda folder: written(FRAME.to_parquet, folder / "a.parquet"),
    "polars' parquet": lambda folder: written(POLARS.write_parquet, folder / "a.parquet"),
}


SCORES = {"labels": {}, "exact": {"proba": "p"}, "binned": {"proba": "p", "bins": 10}}


@pytest.mark.parametrize(("route", "form"), [(a, b) for a in ROUTES for b in SCORES if (a, b) != ("dask", "exact")])
def test_every_route_keeps_a_categoricals_order(route, form, tmp_path):
    data = ROUTES[route](tmp_path)
    slices = od.evaluate("y_true", "y_pred", data=data, by=["site", "band"], **SCORES[form]).slices
    assert list(slices) == [(site, band) for site in "ab" for band in ORDER]
    assert list(slices.by("band")) == ORDER


def test_an_arff_file_keeps_its_order(tmp_path):
    head = "@relation r\n@attribute y_true {a,b}\n@attribute y_pred {a,b}\n@attribute g {low,mid,high}\n@data\n"
    (tmp_path / "a.arff").write_text(head + "".join(f"a,b,{band}\nb,b,{band}\n" for band in sorted(ORDER)))
    assert list(od.evaluate(data=tmp_path / "a.arff", by="g").slices) == ORDER


def tally_of(band):
    tally = od.Tally(missing="drop")
    tally.update([None, *[1] * (len(band) - 1)], [1] * len(band), by=band)
    return tally


def test_the_order_survives_saving_and_merging(tmp_path):
    tally_of(pd.Categorical(["high", "high", "mid"], ORDER)).save(tmp_path / "a.tally")
    merged = tally_of(["low", "low", None, "extra"]) + od.Tally.load(tmp_path / "a.tally")
    assert list(merged.report().slices) == [*ORDER, "extra", None]


def test_orders_that_disagree_give_way_to_natural_order():
    one, other = (tally_of(pd.Categorical(ORDER * 2, order)) for order in (ORDER, ORDER[::-1]))
    assert list((one + other).report().slices) == list((other + one).report().slices) == sorted(ORDER)


@pytest.mark.parametrize("design", [{}, {"bins": 10}, {"cluster": AT // 4}], ids=["exact", "binned", "clusters"])
def test_one_column_is_as_if_it_alone_were_given(design):
    both, alone = (
        od.evaluate(FRAME.y_true, proba=FRAME.p, by=FRAME[by], **design).slices for by in (["site", "band"], ["band"])
    )
    for metric in ("f1", "roc_auc", "brier"):
        assert numbers(both.by("band")["mid"][metric]) == close(numbers(alone["mid"][metric]))
        assert numbers(both.by("band").gaps(metric)["mid"]) == close(numbers(alone.gaps(metric)["mid"]))
    assert list(both.by("band", "site"))[:2] == [("low", "a"), ("low", "b")]
    with pytest.raises(od.InputError, match="Did you mean 'band'"):
        both.by("bands")


def test_a_comparisons_slices_come_by_one_column_too():
    result = od.compare(FRAME.y_true, {"old": FRAME.y_true, "new": FRAME.y_pred}, by=FRAME[["site", "band"]])
    expected = (FRAME.y_true == FRAME.y_pred)[FRAME.site == "a"].mean() - 1
    assert result.slices.by("site")["a"]["new"]["accuracy"] == pytest.approx(expected)
    assert result["new"].slices.by("site")["a"]["accuracy"] == pytest.approx(expected)
