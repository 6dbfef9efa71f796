"""The sentences that open a report, against counts made by hand."""

import re

import numpy as np
import pytest

import offdiag as od


def of_matrix(matrix, **options):
    return od.from_confusion(matrix, truth="rows", labels=list("abcd")[: len(matrix)], **options)


def summary(report):
    return report.to_dict()["summary"]


def test_every_format_opens_with_the_conclusion(data):
    report = od.evaluate(data=data / "hpc_cv" / "hpc_cv.csv")
    assert summary(report) == [
        "The model is right on 70.9% [69.3%, 72.4%] of rows, with macro F1 0.570 [0.548, 0.593].",
        "Its worst class is M, with recall 0.192 [0.157, 0.233].",
        "Its costliest confusion is F taken for VF: 371 of 1,010 errors.",
    ]
    assert str(report).splitlines()[:3] == summary(report)
    assert [line.split()[0] for line in str(report).splitlines() if line.endswith("  worst")] == ["M"]
    for format in ("markdown", "html"):
        # The page marks the class names within a sentence.
        text = re.sub(r"</?span[^>]*>", "", report.render(format))
        assert all(sentence in text for sentence in summary(report))


def test_a_tiny_class_does_not_outrank_one_that_is_surely_bad():
    worst = summary(of_matrix([[390, 10, 0], [300, 100, 0], [2, 0, 0]]))[1]
    assert worst.startswith("Its worst class is b, with recall 0.250")
    assert worst.endswith("1 other scores as low or lower.")


def test_equal_classes_seldom_get_a_sure_worst():
    random, truth, sure = np.random.default_rng(0), np.repeat(np.arange(12), 40), 0
    for _ in range(60):
        said = np.where(random.random(len(truth)) < 0.7, truth, (truth + 1) % 12)
        sure += "That may be chance" not in summary(od.evaluate(truth, said))[1]
    assert sure <= 3


def test_costs_decide_which_confusion_is_costliest():
    matrix = [[50, 30], [5, 50]]
    assert summary(of_matrix(matrix))[-1] == "Its costliest confusion is a taken for b: 30 of 35 errors."
    priced = of_matrix(matrix, costs={("b", "a"): 18})
    assert summary(priced)[-1] == "Its costliest confusion is b taken for a: 75% of the cost of all errors."


@pytest.mark.parametrize(
    ("report", "count"),
    [
        (lambda: of_matrix([[9, 0], [0, 9]]), 1),
        (lambda: od.evaluate(correct=[True, False, True]), 1),
        (lambda: od.evaluate([0, 1, 1, 0], scores=[0.1, 3.0, 0.2, 0.4]), 1),
    ],
)
def test_nothing_is_called_worst_where_no_class_is(report, count):
    assert len(summary(report())) == count


def test_an_excluded_class_is_not_the_worst():
    report = of_matrix([[90, 10, 0], [40, 60, 0], [90, 0, 10]], exclude=["c"])
    assert summary(report)[1].startswith("Its worst class is b,")


@pytest.mark.parametrize("option", ["exclude", "ignore"])
def test_the_opening_names_no_class_that_is_left_out(option):
    *_, worst, costliest = summary(of_matrix([[900, 10, 50], [40, 60, 0], [90, 0, 10]], **{option: ["c"]}))
    assert worst.startswith("Its worst class is b,")
    errors = {"exclude": 190, "ignore": 100}[option]
    assert costliest == (
        f"Apart from the classes that are left out, its costliest confusion is b taken for a: 40 of {errors} errors."
    )


def test_no_error_is_named_where_all_touch_an_excluded_class():
    assert not any("costliest" in x for x in summary(of_matrix([[9, 0, 3], [0, 9, 0], [5, 0, 9]], exclude=["c"])))


def test_excluded_labels_and_types_are_passed_over():
    sets = od.evaluate([{"x", "y"}, {"y"}, {"x"}, {"y"}], [set(), set(), {"x"}, {"y"}], exclude=["y"])
    assert summary(sets)[-1].endswith("its costliest error is to miss x: 1 of 3 errors.")
    tags = od.evaluate([["B-PER", "B-PER", "B-LOC"]], [["O", "O", "O"]], task="spans", exclude=["PER"])
    assert summary(tags)[-1].endswith("its costliest error is to miss LOC: 1 of 3 errors.")


def test_labels_and_spans_name_their_own_errors():
    sets = od.evaluate([{"x", "y"}, {"y"}, {"x"}, {"y"}], [{"x"}, set(), {"x", "y"}, {"y"}])
    assert summary(sets)[-1] == "Its costliest error is to miss y: 2 of 3 errors."
    tags = od.evaluate([["B-PER", "I-PER", "O", "B-LOC"]] * 2, [["B-PER", "O", "O", "B-LOC"]] * 2, task="spans")
    assert summary(tags)[-1] == "Its costliest error is a wrong boundary on PER: 2 of 2 errors."


def masks_with_a_small_class_drawn_too_large():
    """Of 100 pixels, 10 of the background's 80 are taken for class 2, which has 4. One of class 1's 16 is missed."""
    truth, pred = np.repeat([0, 1, 2], [80, 16, 4]), np.repeat([2, 0, 1, 2], [10, 71, 15, 4])
    return (np.tile(side.reshape(10, 10), (30, 1, 1)) for side in (truth, pred))


def test_the_worst_class_of_masks_goes_by_iou():
    worst = summary(od.evaluate(*masks_with_a_small_class_drawn_too_large()))[1]
    assert worst.startswith(f"Its worst class is 2, with IoU {4 / 14:.3f} [")


def test_the_background_of_binary_masks_is_not_called_the_worst_class():
    truth, pred = masks_with_a_small_class_drawn_too_large()
    report = od.evaluate(truth == 2, pred == 2, task="binary")
    assert summary(report)[0].startswith(f"IoU is {4 / 14:.3f} [")
    assert "worst class" not in " ".join(summary(report))


def test_the_opening_of_a_few_masks_marks_its_intervals_as_not_reliable():
    truth, pred = masks_with_a_small_class_drawn_too_large()
    assert summary(od.evaluate(truth[:3], pred[:3]))[0].count("]?") == 4
