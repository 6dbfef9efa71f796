import json
import struct
import tracemalloc

import numpy as np
import pytest

import offdiag as od
from offdiag.read.logs import inspect_files
from tests.read.logs.stored import INSPECT, document, inspect_log, notes, zipfile

MOODS = ["calm", "calm", "very calm", "very calm"]


def repacked(source, target, keep=lambda name: True, method=zipfile.ZIP_ZSTANDARD):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", method) as new:
        for name in filter(keep, old.namelist()):
            new.writestr(name, old.read(name))
    return target


def test_the_matrix_is_that_of_the_scorers_answers_in_every_format(tmp_path):
    rows = document(INSPECT / "quiz_weak.json")["samples"]
    expected = od.evaluate([row["target"] for row in rows], [row["scores"]["choice"]["answer"] for row in rows])
    deflated = repacked(INSPECT / "quiz_weak.eval", tmp_path / "renamed", method=zipfile.ZIP_DEFLATED)
    backwards = tmp_path / "backwards.json"
    backwards.write_text(json.dumps(dict(reversed(document(INSPECT / "epochs.eval").items()))))
    for path in (INSPECT / "quiz_weak.eval", INSPECT / "quiz_weak.json", deflated):
        assert od.evaluate(data=path).confusion.to_frame().equals(expected.confusion.to_frame())
    assert od.evaluate(data=backwards).n == 24


@pytest.mark.parametrize(
    ("answers", "preds"),
    [
        ([("C", "calm"), ("I", "Calm"), ("I", "calm"), ("N", "")], ["calm", None, "calm", None]),
        ([("C", "Calm."), ("I", "VERY CALM"), ("C", "very calm"), ("I", "no")], ["calm", MOODS[2], MOODS[2], None]),
        (
            [("C", "so calm!"), ("I", "Very calm, yes"), ("I", "a calm day"), ("I", "calm or very calm")],
            ["calm", "very calm", "calm", None],
        ),
        (
            [("C", "not very calm but calm"), ("I", "calm? no"), ("I", "so calm"), ("C", "very calm")],
            ["calm", None, "calm", "very calm"],
        ),
        ([("C", "serene"), ("C", "calm"), ("I", "calm"), ("C", "very calm")], None),
        ([("I", "calm"), ("C", "calm"), ("I", "calm"), ("C", "very calm")], None),
    ],
)
def test_wrong_answers_are_read_as_the_right_ones_were(answers, preds, tmp_path):
    report = od.evaluate(data=inspect_log(tmp_path / "log.json", [[each] for each in answers], MOODS))
    assert report["accuracy"].value == np.mean([mark == "C" for mark, _ in answers])
    if preds is None:
        assert "There is no matrix" in notes(report)
    else:
        assert report.confusion.to_frame().equals(od.evaluate(MOODS, preds, missing="wrong").confusion.to_frame())


def test_the_item_is_the_cluster_of_its_epochs():
    rows = document(INSPECT / "epochs.eval")["samples"]
    truth, pred = [row["target"] for row in rows], [row["scores"]["choice"]["answer"] for row in rows]
    ids, epochs = [row["id"] for row in rows], [row["epoch"] for row in rows]
    for ours, theirs in [({}, {"cluster": ids}), ({"run": "epoch"}, {"id": ids, "run": epochs})]:
        found, expected = od.evaluate(data=INSPECT / "epochs.eval", **ours), od.evaluate(truth, pred, **theirs)
        assert str(found["accuracy"]) == str(expected["accuracy"]) != str(od.evaluate(truth, pred)["accuracy"])


def test_intervals_cover_the_mean_score_with_partial_credit_and_unequal_epochs(tmp_path):
    random, covered = np.random.default_rng(0), 0
    for _ in range(200):
        # The skill on an item has the mean 0.6, and so has each of its scores.
        attempts = [random.binomial(2, skill, random.integers(1, 5)) / 2 for skill in random.beta(0.6, 0.4, 40)]
        found = od.evaluate(data=inspect_log(tmp_path / "log.json", attempts))["accuracy"]
        assert found.value == pytest.approx(np.mean([each.mean() for each in attempts]))
        covered += found.low <= 0.6 <= found.high
    assert 185 <= covered < 200


def test_errors_are_left_out_or_counted_as_misses():
    path = INSPECT / "errors.eval"
    right = sum(row["scores"].get("choice", {}).get("value") == "C" for row in document(path)["samples"])
    assert "No score for 3 of the 16 samples" in notes(od.evaluate(data=path))
    assert od.evaluate(data=path, missing="wrong")["accuracy"].value == right / 16
    with pytest.raises(od.InputError, match=r"That leaves 6 of 8 items.*missing='drop'"):
        od.evaluate(data=path, run="epoch")
    assert "Only the 6 of 8 items" in notes(od.evaluate(data=path, run="epoch", missing="drop"))


def test_a_remnant_is_read_only_when_asked_for(tmp_path):
    few = inspect_log(tmp_path / "few.json", [["C"], [None], [None]])
    killed = repacked(
        INSPECT / "quiz_weak.eval", tmp_path / "killed.eval", lambda name: "/" in name and "8" not in name
    )
    for path, message, rows in [
        (few, "leaves 1 of 3", 1),
        (killed, "killed", 7),
        (INSPECT / "stopped.eval", "error", 5),
    ]:
        with pytest.raises(od.InputError, match=f"{message}.*missing='drop'"):
            od.evaluate(data=path)
        assert od.evaluate(data=path, missing="drop").n == rows


def test_a_sample_that_was_tried_again_counts_once(tmp_path):
    path = repacked(INSPECT / "quiz_weak.eval", tmp_path / "log.eval")
    with zipfile.ZipFile(path, "a") as archive:
        name = "samples/3_epoch_1.json"
        with pytest.warns(UserWarning, match="Duplicate"):
            archive.writestr(name, archive.read(name))
    assert od.evaluate(data=path).n == 8


def test_a_log_without_scores_can_be_scored_anew(tmp_path):
    log = document(INSPECT / "mood.eval")
    for row in log["samples"]:
        del row["scores"]
    (path := tmp_path / "log.json").write_text(json.dumps(log))
    with pytest.raises(od.InputError, match=r"has no scores.*extract='words'"):
        od.evaluate(data=path)
    report = od.evaluate(data=path, extract="words")
    assert report["f1_macro"].value == od.evaluate(data=INSPECT / "mood.eval")["f1_macro"].value
    assert "scored anew" in notes(report)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"log_score": "rubric.words"}, "gives no mark from 0 to 1"),
        ({"log_score": "graded", "sample_weight": "id"}, "already carry weights"),
        ({"log_filter": "none"}, "log_filter is for lm-evaluation-harness"),
        ({"data": INSPECT / "quiz_weak.*"}, "both hold the task 'quiz'"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(od.InputError, match=message):
        od.evaluate(**{"data": INSPECT / "scorers.eval"} | options)


def test_samples_that_do_not_give_the_logs_total_are_refused(tmp_path):
    log = document(INSPECT / "quiz_weak.json")
    del log["samples"][0]
    (path := tmp_path / "log.json").write_text(json.dumps(log))
    with pytest.raises(od.InputError, match=r"average 0\.5714 on 'choice', but Inspect gives 0\.5\."):
        od.evaluate(data=path)


def test_a_tally_takes_no_logs():
    with pytest.raises(od.InputError, match="A tally takes no logs"):
        od.Tally().update(data=INSPECT / "mood.eval")


@pytest.mark.parametrize("name", ["quiz_weak.eval", "quiz_weak.json"])
def test_a_damaged_log_is_refused_or_read_right(name, tmp_path):
    whole, path, refused = (INSPECT / name).read_bytes(), tmp_path / name, 0
    for at in range(500, len(whole) - 30, len(whole) // 40):
        for content in (whole[:at], whole[:at] + bytes(9) + whole[at + 9 :]):
            path.write_bytes(content)
            try:
                assert od.evaluate(data=path)["accuracy"].value == 0.5
            except od.InputError:
                refused += 1
    assert refused > 60


def bomb(path, megabytes):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_ZSTANDARD) as archive, archive.open("header.json", "w") as member:
        for _ in range(megabytes):
            member.write(b" " * 2**20)
    return path


def test_an_archive_past_the_limits_is_not_unpacked(tmp_path, monkeypatch):
    with pytest.raises(od.InputError, match="more than the limit of 200 MB"):
        od.evaluate(data=bomb(tmp_path / "bomb.eval", 201))
    with pytest.raises(od.InputError, match="in a way that Inspect does not use"):
        od.evaluate(data=repacked(INSPECT / "mood.eval", tmp_path / "log.eval", method=zipfile.ZIP_BZIP2))
    monkeypatch.setattr(inspect_files, "MAX_ARCHIVE_BYTES", 50_000)
    monkeypatch.setattr(inspect_files, "MAX_JSON_CHARACTERS", 50_000)
    for name in ("quiz_weak.eval", "quiz_weak.json"):
        with pytest.raises(od.InputError, match="limit"):
            od.evaluate(data=INSPECT / name)


def test_an_archive_that_lies_about_its_size_is_not_unpacked(tmp_path):
    content = bytearray(bomb(tmp_path / "bomb.eval", 1000).read_bytes())
    struct.pack_into("<I", content, content.rindex(b"PK\x01\x02") + 24, 100)
    (tmp_path / "bomb.eval").write_bytes(content)
    tracemalloc.start()
    try:
        with pytest.raises(od.InputError, match="damaged"):
            od.evaluate(data=tmp_path / "bomb.eval")
        assert tracemalloc.get_traced_memory()[1] < 400 * 2**20
    finally:
        tracemalloc.stop()
