import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import offdiag as od
from tests.samples import assert_same, single_label

ROWS = single_label(rows=300, classes=5)


@given(st.lists(st.integers(0, 300), max_size=40), st.sampled_from([None, 50]))
def test_batches_equal_one_call(cuts, bins):
    truth, by, tally = (
        np.array(list("edcba"))[ROWS.truth],
        np.arange(300) // 100,
        od.Tally(labels=list("edcba"), bins=bins),
    )
    for part in np.split(np.arange(300), sorted(cuts)):
        tally.update(truth[part], proba=ROWS.proba[part], by=by[part], id=part)
    whole = od.evaluate(truth, proba=ROWS.proba, by=by, labels=list("edcba"), bins=bins)
    assert_same(pickle.loads(pickle.dumps(tally)).report().to_dict(), whole.to_dict())


def test_small_integer_batches_are_copied_and_all_counted():
    random, tally, expected, batch = (
        np.random.default_rng(0),
        od.Tally(),
        np.zeros((7, 7), int),
        np.empty((2, 999), np.int16),
    )
    for _ in range(100):
        batch[:] = random.integers(7, size=batch.shape)
        np.add.at(expected, tuple(batch), 1)
        tally.update(*batch)
    assert tally.report().confusion.to_numpy().tolist() == expected.tolist()


def test_tallies_merge_by_label():
    merged = od.Tally().update(["b", "c"], ["b", "b"]) + od.Tally() + od.Tally().update(["a"], ["c"])
    assert merged.report().confusion.cells() == [("a", "c", 1), ("b", "b", 1), ("c", "b", 1)]


@pytest.mark.parametrize(
    ("batch", "columns"),
    [
        ((np.array([0, 9]), np.array([0, 1])), {}),
        ((np.array([0, 1]), np.array([0])), {}),
        ((["a"], ["a"]), {}),
        (([0], [None]), {}),
        (([0], [0]), {"sample_weight": [2]}),
        (([0],), {"proba": [0.5]}),
        (([[0, 1]], [[1, 0]]), {}),
    ],
)
def test_a_refused_batch_changes_nothing(batch, columns):
    tally = od.Tally(labels=[0, 1]).update(np.array([0]), np.array([1])).update(np.array([1]), np.array([1]))
    with pytest.raises(od.InputError):
        tally.update(*batch, **columns)
    assert tally.report().confusion.cells() == [(0, 1, 1), (1, 1, 1)]


def test_a_repeated_id_is_refused_in_its_own_batch():
    tally = od.Tally()
    for at in range(40):
        tally.update([0], [0], id=[f"row {at}"])
    with pytest.raises(od.InputError, match="'row 3'"):
        tally.update([0, 0], [0, 0], id=["new", "row 3"])
    assert tally.update([0], [0], id=["new"]).n == 41


def test_conflicting_options_do_not_merge():
    with pytest.raises(od.InputError, match="ignore is"):
        od.Tally(ignore=0) + od.Tally()


def test_a_report_does_not_follow_later_updates():
    tally = od.Tally().update([0, 1], [0, 1])
    report = tally.report()
    tally.update([0], [1])
    assert (report["accuracy"].value, tally.n) == (1, 3)


def test_score_columns_are_not_guessed_from_one_batch():
    tally = od.Tally().update([1, 2], proba=np.full((2, 3), 1 / 3))
    with pytest.raises(od.InputError, match="labels="):
        tally.report()
    with pytest.raises(od.InputError, match="labels="):
        tally.update([3], proba=np.full((1, 3), 1 / 3))
    assert tally.update([0], proba=np.full((1, 3), 1 / 3)).report().labels == [0, 1, 2]


def test_the_negative_class_may_arrive_later():
    tally = od.Tally(positive="fraud").update(["fraud"], proba=[0.1]).update(["ok"], proba=[0.2])
    assert tally.report().confusion.cells() == [("fraud", "ok", 1), ("ok", "ok", 1)]


def test_a_million_classes():
    truth = np.arange(1_000_000)
    report = od.evaluate(truth, np.where(truth % 4, truth, 0))
    assert report["accuracy"].value == 0.750001
    assert len(str(report).splitlines()) < 45
    assert report.confusion.to_sparse().nnz == 1_000_000
    with pytest.raises(od.InputError, match=r"to_sparse\(\)"):
        report.confusion.to_numpy()


def peak_bytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize("scored", [False, True])
def test_a_long_stream_takes_bounded_memory(scored):
    def stream(batches):
        tally = od.Tally(bins=100 if scored else None)
        for _ in range(batches):
            tally.update(ROWS.truth, ROWS.pred, **({"proba": ROWS.proba} if scored else {}))

    stream(1)
    # Plain labels are held back and counted together, so even the short stream must outgrow that buffer.
    short = 150 if scored else 3000
    assert peak_bytes(lambda: stream(4 * short)) < 1.5 * peak_bytes(lambda: stream(short))


def test_masks_are_not_widened():
    mask = np.zeros((200, 200, 200), np.uint8)
    mask[0] = 3
    str(od.evaluate(mask[:1], mask[:1]))
    assert peak_bytes(lambda: str(od.evaluate(mask, mask))) < mask.size / 2


def test_counts_stay_exact():
    tally = od.Tally().update([0, 1], [0, 1], counts=[2**60, 1]).update([0], [0])
    report = tally.report()
    assert report.confusion.to_numpy()[0, 0] == report.support[0] == report.n - 1 == 2**60 + 1


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, list])
def test_from_confusion(form):
    matrix = [[3, 1, 0], [0, 2, 0], [0, 0, 0]]
    report = od.from_confusion(form(matrix), truth="columns", labels=["z", "y", "x"])
    assert (report.labels, report.confusion.top()) == (["z", "y", "x"], [("y", "z", 1)])


def test_from_a_crosstab():
    pd = pytest.importorskip("pandas")
    table = pd.crosstab(pd.Series(list("aabc")), pd.Series(list("abbb")))
    assert od.from_confusion(table, truth="rows")["recall", "a"].value == 0.5


@pytest.mark.parametrize(
    ("matrix", "message"),
    [([[0.9, 0.1], [0, 1]], "fractions"), ([[1, 2, 3], [1, 2, 3]], "square"), ([[1, -1], [0, 1]], "negative")],
)
def test_bad_matrices(matrix, message):
    with pytest.raises(od.InputError, match=message):
        od.from_confusion(matrix, truth="rows")


def test_lists_that_one_batch_takes_for_indicators_and_another_for_labels():
    unclear, labels = ([[0, 1]], [[1, 0]]), ([[0], [1, 2]], [[0], [2]])
    first, second = (od.Tally(task="multilabel").update(*batch) for batch in (unclear, labels))
    for mix in (lambda: first + second, lambda: first.update(*labels), lambda: second.update(*unclear)):
        with pytest.raises(od.InputError, match="labels as sets"):
            mix()
    assert first.update([[1, 1]], [[0, 0]]).n == 2


def test_notes_on_a_file_reach_the_report_of_a_merged_tally(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("site,y_true,y_pred,count\nx,0,0,50\ny,0,0,70\ny,1,0,2\n")
    note = od.evaluate(data=path).notes[0]
    assert "'count'" in note
    assert (od.Tally().update(data=path) + od.Tally().update(data=path)).report().notes.count(note) == 1
