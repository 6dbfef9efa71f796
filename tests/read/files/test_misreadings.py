"""Files that could pass for something else. Each is read rightly, refused, or noted."""

import json

import numpy as np
import pandas as pd
import pytest

from offdiag.errors import InputError

HEADER = "y_true,y_pred\n"


@pytest.mark.parametrize(
    ("rows", "cells"),
    [
        ("\u22121,-1\n1,1\n", {(-1, -1): 1, (1, 1): 1}),
        ('="007",007\n008,="008"\n', {("007", "007"): 1, ("008", "008"): 1}),
        ("a,a\nb,b\x1a", {("a", "a"): 1, ("b", "b"): 1}),
    ],
)
def test_marks_that_other_programs_leave_are_no_part_of_a_label(read, rows, cells):
    assert read(HEADER + rows).cells == cells


@pytest.mark.parametrize("said", ["Sea lion", "sea\xa0lion", "sea lion."])
def test_ignore_case_mends_all_that_its_error_names(read, said):
    content = f"{HEADER}sea lion,{said}\ncat,cat\n"
    with pytest.raises(InputError, match="--ignore-case"):
        read(content)
    assert read(content, ignore_case=True).cells == {("sea lion", "sea lion"): 1, ("cat", "cat"): 1}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("01,1\n10,10\n", "'01' and the predictions '1'"),
        ("1.5,1.50\n2,2\n2,2\n", "'1.5' and the predictions '1.50'"),
        ("sea lion,sea_lion\ncat,cat\n", "'sea lion' and the predictions 'sea_lion'"),
        ("Cat,cat\ncat,cat\ndog,dog\n", "truth holds 'Cat', 'cat'"),
        ("1,0\n2,1\n3,2\n", "from 1 to 3 and the predictions from 0 to 2"),
        ("-1,0\n1,1\n", "from -1 to 1 and the predictions from 0 to 1"),
    ],
)
def test_sides_that_seem_to_spell_a_class_differently_are_refused(read, rows, message):
    with pytest.raises(InputError, match=f"{message}.*--labels"):
        read(HEADER + rows)
    assert len(read(HEADER + rows, labels=sorted(set(rows.replace("\n", ",").split(",")) - {""})).cells) > 1


def test_a_class_that_is_merely_never_predicted_gets_no_such_note(read):
    assert read(HEADER + "cat,cow\ndog,dog\n").notes == ""


def test_sequences_of_tags_are_not_taken_for_sets(read):
    content = '{"labels": ["O", "O", "B"], "pred": ["O", "B", "B"]}\n{"labels": ["O", "B"], "pred": ["B", "O"]}\n'
    with pytest.raises(InputError, match="one row for each item"):
        read(content)
    assert read(content, task="multilabel").cells == {(frozenset("OB"),) * 2: 2}


def test_a_row_of_indicators_may_repeat_its_values(read):
    content = '{"labels": [true, true, false], "pred": [true, false, false]}\n' * 2
    assert read(content).cells == {(frozenset([0, 1]), frozenset([0])): 2}


@pytest.mark.parametrize("last", ["10,15", "Accuracy,0.75", "Total (20 rows),15", "Gesamt,15"])
def test_a_summary_row_is_refused(read, last):
    with pytest.raises(InputError, match="The last row"):
        read(HEADER + "1,1\n0,1\n1,1\n0,0\n" * 5 + last)


def test_a_last_class_that_happens_to_be_the_sum_is_a_record(read):
    assert read(HEADER + "0,0\n0,0\n1,1\n1,1\n2,2\n").cells[2, 2] == 1


def test_the_zero_that_pandas_puts_above_text_is_not_counted_unasked(read):
    labels = "0\n" + "a\nb\n" * 10
    with pytest.raises(InputError, match="--header or --no-header"):
        read(labels, truth_file=labels)
    assert read(labels, truth_file=labels, header=True).cells == {("a", "a"): 10, ("b", "b"): 10}


def test_whether_a_prediction_was_correct_is_not_the_prediction(read):
    with pytest.raises(InputError, match="clearly predictions"):
        read("label,correct_prediction\n0,1\n1,1\n0,0\n")


def test_the_negative_probability_is_not_taken_for_the_positive(read):
    with pytest.raises(InputError, match="prob_negative"):
        read("label,prob_negative\n0,0.75\n1,0.25\n")
    assert read("label,prob_pos,prob_neg\n0,0.25,0.75\n1,0.75,0.25\n").cells == {(0, 0): 1, (1, 1): 1}


def test_counts_that_are_not_used_get_a_note(read):
    content = "site,y_true,y_pred,count\nx,a,a,100\ny,a,a,70\ny,b,b,4\n"
    assert "--counts" in read(content).notes
    counted = read(content, counts="count")
    assert (counted.cells, counted.notes) == ({("a", "a"): 170, ("b", "b"): 4}, "")


@pytest.mark.parametrize(("other", "role"), [("30", "counts"), ("30,5", "sample_weight")])
def test_a_point_that_may_mark_thousands_is_refused(read, other, role):
    with pytest.raises(InputError, match="thousands"):
        read(f"y_true;y_pred;w\na;a;2.000\nb;a;{other}\n", **{role: "w"})


@pytest.mark.parametrize("suffix", [".npz", ".json"])
@pytest.mark.parametrize("truth", [["cat", "dog", "bird", "cat"], [0, 1, 2, 0]])
def test_a_saved_list_of_classes_orders_the_scores(read, tmp_path, suffix, truth):
    path = tmp_path / f"p{suffix}"
    proba = (np.eye(3)[[0, 1, 2, 0]] * 0.7 + 0.1).tolist()
    saved = {"y_true": truth, "proba": proba, "classes": ["cat", "dog", "bird"]}
    np.savez(path, **saved) if suffix == ".npz" else path.write_text(json.dumps(saved))
    assert read(path).cells == {(label, label): truth.count(label) for label in truth}


def test_shards_may_differ_in_format_and_in_the_case_of_their_names(read, write, tmp_path):
    pd.DataFrame({"y_true": [1, 0], "y_pred": [1, 0], "n": [1, 2]}).to_parquet(tmp_path / "a.parquet")
    shards = [tmp_path / "a.parquet", write("N;Y_Pred;Y_True\n4;1;0\n", "b.csv")]
    assert read(shards, counts="n").cells == {(1, 1): 1, (0, 0): 2, (0, 1): 4}


def test_free_text_is_refused_however_many_answers_differ(read, monkeypatch):
    monkeypatch.setattr("offdiag.tally.misreadings.MOST_CLASSES_MATCHED", 100)
    rows = "".join(f"{pet},For item {at} I say: {pet}\n" for at, pet in enumerate(["cat", "dog"] * 600))
    with pytest.raises(InputError, match=r"free text, such as 'For item 0 I say: cat', '[^']*', and each"):
        read("y_true,y_pred\n" + rows)
