"""A matrix, slices and a curve, shown on their own in a terminal and in a notebook."""

import re

import numpy as np
import pytest

import offdiag as od
from offdiag.errors import options_as_flags

SCRIPT = "<script>alert(1)</script>"


def cells(fragment):
    rows = re.findall("<tr>(.*?)</tr>", fragment, re.DOTALL)
    return [re.findall(r"<t[hd][^>]*>(.*?)</t[hd]>", row) for row in rows]


def test_a_small_matrix_shows_every_cell():
    confusion = od.evaluate(["cat", "cat", "dog"], ["cat", "dog", "dog"]).confusion
    assert cells(confusion._repr_html_()) == [["true \\ predicted", "cat", "dog"], ["cat", "1", "1"], ["dog", "0", "1"]]
    assert repr(confusion).splitlines()[-2].split() == ["cat", "1", "1"]


def test_a_multilabel_matrix_shows_each_labels_outcomes():
    confusion = od.evaluate([["a"], ["a", "b"], []], [["a"], ["a"], ["a"]]).confusion
    assert cells(confusion._repr_html_())[1:] == [["a", "2", "0", "1"], ["b", "0", "1", "0"]]


def test_slices_show_which_are_worse():
    truth, group = np.arange(200) % 2, np.repeat(["day", "night"], 100)
    pred = np.where(np.arange(200) < 150, truth, 1 - truth)
    for result in (od.evaluate(truth, pred, by=group), od.compare(truth, {"old": truth, "new": pred}, by=group)):
        assert [(row[0], row[-1]) for row in cells(result.slices._repr_html_())[1:]] == [
            ("day", ""),
            ("night", "worse"),
        ]


def test_a_curve_shows_both_of_its_ends():
    curve = od.evaluate(np.arange(5000) % 2, proba=np.arange(5000) / 5000).curve("roc")
    header, first, *_, last = cells(curve._repr_html_())
    assert (header, first, last) == (
        ["fpr", "tpr", "threshold"],
        ["0.0000", "0.0000", "inf"],
        ["1.0000", "1.0000", "0.0000"],
    )
    assert "5,001 points" in repr(curve)


def test_parts_with_nothing_to_show_say_why():
    ranked = od.evaluate([0, 1], scores=[3, 7])
    assert "only rank" in repr(ranked.confusion)
    assert "Pass by=" in repr(ranked.slices)
    assert "no errors" in repr(od.evaluate(range(50), range(50)).confusion)


def test_users_text_stays_text():
    labels = [SCRIPT, "b\x1b[31m"]
    report = od.evaluate(labels, labels[::-1], by={"<img src=x>": labels})
    comparison = od.compare(labels, {"<img src=x>": labels, SCRIPT: labels[::-1]}, by=labels)
    for part in (report.confusion, report.slices, comparison.slices, od.evaluate([labels], [labels]).confusion):
        assert "&lt;script&gt;" in part._repr_html_()
        assert not re.search("<script|<img|\x1b", part._repr_html_())
        assert "\x1b" not in repr(part)


@pytest.mark.parametrize("part", ["matrix", "multilabel", "slices"])
def test_a_thousand_classes_or_slices_fit_a_screen(part):
    random = np.random.default_rng(0)
    truth, pred = random.integers(1000, size=(2, 5000))
    if part == "multilabel":
        shown = od.evaluate(*(random.random((2, 50, 1000)) < 0.1)).confusion
    else:
        shown = (
            od.evaluate(truth, pred).confusion if part == "matrix" else od.evaluate(truth % 2, pred % 2, by=pred).slices
        )
    assert 10 < len(repr(shown).splitlines()) < 30
    assert len(shown._repr_html_()) < 10_000


def test_the_way_to_see_every_class_is_spelt_for_the_caller():
    report = od.evaluate(range(2100), range(2100), interval=None)
    assert "(render(all_classes=True) lists all)" in str(report)
    with options_as_flags():
        assert "(--all lists all)" in str(report)
        assert " --all lists them all." in report.render("html")
