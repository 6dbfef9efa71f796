"""Runs every example in the manual, and checks what the pages promise about the code.

OFFDIAG_UPDATE_DOCS=1 rewrites the printed output in the pages instead of comparing it.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import offdiag as od
from offdiag.api.options_table import OPTIONS
from scripts import option_reference

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:<!-- needs: (\w+) -->\n)?```(python|console)\n(.*?)```\n(?:\n```text\n(.*?)```\n)?", re.DOTALL)
# One process a page, so that its blocks share their names and nothing else.
RUNNER = """
import contextlib, io, json, subprocess, sys
if __name__ == "__main__":
    outputs, names = [], {"__name__": "__main__"}
    for language, code in json.loads(open("blocks.json").read()):
        with contextlib.redirect_stdout(io.StringIO()) as output:
            if language == "python":
                exec(compile(code, "<example>", "exec"), names)
            for line in code.replace("\\\\\\n", "").splitlines() if language == "console" else ():
                if line.startswith("$ offdiag "):
                    done = subprocess.run(line[2:], shell=True, stdout=subprocess.PIPE, text=True, check=True)
                    print(done.stdout, end="")
        outputs.append(output.getvalue())
    open("outputs.json", "w").write(json.dumps(outputs))
"""


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path):
    text = page.read_text("utf-8")
    found = list(BLOCK.finditer(text))
    absent = {block[1] for block in found if block[1] and not find_spec(block[1])}
    absent |= {block[1] for block in found if block[1] == "pyspark" and not shutil.which("java")}
    blocks = [block for block in found if block[1] not in absent]
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "blocks.json").write_text(json.dumps([block.group(2, 3) for block in blocks]))
    (tmp_path / "runner.py").write_text(RUNNER)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "MPLBACKEND": "agg", "SPARK_LOCAL_IP": "127.0.0.1"}
    done = subprocess.run([sys.executable, "runner.py"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    outputs = json.loads((tmp_path / "outputs.json").read_text())
    for block, output in reversed(list(zip(blocks, outputs, strict=True))):
        if block[4] is not None and os.environ.get("OFFDIAG_UPDATE_DOCS"):
            text = text[: block.start(4)] + output + text[block.end(4) :]
            page.write_text(text, "utf-8")
        elif block[4] is not None:
            assert output == block[4]
    if absent:
        pytest.skip(f"some examples need {', '.join(absent)}")


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text("utf-8")] == []


def test_the_overview_lists_every_page():
    overview = (ROOT / "docs/index.md").read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"({page.name})" not in overview] == ["index.md"]


def test_the_metric_reference_is_current():
    # In a fresh process, where no test has registered a metric of its own.
    script = "from scripts.metric_reference import *; page = PAGE.read_text('utf-8'); assert updated(page) == page"
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 0, "run `make docs`"


def test_the_tables_of_options_are_current():
    pages = [page.read_text("utf-8") for page in option_reference.PAGES]
    assert list(map(option_reference.updated, pages)) == pages, "run `make docs`"
    assert [name for name in OPTIONS if f"\n| `{name}` |" not in "".join(pages)] == []


def test_the_api_page_matches_the_exports():
    assert set(re.findall(r"^\| `od\.(\w+)", (ROOT / "docs/api.md").read_text("utf-8"), re.MULTILINE)) == set(
        od.__all__
    )
    assert all(getattr(od, name).__doc__ for name in od.__all__)
