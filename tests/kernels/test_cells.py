"""The kernels that count cells and images, held equal to their twins."""

import numpy as np
import pytest

from offdiag.kernels import twins

compiled = pytest.importorskip("offdiag.kernels._compiled")

LIMITS = (1e-60, 1e60, 1000)
WORDS = ["u1", "u2", "u4", "u8"]


def keyed_rows(rows, weighted, counted):
    random = np.random.default_rng(rows)
    # The values straddle the point where a word wraps around.
    keys = [(random.integers(-2, 2, rows).astype(word), np.iinfo(word).max - 1, 2) for word in WORDS]
    weights = random.choice([0.0, -0.0, 0.25, 3.0], rows) if weighted else None
    return keys, weights, random.integers(3, size=rows) if counted else None, LIMITS


def results(kernel, keys, weights, counts, limits):
    size = 256 if weights is None and counts is None else 512
    cells, tables = np.empty(len(keys[0][0]), np.int64), [np.zeros(size, np.int64), np.zeros(size, np.int64)]
    tables.append(np.zeros((size, 2)))
    fits = kernel.pack_cells(keys, weights, counts, limits, cells)
    assert kernel.count_cells(keys, weights, counts, limits, *tables) == fits
    return [array.tolist() for array in (cells, *tables)] if fits else None


@pytest.mark.parametrize("rows", [1, 127, 128, 1000])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("counted", [False, True])
def test_cells(rows, weighted, counted):
    given = keyed_rows(rows, weighted, counted)
    assert results(compiled, *given) == results(twins, *given) is not None


@pytest.mark.parametrize("kernel", [compiled, twins])
def test_a_value_out_of_range_is_refused(kernel):
    faults = [(at, 2) for at in range(4)] + [(5, -1), (5, 1001)]
    faults += [(4, bad) for bad in (np.nan, -np.nan, np.inf, -np.inf, -1, -5e-324, 5e-324, 0.99e-60, 1.01e60)]
    for at, value in [*faults, (4, 1e-60), (4, 1e60), (5, 1000)]:
        keys, *amounts, limits = keyed_rows(300, True, True)
        [*(key[0] for key in keys), *amounts][at][299] = value
        assert (results(kernel, keys, *amounts, limits) is None) == ((at, value) in faults)


def test_cells_check_their_sizes():
    keys, weights, counts, limits = keyed_rows(10, True, True)
    cells, table, sums = np.empty(10, np.int64), np.zeros(512, np.int64), np.zeros((512, 2))
    column = keys[0][0]
    for bad_keys in ([], keys * 9, [*keys, (column[:9], 0, 1)], [(column, 0, 63)], [(column, 0, -1)]):
        with pytest.raises(ValueError, match=r"keys|sizes|bits"):
            compiled.pack_cells(bad_keys, weights, counts, limits, cells)
    for given in (
        (weights[:9], counts, limits, cells),
        (weights, counts[:9], limits, cells),
        (None, None, limits, cells[:9]),
    ):
        with pytest.raises(ValueError, match="sizes"):
            compiled.pack_cells(keys, *given)
    for tables in ((table[1:], table, sums), (table, table[1:], sums), (table, table, sums[1:])):
        with pytest.raises(ValueError, match="sizes"):
            compiled.count_cells(keys, weights, counts, limits, *tables)


def images(kernel, truth, pred, sizes, room):
    cells, pixels, filled = np.empty(room, np.int32), np.empty(room, np.int64), np.zeros(len(sizes), np.int64)
    done = kernel.count_images(truth, pred, sizes, 3, 3, cells, pixels, filled)
    return done if done < 0 else [x.tolist() for x in (filled, cells[: filled.sum()], pixels[: filled.sum()])]


@pytest.mark.parametrize("word", WORDS)
@pytest.mark.parametrize("run", [1, 3, 50, 5000])
def test_images(word, run):
    random, sizes = np.random.default_rng(run), np.array([1, 63, 64, 65, 1024, 1025, 1089, 40_000])
    truth = random.integers(3, 11, sizes.sum()).repeat(random.integers(1, run + 1))[: sizes.sum()].astype(word)
    pred = np.roll(truth, 5)
    for room in (1, 100, 1000):
        assert images(compiled, truth, pred, sizes, room) == images(twins, truth, pred, sizes, room) != -1
    for pixel in (0, 700, 5000, -1):
        # Only the top bit differs, which a comparison of half words would miss.
        odd = pred.copy()
        odd[pixel] ^= 1 << (8 * odd.itemsize - 1)
        assert images(compiled, truth, odd, sizes, 1000) == images(twins, truth, odd, sizes, 1000) == -1


@pytest.mark.parametrize("sizes", [[5, 6], [0], [-1], [2**40]])
def test_images_stay_inside_the_pixels(sizes):
    with pytest.raises(ValueError, match="outside"):
        images(compiled, np.full(10, 3, np.uint8), np.full(10, 3, np.uint8), np.array(sizes), 100)
