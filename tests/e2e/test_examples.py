"""The scripts in examples/ run, and do what they say."""

import subprocess
import sys
from pathlib import Path

import pytest

import offdiag as od

EXAMPLES = Path(__file__).parents[2] / "examples"


def python(*arguments, cwd):
    return subprocess.run(
        [sys.executable, *map(str, arguments)], cwd=cwd, capture_output=True, text=True, check=True
    ).stdout


def test_rare_class(tmp_path):
    assert "the best recall with precision >= 0.95" in python(EXAMPLES / "rare_class.py", cwd=tmp_path)
    assert "1 passed" in python("-m", "pytest", "-p", "no:cacheprovider", EXAMPLES / "rare_class.py", cwd=tmp_path)


def test_successor(tmp_path):
    assert "classes [9] and slices ['faint', 'clear']" in python(EXAMPLES / "successor.py", cwd=tmp_path)
    assert (tmp_path / "comment.md").read_text().startswith("**FAIL")
    assert "faint" in (tmp_path / "comparison.html").read_text()


def test_best_prompt(tmp_path):
    output = python(EXAMPLES / "best_prompt.py", cwd=tmp_path)
    assert output.startswith("examples is the best of 5 models")
    assert output.endswith("Use the prompt 'examples'.\n")
    assert "Ranking by accuracy" in (tmp_path / "prompts.html").read_text()
    assert (tmp_path / "ranking.png").stat().st_size


@pytest.mark.parametrize(
    ("job", "conclusion"),
    [
        ("diagnose_and_fairness", "Class True is often missed"),
        ("prompt_from_logs", "Either model may be the best. On these rows strong leads"),
        ("entity_tagger", "wrong boundary"),
        ("hand_off", "On later rows it answers"),
        ("this_week", "The model got worse"),
    ],
)
def test_a_whole_job(job, conclusion, tmp_path):
    assert conclusion in python(EXAMPLES / "jobs" / f"{job}.py", cwd=tmp_path)


def test_the_demo_data_is_what_its_script_makes(tmp_path):
    python(EXAMPLES / "make_digits.py", "fresh.csv", cwd=tmp_path)
    fresh, kept = (
        od.evaluate(data=path)["log_loss"].value for path in (tmp_path / "fresh.csv", EXAMPLES / "digits.csv")
    )
    assert abs(fresh - kept) < 0.005
