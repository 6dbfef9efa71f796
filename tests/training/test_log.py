import io
import json
from pathlib import Path

import pytest

import offdiag as od
from offdiag.cli import run as command

SAVED = Path(__file__).with_name("history_v1.jsonl")
Y = [0, 1, 0, 1]


def write(log, epochs, pred=(0, 1, 1, 1), **options):
    evaluator = od.Evaluator(["accuracy"], log=log, **options)
    for epoch in epochs:
        evaluator.evaluate(Y, list(pred), epoch=epoch)
    return evaluator


def epochs(history):
    return [record["epoch"] for record in history]


def test_the_log_gives_back_the_history(tmp_path):
    evaluator = od.Evaluator(["mcc", "log_loss", "recall"], log=tmp_path / "new folder" / "run.jsonl", level=0.9)
    evaluator.evaluate(["猫", "b", "c"], proba=[[1, 0, 0]] * 3, epoch=0.5)
    assert od.read_history(tmp_path / "new folder" / "run.jsonl").to_dict() == evaluator.history.to_dict()


def test_a_log_of_format_1_stays_readable():
    history = od.read_history(SAVED)
    assert [x.value for x in history.series("accuracy").values()] == [0.6, 0.9, 0.8]
    assert history.splits == ["train", "validation"]
    # No metric of this name is registered here: the log says that lower is better.
    assert history.best("missed_share").epoch == 2


def test_a_kill_at_any_byte_loses_at_most_that_line(tmp_path):
    log = tmp_path / "run.jsonl"
    write(log, [1, 2])
    whole = log.read_bytes()
    for size in range(len(whole)):
        log.write_bytes(whole[:size])
        kept = whole[: size + 1].count(b"\n")
        write(log, [None])
        assert epochs(od.read_history(log)) == list(range(1, kept + 2))
        assert log.read_bytes().startswith(whole[:size])


def test_going_back_to_a_checkpoint_drops_the_epochs_that_followed_it(tmp_path):
    log = tmp_path / "run.jsonl"
    write(log, [1, 2, 3, 4], pred=Y)
    resumed = write(log, [2])
    for history in (resumed.history, od.read_history(log)):
        assert [(x["epoch"], x["accuracy"]) for x in history] == [(1, 1), (2, 0.75)]
        assert "Left out 3 lines" in str(history)
    assert len(log.read_text().splitlines()) == 5


def test_a_run_that_resumes_at_other_steps_leaves_out_the_abandoned_ones(tmp_path):
    log = tmp_path / "run.jsonl"
    write(log, [100])
    write(log, [200, 300], pred=Y)
    for history in (write(log, [150, 250]).history, od.read_history(log)):
        assert (epochs(history), history.best().epoch) == ([100, 150, 250], 100)
        assert "Left out 2 lines" in str(history)


@pytest.mark.parametrize(("split", "kept"), [("train", [100]), ("test", [100, 200, 300])])
def test_only_training_takes_the_other_splits_back_with_it(tmp_path, split, kept):
    log = tmp_path / "run.jsonl"
    write(log, [100, 200, 300]).evaluate(Y, Y, epoch=300, split=split)
    od.Evaluator("accuracy", log=log).evaluate(Y, Y, epoch=150, split=split)
    assert list(od.read_history(log).series(split="validation")) == kept
    assert list(od.read_history(log).series(split=split)) == [150]


def test_an_evaluator_can_be_told_where_the_run_goes_on_from(tmp_path):
    log = tmp_path / "run.jsonl"
    evaluator = write(log, [100, 200, 300])
    with pytest.raises(od.InputError, match="go_back"):
        evaluator.evaluate(Y, Y, epoch=300)
    evaluator.go_back(100)
    assert evaluator.flatten() == {"validation/accuracy": 0.75}
    evaluator.evaluate(Y, Y, epoch=300)
    assert [(x["epoch"], x["accuracy"]) for x in evaluator.history] == [(100, 0.75), (300, 1)]
    assert od.read_history(log).to_dict() == evaluator.history.to_dict()


def test_checkpoints_can_be_scored_in_any_order(tmp_path):
    log = tmp_path / "run.jsonl"
    assert epochs(write(log, [10, 3]).history) == [3, 10]
    for history in (write(log, [2, 3, 1], pred=Y, any_order=True).history, od.read_history(log)):
        assert [(x["epoch"], x["accuracy"]) for x in history] == [(1, 1), (2, 1), (3, 1), (10, 0.75)]


def test_a_log_that_names_no_abandoned_epochs_goes_back_only_where_one_repeats(tmp_path):
    lines = SAVED.read_text().splitlines(keepends=True)
    (tmp_path / "reversed").write_text("".join(reversed(lines)))
    assert len(od.read_history(tmp_path / "reversed")) == 6
    (tmp_path / "repeated").write_text("".join([*lines, lines[3]]))
    assert list(od.read_history(tmp_path / "repeated").series()) == [1, 2]


def test_several_logs_can_come_by_position(tmp_path):
    first, second = tmp_path / "a.jsonl", tmp_path / "b.jsonl"
    write(first, [1, 2])
    write(second, [7])
    assert od.read_history(first, second).best(run=str(second)).epoch == 7
    with pytest.raises(od.InputError, match=r"read_history\(a, b\)"):
        od.read_history([first, second])


def test_an_editors_line_ends_and_blank_lines_change_nothing(tmp_path):
    (tmp_path / "log").write_bytes(b"\xef\xbb\xbf" + SAVED.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert od.read_history(tmp_path / "log").to_dict() == od.read_history(SAVED).to_dict()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("truth,pred\n1,1\n", "not from a history log"),
        ('{"epoch": 1}', "not from a history log"),
        ("[" * 100_000, "not from a history log"),
        ('{"offdiag_history": 2}', "newer offdiag"),
        (SAVED.read_text().replace('"epoch": 2', '"epoch": "2"'), "Line 3 .* 'epoch' is missing or wrong"),
        (SAVED.read_text().replace('"value": 0.9', '"value": [0.9]'), "'value' is missing or wrong"),
    ],
    ids=range(6),
)
def test_another_file_is_refused_and_never_appended_to(tmp_path, text, message):
    (tmp_path / "file").write_text(text)
    with pytest.raises(od.InputError, match=message):
        write(tmp_path / "file", [9])
    assert (tmp_path / "file").read_text() == text


def test_an_unwritable_log_fails_before_training(tmp_path):
    with pytest.raises(od.InputError, match="Cannot write"):
        od.Evaluator(log=tmp_path)


def test_the_command_prints_and_plots_several_logs(tmp_path, capsys):
    logs = [tmp_path / name / "history.jsonl" for name in ("slow", "fast")]
    write(logs[0], [1, 2])
    write(logs[1], [1], pred=Y)
    assert command(["history", *map(str, logs), "--format", "json", "-o", str(tmp_path / "runs.svg")]) == 0
    printed = json.loads(capsys.readouterr().out)["epochs"]
    assert [(x["run"], x["metrics"]["accuracy"]["value"]) for x in printed] == [
        ("slow/history", 0.75),
        ("slow/history", 0.75),
        ("fast/history", 1),
    ]
    assert "fast/history, validation" in (tmp_path / "runs.svg").read_text()


def test_the_command_selects_and_refuses(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(SAVED.read_bytes())))
    assert command(["history", "-", "--metrics", "accuracy", "--split", "train", "--format", "csv"]) == 0
    header, *rows = capsys.readouterr().out.splitlines()
    assert (header, len(rows)) == ("epoch,split,n,accuracy,accuracy_low,accuracy_high", 3)
    write(log := tmp_path / "run.json", [1])
    assert command(["history", str(log), "-o", str(log)]) == 2
    assert command(["history", str(log), "--plot", "mcc", "-o", str(tmp_path / "mcc.png")]) == 2
    assert epochs(od.read_history(log)) == [1]
