"""Writes the tables of options in the manual from offdiag.api.options_table."""

import re
from pathlib import Path

from offdiag.api import options_table
from offdiag.api.options_table import Option

DOCS = Path(__file__).parents[1] / "docs"
PAGES = [DOCS / "options.md", DOCS / "estimators.md"]
# A comment that names a group of options, then the group's table.
TABLE = re.compile(r"(<!-- make docs: (\w+) -->\n)(?:\|.*\n)*")


def row(option: Option) -> str:
    meaning = option.meaning
    if option.default is not None:
        meaning += f" The default is `{option.default!r}`.".replace("'", '"')
    if option.page:
        topic = option.page.rpartition("#")[2].removesuffix(".md").replace("-", " ")
        meaning += f" See [{topic}]({option.page})."
    return f"| `{option.name}` | {meaning} |\n"


def updated(page: str) -> str:
    def table(found: re.Match[str]) -> str:
        options = getattr(options_table, found[2])
        return f"{found[1]}| Option | How to use it |\n|---|---|\n{''.join(map(row, options))}"

    return TABLE.sub(table, page)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(updated(path.read_text("utf-8")), "utf-8")
