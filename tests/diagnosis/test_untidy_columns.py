"""Untidy columns give a segment whose words are true of its rows, and only real copies of the outputs are left out."""

from datetime import time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

import offdiag as od

ROWS = 3_000
RNG = np.random.default_rng(0)
TRUTH, WEAK, EVEN = RNG.integers(2, size=ROWS), RNG.random(ROWS) < 0.15, RNG.random(ROWS)
PRED = TRUTH ^ (RNG.random(ROWS) < np.where(WEAK, 0.5, 0.05))
THIRDS = np.arange(ROWS) % 3


def cells(weak, other):
    """A cell for each row, made from an even number between 0 and 1."""
    return [weak(x) if is_weak else other(x) for is_weak, x in zip(WEAK, EVEN.tolist(), strict=True)]


def prose(words, telling, between):
    rng = np.random.default_rng(1)
    return cells(
        lambda _: between.join([*rng.choice(words, 4), telling, *rng.choice(words, 4)]),
        lambda _: between.join([*rng.choice(words, 4), "".join(rng.choice(words, 2))[:2], *rng.choice(words, 4)]),
    )


DAYS = pd.Timestamp("2029-01-01") + pd.to_timedelta(np.arange(ROWS) % 300, "D")
LATE = DAYS + pd.to_timedelta(np.where(WEAK, 23, EVEN * 22), "h")
DURATIONS = cells(lambda x: timedelta(seconds=3600 + 99 * x), lambda x: timedelta(seconds=3599 * x))
COLUMNS = {
    "x = inf": np.where(WEAK, np.inf, EVEN),
    "x = -inf": np.where(WEAK, -np.inf, EVEN),
    "x >= 5": np.where(WEAK, np.where(EVEN < 0.1, np.inf, 5 + EVEN), 4.999 * EVEN),
    "x >= 1e+308": np.where(WEAK, 1.7e308, 1e308 * EVEN),
    "x = 1152921504606846977": np.where(WEAK, 2**60 + 1, 2**60 + 2 + THIRDS),
    "x = 00123": np.where(WEAK, "00123", np.array(["123", "456", "789"])[THIRDS]).tolist(),
    "x = 02139": cells(lambda _: "02139", lambda x: str(10_000 + 400 * int(30 * x))),
    "x = 1_2": np.where(WEAK, "1_2", "12").tolist(),
    "x is missing": cells(lambda x: ["NA", "null", None, "?"][int(4 * x)], lambda x: x),
    "x = timeout": cells(lambda _: "timeout", lambda x: x),
    "x >= 50,000": cells(lambda x: f"{50_000 + 9_000 * x:,.0f}", lambda x: f"{49_999 * x:,.0f}"),
    "x >= 50": cells(lambda x: f"${50 + 9 * x:.2f}", lambda x: f"${49.9 * x:.2f}"),
    "x >= 1:00:00": pd.Series(DURATIONS),
    "x >= 23:00:00": cells(lambda x: time(23, int(60 * x)), lambda x: time(int(23 * x), int(1380 * x) % 60)),
    "x >= 30:00": cells(lambda x: f"30:{int(60 * x):02}", lambda x: f"{int(30 * x)}:{int(1800 * x) % 60:02}"),
    "hour of x (UTC) >= 22": pd.Series(LATE.tz_localize("UTC").tz_convert("Asia/Shanghai")),
    "x = never": np.where(WEAK, "never", DAYS.strftime("%Y-%m-%d")),
    "x = 'a\\nb'": np.where(WEAK, "a\nb", "c"),
    "x = 'a and y = 1'": np.where(WEAK, "a and y = 1", "c"),
    f"x = '{'w' * 55}...'": np.where(WEAK, "w" * 5_000, "c"),
    "x holds 'नहीं'": prose(["यह", "फिल्म", "बहुत", "अच्छी", "है", "और", "मुझे", "पसंद"], "नहीं", " "),
    "x holds 'ない'": prose(list("あうえおかきくけこさしすせそ"), "ない", ""),
}


@pytest.mark.parametrize("text", COLUMNS, ids=ascii)
def test_the_words_are_true_of_the_rows(text):
    features = {"x": COLUMNS[text]}
    [segment] = od.diagnose(TRUTH, PRED, features=features).segments
    assert segment.text == text
    assert (segment.mask(features) == WEAK).all()


@pytest.mark.parametrize("text", ["x = inf", "x = 1152921504606846977", "x = 00123", "x >= 1:00:00"])
def test_a_file_gives_what_a_frame_gives(text, tmp_path):
    frame = pd.DataFrame({"y_true": TRUTH, "y_pred": PRED, "x": COLUMNS[text]})
    frame.to_csv(tmp_path / "rows.csv", index=False)
    for data in (tmp_path / "rows.csv", pl.from_pandas(frame), pa.table(frame)):
        [segment] = od.diagnose(data=data).segments
        assert (segment.text, segment.n) == (text, WEAK.sum())


def large(rows=200_000):
    """More distinct rows than the sample holds: the truth, a column of noise, and 30 rare rows."""
    rng = np.random.default_rng(0)
    return rng.integers(2, size=rows), rng.random(rows), np.arange(rows) % (rows // 30 + 1) == 7


@pytest.mark.parametrize(("common", "value"), [("web", "fax"), (0, 1)])
def test_a_value_too_rare_for_the_sample_is_searched(common, value):
    truth, noise, rare = large()
    features = {"x": np.where(rare, value, common), "noise": noise}
    [segment] = od.diagnose(truth, truth ^ (rare | (noise * 1e6 % 1 < 0.01)), features=features).segments
    assert (segment.text, segment.n) == (f"x = {value}", 30)


def test_a_range_is_not_called_one_number_if_it_holds_another():
    truth, noise, rare = large()
    steps = np.arange(len(truth)) % 8.0
    wrong = noise * 1e6 % 1 < np.where(steps == 3, 0.5, 0.05)
    steps[rare.argmax()] = 3.5
    [segment] = od.diagnose(truth, truth ^ wrong, features={"x": steps, "noise": noise}).segments
    assert segment.text == "3 <= x < 3.5"


def test_a_weakness_in_most_of_the_rows_is_found_only_if_stark():
    def found(elsewhere):
        wrong = np.where(WEAK, elsewhere, 0.6) > EVEN
        return [segment.text for segment in od.diagnose(TRUTH, TRUTH ^ wrong, features={"easy": WEAK}).segments]

    assert (found(0.02), found(0.4)) == (["easy = False"], [])


BREED = np.arange(ROWS) % 10


@pytest.mark.parametrize("errors", [0.05, 0.002])
def test_a_subclass_is_searched_unless_it_gives_the_loss_away(errors):
    truth, features = (BREED > 4) * 1, {"breed": BREED.astype(str).astype(object) + "th", "other": THIRDS}
    pred = truth ^ (np.where(BREED == 7, 10 * errors + 0.08, errors) > EVEN)
    assert od.diagnose(truth, pred, features=features).segments[0].text == "breed = 7th"
    on_precision = od.diagnose(truth, pred, features=features, metrics="precision")
    assert on_precision.search.left_out == {"breed": "restates the truth"}


def test_a_language_that_always_fails_is_no_copy_of_the_error():
    features = {"language": np.array(["de", "en", "fr"])[THIRDS]}
    [segment] = od.diagnose(TRUTH, TRUTH ^ (THIRDS == 2), features=features).segments
    assert segment.text == "language = fr"


def test_a_count_that_goes_with_the_truth_is_no_second_opinion():
    calls = np.random.default_rng(1).poisson(1 + 3 * TRUTH)
    assert od.diagnose(TRUTH, PRED, features={"calls": calls}).search.columns == ["calls"]


def test_remarks_on_the_error_and_rounded_scores_are_left_out():
    proba = np.where(PRED, 0.5 + EVEN / 2, 0.5 - EVEN / 2)
    features = {
        "remark": [f"Answer {at} is {'off' if wrong else 'fine'}" for at, wrong in enumerate(TRUTH != PRED)],
        "rounded": np.abs(proba - 0.5).round(1),
        "kept": WEAK,
    }
    left_out = od.diagnose(TRUTH, proba=proba, features=features).search.left_out
    assert left_out == {"remark": "restates the error", "rounded": "restates the scores"}


@pytest.mark.parametrize(
    "features",
    [
        [{"a": bool(x)} for x in WEAK],
        np.rec.fromarrays([WEAK, THIRDS], names="a,b"),
        np.c_[WEAK, THIRDS].tolist(),
    ],
    ids=["records", "structured", "rows"],
)
def test_other_tables(features):
    segment = od.diagnose(TRUTH, PRED, features=features).segments[0]
    assert (segment.mask(features) == WEAK).all()


@pytest.mark.parametrize(
    ("features", "cause"),
    [
        ({1: WEAK, "1": THIRDS}, "two columns named '1'"),
        (csr_array(np.c_[WEAK, THIRDS]), r"\.toarray"),
        (pl.LazyFrame({"a": WEAK}), r"\.collect"),
    ],
    ids=["alike", "sparse", "lazy"],
)
def test_tables_that_are_refused(features, cause):
    with pytest.raises(od.InputError, match=cause):
        od.diagnose(TRUTH, PRED, features=features)


def test_clusters_of_dropped_rows_change_nothing():
    cluster, dropped = np.arange(ROWS) // 10 * 2, (np.arange(ROWS) < 20) | (np.arange(ROWS) >= ROWS - 20)
    truth, kept = np.where(dropped, np.nan, TRUTH), ~dropped
    found = od.diagnose(truth, PRED, features={"weak": WEAK}, cluster=cluster, missing="drop").segments
    clean = od.diagnose(TRUTH[kept], PRED[kept], features={"weak": WEAK[kept]}, cluster=cluster[kept]).segments
    assert len(clean) == 1
    assert str(found) == str(clean)
