"""Markdown as a pull-request comment: its length, and the workflow step in the manual."""

import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import offdiag as od

GITHUB_LIMIT = 65_536
MANUAL = Path(__file__).parents[2] / "docs" / "ci.md"
# Stands in for GitHub's command, with the pull request's comments in a file.
GH = """
import json, pathlib, subprocess, sys
store, words = pathlib.Path("comments.json"), sys.argv[1:]
comments = json.loads(store.read_text())
if "--jq" in words:
    assert "repos/owner/name/issues/7/comments" in words
    subprocess.run(["jq", "-r", words[words.index("--jq") + 1], store], check=True)
elif "PATCH" in words:
    (own,) = [x for x in comments if f"repos/owner/name/issues/comments/{x['id']}" in words]
    own["body"] = pathlib.Path(words[words.index("-F") + 1].removeprefix("body=@")).read_text()
else:
    assert words[:4] == ["pr", "comment", "7", "--body-file"] and len(words) == 5
    comments.append({"id": 9, "user": {"login": "github-actions[bot]"}, "body": pathlib.Path(words[4]).read_text()})
store.write_text(json.dumps(comments))
"""


def test_a_long_verdict_is_cut_to_fit_and_keeps_its_misses():
    report = od.evaluate([0, 1] * 50, [0, 1] * 49 + [1, 0])
    verdict = od.check(report, [f"accuracy >= 0.{at:05}" for at in range(1500)], "accuracy <= 0.1")
    whole, cut = verdict.render("markdown", all_classes=True), verdict.render("markdown")
    assert 60_000 < len(cut) <= GITHUB_LIMIT - 500 < len(whole)
    assert "| fail |" in cut
    assert cut.count("| pass |") + int(re.search(r"And (\d+) more", cut)[1]) == whole.count("| pass |") == 1500


def test_very_many_parts_are_cut_too():
    verdict = od.check(od.evaluate([0, 1] * 50, [1, 0] * 50), [f"accuracy >= 0.9{at:05}" for at in range(1500)])
    cut = verdict.render("markdown")
    assert len(cut) <= GITHUB_LIMIT
    assert cut.startswith("**FAIL")
    assert "Cut to fit a comment" in cut.splitlines()[-1]


def test_the_plugins_table_is_cut_to_fit_and_keeps_its_failures(pytester):
    pytester.makepyfile("""
def test_a(offdiag):
    offdiag.check([0, 1] * 50, [0, 1] * 50, require=[f"accuracy >= 0.{at:05}" for at in range(600)], name="x" * 80)

def test_z(offdiag):
    offdiag.check([0, 1] * 50, [0, 0] * 50, require="accuracy >= 0.9")
""")
    pytester.runpytest_subprocess("--offdiag-markdown=gates.md").assert_outcomes(passed=1, failed=1)
    table = (pytester.path / "gates.md").read_text()
    assert len(table) <= GITHUB_LIMIT
    assert "test_z | fail |" in table
    assert "Cut to fit a comment" in table


@pytest.mark.skipif(not (shutil.which("jq") and shutil.which("bash")), reason="needs jq and bash")
def test_the_manuals_step_replaces_its_own_comment_and_no_other(tmp_path):
    script = textwrap.dedent(re.search(r"run: \|\n((?: {10}.*\n)+)", MANUAL.read_text("utf-8"))[1])
    (tmp_path / "gh").write_text(f"#!{sys.executable}{GH}")
    (tmp_path / "gh").chmod(0o755)
    others = [
        {"id": 1, "user": {"login": "github-actions[bot]"}, "body": "Coverage is 90%"},
        {"id": 2, "user": {"login": "someone"}, "body": "<!-- offdiag gates --> copied"},
    ]
    (tmp_path / "comments.json").write_text(json.dumps(others))
    path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    environment = {"PATH": path, "NUMBER": "7", "GITHUB_REPOSITORY": "owner/name", "MARKER": "<!-- offdiag gates -->"}
    for table in ("first\n", "second\n"):
        (tmp_path / "gates.md").write_text(table)
        subprocess.run(["bash", "-e", "-c", script], cwd=tmp_path, env=environment, check=True)
        *rest, ours = json.loads((tmp_path / "comments.json").read_text())
        assert rest == others
        assert ours["body"].endswith(table)
