import hashlib
import json
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

import offdiag as od
from offdiag.results.comparison import Comparison
from offdiag.results.report import Report
from offdiag.tally import storage
from tests.samples import assert_same, multilabel, single_label

SAVED = Path(__file__).with_name("saved")


def examples():
    """One tally of each kind. The files in saved/ hold these, as each format version wrote them."""
    rows, sets, pair = single_label(rows=24, classes=3), multilabel(rows=24, labels=3), single_label(rows=24, classes=2)
    words, groups = np.array(["猫", 'a"b', "c\n"])[rows.truth], np.arange(24) // 8
    options = {"names": {"猫": "cat"}, "class_weight": {"猫": 2}, "costs": {("猫", "c\n"): 3}, "missing": "wrong"}
    return {
        "labels": od.Tally(**options).update(
            words, [None, *words[:-1]], by=groups, cluster=np.arange(24) // 2, id=range(24)
        ),
        "scores": od.Tally(threshold=0.4).update(pair.truth, proba=pair.proba[:, 1], sample_weight=pair.weights),
        "binned": od.Tally(bins=20).update(rows.truth, logits=np.log(rows.proba), counts=groups + 1),
        "multilabel": od.Tally(task="multilabel", threshold={0: 0.4, 1: 0.5, 2: np.inf}).update(
            sets.truth, proba=sets.proba
        ),
        "comparison": od.ComparisonTally().update(rows.truth, {"a": rows.pred, "b": rows.truth, "c": rows.pred[::-1]}),
    }


EXAMPLES = examples()


@pytest.mark.parametrize("name", EXAMPLES)
def test_round_trip(tmp_path, name):
    tally = EXAMPLES[name]
    tally.save(tmp_path / "saved")
    assert type(tally).load(tmp_path / "saved").report().to_dict() == tally.report().to_dict()


@pytest.mark.parametrize("name", EXAMPLES)
def test_format_1_still_opens(name):
    loaded = type(EXAMPLES[name]).load(SAVED / f"{name}-v1.tally")
    assert_same(loaded.report().to_dict(), EXAMPLES[name].report().to_dict())


def test_an_empty_tally_round_trips(tmp_path):
    od.Tally(ignore=0).save(tmp_path / "empty")
    assert od.Tally.load(tmp_path / "empty").update([0, 1], [1, 1]).n == 1


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "kept.tally"
    path.write_text("old")

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(od.InputError, match="No space"):
        EXAMPLES["labels"].save(path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("kept.tally", "old")]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[:-40], "damaged"),
        (lambda data: data[:-50] + b"\x07" + data[-49:], "damaged"),
        (lambda data: data.replace(b"tally 1", b"tally 99"), "newer offdiag"),
        (lambda data: b"y_true,y_pred\n", "not a saved tally"),
    ],
)
def test_bad_files(tmp_path, spoil, message):
    (tmp_path / "bad").write_bytes(spoil((SAVED / "labels-v1.tally").read_bytes()))
    with pytest.raises(od.InputError, match=message):
        od.Tally.load(tmp_path / "bad")


def places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from places(node[key])


ODD_VALUES = [
    None,
    True,
    False,
    -1,
    0,
    1,
    2,
    10**30,
    0.5,
    "",
    "proba",
    "absent",
    "<f8",
    "|b1",
    [],
    [0],
    [[]],
    {},
    ["a", 1],
]


@settings(max_examples=600)
@given(
    st.sampled_from(list(EXAMPLES)),
    st.integers(0, 10**6),
    st.sampled_from([*ODD_VALUES, "delete", "bytes", "bytes"]),
    st.integers(0, 255),
)
def test_fuzzed_files_with_a_good_checksum_raise_only_input_errors(name, where, change, byte):
    first, header, body = (SAVED / f"{name}-v1.tally").read_bytes()[:-32].split(b"\n", 2)
    header, body = json.loads(header), bytearray(body)
    spots = list(places(header))
    node, key = spots[where % len(spots)]
    if change == "bytes":
        body[where % len(body)] = byte
    elif change == "delete":
        del node[key]
    else:
        node[key] = change
    data = b"\n".join([first, json.dumps(header).encode(), body])
    try:
        state, options = storage.from_bytes(data + hashlib.sha256(data).digest(), "fuzzed")
        several = state.layout and len(state.layout.models) > 1
        text = str((Comparison if several else Report)(state, options))
    except od.InputError as error:
        text = str(error)
    assert text


def test_a_stored_kappa_of_text_grades_keeps_its_natural_order():
    report = od.Tally.load(Path(__file__).parent / "saved" / "text-grades-v1.tally").report()
    expected = cohen_kappa_score([0, 1, 2, 1], [0, 2, 2, 1], weights="quadratic")
    assert report["kappa_quadratic"].value == pytest.approx(expected)


def test_tallies_in_format_3_still_open():
    runs = od.Tally.load(SAVED / "runs-v3.tally").report()
    assert (runs.n, runs["accuracy"], runs.answers.extracted) == (60, 0.875, 45)
    assert od.Tally.load(SAVED / "marks-v3.tally").update(correct=[0]).report()["accuracy"] == 0.6
    judged = od.ComparisonTally.load(SAVED / "judged-v3.tally").report()
    rates = [report["selection_rate"] for report in judged.reports.values()]
    assert rates == pytest.approx([0.7, 0.4, 0.5])
