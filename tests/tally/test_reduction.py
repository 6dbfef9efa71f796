"""A long batch is reduced to its distinct rows first. That must change no count and no message."""

import tracemalloc
from collections import defaultdict

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import offdiag as od
from offdiag.inputs.batch import Batch, Outputs
from offdiag.inputs.options import Options
from offdiag.tally import cells, counting, reduction
from offdiag.tally.cells import count_cells
from offdiag.tally.images import cells_by_image
from offdiag.tally.reduction import distinct_rows

ROWS = 6000
NAMES = np.array(["dog", "cat", "ant", "bee"], object)


def drawn(seed, high, rows=ROWS):
    return np.random.default_rng(seed).integers(high, size=rows)


def with_value(column, row, value):
    column = column.copy()
    column[row] = value
    return column


TRUTH = drawn(0, 4)
PRED, OTHER = (np.where(drawn(seed, 3), TRUTH, drawn(seed + 1, 4)) for seed in (1, 3))
WEIGHTS, COUNTS, SLICES = drawn(5, 9) / 4, drawn(6, 4), drawn(7, 3)
GAPPY = with_value(NAMES[PRED], slice(5, None, 17), None)

CALLS = {
    "weights": {"sample_weight": WEIGHTS},
    "narrow weights": {"sample_weight": WEIGHTS.astype(np.float32), "by": SLICES > 0},
    "counts": {"counts": COUNTS.astype(float)},
    "everything": {"sample_weight": WEIGHTS, "counts": COUNTS, "by": SLICES - 1, "cluster": drawn(8, 50)},
    "two slices": {"by": {"a": SLICES.astype(np.int8), "b": pl.Series(NAMES[OTHER].tolist())}},
    "hashed clusters": {"cluster": drawn(9, 2**62, 300)[drawn(10, 300)], "sample_weight": WEIGHTS.tolist()},
    "scattered clusters": {"cluster": drawn(11, 2**20)},
    "a rare slice": {"by": with_value(SLICES, 1, -700)},
    "ignored": {"y_true": with_value(TRUTH, slice(3, None, 11), -100), "ignore": -100, "sample_weight": WEIGHTS},
    "labels": {"labels": [3, 2, 1, 0, 9], "by": SLICES[::-1]},
    "a weightless class": {"y_true": with_value(TRUTH, 1, 4), "sample_weight": with_value(WEIGHTS, 1, -0.0)},
    "an uncounted class": {"y_true": with_value(TRUTH, 1, 4), "counts": with_value(COUNTS, 1, 0)},
    "categories": {"by": pd.Series(pd.Categorical(GAPPY, ["dog", "unused", "cat", "bee", "ant"]))},
    "dictionary": {"by": pa.array(GAPPY.tolist()).dictionary_encode()},
    "missing": {"y_true": NAMES[TRUTH].tolist(), "y_pred": GAPPY.tolist(), "missing": "wrong"},
    "dropped": {"y_true": NAMES[TRUTH], "y_pred": GAPPY, "missing": "drop", "counts": COUNTS},
    "two spellings": {
        "y_pred": [str(x) for x in PRED],
        "y_true": [(str(x), b"%d" % x)[y] for x, y in zip(TRUTH, PRED % 2, strict=True)],
    },
    "bins": {"by": WEIGHTS, "by_bins": [0.5, 1.5]},
    "judge": {"y_true": np.where(SLICES == 0, TRUTH, np.nan), "judge": OTHER},
}


@pytest.fixture(autouse=True)
def short_batches_are_reduced(monkeypatch):
    monkeypatch.setattr(reduction, "WORTH_REDUCING", ROWS)


def evaluated(call):
    return od.evaluate(**{"y_true": TRUTH, "y_pred": PRED, **call})


def row_by_row(monkeypatch):
    monkeypatch.setattr(counting, "distinct_rows", lambda *_, **__: None)


@pytest.mark.parametrize("name", CALLS)
def test_a_reduced_batch_gives_the_same_report(name, monkeypatch):
    lengths, read = [], counting.read_rows

    def spy(batch, *rest, **named):
        lengths.append(batch.truth.shape[0])
        return read(batch, *rest, **named)

    with monkeypatch.context() as patch:
        patch.setattr(counting, "read_rows", spy)
        ours = evaluated(CALLS[name])
    assert max(lengths) < ROWS
    row_by_row(monkeypatch)
    # The weights are quarters, so their sums are exact in any order.
    assert ours.to_dict() == evaluated(CALLS[name]).to_dict()


@pytest.mark.parametrize("models", [2, 3])
def test_a_reduced_batch_gives_the_same_comparison(models, monkeypatch):
    predictions = dict(zip("abc"[:models], (PRED, OTHER, drawn(12, 4)), strict=False))
    ours = od.compare(TRUTH, predictions, sample_weight=WEIGHTS, by=SLICES).to_dict()
    row_by_row(monkeypatch)
    assert ours == od.compare(TRUTH, predictions, sample_weight=WEIGHTS, by=SLICES).to_dict()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        *(({"sample_weight": with_value(WEIGHTS, 4321, bad)}, "row 4321") for bad in (np.nan, -1, np.inf, -5e-324)),
        *(({"sample_weight": with_value(WEIGHTS, 4321, bad)}, "Rescale") for bad in (1e61, 1e-61)),
        *(({"counts": with_value(COUNTS / 1, 4321, bad)}, "row 4321") for bad in (0.5, -1, np.nan, np.inf)),
        ({"counts": np.full(ROWS, 2**61)}, "add up to"),
        ({"counts": np.full(ROWS, 2**64 - 1, np.uint64)}, "add up to"),
        ({"sample_weight": WEIGHTS[1:]}, "5,999 values"),
        ({"by": SLICES[1:]}, "5,999"),
        ({"cluster": with_value(SLICES / 1, 4321, np.nan)}, "row 4321"),
        ({"y_true": NAMES[TRUTH], "y_pred": GAPPY}, "row 5, counting from 0, and in 352 more"),
        ({"labels": [0, 1, 2], "by": SLICES}, "does not list"),
        ({"y_pred": pd.Series(PRED), "by": pd.Series(SLICES)[::-1]}, "different order"),
    ],
)
def test_a_fault_keeps_its_message_and_its_row(call, words):
    with pytest.raises(od.InputError, match=words):
        evaluated(call)


def test_weights_whose_sum_passes_the_limit_for_one_are_counted():
    assert evaluated({"sample_weight": np.full(ROWS, 1e60)})["accuracy"].value == pytest.approx(np.mean(TRUTH == PRED))


def test_a_column_that_can_be_read_only_once_is_left_alone():
    batch = Batch(TRUTH, {"model": Outputs(PRED)}, by=iter(SLICES))
    assert distinct_rows(batch, Options(), streaming=False) is None
    assert list(batch.by) == list(SLICES)


@pytest.mark.parametrize("spread", [1, 1000])
def test_cells_equal_a_plain_loop(spread, monkeypatch):
    monkeypatch.setattr(cells, "BLOCK", 100)
    monkeypatch.setattr(cells, "ENTRIES_A_MERGE", 200)
    monkeypatch.setattr(cells, "ROWS_FOR_A_PART", 700)
    columns = [(TRUTH - 2).astype(">i2"), PRED > 1, (drawn(13, 4) * spread).astype(np.uint64) + 2**63]
    columns.append(drawn(14, 2 * spread).astype(np.int32))
    expected = defaultdict(lambda: np.zeros(3))
    for *key, weight, count in zip(*(column.tolist() for column in columns), WEIGHTS, COUNTS, strict=True):
        expected[*key, weight * count == 0] += count, count * weight, count * weight**2
    table = count_cells(columns, WEIGHTS, COUNTS)
    keys = zip(*(key.tolist() for key in table.keys.values()), table.mass == 0, strict=True)
    assert list(keys) == sorted(expected)
    assert np.array_equal(np.c_[table.count, table.mass, table.square], [expected[key] for key in sorted(expected)])


@pytest.mark.parametrize("slices", [20, 2**22])
def test_sums_of_weights_do_not_depend_on_threads(slices, monkeypatch):
    rows, sums = 1_100_000, []
    columns, weights = [drawn(0, 2, rows), drawn(1, 20, rows) * (slices // 20)], np.random.default_rng(2).random(rows)
    for threads in ("1", "3"):
        monkeypatch.setenv("OFFDIAG_THREADS", threads)
        sums.append(count_cells(columns, weights, None).mass)
    assert np.array_equal(*sums)


def test_no_temporary_is_as_long_as_the_rows(monkeypatch):
    monkeypatch.setattr(cells, "BLOCK", 2000)
    truth, pred, weights = (np.tile(column, 100) for column in (TRUTH, PRED, WEIGHTS.astype(np.float32)))
    by = pd.Categorical.from_codes(np.tile(SLICES, 100), ["c", "b", "a"])
    batch = Batch(truth, {"model": Outputs(pred)}, weights, by=by)
    tracemalloc.start()
    state = counting.count(batch, Options(), streaming=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert state.n == np.count_nonzero(weights)
    assert peak < len(truth) / 2


@pytest.mark.parametrize("kinds", [("u1", "u1"), ("i8", "i8"), ("u1", "i8"), ("i2", ">i4")])
@pytest.mark.parametrize("rare", [3, 255, -100, 30_000])
def test_each_images_cells_equal_a_plain_count(kinds, rare, monkeypatch):
    monkeypatch.setattr("offdiag.tally.images.CELLS_A_CALL", 10)
    sizes = np.array([9000, 1, 64, 65, 12_000, 4870])
    truth = np.concatenate([drawn(0, 5, 400).repeat(50), drawn(1, 5)])
    truth, pred = truth.astype(kinds[0]), with_value(np.roll(truth, 7), 1, rare).astype(kinds[1])
    expected, pixels = np.unique(np.c_[np.arange(len(sizes)).repeat(sizes), truth, pred], axis=0, return_counts=True)
    found = np.column_stack(cells_by_image([truth, pred], sizes))
    assert sorted(found.tolist()) == np.c_[expected, pixels].tolist()


@pytest.mark.parametrize("step", [1, 2**40])
@pytest.mark.parametrize("images", [1, 6])
def test_the_masks_of_several_models_are_counted_together(step, images):
    sides, sizes = [side * step for side in (TRUTH, PRED, OTHER)], np.full(images, ROWS // images)
    expected, pixels = np.unique(np.column_stack([np.arange(images).repeat(sizes), *sides]), axis=0, return_counts=True)
    assert np.array_equal(np.column_stack(cells_by_image(sides, sizes)), np.c_[expected, pixels])


@pytest.mark.parametrize("classes", [[0, 1, 2, 3], [0, 1, 3, 4], [-1, 0, 1, 2], [1, 2, 3, 4]])
@pytest.mark.parametrize("stray", [None, -2, 2, 5])
def test_plain_integers_keep_their_classes(classes, stray):
    truth, pred = np.array(classes)[TRUTH], np.array(classes)[PRED]
    pred = pred if stray is None else with_value(pred, 1, stray)
    state = counting.count(Batch(truth, {"model": Outputs(pred)}), Options(), streaming=False)
    table, labels = state.table("cells", 0), state.vocab["class"]
    pairs, rows = np.unique(np.c_[truth, pred], axis=0, return_counts=True)
    assert np.array_equal(labels, np.unique(pairs))
    assert np.array_equal(np.c_[*(labels[key] for key in table.keys.values()), table.count], np.c_[pairs, rows])
