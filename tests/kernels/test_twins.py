"""Each compiled kernel equals its NumPy twin, and refuses what would take it out of bounds."""

import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from offdiag.kernels import twins

compiled = pytest.importorskip("offdiag.kernels._compiled", reason="built without a compiler")
if os.environ.get("OFFDIAG_SANITIZE"):
    assert "sanitized" in compiled.__file__

WORDS = st.sampled_from([np.uint8, np.uint16, np.uint32, np.uint64])
REALS = st.sampled_from([np.float32, np.float64])
SCORES = st.sampled_from([-np.inf, -1.5, -0.0, 0.0, 0.25, 0.5, 1.0, 7.0, np.inf])


@st.composite
def label_pairs(draw):
    word, size = draw(WORDS), draw(st.integers(0, 60))
    top = int(np.iinfo(word).max)
    low = draw(st.sampled_from([0, 3, top - 2]))
    near = st.integers(0, 7).map(lambda offset: (low + offset) & top)
    values = draw(st.sampled_from([near, near | st.integers(0, top)]))
    return draw(arrays(word, size, elements=values)), draw(arrays(word, size, elements=values)), low


@given(label_pairs(), st.integers(2, 4))
def test_count_dense(pair, bits):
    ours, theirs = np.zeros((2, 4**bits), np.uint32)
    fits = compiled.count_dense(*pair, bits, ours)
    assert fits == twins.count_dense(*pair, bits, theirs)
    assert not fits or (ours == theirs).all()


@pytest.mark.parametrize("bits", [3, 8, 9, 11])
@pytest.mark.parametrize("word", [np.uint8, np.uint64])
def test_count_dense_past_one_run_of_rows_and_one_byte(bits, word):
    truth, pred = np.random.default_rng(0).integers(3, size=(2, 5001)).astype(word)
    ours, theirs = np.ones((2, 4**bits), np.uint32)
    assert compiled.count_dense(truth, pred, 0, bits, ours)
    assert twins.count_dense(truth, pred, 0, bits, theirs)
    assert (ours == theirs).all()
    pred[-1] = np.iinfo(word).max
    assert compiled.count_dense(truth, pred, 0, bits, ours) == (int(pred[-1]) < 2**bits)


@given(label_pairs(), st.integers(4, 12))
def test_split_errors(pair, size):
    diagonals, errors = np.zeros((2, size), np.uint32), np.zeros((2, len(pair[0])), np.int64)
    found = compiled.split_errors(*pair, diagonals[0], errors[0])
    assert found == twins.split_errors(*pair, diagonals[1], errors[1])
    assert found < 0 or ((diagonals[0] == diagonals[1]).all() and (errors[0, :found] == errors[1, :found]).all())


@given(st.integers(0, 9000), st.integers(1, 20), st.sampled_from([2, 256]), st.integers(0, 99))
def test_encode_fixed(rows, width, spread, seed):
    items = np.random.default_rng(seed).integers(spread, size=(rows, width), dtype=np.uint8)
    for ours, theirs in zip(compiled.encode_fixed(items), twins.encode_fixed(items), strict=True):
        assert ours.tolist() == theirs.tolist()


@given(st.lists(st.text(max_size=2) | st.integers(-3, 10**20) | st.none() | st.booleans()), st.sampled_from([1, -2]))
def test_encode_objects(items, stride):
    for column in (items[::stride], np.array(items, object)[::stride]):
        (ours, our_labels), (theirs, their_labels) = compiled.encode_objects(column), twins.encode_objects(column)
        assert (ours.tolist(), our_labels) == (theirs.tolist(), their_labels)


@given(
    st.lists(
        st.tuples(st.integers(0, 6), st.sampled_from(["i8", ">i8", "u8", "u1", "f8", "M8[s]"])), min_size=2, max_size=2
    ),
    st.sampled_from([1, -1, 2]),
    st.integers(-2, 8) | st.just(2**62),
    st.integers(0, 13),
)
def test_append_pairs(columns, stride, start, size):
    for (rows, kind), (other_rows, other_kind) in (columns, [(columns[0][0], "i8")] * 2):
        truth, pred = np.arange(rows).astype(kind)[::stride], (np.arange(other_rows) + 9).astype(other_kind)[::stride]
        ours, theirs = np.zeros(size, np.int64), np.zeros(size, np.int64)
        assert compiled.append_pairs(truth, pred, ours, start) == twins.append_pairs(truth, pred, theirs, start)
        assert ours.tolist() == theirs.tolist()


@given(st.lists(st.tuples(st.floats(), st.floats(0, 9))), st.floats(-1, 1))
def test_change_sums(rows, value):
    after, amounts = np.array(rows, float).reshape(-1, 2).T.copy()
    theirs = twins.change_sums(after, amounts, value, -1, 1)
    assert compiled.change_sums(after, amounts, value, -1, 1) == pytest.approx(theirs, abs=1e-9)


def test_texts_that_share_a_slot_of_the_cache_stay_apart():
    # More texts than slots, in each of Python's three widths. "ab" and the last have the same bytes.
    items = [f"{start}{at % 9000}" for at in range(20_000) for start in ("a", "\u732b", "\U0001f408")] + [
        "ab",
        "\u6261",
    ]
    (ours, our_labels), (theirs, their_labels) = compiled.encode_objects(items), twins.encode_objects(items)
    assert (ours.tolist(), our_labels) == (theirs.tolist(), their_labels)


@given(st.lists(st.tuples(SCORES, st.integers(0, 2))), REALS, SCORES)
def test_split_scores_and_placement_sums(rows, real, pivot):
    scores, hit = np.array([row[0] for row in rows], real), np.array([row[1] for row in rows], np.uint8)
    ours, theirs = np.zeros((2, len(rows)), f"u{scores.itemsize}")
    assert compiled.split_scores(scores, hit, pivot, ours) == twins.split_scores(scores, hit, pivot, theirs)
    assert ours.tolist() == theirs.tolist()
    ours.sort()
    assert compiled.placement_sums(ours, 3, 100) == twins.placement_sums(ours, 3, 100)


@given(st.lists(st.sets(SCORES), min_size=1, max_size=4), st.integers(0, 600), REALS, st.data())
def test_place(cuts, rows, real, data):
    scores = data.draw(arrays(real, (rows, len(cuts)), elements=SCORES))[::-1]
    flat = np.array([cut for own in cuts for cut in sorted(own)], real)
    offsets = np.cumsum([0, *map(len, cuts)])
    ours, theirs = np.full((2, len(cuts), rows), -1, np.int32)
    compiled.place(scores, flat, offsets, ours)
    twins.place(scores, flat, offsets, theirs)
    assert (ours == theirs).all()


@given(st.lists(st.integers(0, 5), max_size=50))
def test_slot_sums(slots):
    slots, results = np.array(slots, np.int32), []
    for kernel in (compiled, twins):
        totals, out = np.ones(6), np.ones(len(slots))
        kernel.add_by_slot(slots, np.arange(len(slots), dtype=float), totals)
        kernel.add_from_slot(slots, totals, out)
        results.append((totals.tolist(), out.tolist()))
    assert results[0] == results[1]


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 2), st.integers(0, 1)), max_size=50))
def test_count_levels(rows):
    columns = np.array(rows, np.uint8).reshape(-1, 3).T.copy()
    for kernel in (compiled, twins):
        table = np.zeros((2, 3, 5), np.int64)
        kernel.count_levels(*columns, table)
        assert all(count == rows.count(cell[::-1]) for cell, count in np.ndenumerate(table))


def test_unsorted_and_nan_scores_stay_in_bounds():
    odd, slots = np.array([np.nan, 3, -1, np.nan, 2]), np.empty((1, 5), np.int32)
    compiled.place(odd[:, None], odd, np.array([0, 5]), slots)
    assert slots.min() >= 0
    assert slots.max() <= 10
    assert compiled.split_scores(odd, np.ones(5, np.uint8), 2.5, np.empty(5, np.uint64)) == (2, 2)


THREE, TWO = np.zeros(3, np.uint8), np.zeros(2, np.uint8)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("count_dense", (THREE, TWO, 0, 1, np.zeros(4, np.uint32))),
        ("count_dense", (THREE, THREE, 0, 2, np.zeros(4, np.uint32))),
        ("count_dense", (THREE, THREE, 0, 32, np.zeros(1, np.uint32))),
        ("split_errors", (THREE, THREE, 0, np.zeros(4, np.uint32), np.zeros(2, np.int64))),
        ("encode_fixed", (np.zeros((3, 0), np.uint8),)),
        ("encode_objects", (np.zeros(3),)),
        ("split_scores", (np.zeros(3), THREE, 0, np.zeros(2, np.uint64))),
        ("split_scores", (np.zeros(3), THREE, 0, np.zeros(3, np.uint32))),
        ("place", (np.zeros((3, 1)), np.zeros(2), np.array([0, 3]), np.zeros((1, 3), np.int32))),
        ("place", (np.zeros((3, 1)), np.zeros(2), np.array([-1, 1]), np.zeros((1, 3), np.int32))),
        ("place", (np.zeros((3, 1)), np.zeros(2), np.array([0, 1]), np.zeros((1, 2), np.int32))),
        ("change_sums", (np.zeros(3), np.zeros(2), 0, 0, 1)),
        ("add_by_slot", (np.array([-1], np.int32), np.zeros(1), np.zeros(2))),
        ("count_levels", (THREE, THREE, THREE + 2, np.zeros((2, 9, 9), np.int64))),
        ("count_levels", (THREE, THREE[:2], THREE, np.zeros((9, 9, 9), np.int64))),
        ("add_from_slot", (np.array([2], np.int32), np.zeros(2), np.zeros(1))),
    ],
)
def test_bad_sizes_and_indexes_are_refused(name, arguments):
    with pytest.raises(ValueError, match=r"sizes|offsets|items|object array"):
        getattr(compiled, name)(*arguments)


def test_a_label_that_empties_its_list_is_caught():
    class Meddler:
        def __hash__(self):
            items.clear()
            return 0

    items = [Meddler(), *range(1000)]
    with pytest.raises(RuntimeError, match="changed size"):
        compiled.encode_objects(items)
