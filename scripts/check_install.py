"""Installs offdiag into empty environments outside the checkout, and uses it there as a newcomer would.

Each way prints a report, writes a page and runs the pytest plugin. It needs git, and installs what is committed.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WAYS = ["wheel", "source", "git", "no-compiler", "lowest"]
GATE = """def test_gate(offdiag):
    offdiag.check([0, 1] * 50, [0, 1] * 50, require="accuracy.low >= 0.9")
"""
NO_EXTRA = """import offdiag as od
try:
    od.cross_validate(None, [[0]], [0])
except ImportError as error:
    print(error)
"""


def run(*command, cwd, **environment):
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=os.environ | environment, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return done.stdout


def environment(python, folder):
    run(python, "-m", "venv", folder / "venv", cwd=folder)
    return folder / "venv" / ("Scripts" if os.name == "nt" else "bin")


def build(python, folder):
    """The source package, and the wheel built from it."""
    run("git", "clone", ROOT, "clone", cwd=folder)
    tools = environment(python, folder)
    run(tools / "pip", "install", "build", cwd=folder)
    run(tools / "python", "-m", "build", "--outdir", folder, "clone", cwd=folder)
    return next(folder.glob("*.tar.gz")), next(folder.glob("*.whl"))


def lowest_versions():
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    return [re.sub(">=", "==", dependency) for dependency in dependencies]


def try_out(way, python, source, wheel, folder):
    tools = environment(python, folder)
    packages = {"wheel": [wheel], "git": [f"git+{ROOT.as_uri()}"], "lowest": [wheel, *lowest_versions()]}.get(
        way, [source]
    )
    compiler = {"CC": "no-such-compiler"} if way == "no-compiler" else {}
    run(tools / "pip", "install", "--no-cache-dir", *packages, "pytest", cwd=folder, **compiler)
    shutil.copy(ROOT / "examples/digits.csv", folder)
    (folder / "test_gate.py").write_text(GATE)
    version = run(tools / "offdiag", "--version", cwd=folder).strip()
    checks = {
        "kernels": ("NumPy" if way == "no-compiler" else "compiled") in version,
        "report": "0.928" in run(tools / "offdiag", "report", "digits.csv", "-o", "a.html", "-o", "a.png", cwd=folder),
        "page": "Confusion matrix" in (folder / "a.html").read_text("utf-8"),
        "plugin": "1 passed" in run(tools / "pytest", "test_gate.py", cwd=folder),
        "missing extra": "[sklearn]" in run(tools / "python", "-c", NO_EXTRA, cwd=folder),
    }
    if failed := [name for name, passed in checks.items() if not passed]:
        sys.exit(f"{way}: {', '.join(failed)} went wrong")
    print(f"{way}: works ({version})", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ways", nargs="*", default=WAYS, help=f"any of {', '.join(WAYS)}")
    parser.add_argument("--python", default=sys.executable)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as built:
        packages = build(arguments.python, Path(built))
        for way in arguments.ways:
            with tempfile.TemporaryDirectory() as folder:
                try_out(way, arguments.python, *packages, Path(folder))
