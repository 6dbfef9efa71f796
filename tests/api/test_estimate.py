import copy
import math
import operator
import pickle

import numpy as np
import polars as pl
import pytest

from offdiag import Estimate
from offdiag.intervals.estimate import revised

HIGH, LOW = Estimate(0.756, 0.6, 0.9, "wilson"), Estimate(0.25, 0.1, 0.4, "wilson")
UNDEFINED = Estimate(math.nan, reason="no row is positive")
ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.truediv, operator.pow]
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


@pytest.mark.parametrize("operation", ARITHMETIC + COMPARISONS)
@pytest.mark.parametrize("other", [2, 0.756, LOW, Estimate(0.756)])
def test_it_acts_as_its_value_on_either_side(operation, other):
    found = [operation(HIGH, other), operation(other, HIGH)]
    assert found == [operation(0.756, float(other)), operation(float(other), 0.756)]
    assert set(map(type, found)) == {float if operation in ARITHMETIC else bool}


def test_it_rounds_sorts_and_hashes_as_its_value():
    assert [round(HIGH, 2), round(HIGH), -HIGH, abs(Estimate(-0.5))] == [0.76, 1, -0.756, 0.5]
    assert max([LOW, HIGH]) is sorted([HIGH, LOW])[1] is HIGH
    assert {0.25: "found"}[LOW] == "found"


def test_other_libraries_take_it_for_a_number():
    assert sum([HIGH, LOW]) == 2 * np.mean([HIGH, LOW]) == pytest.approx(1.006)
    assert np.array([HIGH, LOW]).dtype == np.float64
    assert pytest.approx(0.75, abs=0.01) == HIGH
    assert pytest.approx(HIGH, abs=0.01) != 0.7
    assert [math.isnan(UNDEFINED), math.isnan(HIGH), UNDEFINED > 0, UNDEFINED <= 0] == [True, False, False, False]


@pytest.mark.parametrize("copied", [copy.deepcopy, revised, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_keeps_the_interval(copied):
    assert (float(copied(HIGH)), copied(HIGH).to_dict()) == (0.756, HIGH.to_dict())


def test_the_number_cannot_part_from_the_value():
    assert revised(HIGH, value=0.7) + 0 == 0.7
    with pytest.raises(AttributeError):
        HIGH.value = 0.7
    with pytest.raises(AttributeError):
        del HIGH.low


def test_polars_makes_a_column_of_floats():
    column = pl.DataFrame({"f1": [HIGH, LOW]})["f1"]
    assert (column.dtype, column.to_list()) == (pl.Float64, [0.756, 0.25])


def test_it_prints_its_interval_unless_given_a_format():
    assert [f"{HIGH}", f"{HIGH:.1%}"] == ["0.756 [0.600, 0.900]", "75.6%"]
