"""Long runs of blank lines are passed over, up to a limit."""

import gzip

import pytest

from offdiag.errors import InputError
from offdiag.read.formats.text import MAX_BLANK_LINES

LAYOUTS = {
    "above": "{0}y_true,y_pred\ncat,cat\ndog,cat\n",
    "within": "y_true,y_pred\ncat,cat\n{0}dog,cat\n",
    "below": "y_true,y_pred\ncat,cat\ndog,cat\n{0}",
}


@pytest.mark.parametrize("blank", ["\n", ",\r\n", " \n"])
@pytest.mark.parametrize("where", LAYOUTS)
def test_many_blank_lines_change_no_count(read, where, blank):
    assert read(LAYOUTS[where].format(blank * 40_000)).cells == {("cat", "cat"): 1, ("dog", "cat"): 1}


@pytest.mark.parametrize("where", ["above", "within"])
def test_lines_keep_their_numbers(read, where):
    with pytest.raises(InputError, match=r"line 40,004 of .* is empty"):
        read(LAYOUTS[where].format("\n" * 40_000) + "dog,\n")


@pytest.mark.parametrize("blank", ["\n", ",\n"])
@pytest.mark.parametrize("layout", ["{0}", *LAYOUTS.values()])
def test_too_many_are_refused(read, layout, blank):
    with pytest.raises(InputError, match="limit of 2,000,000 such lines"):
        read(gzip.compress(layout.format(blank * (MAX_BLANK_LINES + 50_000)).encode(), 1))


def test_commas_at_the_top_of_one_column_are_labels(read):
    marks = ",\n" * 150 + "O\n" * 2_000
    assert read(marks, truth_file=marks, separator="none").cells == {(",", ","): 150, ("O", "O"): 2_000}
