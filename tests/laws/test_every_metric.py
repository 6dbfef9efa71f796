"""Laws that hold for every registered metric, on every task that it applies to."""

from functools import cache

import numpy as np
import pytest

import offdiag as od
from offdiag.metrics import all_names, lookup
from offdiag.metrics.masks import Overlap
from offdiag.tally.tasks import OneLabel, SeveralLabels
from tests.samples import close, multilabel, numbers, single_label

# The laws for the metrics of masks are in tests/metrics/test_masks.py.
NAMES = [name for name in all_names() if not isinstance(lookup(name), Overlap)]
CASES = [
    (task, name)
    for task in ("binary", "multiclass", "multilabel")
    for name in NAMES
    if issubclass(SeveralLabels if task == "multilabel" else OneLabel, lookup(name).suits)
]
pytestmark = pytest.mark.parametrize(("task", "name"), CASES)


@cache
def rows_of(task):
    return (
        multilabel(rows=60, labels=3)
        if task == "multilabel"
        else single_label(rows=60, classes=2 if task == "binary" else 6)
    )


def options_of(task, spell=int):
    size = rows_of(task).proba.shape[1]
    costs = {"fp": 1, "fn": 4} if task == "multilabel" else {(spell(0), spell(1)): 4}
    return {
        "task": task,
        "unknown": None if task == "multilabel" else "wrong",
        "costs": costs,
        "class_weight": {spell(at): at + 1 for at in range(size)},
        "labels": [spell(at) for at in range(size)],
    }


def report(task, chosen=slice(None), **columns):
    rows = rows_of(task)
    return od.evaluate(rows.truth[chosen], rows.pred[chosen], proba=rows.proba[chosen], **columns, **options_of(task))


def ask(result, name, label=1):
    return result[name, label] if lookup(name).averages else result[name]


@cache
def variants(task):
    rows, random = rows_of(task), np.random.default_rng(1)
    order, repeats = random.permutation(60), random.integers(1, 4, 60)
    kept = np.arange(60) % 5 != 4
    shards = [od.Tally(**options_of(task)) for _ in range(3)]
    for at, part in enumerate(np.split(order, [1, 8, 9, 30])):
        shards[at % 3].update(
            rows.truth[part], rows.pred[part], proba=rows.proba[part], sample_weight=rows.weights[part]
        )
    spell = "class {}".format
    spelt = [column if task == "multilabel" else list(map(spell, column)) for column in (rows.truth, rows.pred)]
    return {
        "whole": report(task),
        "weighted": report(task, sample_weight=rows.weights),
        "rescaled": report(task, sample_weight=rows.weights * 1e-3),
        "unit weights": report(task, sample_weight=np.ones(60)),
        "shuffled": report(task, order),
        "respelt": od.evaluate(*spelt, proba=rows.proba, **options_of(task, spell)),
        "repeated": report(task, np.repeat(np.arange(60), repeats)),
        "counts": report(task, counts=repeats),
        "integer weights": report(task, sample_weight=repeats),
        "removed": report(task, kept, sample_weight=rows.weights[kept]),
        "zero weights": report(task, sample_weight=rows.weights * kept),
        "merged": sum(shards).report(),
        "clustered": report(task, cluster=np.arange(60) // 3),
        "classic": report(task, interval="classic"),
        "against itself": od.compare(
            rows.truth, dict.fromkeys("ab", rows.pred), proba=dict.fromkeys("ab", rows.proba), **options_of(task)
        )["b"],
    }


def same(task, name, one, other):
    return numbers(ask(variants(task)[one], name)) == close(numbers(ask(variants(task)[other], name)))


def test_row_order_does_not_matter(task, name):
    assert same(task, name, "whole", "shuffled")


def test_label_spelling_does_not_matter(task, name):
    # Only 0 and 1 have a positive class by default, and calibration speaks for that class.
    spelt = variants(task)["respelt"]
    if task == "binary":
        rows, spell = rows_of(task), "class {}".format
        columns = (list(map(spell, column)) for column in (rows.truth, rows.pred))
        spelt = od.evaluate(*columns, proba=rows.proba, positive="class 1", **options_of(task, spell))
    assert numbers(ask(spelt, name, "class 1")) == close(numbers(ask(variants(task)["whole"], name)))


def test_counts_equal_repeated_rows(task, name):
    assert same(task, name, "counts", "repeated")


def test_integer_weights_give_the_value_of_repeated_rows(task, name):
    assert ask(variants(task)["integer weights"], name).value == close(ask(variants(task)["repeated"], name).value)


def test_zero_weight_equals_removal(task, name):
    assert same(task, name, "zero weights", "removed")


def test_the_scale_of_weights_does_not_matter(task, name):
    assert same(task, name, "weighted", "rescaled")


def test_any_split_merged_equals_the_whole(task, name):
    assert same(task, name, "merged", "weighted")


def test_unit_weights_change_little(task, name):
    assert numbers(ask(variants(task)["unit weights"], name)) == close(
        numbers(ask(variants(task)["whole"], name)), 0.06
    )


@pytest.mark.parametrize("variant", ["whole", "weighted", "clustered", "classic"])
def test_the_interval_holds_the_value_within_range(task, name, variant):
    estimate, metric = ask(variants(task)[variant], name), lookup(name)
    assert metric.low <= estimate.low <= estimate.value <= estimate.high <= metric.high
    assert estimate.low < estimate.high or (variant == "classic" and not estimate.reliable)


def test_a_saved_report_agrees_with_single_answers_at_its_level(task, name):
    saved, whole = report(task, metrics=[name], level=0.8).to_dict(), variants(task)["whole"]
    label = 1 if lookup(name).averages else None
    listed = saved["metrics"][name] if label is None else saved["classes"][label][name]
    asked, usual = whole.estimate(name, label, level=0.8), whole.estimate(name, label)
    assert listed == asked.to_dict()
    assert asked.high - asked.low < usual.high - usual.low


def test_a_model_does_not_differ_from_itself(task, name):
    difference = ask(variants(task)["against itself"], name)
    assert (difference.value, difference.p_value) == (0, 1)
    assert difference.low < 0 < difference.high
