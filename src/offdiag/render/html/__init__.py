"""A result as one self-contained page, or as a compact fragment for a notebook."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from offdiag import __version__
from offdiag.render.blocks import Block, Document
from offdiag.render.html.sections import outline, plain
from offdiag.render.text import printable
from offdiag.results.base import Result

# Each may use what those before it define.
SCRIPTS = ("common", "tables", "rows", "charts", "threshold", "overview", "matrix", "main")


def page(result: Result, document: Document, *, all_classes: bool) -> str:
    """The page's policy lets its own script run, and forbids every other script and every request."""
    script = "\n".join(['"use strict";', *(_asset(f"{name}.js") for name in SCRIPTS)])
    return _template("page.html").render(
        page=outline(result, document, all_classes),
        style=_asset("page.css"),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        version=__version__,
    )


def fragment(blocks: Sequence[Block]) -> str:
    """No script, and no style that reaches outside it."""
    return _template("fragment.html").render(parts=plain(blocks), style=_asset("fragment.css"))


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
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False, "ensure_ascii": False}
    templates.filters["kind"] = lambda part: type(part).__name__
    return templates.get_template(name)
