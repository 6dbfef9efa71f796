import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import offdiag as od
from offdiag.baselines.pairing import with_baseline
from offdiag.baselines.predictions import predictions_of
from offdiag.pytest_plugin import baselines
from offdiag.read.logs.naming import names_of_logs
from tests.read.logs.stored import INSPECT, LOGS, inspect_log, notes, records, samples, written


def against_weak(path, **options):
    return od.compare(data={"weak": samples("mood"), "strong": path}, **options)


def gain(comparison):
    [difference] = comparison.differences.values()
    return difference["accuracy"]


def command(*arguments, status=0, **settings):
    line = [sys.executable, "-m", "offdiag", *map(str, arguments)]
    done = subprocess.run(line, capture_output=True, encoding="utf-8", **settings)
    assert done.returncode == status, done.stderr
    return done.stderr if status == 2 else done.stdout


@pytest.mark.parametrize("change", ["order", "ids"])
def test_items_are_paired_whatever_their_order_or_their_ids(change, tmp_path):
    marks = {model: [row["acc"] for row in records("quiz", model)] for model in ("weak", "strong")}
    rows = records("quiz", "strong")[::-1]
    if change == "ids":
        rows = [row | {"doc_id": at} for at, row in enumerate(rows)]
    found = od.compare(data={"weak": samples("quiz"), "strong": written(tmp_path / "other_prompt.jsonl", rows)})
    assert str(gain(found)) == str(gain(od.compare(correct=marks)))
    assert ("paired by their content" in notes(found)) == (change == "ids")


def test_other_questions_under_the_same_ids_are_refused(tmp_path):
    rows = records("mood", "strong")
    rows[3]["doc_hash"] = "another"
    path = written(tmp_path / "log.jsonl", rows)
    with pytest.raises(od.InputError, match=r"1 of the items differ.*: 3\..*id='id'"):
        against_weak(path)
    for id in ("id", "doc_id", "text"):
        assert gain(against_weak(path, id=id)).value == pytest.approx(5 / 12)


def test_items_that_one_log_lacks(tmp_path):
    path = written(tmp_path / "log.jsonl", records("mood", "strong")[:9])
    with pytest.raises(od.InputError, match=r"9 items in common. weak has 3 more: 9, 10, 11.*missing='drop'"):
        against_weak(path)
    expected = 1 - np.mean([row["acc"] for row in records("mood")[:9]])
    assert gain(against_weak(path, missing="drop")).value == pytest.approx(expected)
    assert od.compare_unpaired({"weak": samples("mood"), "strong": path})["strong"]["accuracy"].value == pytest.approx(
        5 / 12
    )


def test_tasks_that_one_model_lacks():
    folders = {model: LOGS / "lm_eval" / model for model in ("weak", "strong")}
    with pytest.raises(od.InputError, match="28 items in common"):
        od.compare(data=folders)
    found = od.compare(data=folders, missing="drop")
    assert "3 tasks" in found.origin
    assert gain(found).value == pytest.approx(7 / 28)


def test_rows_that_depend_on_the_answers_make_no_saved_baseline():
    assert len(predictions_of(od.evaluate(data=INSPECT / "epochs.eval")).ids) == 24
    for name in ("partial.eval", "errors.eval"):
        with pytest.raises(od.InputError, match="A saved baseline cannot hold"):
            predictions_of(od.evaluate(data=INSPECT / name))


def test_a_saved_baseline_pairs_only_with_the_same_questions(tmp_path):
    rows, saved = records("sums"), tmp_path / "baseline.jsonl"
    baselines.save(saved, predictions_of(od.evaluate(data=samples("sums"))))

    def against_saved(rows, **options):
        report = od.evaluate(data=written(tmp_path / "log.jsonl", rows), log_filter=first, **options)
        return gain(with_baseline(report, predictions_of(report), baselines.load(saved))[0]).value

    first = rows[0]["filter"]
    assert against_saved(rows[::-1]) == 0
    reworded = [row | {"doc_hash": "another"} if row["doc_id"] == 3 else row for row in rows]
    with pytest.raises(od.InputError, match=r"1 of the ids now stand for another question: 3\..*id='id'"):
        against_saved(reworded)
    assert against_saved(reworded, id="id") == 0


def test_no_answer_counts_as_several_rows_or_changes(tmp_path):
    scores = {"old": [0.9, 0.2, 1], "new": [0.1, 0.6, 0.5], "third": [0.5, 0.4, 0.7]}
    logs = {name: inspect_log(tmp_path / f"{name}.json", [[each] for each in own]) for name, own in scores.items()}
    two, three = od.compare(data={name: logs[name] for name in ("old", "new")}), od.compare(data=logs)
    assert (two["new"].broken, two["new"].fixed) == (2, 1)
    assert od.check(two, "broken <= 2").passed
    assert three["new"].broken is None
    for result, rule in [(three, "broken <= 2"), (two, "rows >= 4"), (od.evaluate(data=logs["old"]), "rows >= 4")]:
        with pytest.raises(od.InputError, match="cut some answers into several"):
            od.check(result, rule)
    assert od.check(od.evaluate(data=INSPECT / "epochs.eval"), "rows >= 24").passed


def test_a_refusal_names_no_option_that_was_not_given():
    with pytest.raises(od.InputError, match="and only right or wrong is known"):
        od.evaluate(data=samples("sums")).confusion  # noqa: B018 - it raises


def test_logs_are_compared_on_a_score_that_both_have():
    found = od.compare(data={"plain": samples("quiz"), "arrow": samples("quiz_arrow")})
    assert "score 'acc_norm'" in found.origin
    with pytest.raises(od.InputError, match="no score in common"):
        against_weak(samples("mood_written"))


def test_each_model_keeps_its_own_mean_with_other_epochs_and_credit(tmp_path):
    random = np.random.default_rng(1)
    scores = {name: random.integers(0, 11, (30, epochs)) / 10 for name, epochs in [("a", 1), ("b", 3), ("c", 7)]}
    found = od.compare(data={name: inspect_log(tmp_path / f"{name}.json", own) for name, own in scores.items()})
    for name, own in scores.items():
        assert found.reports[name]["accuracy"].value == pytest.approx(own.mean())
    assert "in 30 clusters" in str(found)


def test_epochs_as_runs_are_still_checked_to_be_the_same_questions(tmp_path):
    old, new = (inspect_log(tmp_path / f"{name}.json", [["C", "I"], ["I", "I"], ["C", "C"]]) for name in "ab")
    assert gain(od.compare(data={"old": old, "new": new}, run="epoch")).value == 0
    new.write_text(new.read_text().replace("Question 1", "Another"))
    with pytest.raises(od.InputError, match="1 of the items differ"):
        od.compare(data={"old": old, "new": new}, run="epoch")


def test_a_diagnosis_searches_the_fields_and_nothing_that_gives_the_answer_away(tmp_path):
    random, rows = np.random.default_rng(2), []
    for at in range(600):
        level, gold = random.choice(["easy", "plain", "hard"]), int(random.integers(2))
        pick = gold if random.random() < (0.5 if level == "hard" else 0.95) else 1 - gold
        responses = [[str(-1.0 - (choice != pick)), "False"] for choice in range(2)]
        doc, mark = {"about": {"level": level}, "answer": gold, "tags": []}, float(pick == gold)
        rows.append({"doc_id": at, "doc": doc, "target": gold, "filtered_resps": responses, "acc": mark, "em": mark})
    found = od.diagnose(data=written(tmp_path / "log.jsonl", rows))
    assert [segment.text for segment in found.segments] == ["about.level = hard"]
    assert "in 1 column: about.level" in str(found)


def test_the_commands():
    old, new = INSPECT / "quiz_strong.eval", INSPECT / "quiz_weak.json"
    assert json.loads(command("report", new, "--format", "json")) == json.loads(od.evaluate(data=new).render("json"))
    broken = command("rows", new, "--baseline", old, "--show", "question,output").splitlines()
    assert broken[0].endswith("question,output.quiz_strong,output.quiz_weak")
    assert broken[1].endswith("What do bees make?,ANSWER: A,ANSWER: C")
    command("check", new, "--baseline", old, "--require", "broken <= 3", status=1)
    assert "not a pipe" in command("report", "-", input=samples("mood").read_text("utf-8"), status=2)


def test_dated_logs_go_by_their_models_or_else_their_tasks(tmp_path):
    assert command("compare", samples("mood"), samples("mood", "strong")).startswith("strong is better than weak")
    assert names_of_logs([str(samples("mood")), str(samples("mood_mcc"))]) == ["mood", "mood_mcc"]
    logs = [INSPECT / "quiz_weak.json", INSPECT / "quiz_strong.eval"]
    dated = [str(shutil.copy(log, tmp_path / f"2027-01-01T06-40-18+00-00_quiz_x{log.suffix}")) for log in logs]
    assert names_of_logs(dated) == ["scripted/weak", "scripted/strong"]
    assert names_of_logs(list(map(str, logs))) is None
