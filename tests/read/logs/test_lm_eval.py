import gzip
import json
import shutil
import tracemalloc
from collections import Counter

import numpy as np
import pytest

import offdiag as od
from tests.read.logs.stored import LOGS, notes, records, samples, written


def cells(report):
    frame = report.confusion.to_frame()
    return +Counter({(true, pred): frame.loc[true, pred] for true in frame.index for pred in frame.columns})


def choice(doc_id, target, likelihoods, choices=(), **more):
    arguments = {f"gen_args_{at}": {"arg_0": f"Q{doc_id}", "arg_1": f" {text}"} for at, text in enumerate(choices)}
    responses = [[str(value), "False"] for value in likelihoods]
    return {"doc_id": doc_id, "target": target, "arguments": arguments, "filtered_resps": responses, **more}


@pytest.mark.parametrize(
    ("task", "score", "size"),
    [
        ("quiz", "acc", lambda text: 1),
        ("quiz", "acc_norm", len),
        ("quiz", "acc_bytes", lambda text: len(text.encode())),
        ("quiz_arrow", "acc_norm", len),
    ],
)
def test_each_score_has_its_own_picks(task, score, size):
    expected = Counter()
    for record in records(task):
        pairs = zip(record["filtered_resps"], record["doc"]["choices"], strict=False)
        expected[record["doc"]["answer"], np.argmax([float(value) / size(text) for (value, _), text in pairs])] += 1
    report = od.evaluate(data=samples(task), log_score=score)
    assert cells(report) == expected
    assert ("log_loss" in str(report)) == (score == "acc")


@pytest.mark.parametrize(
    ("task", "classes"),
    [("letters", "ABC"), ("digits", "123"), ("mood", ["angry", "calm", "delighted"]), ("quiz", [0, 1, 2])],
)
def test_the_classes_are_the_choices_where_all_items_share_them(task, classes):
    assert list(od.evaluate(data=samples(task)).labels) == list(classes)


def test_a_target_that_could_be_an_index_or_a_text_is_settled_by_the_marks(tmp_path):
    def truths(marks):
        rows = [choice(at, target, [-1, -2, -3], "123", acc=marks[at]) for at, target in enumerate("12")]
        return cells(od.evaluate(data=written(tmp_path / "log.jsonl", rows)))

    assert truths([1.0, 0.0]) == {("1", "1"): 1, ("2", "1"): 1}
    assert truths([0.0, 0.0]) == {("2", "1"): 1, ("3", "1"): 1}
    unmarked = [choice(at, target, [-1, -2, -3], "123") for at, target in enumerate("12")]
    with pytest.raises(od.InputError, match="do not point to one choice each"):
        od.evaluate(data=written(tmp_path / "log.jsonl", unmarked))


def test_choices_in_another_order_in_each_item_keep_their_likelihoods(tmp_path):
    rows = [choice(0, "0", [-1, -3], ["no", "yes"], acc=1.0), choice(1, "0", [-2, -1], ["yes", "no"], acc=0.0)]
    report = od.evaluate(data=written(tmp_path / "log.jsonl", rows))
    assert cells(report) == {("no", "no"): 1, ("yes", "no"): 1}
    assert report["log_loss"].value == pytest.approx((np.log1p(np.exp(-2)) + np.log1p(np.exp(1))) / 2)


def test_unequal_numbers_of_choices_and_impossible_ones(tmp_path):
    rows = [choice(0, "2", [-3, -2, -1], "xyz", acc=1.0), choice(1, "0", ["-inf", -1], "uv", acc=0.0)]
    assert cells(od.evaluate(data=written(tmp_path / "log.jsonl", rows))) == {(2, 2): 1, (0, 1): 1}


def test_bare_likelihoods_are_compared_as_numbers(data):
    report = od.evaluate(data=data.parent / "faults" / "loglikelihood_pairs.jsonl")
    assert cells(report) == {(0, 0): 2, (1, 1): 1, (1, 0): 1}


def test_the_marks_win_over_picks_that_do_not_give_them(tmp_path):
    rows = records("mood")
    rows[0]["acc"] = 1 - rows[0]["acc"]
    report = od.evaluate(data=written(tmp_path / "log.jsonl", rows))
    assert report["accuracy"].value == pytest.approx(np.mean([row["acc"] for row in rows]))
    assert "There is no matrix" in notes(report)


def test_fractions_are_averaged_and_absent_marks_left_out(tmp_path):
    marks = [0.3, 1.0, 0.999, None, float("nan"), 0.0]
    rows = [choice(at, "0", [-1, -2], acc=mark) for at, mark in enumerate(marks)]
    report = od.evaluate(data=written(tmp_path / "log.jsonl", rows))
    assert report["accuracy"].value == pytest.approx(2.299 / 4)
    assert "partial credit" in notes(report)
    assert "No score for 2 of the 6" in notes(report)


def test_each_item_counts_once_whatever_the_filters():
    report = od.evaluate(data=samples("sums"))
    assert (report.n, report["accuracy"].value) == (8, 0.5)
    assert "filter 'strict'" in report.origin
    assert "log_filter: 'flexible'" in notes(report)
    assert od.evaluate(data=samples("sums"), correct="exact_match", log_filter="flexible")["accuracy"].value == 0.875


def test_a_folder_is_pooled_and_sliced_by_task():
    folder = LOGS / "lm_eval" / "strong"
    [totals] = (json.loads(path.read_text())["results"] for path in folder.glob("results_*"))
    expected = {"quiz": "acc,none", "mood": "acc,none", "sums": "exact_match,flexible"}
    report = od.evaluate(data=folder, log_filter="flexible")
    assert {task: report.slices[task]["accuracy"].value for task in expected} == {
        task: totals[task][key] for task, key in expected.items()
    }
    assert report.n == 28
    assert "clusters" not in str(report)


def test_two_prompts_for_the_same_questions_are_not_twice_the_items():
    report = od.evaluate(data=[samples("mood"), samples("mood_written")])
    assert "24 rows in 12 clusters, 3 classes" in str(report)


@pytest.mark.parametrize("form", ["gzip", "utf-16", "utf-8-sig", "sorted", "old", "long"])
def test_other_forms_of_the_same_log(form, tmp_path):
    rows, path = records("quiz"), tmp_path / "log"
    if form == "long":
        rows[0]["doc"]["passage"] = "word " * 50_000
    text = "\n".join(json.dumps(row, sort_keys=form == "sorted", ensure_ascii=False) for row in rows)
    if form == "old":
        for row in rows:
            row["arguments"] = [list(each.values()) for each in row["arguments"].values()]
            row["filtered_resps"] = [[float(value), False] for value, _ in row["filtered_resps"]]
            row["target"] = int(row["target"])
            del row["metrics"], row["filter"]
        text = json.dumps(rows, indent=2)
    path.write_bytes(gzip.compress(text.encode()) if form == "gzip" else text.encode(form if "utf" in form else "utf8"))
    assert cells(od.evaluate(data=path, log_score="acc_norm")) == cells(
        od.evaluate(data=samples("quiz"), log_score="acc_norm")
    )


def test_lost_lines_are_found_by_the_totals(tmp_path):
    folder = shutil.copytree(LOGS / "lm_eval" / "weak", tmp_path / "weak")
    path = written(folder / samples("mood").name, records("mood")[:7])
    with pytest.raises(od.InputError, match=r"but results_.*json gives 0\.5833.*copy them to a folder"):
        od.evaluate(data=path)
    assert od.evaluate(data=shutil.copy(path, tmp_path)).n == 7


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-40], "Line 12 of .* is damaged or cut off"),
        (lambda text: text + text, "holds the item 0 twice"),
        (lambda text: text + "[1]\n", "damaged or laid out otherwise"),
        (lambda text: text + '{"doc_id": 12, "filter": "none"}\n', "it lacks 'filtered_resps'"),
        (lambda text: text.replace('"acc": 1.0', '"acc": 100'), "gives no mark from 0 to 1"),
    ],
)
def test_damage(change, message, tmp_path):
    path = tmp_path / "log.jsonl"
    path.write_text(change(samples("mood").read_text("utf-8")), "utf-8")
    with pytest.raises(od.InputError, match=message):
        od.evaluate(data=path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"log_score": "acc_nrom"}, "no score 'acc_nrom'. The choices are 'acc'"),
        ({"log_score": "brier_score"}, "gives no mark from 0 to 1.*it has 'acc'"),
        ({"log_filter": "strict"}, "no filter 'strict'"),
        ({"separator": ","}, "separator is for tables"),
        ({"extract": True}, "extract is for written answers"),
        ({"data": LOGS / "lm_eval"}, "several models: 'strong', 'weak'"),
        ({"data": LOGS / "lm_eval" / "weak" / "results_*"}, "only the totals.*--log_samples"),
        ({"data": [samples("mood"), LOGS.parent / "digits.csv"]}, "Name only the logs"),
        ({"data": [LOGS.parent / "digits.csv", samples("mood")]}, "Name only the logs"),
        ({"data": LOGS.parent / "digits.csv", "log_score": "acc"}, "log_score= is for a log"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(od.InputError, match=message):
        od.evaluate(**{"data": samples("mood")} | options)


def test_two_written_answers_are_no_log_likelihood(tmp_path):
    record = {"target": "True", "arguments": [["Is it?", {}]], "filtered_resps": [["True", "False"]]}
    rows = [record | {"doc_id": at, "exact_match": at % 2} for at in range(4)]
    assert od.evaluate(data=written(tmp_path / "log.jsonl", rows))["accuracy"].value == 0.5


def test_a_prompt_is_held_once_and_not_for_each_choice(tmp_path):
    rows = [choice(at, "0", -np.arange(1, 11), "abcdefghij", acc=1.0) for at in range(200)]
    for row in rows:
        for request in row["arguments"].values():
            request["arg_0"] += "x" * 20_000
    path = written(tmp_path / "log.jsonl", rows)
    od.evaluate(data=path)
    tracemalloc.start()
    report = od.evaluate(data=path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert report.n == 200
    assert peak < path.stat().st_size / 2


def test_the_choice_is_a_requests_second_argument_whatever_follows(tmp_path):
    arguments = [["Is it?", " yes", "picture"], ["Is it?", " no", "picture"]]
    rows = [choice(at, str(at), [-1, -2], acc=1.0 - at) | {"arguments": arguments} for at in range(2)]
    assert cells(od.evaluate(data=written(tmp_path / "log.jsonl", rows))) == {("yes", "yes"): 1, ("no", "yes"): 1}
