"""Cutting `by` into periods and bins, against pandas' own binning."""

import pickle
from datetime import date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.dummy import DummyClassifier

import offdiag as od

ROWS = 600
RANDOM = np.random.default_rng(0)
TIMES = pd.Series(pd.Timestamp("2023-11-20") + pd.to_timedelta(RANDOM.integers(430 * 86_400, size=ROWS), "s"))
TRUTH, PRED = RANDOM.integers(2, size=(2, ROWS))
KEYS = {
    "hour": ("h", "%Y-%m-%d %H:00"),
    "day": ("D", "%Y-%m-%d"),
    "week": ("W-SUN", "%Y-%m-%d"),
    "month": ("M", "%Y-%m"),
    "year": ("Y", "%Y"),
}


def sizes(by, by_bins, **options):
    ones = np.arange(len(by)) % 2
    return {key: part.n for key, part in od.evaluate(ones, ones, by=by, by_bins=by_bins, **options).slices.items()}


def by_pandas(times, period):
    frequency, form = KEYS[period]
    return times.dt.to_period(frequency).dt.start_time.dt.strftime(form).value_counts().sort_index().to_dict()


@pytest.mark.parametrize("period", KEYS)
@pytest.mark.parametrize("times", [TIMES, TIMES - pd.Timedelta(days=19_900)], ids=["recent", "around 1970"])
def test_periods_are_pandas_periods_in_the_order_of_time(times, period):
    assert list(sizes(times, period).items()) == list(by_pandas(times, period).items())


def test_quarters_and_the_rows_within_them():
    slices = od.evaluate(TRUTH, PRED, by=TIMES, by_bins="quarter").slices
    expected = pd.Series(TRUTH == PRED).groupby(TIMES.dt.to_period("Q")).mean()
    assert list(slices) == [str(quarter).replace("Q", "-Q") for quarter in expected.index]
    assert [part["accuracy"].value for part in slices.values()] == pytest.approx(expected.tolist())


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%d.%m.%Y, %H:%M",
        "%d %b %Y %H:%M",
        "%B %d, %Y at %I:%M %p",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%d/%b/%Y:%H:%M:%S +0000",
        "%Y年%m月%d日 %H時%M分",
        "%Y%m%dT%H%M%SZ",
        "%Y%m%d%H%M%S",
        "%Y-%m-%dT%H",
        "%d %b %Y %I %p",
        "%b %d, %Y, %I:%M\u202f%p",
        "%Y-%m-%d\xa0%H:%M",
        "%a %b %d %H:%M:%S %Y",
        "%a %b %d %H:%M:%S +0000 %Y",
        "%Y-%m-%d %H:%M:%S +0000 UTC",
        "%Y-%m-%dT%H:%M:%S+00:00[Africa/Abidjan]",
        "%a %b %d %Y %H:%M:%S GMT+0000 (Coordinated Universal Time)",
        "%G-W%V-%uT%H:%M",
    ],
)
def test_dates_as_people_write_them(form):
    assert sizes(TIMES.dt.strftime(form), "hour") == by_pandas(TIMES, "hour")


SECONDS = TIMES.to_numpy("M8[s]").astype(np.int64)
ZONED = TIMES.dt.tz_localize("UTC").dt.tz_convert("America/St_Johns")
HOLDERS = {
    "numpy": TIMES.to_numpy(),
    "datetimes": [time.to_pydatetime() for time in TIMES],
    "dates": [time.date() for time in TIMES],
    "unpadded": [f"{time.day}/{time.month}/{time.year}" for time in TIMES],
    "categorical": TIMES.astype(str).astype("category"),
    "pandas zoned": ZONED,
    "text zoned": ZONED.astype(str),
    "polars": pl.from_pandas(TIMES),
    "polars dates": pl.from_pandas(TIMES).dt.date(),
    "polars zoned": pl.from_pandas(ZONED),
    "arrow zoned": pa.array(ZONED),
    "arrow dates": pa.array(TIMES.dt.date),
    "seconds": SECONDS,
    "seconds as text": SECONDS.astype(str),
    "milliseconds": SECONDS * 1000.0,
    "nanoseconds": SECONDS * 10**9,
    "digits": TIMES.dt.strftime("%Y%m%d").astype(int),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_whatever_holds_the_times(holder):
    assert sizes(HOLDERS[holder], "day") == by_pandas(TIMES, "day")


def test_a_time_with_a_zone_is_taken_in_utc():
    late = datetime(2024, 3, 3, 23, 30, tzinfo=timezone(timedelta(hours=-5)))
    assert sizes([late, late.replace(tzinfo=None)], "week") == {"2024-02-26": 1, "2024-03-04": 1}


@pytest.mark.parametrize("blank", [None, "", "NA", np.nan, pd.NaT, pd.NA])
def test_missing_dates_are_the_last_slice(blank):
    assert list(sizes([blank, "2024-03-05", date(2024, 3, 6)], "month").items()) == [("2024-03", 2), (None, 1)]


def test_a_day_and_month_that_could_be_swapped_are_judged_on_all_rows():
    unclear = ["01/02/2024"] * 40_000
    with pytest.raises(od.InputError, match=r"'01/02/2024'.*date_order='dmy' if the day is first, or date_order='mdy'"):
        sizes(unclear, "month")
    assert sizes(unclear, "month", date_order="dmy") == {"2024-02": 40_000}
    assert sizes(unclear, "month", date_order="mdy") == {"2024-01": 40_000}
    assert sizes([*unclear, "13/02/2024"], "month") == {"2024-02": 40_001}
    assert sizes(["01/01/2024", "02/02/2024"], "month") == {"2024-01": 1, "2024-02": 1}
    with pytest.raises(od.InputError, match="'13/02/2024' and '02/14/2024'"):
        sizes(["13/02/2024", *unclear, "02/14/2024"], "month")


@pytest.mark.parametrize("other", ["31.03.2024", "31-03-2024 10:00", "2024-03-31", "05-Mar-24"])
def test_dates_spelt_otherwise_do_not_show_the_order(other):
    with pytest.raises(od.InputError, match=r"'03/04/2024'.*date_order='dmy'.*date_order='mdy'"):
        sizes([other, "03/04/2024"], "month")
    assert sizes([other, "03/04/2024"], "month", date_order="dmy") == {"2024-03": 1, "2024-04": 1}


@pytest.mark.parametrize("value", ["12 Mar 14:05", "12 Mar 14:05:09"])
def test_an_hour_is_not_taken_for_a_missing_year(value):
    with pytest.raises(od.InputError, match=r"which is no date\. Write"):
        sizes([value] * 2, "day", date_order="dmy")
    assert sizes(["12MAR14:14:05:09"] * 2, "hour", date_order="dmy") == {"2014-03-12 14:00": 2}


def test_a_named_month_fits_among_dates_with_the_month_first():
    assert sizes(["05-Mar-24", "04/13/2024"], "day", date_order="mdy") == {"2024-03-05": 1, "2024-04-13": 1}


def test_dates_that_a_spreadsheet_half_converted_are_refused():
    cells = [datetime(x.year, x.day, x.month) if x.day <= 12 else f"{x:%d/%m/%Y}" for x in TIMES]
    with pytest.raises(od.InputError, match="A spreadsheet does that"):
        sizes(cells, "month")
    assert sum(sizes(cells, "month", date_order="dmy").values()) == ROWS
    two_sources = [x if at % 2 else f"{x:%d/%m/%Y}" for at, x in enumerate(TIMES)]
    assert sizes(two_sources, "month") == by_pandas(TIMES, "month")


def test_iso_weeks_over_many_year_ends():
    days = pd.Series(pd.date_range("1958-01-01", "2028-01-09", freq="5D"))
    days = days[days.dt.month.isin([12, 1])]
    assert sizes(days.dt.strftime("%G-W%V"), "week") == by_pandas(days, "week")
    assert sizes(days.dt.strftime("%Y%m%d").astype(int), "week") == by_pandas(days, "week")
    with pytest.raises(od.InputError, match="'2024-W53', which is no date"):
        sizes(["2020-W53", "2024-W53"], "week")


@pytest.mark.parametrize(
    ("value", "period", "key"),
    [
        ("2025-W01", "week", "2024-12-30"),
        ("03/2024", "month", "2024-03"),
        (np.datetime64("2024-03"), "month", "2024-03"),
        ("2024Q4", "quarter", "2024-Q4"),
        ("Q2 2024", "quarter", "2024-Q2"),
        (2024, "year", "2024"),
    ],
)
def test_a_whole_period_is_not_put_into_a_shorter_one(value, period, key):
    assert sizes(np.array([value] * 2), period) == {key: 2}
    with pytest.raises(od.InputError, match=f"a whole {period}. Pass by_bins='{period}'"):
        sizes(np.array([value] * 2), "day")


def test_dates_rounded_to_single_precision_are_refused():
    with pytest.raises(od.InputError, match="single precision"):
        sizes(np.array([20240305, 20240307], np.float32), "day")


def test_a_year_of_two_digits_could_come_first():
    with pytest.raises(od.InputError, match="date_order='ymd' if the year is first, or date_order='dmy'"):
        sizes(["25/03/24", "26-Mar-24"], "day")
    assert sizes(["25/03/24", "26-Mar-24"], "day", date_order="dmy") == {"2024-03-25": 1, "2024-03-26": 1}


@pytest.mark.parametrize(
    "value",
    ["soon", "2024-02-30", "2024-03-01 25:00", "2024-03-01 10:00 EST", 45_321, 2024013112, "2024-03", "٢٠٢٤-01-01"],
)
def test_a_value_that_is_no_date_is_named(value):
    with pytest.raises(od.InputError, match=f"holds '?{value}"):
        sizes(["2024-03-05", value], "week")


def test_whole_months_fit_into_months():
    assert sizes(["2024-03", "Mar 2024", "2024年4月"], "month") == {"2024-03": 2, "2024-04": 1}


def test_edges_are_pandas_bins_that_hold_their_lower_edge():
    ages = RANDOM.integers(0, 120, ROWS)
    expected = pd.cut(pd.Series(ages), [-np.inf, 5, 18, 100, np.inf], right=False).value_counts(sort=False)
    assert sizes(ages, [5, 18, 100]) == dict(zip(["< 5", "5 to < 18", "18 to < 100", ">= 100"], expected, strict=True))
    assert sizes(np.array([0.7, 0.6], np.float32), [0.7]) == {"< 0.7": 1, ">= 0.7": 1}
    assert sizes(["0,7", "0,65"], [0.7]) == {"< 0.7": 1, ">= 0.7": 1}


@pytest.mark.parametrize("edge", ["2024-06-01", date(2024, 6, 1), pd.Timestamp("2024-06-01"), np.datetime64("2024-06")])
def test_edges_of_time(edge):
    early = int((TIMES < "2024-06-01").sum())
    assert sizes(TIMES, [edge]) == {"< 2024-06-01": early, ">= 2024-06-01": ROWS - early}


@pytest.mark.parametrize("most", [1 << 16, 40])
@pytest.mark.parametrize(
    "values", [RANDOM.normal(size=ROWS), RANDOM.lognormal(0, 9, ROWS), RANDOM.poisson(9, ROWS), TIMES]
)
def test_quantiles_are_those_of_pandas(monkeypatch, values, most):
    monkeypatch.setattr("offdiag.read.quantiles.MOST_RANGES", most)
    assert sorted(sizes(values, 7).values()) == sorted(pd.qcut(pd.Series(values), 7).value_counts())


def test_quantiles_count_repeated_rows_and_keep_equal_values_together():
    assert sizes([1, 2, 3, 4], 2, counts=[5, 1, 1, 1]) == sizes([1] * 5 + [2, 3, 4], 2) == {"< 2": 5, ">= 2": 3}
    assert sizes([7, 7], 4) == {">= 7": 2}


def test_iterators_are_read_once():
    slices = od.evaluate([0, 1], [0, 1], by=iter([1, 2]), counts=iter([3, 3]), by_bins=2).slices
    assert [part.n for part in slices.values()] == [3, 3]


def test_different_rows_must_be_cut_alike():
    last, this = ({"y_true": [0, 1] * 2, "y_pred": [0, 1] * 2, "age": ages} for ages in ([1, 2, 3, 4], [2, 4, 6, 8]))
    with pytest.raises(od.InputError, match="cut 'age' differently"):
        od.compare_unpaired({"last": last, "this": this}, by="age", by_bins=2)
    result = od.compare_unpaired({"last": last, "this": this}, by="age", by_bins=[3])
    assert {key: part.n for key, part in result.reports["this"].slices.items()} == {"< 3": 1, ">= 3": 3}


def test_several_columns_take_a_mapping():
    by = {"site": ["a", "b"], "when": ["2024-03-05", "2024-04-05"]}
    assert sizes(by, {"when": "month"}) == {("a", "2024-03"): 1, ("b", "2024-04"): 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by_bins": "week"}, "Give the column as by="),
        ({"by": [1, 2], "by_bins": "fortnight"}, "Give a period"),
        ({"by": [1, 2], "by_bins": 1}, "quantiles from 2"),
        ({"by": [1, 2], "by_bins": [3, 2]}, "must rise"),
        ({"by": [1, 2], "by_bins": [3, "2024-01-01"]}, "all be numbers"),
        ({"by": ["1", "x"], "by_bins": [3]}, "holds 'x'"),
        ({"by": ["1", "x"], "by_bins": 2}, "holds 'x'"),
        ({"by": ["1", "2024-01-01"], "by_bins": 2}, "mixes numbers"),
        ({"by": {"a": [1, 2], "b": [1, 2]}, "by_bins": 2}, "must say which"),
        ({"by": {"a": [1, 2]}, "by_bins": {"b": 2}}, "names 'b'"),
        ({"by": [1, 2], "date_order": "dmy"}, "Pass both"),
        ({"by": [1, 2], "by_bins": 2, "date_order": "dmy"}, "only numbers"),
        ({"by": ["01/13/2024"] * 2, "by_bins": "day", "date_order": "dmy"}, "no date if the day is first"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(od.InputError, match=message):
        od.evaluate(np.array([0, 1]), np.array([0, 1]), **options)


@pytest.mark.parametrize("by_bins", ["week", ["2024-02-01", "2024-06-01"], {"slice": "month"}])
def test_tallies_merge_and_are_saved(tmp_path, by_bins):
    first, second = (od.Tally(by_bins=by_bins).update(TRUTH[x::2], PRED[x::2], by=TIMES[x::2]) for x in (0, 1))
    first.save(tmp_path / "first.tally")
    merged = od.Tally.load(tmp_path / "first.tally") + pickle.loads(pickle.dumps(second))
    assert merged.report().to_dict() == od.evaluate(TRUTH, PRED, by=TIMES, by_bins=by_bins).to_dict()
    with pytest.raises(od.InputError, match="by_bins is"):
        first + od.Tally(by_bins="day")


def test_a_tally_guesses_nothing_from_one_batch():
    with pytest.raises(od.InputError, match="Quantiles depend on all the rows"):
        od.Tally(by_bins=4)
    with pytest.raises(od.InputError, match="date_order='dmy'"):
        od.Tally(by_bins="month").update([1], [1], by=["13/02/2024"])
    assert list(od.Tally(by_bins="month", date_order="dmy").update([1], [1], by=["01/02/2024"]).report().slices) == [
        "2024-02"
    ]


def test_the_other_calls_cut_alike():
    options, expected = {"by": TIMES, "by_bins": "month"}, list(by_pandas(TIMES, "month"))
    scores = np.linspace(0, 1, ROWS)
    assert list(od.compare(TRUTH, {"old": PRED, "new": TRUTH}, **options).slices) == expected
    assert list(od.diagnose(TRUTH, PRED, **options).report.slices) == expected
    assert list(od.choose_threshold(TRUTH, proba=scores, **options).report.slices) == expected
    assert list(od.Evaluator(by_bins="month").evaluate(TRUTH, PRED, by=TIMES).slices) == expected
    assert list(od.cross_validate(DummyClassifier(), scores[:, None], TRUTH, **options).slices) == expected
    with pytest.raises(od.InputError, match="Give the column as by="):
        od.cross_validate(DummyClassifier(), scores[:, None], TRUTH, by_bins=2)
