"""`--rollup`, run in this process. The answers are worked by hand, or published."""

import csv
import json
from pathlib import Path

import pytest

from offdiag.cli import run

NEW = """\
id,label,pred,site
a,dog/pug,dog/husky,x
b,dog/pug,dog/pug,x
c,dog/husky,cat/manx,y
d,cat/manx,cat/manx,y
"""
MAPPINGS = {
    "fine.json": '{"dog/pug": "dog", "dog/husky": "dog", "cat/manx": "cat"}',
    "coarse.json": '{"dog": ["dog/pug", "dog/husky"], "cat": ["cat/manx"]}',
    "groups.csv": "class,group\ndog/pug,dog\ndog/husky,dog\ncat/manx,cat\n",
    "numbers.csv": "dog/pug,1\ndog/husky,1\ncat/manx,0\n",
    "short.csv": "dog/pug,dog\ncat/manx,cat\n",
}


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, text in (MAPPINGS | {"new.csv": NEW, "old.csv": NEW.replace("cat/manx,y\nd", "dog/pug,y\nd")}).items():
        Path(name).write_text(text)
    return lambda line: (run(line.split()), *capsys.readouterr())


def as_json(command, line):
    status, out, err = command(f"{line} --format json")
    assert status == 0, err
    return json.loads(out)


@pytest.mark.parametrize("mapping", ["1", "fine.json", "coarse.json", "groups.csv", "numbers.csv"])
def test_each_form_on_a_file_and_a_tally(command, mapping):
    command("tally new.csv -o new.tally")
    for source in ("new.csv", "new.tally"):
        found = as_json(command, f"report {source} --rollup {mapping}")
        assert (found["metrics"]["accuracy"]["value"], found["rollup"]["errors_inside"]["value"]) == (0.75, 0.5)


@pytest.mark.parametrize("flags", ["--rollup 1 --positive dog", "--rollup numbers.csv --positive 1"])
def test_flags_about_classes_name_the_groups(command, flags):
    assert as_json(command, f"report new.csv {flags}")["metrics"]["recall"]["value"] == pytest.approx(2 / 3)


def test_compare_check_gaps_and_rows(command):
    assert as_json(command, "compare old.csv new.csv --rollup 1")["differences"]["new"]["accuracy"]["value"] == -0.25
    assert command("check new.csv --require accuracy>=0.75 --rollup 1")[0] == 0
    assert command("check new.csv --require accuracy>=0.75")[0] != 0
    assert command("check new.csv --baseline old.csv --id id --require broken<1 --rollup 1")[0] == 1
    for line in (
        "gaps new.csv --by site --label dog",
        "compare old.csv new.csv --unpaired",
        "check new.csv --require recall[dog]>0.5",
    ):
        assert "Rolled up from 3 classes to 2 groups" in " ".join(command(f"{line} --rollup 1")[1].split())
    [row] = csv.DictReader(command("rows new.csv --rollup numbers.csv --actual 1 --id id")[1].splitlines())
    assert (row["id"], row["true"], row["true_fine"], row["predicted_fine"]) == ("c", "1", "dog/husky", "cat/manx")


def test_a_baseline_on_other_rows(command):
    Path("fewer.csv").write_text("".join(line + "\n" for line in NEW.splitlines()[:-1]))
    assert command("check new.csv --baseline fewer.csv --id id --require accuracy>=0.75 --rollup 1")[0] == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--rollup short.csv", "no group to 'dog/husky'"),
        ("--rollup absent.csv", "There is no file absent.csv"),
        ("--rollup-separator .", "goes with a level"),
        ("--rollup 1 --rollup-separator .", "holds '.'"),
        ("--rollup fine.json -o fine.json", "also an input"),
    ],
)
def test_refusals(command, flags, message):
    status, _, err = command(f"report new.csv {flags}")
    assert (status, message in " ".join(err.split())) == (2, True)


def test_semeval_with_the_direction_ignored(command, data):
    for name in ("proposed_ans.txt", "test_answer_keys.txt"):
        Path(name).symlink_to(data / "semeval2010_by_id" / name)
    line = "report proposed_ans.txt --truth-file test_answer_keys.txt --rollup 1 --rollup-separator ( --exclude Other"
    metrics = as_json(command, line)["metrics"]
    found = [round(100 * metrics[f"{name}_macro"]["value"], 2) for name in ("precision", "recall", "f1")]
    assert found == [82.96, 86.48, 84.45]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("groups.csv", "id,name,group\n1,pug,dog\n2,husky,dog\n3,manx,cat\n", "Keep two"),
        ("groups.csv", "1,pug,dog\n2,husky,dog\n3,manx,cat\n", "Keep two"),
        ("groups.json", '{"1": "dog", "2": "dog", "3": "cat", "1": "cat"}', "lists '1' more than once"),
    ],
)
def test_a_file_that_gives_a_class_two_values_is_refused(tmp_path, capsys, name, content, message):
    (tmp_path / "rows.csv").write_text("y_true,y_pred\n1,2\n2,2\n3,3\n")
    (tmp_path / name).write_text(content)
    assert run(["report", str(tmp_path / "rows.csv"), "--rollup", str(tmp_path / name)]) != 0
    assert message in " ".join(capsys.readouterr().err.split())
