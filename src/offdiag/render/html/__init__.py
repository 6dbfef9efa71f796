"""A result as one self-contained page, or as a compact fragment for a notebook."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Sequence
from contextvars import copy_context
from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from offdiag import __version__
from offdiag.render.blocks import Block, Document
from offdiag.render.html.paths import SHORT_NAMES, without_folders
from offdiag.render.html.sections import outline, plain
from offdiag.render.text import printable
from offdiag.results.base import Result, heading_of
from offdiag.results.heading import Heading

# Each may use what those before it define.
SCRIPTS = (
    "common",
    "tables",
    "dialog",
    "listing",
    "rows",
    "charts",
    "threshold",
    "overview",
    "classview",
    "matrix",
    "classlinks",
    "paper",
    "main",
)
MOST_FILES_NAMED = 3


def page(result: Result, document: Document, *, all_classes: bool) -> str:
    """The page's policy lets its own script run, and forbids every other script and every request."""
    script = "\n".join(['"use strict";', *(_asset(f"{name}.js") for name in SCRIPTS)])
    heading, context = heading_of(result), copy_context()
    context.run(SHORT_NAMES.set, sorted(heading.short_names.items(), key=lambda pair: -len(pair[0])))
    contents = context.run(outline, result, document, all_classes)
    return context.run(
        _template("page.html").render,
        page=contents,
        title=heading.title or _file_list(heading) or contents.title,
        source=_source(contents.title, heading),
        style=_asset("page.css") + _asset("cells.css"),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        version=__version__,
    )


def fragment(blocks: Sequence[Block]) -> str:
    """No script, and no style that reaches outside it."""
    return _template("fragment.html").render(parts=plain(blocks), style=_asset("fragment.css"))


def _file_list(heading: Heading) -> str:
    if len(heading.files) > MOST_FILES_NAMED:
        return f"{heading.files[0]} and {len(heading.files) - 1:,} more files"
    return ", ".join(heading.files)


def _source(kind: str, heading: Heading) -> str:
    """The line under the title."""
    if not heading.files:
        return kind if heading.title else ""
    if heading.changed is None:
        return f"{kind} from {_file_list(heading)}."
    when = datetime.fromtimestamp(heading.changed, UTC)
    return f"{kind} from {_file_list(heading)}, last changed on {when:%Y-%m-%d at %H:%M} UTC."


def _as_shown(value: Any) -> Any:
    """Every piece of text passes through here on its way into a template."""
    return printable(without_folders(value)) if type(value) is str else value


def _asset(name: str) -> Markup:
    return Markup((files(__name__) / "assets" / name).read_text(encoding="utf-8"))


@cache
def _template(name: str) -> Template:
    templates = Environment(
        loader=PackageLoader(__name__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_as_shown,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False, "ensure_ascii": False}
    templates.filters["kind"] = lambda part: type(part).__name__
    return templates.get_template(name)
