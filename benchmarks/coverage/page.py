"""Puts a table into docs/coverage.md, between its two markers."""

from pathlib import Path

PAGE = Path(__file__).resolve().parents[2] / "docs" / "coverage.md"
END = "<!-- end -->"


def write(table, page=PAGE):
    start = f"<!-- make coverage: {table.key} -->"
    before, found, rest = page.read_text(encoding="utf-8").partition(start)
    old, ended, after = rest.partition(END)
    if not (found and ended) or "<!--" in old:
        raise ValueError(f"{page.name} needs the line {start}, and {END} below it.")
    page.write_text(f"{before}{start}\n\n{table.text}\n\n{END}{after}", encoding="utf-8")
