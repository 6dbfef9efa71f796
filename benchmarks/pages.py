"""Puts a measured table into its page of the manual, between two markers."""

from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"
# By the make target that measures them.
PAGES = {"bench": DOCS / "performance.md", "coverage": DOCS / "coverage.md"}
END = "<!-- end -->"


def write(target, key, table):
    page, start = PAGES[target], f"<!-- make {target}: {key} -->"
    before, found, rest = page.read_text(encoding="utf-8").partition(start)
    old, ended, after = rest.partition(END)
    if not (found and ended) or "<!--" in old:
        raise ValueError(f"{page.name} needs the line {start}, and {END} below it.")
    page.write_text(f"{before}{start}\n\n{table}\n\n{END}{after}", encoding="utf-8")
