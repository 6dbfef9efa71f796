"""Holds the manual's titles, flags and layers to their sources."""

import re
import tomllib
from pathlib import Path

import typer

from offdiag.cli.app import build_app

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z_-]*")
FLAGS_OF_OTHER_TOOLS = {"--junitxml", "--log_samples", "--no-summary"}


def read(path):
    return path.read_text("utf-8")


def titles():
    return {page.name: read(page).partition("\n")[0].removeprefix("# ") for page in DOCS.glob("*.md")}


def flags_of_the_command():
    group = typer.main.get_command(build_app(""))
    parameters = [each for command in [group, *group.commands.values()] for each in command.params]
    spellings = {spelling for each in parameters for spelling in [*each.opts, *each.secondary_opts]}
    return {spelling for spelling in spellings if spelling.startswith("--")} | {"--help"}


def flags_in_sentences(page):
    prose = re.sub(r"```.*?```", "", read(page), flags=re.DOTALL)
    code = re.findall(r"`([^`]*)`", prose)
    return {flag for text in code if text.startswith(("--", "offdiag ")) for flag in FLAG.findall(text)}


def test_the_site_lists_each_page_by_its_title():
    entries = re.findall(r"(?m)^ +- (.+): (\w+\.md)$", read(ROOT / "mkdocs.yml"))
    assert {page: label for label, page in entries} == titles()


def test_the_overview_lists_each_page_by_its_title():
    lists = read(DOCS / "index.md").partition("## Guides")[2]
    labels = {page: label for label, page in re.findall(r"\[([^\]]+)\]\((\w+\.md)\)", lists)}
    assert labels
    assert labels == {page: title for page, title in titles().items() if page in labels}


def test_the_page_on_the_command_has_every_flag():
    assert flags_of_the_command() - set(FLAG.findall(read(DOCS / "command.md"))) == set()


def test_each_flag_in_a_sentence_exists():
    of_the_plugin = set(FLAG.findall(read(ROOT / "src/offdiag/pytest_plugin/__init__.py")))
    known = flags_of_the_command() | of_the_plugin | FLAGS_OF_OTHER_TOOLS
    named = [(page.name, flag) for page in DOCS.glob("*.md") for flag in flags_in_sentences(page)]
    assert named
    assert [(page, flag) for page, flag in named if flag not in known] == []


def test_the_architecture_has_the_layers_that_are_enforced():
    contract = tomllib.loads(read(ROOT / "pyproject.toml"))["tool"]["importlinter"]["contracts"][0]
    enforced = [set(layer.split(" | ")) for layer in reversed(contract["layers"]) if layer != "__main__"]
    table = read(DOCS / "architecture.md").partition("| Layer, lowest first")[2].partition("\n\n")[0]
    assert [set(re.findall(r"`(\w+)`", row.split("|")[1])) for row in table.splitlines()[2:]] == enforced
