"""The command on flat tags, run in this process."""

import csv
import io
import json

import pytest

from offdiag.cli import run

TAGS = """\
sentence,word,gold,pred
s1,Ada,B-PER,B-PER
s1,Lovelace,I-PER,O
s2,Oslo,B-LOC,B-LOC
s2,hired,O,O
s2,Bo,B-PER,O
"""
FLAGS = ["tags.csv", "--task", "spans", "--truth", "gold", "--pred", "pred", "--cluster", "sentence"]


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tags.csv").write_text(TAGS)

    def printed(*words):
        assert run(list(words)) == 0
        return capsys.readouterr().out

    return printed


def test_a_cell_opens_its_spans(command):
    text = command("rows", *FLAGS, "--show", "word", "--actual", "PER", "--predicted", "(none)")
    (row,) = csv.DictReader(io.StringIO(text))
    assert (row["sentence"], row["outcome"], row["true_context"]) == ("s2", "missed", "Oslo hired [Bo]")


def test_a_saved_tally_keeps_the_errors_and_the_scheme(command, tmp_path):
    command("tally", *FLAGS, "-o", "tags.tally")
    command("report", "tags.tally", "-o", "report.json")
    found = json.loads((tmp_path / "report.json").read_text())
    assert found["metrics"]["f1_micro"]["value"] == pytest.approx(0.4)
    assert [found["spans"][key] for key in ("found", "wrong_boundary", "missed", "scheme")] == [1, 1, 1, "IOB2"]


@pytest.mark.usefixtures("command")
def test_a_tally_says_how_many_sentences_it_holds(capsys):
    run(["tally", *FLAGS, "-o", "tags.tally"])
    assert "Wrote tags.tally: 2 sentences" in "".join(capsys.readouterr())
