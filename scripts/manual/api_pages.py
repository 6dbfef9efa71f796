"""A MkDocs hook that adds a page for each exported name, and links the tables of docs/api.md to them."""

import inspect
import re

from mkdocs.structure.files import File

import offdiag

NAME_IN_TABLE = re.compile(r"(?m)^\| (`od\.(\w+)[^`]*`)")


def on_config(config):
    classes = [name for name in offdiag.__all__ if inspect.isclass(getattr(offdiag, name))]
    functions = [name for name in offdiag.__all__ if name not in classes]
    section = config.nav[-1]["Python API"]
    for title, names in {"Functions": functions, "Classes": classes}.items():
        section.append({title: [{name: f"api/{name}.md"} for name in names]})


def on_files(files, config):
    for name in offdiag.__all__:
        files.append(File.generated(config, f"api/{name}.md", content=f"::: offdiag.{name}\n"))


def on_page_markdown(markdown, page, **_):
    return NAME_IN_TABLE.sub(r"| [\1](api/\2.md)", markdown) if page.file.src_uri == "api.md" else markdown
