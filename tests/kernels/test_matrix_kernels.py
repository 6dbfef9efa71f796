"""The kernels over a matrix's cells equal their NumPy twins, and refuse what would take them out of bounds."""

import numpy as np
import pytest

from offdiag.kernels import twins

compiled = pytest.importorskip("offdiag.kernels._compiled", reason="built without a compiler")
SEEDS = range(40)


def cells(seed):
    """Distinct cells with many equal counts, in order or not, and which classes are included."""
    random = np.random.default_rng(seed)
    size = int(random.integers(1, 9))
    places = random.permutation(size * size)[: random.integers(1, size * size + 1)]
    truth, pred = np.divmod(np.sort(places) if seed % 2 else places, size)
    return truth, pred, random.integers(1, 4, len(places)), random.random(size) < 0.8


@pytest.mark.parametrize("scale", [1, 0.25])
def test_passes_over_the_cells(scale):
    for seed in SEEDS:
        truth, pred, counts, included = cells(seed)
        size, amounts = len(included), counts * scale
        calls = [
            ("occurring", (truth - 2, size + 2)),
            ("margins", (truth, pred, amounts, size)),
            ("largest_errors", (truth, pred, amounts, seed % 7)),
            ("costliest_error", (truth, pred, amounts - scale * (seed % 3), included)),
            ("costliest_error", (truth - 1, pred, amounts, included[:-1])),
        ]
        for name, arguments in calls:
            assert np.array_equal(getattr(compiled, name)(*arguments), getattr(twins, name)(*arguments)), (name, seed)


def test_outcomes_of_each_group():
    for seed in SEEDS:
        truth, pred, counts, included = cells(seed)
        groups = np.random.default_rng(seed).integers(3, size=len(truth))
        arguments = groups, truth, pred, (counts - 1) / 4, 4, len(included)
        for ours, theirs in zip(compiled.group_outcomes(*arguments), twins.group_outcomes(*arguments), strict=True):
            assert np.array_equal(ours, theirs), seed


@pytest.mark.parametrize("column", range(3))
@pytest.mark.parametrize("wrong", [[0, -1], [0, 2], [0]])
def test_outcomes_refuse_a_wrong_index_or_length(column, wrong):
    columns = [np.array(wrong if at == column else [0, 1]) for at in range(3)]
    with pytest.raises(ValueError, match=r"out of range|do not match"):
        compiled.group_outcomes(*columns, np.ones(2), 2, 2)


def test_crossed_sums():
    for seed in SEEDS:
        truth, pred, counts, included = cells(seed)
        random = np.random.default_rng(seed)
        arguments = truth, pred, counts, random.integers(3, size=len(included)), *random.normal(size=(2, 3, 8))
        assert compiled.crossed_sums(*arguments) == pytest.approx(twins.crossed_sums(*arguments), abs=1e-12)


def test_usual_metrics():
    for seed in SEEDS:
        truth, pred, counts, included = cells(seed)
        arguments = truth, pred, counts, *twins.margins(truth, pred, counts, len(included)), included
        ours, theirs = (np.array(kernels.usual_metrics(*arguments)) for kernels in (compiled, twins))
        defined = np.isfinite(theirs[:, 0])
        assert (np.isfinite(ours[:, 0]) == defined).all()
        assert ours[defined] == pytest.approx(theirs[defined], abs=1e-12)


@pytest.mark.parametrize("low", [0, -3, -(2**63), 2**63 - 70])
def test_narrow_pairs(low):
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        truth, pred = low + random.integers(random.choice([1, 2, 9, 64, 66]), size=(2, random.integers(1, 200)))
        ours, theirs = compiled.narrow_pairs(truth, pred), twins.narrow_pairs(truth, pred)
        assert (ours is None) == (theirs is None)
        assert [x.tolist() for x in ours or ()] == [x.tolist() for x in theirs or ()]
    assert compiled.narrow_pairs(np.array([-(2**63)]), np.array([2**63 - 1])) is None


def test_surely_worst():
    for seed in range(200):
        random = np.random.default_rng(seed)
        size = random.integers(8)
        values, rows = random.choice([np.nan, 0, 0.3, 0.5, 1], size), random.choice([0.0, 1, 2, 50], size)
        arguments = values, rows, random.random(size) < 0.9, 2
        ours, theirs = compiled.surely_worst(*arguments), twins.surely_worst(*arguments)
        assert (ours and ours[:3]) == (theirs and theirs[:3])
        assert ours is None or ours[3] == pytest.approx(theirs[3], abs=1e-15)


ONE, TWO, BEYOND, BELOW = np.array([0]), np.array([0, 0]), np.array([1]), np.array([-2])
REAL, TABLE, YES = np.ones(1), np.zeros((1, 8)), np.ones(1, bool)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("narrow_pairs", (ONE, TWO)),
        ("narrow_pairs", (ONE[:0], ONE[:0])),
        ("surely_worst", (np.ones(2), REAL, YES, 2)),
        ("occurring", (BEYOND, 1)),
        ("occurring", (BELOW, 1)),
        ("margins", (BEYOND, ONE, ONE, 1)),
        ("margins", (ONE, BELOW, ONE, 1)),
        ("margins", (TWO, TWO, ONE, 1)),
        ("crossed_sums", (BELOW, ONE, ONE, ONE, TABLE, TABLE)),
        ("crossed_sums", (ONE, BEYOND, ONE, ONE, TABLE, TABLE)),
        ("crossed_sums", (ONE, ONE, ONE, BEYOND, TABLE, TABLE)),
        ("crossed_sums", (ONE, ONE, ONE, ONE, TABLE, np.zeros((1, 7)))),
        ("crossed_sums", (TWO, ONE, TWO, ONE, TABLE, TABLE)),
        ("largest_errors", (TWO, TWO, ONE, 1)),
        ("costliest_error", (TWO, ONE, TWO, YES)),
        ("usual_metrics", (ONE, BEYOND, ONE, REAL, REAL, REAL, YES)),
        ("usual_metrics", (TWO, TWO, ONE, REAL, REAL, REAL, YES)),
        ("usual_metrics", (ONE, ONE, ONE, REAL, np.ones(2), REAL, YES)),
    ],
)
def test_bad_sizes_and_indexes_are_refused(name, arguments):
    with pytest.raises(ValueError, match=r"out of range|sizes do not match"):
        getattr(compiled, name)(*arguments)
