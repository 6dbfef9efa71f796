"""Doing what a refusal of a file's layout says gives the right counts."""

import pytest

from offdiag.errors import InputError

TABLE = "y_true,y_pred,note\na,a,x\nb,a,y\nb,b,z\n"
CELLS = {("a", "a"): 1, ("b", "a"): 1, ("b", "b"): 1}
NUMBERS = "y_true,y_pred,p\n0,0,0.1\n1,0,0.4\n1,1,0.8\n"
NUMBERED_CELLS = {(0, 0): 1, (1, 0): 1, (1, 1): 1}


@pytest.mark.parametrize(
    ("content", "advice", "mended", "cells"),
    [
        (TABLE.replace("x", '"5" x'), "must be doubled", TABLE.replace("x", '"""5"" x"'), CELLS),
        (TABLE.replace(",x", ",x, too"), "without quotes", TABLE.replace(",x", ',"x, too"'), CELLS),
        (
            TABLE.replace(",x", ',"x').replace(",z", ',z"'),
            "put the field in quotes and double it",
            TABLE.replace(",x", ',"""x"').replace(",z", ',"z"""'),
            CELLS,
        ),
        (NUMBERS + "Total,1,1.3\n", "delete this row", NUMBERS, NUMBERED_CELLS),
        (NUMBERS.replace("p\n", "p\n(code),(code),(share)\n"), "delete it", NUMBERS, NUMBERED_CELLS),
    ],
)
def test_mending_the_file(read, content, advice, mended, cells):
    with pytest.raises(InputError, match=advice):
        read(content)
    assert read(mended).cells == cells


def test_files_with_other_columns_are_the_truth_and_the_predictions(read, write):
    truth, pred = write("id,label\n1,a\n2,b\n3,b\n", "t.csv"), write("id,pred\n3,b\n2,a\n1,a\n")
    with pytest.raises(InputError, match="give it as --truth-file"):
        read([pred, truth])
    assert read(pred, truth_file=truth).cells == CELLS


def test_a_record_that_never_recurs_is_kept_on_request(read):
    truth, pred = "emu\n" + "cat\ndog\n" * 10, "cat\n" + "cat\ndog\n" * 10
    with pytest.raises(InputError, match="--no-header"):
        read(pred, truth_file=truth)
    assert read(pred, truth_file=truth, header=False).cells == {
        ("emu", "cat"): 1,
        ("cat", "cat"): 10,
        ("dog", "dog"): 10,
    }


def test_a_header_in_only_one_file_is_deleted(read):
    truth, pred = "cat\ndog\n" * 10, "dog\ndog\n" + "cat\ndog\n" * 9
    with pytest.raises(InputError, match="if only this one has a header, delete it"):
        read(pred, truth_file="animal\n" + truth)
    assert read(pred, truth_file=truth).cells == {("cat", "dog"): 1, ("cat", "cat"): 9, ("dog", "dog"): 10}
