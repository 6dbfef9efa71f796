"""The counts of each cluster equal those of a plain loop over the rows, in the full form and the sparse one."""

from collections import defaultdict

import numpy as np
import pytest

from offdiag.metrics.group_counts import GroupCounts
from offdiag.tally.table import Partition
from offdiag.tally.tasks import OneLabel

CLASSES = 6


def counted_by_hand(codes, truth, pred, amounts):
    numbers, found = sorted(set(codes)), defaultdict(lambda: [0, 0, 0])
    for code, true, said, amount in zip(codes, truth, pred, amounts, strict=True):
        group = numbers.index(code)
        found[group, true][0 if true == said else 1] += amount
        found[group, said][2] += 0 if true == said else amount
    return [[*key, *sums] for key, sums in sorted(found.items())]


@pytest.mark.parametrize("order", [np.asarray, np.sort])
@pytest.mark.parametrize("gap", [1, 3])
def test_both_forms_equal_a_loop(order, gap):
    for seed in range(20):
        random = np.random.default_rng(seed)
        codes = order(random.integers(5, size=seed + 1) * gap)
        truth, pred = random.integers(CLASSES, size=(2, len(codes)))
        amounts = random.integers(4, size=len(codes)) / 4
        groups, touches = Partition.of(codes), OneLabel(None, None).touches(truth, pred)
        assert codes[groups.example].tolist() == sorted(set(codes))
        assert groups.sums(amounts).tolist() == [amounts[codes == code].sum() for code in sorted(set(codes))]
        full = GroupCounts.of_matrix(groups, truth, pred, amounts, CLASSES)
        for own in (full, GroupCounts.of_touches(groups, touches, amounts, None)):
            found = np.column_stack([own.group, own.label, own.tp, own.fn, own.fp])
            assert found.tolist() == counted_by_hand(codes, truth, pred, amounts)
