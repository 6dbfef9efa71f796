"""A MkDocs hook that brings into the site each file outside docs/ that a page links to.

A page can then link to `../examples/rare_class.py`, and the link works in the repository and on the site.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File, InclusionLevel

ROOT = Path(__file__).parents[2]
CODE_OR_LINK = re.compile(r"```.*?```|`[^`]*`|\]\((?!\w+:)(?P<target>[^)#\s]+)", re.DOTALL)


def on_files(files, config):
    waiting = [f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md")]
    while waiting:
        for path in linked_from(waiting.pop()):
            if files.get_file_from_path(site_path(path)) or not (ROOT / path).is_file():
                continue  # MkDocs reports a link to a file that does not exist.
            file = File.generated(config, site_path(path), content=content(path), inclusion=InclusionLevel.NOT_IN_NAV)
            files.append(file)
            if path.endswith(".md"):
                waiting.append(path)


def on_page_markdown(markdown, page, **_):
    return markdown if page.file.generated_by else relinked(markdown, f"docs/{page.file.src_uri}")


def site_path(path):
    """Where a file of the repository lies among the site's pages."""
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    return f"repository/{path}.md" if path.endswith(".py") else f"repository/{path}"


def content(path):
    if path.endswith(".py"):
        return f"# {path}\n\n````python\n{(ROOT / path).read_text('utf-8')}````\n"
    if path.endswith(".md"):
        return relinked((ROOT / path).read_text("utf-8"), path)
    return (ROOT / path).read_bytes()


def linked_from(page):
    found = CODE_OR_LINK.finditer((ROOT / page).read_text("utf-8"))
    return [resolved(match["target"], page) for match in found if match["target"]]


def resolved(target, page):
    return posixpath.normpath(posixpath.join(posixpath.dirname(page), target))


def relinked(markdown, page):
    def replacement(match):
        if not match["target"]:
            return match[0]
        target = site_path(resolved(match["target"], page))
        return "](" + posixpath.relpath(target, posixpath.dirname(site_path(page)) or ".")

    return CODE_OR_LINK.sub(replacement, markdown)
