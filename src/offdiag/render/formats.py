"""Picks the renderer for a format or a file's extension. Heavy ones are imported only when used."""

from __future__ import annotations

import os
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from offdiag.errors import InputError, listed
from offdiag.output import write_atomically
from offdiag.render.blocks import Block, Document, Paragraph
from offdiag.render.text import to_text
from offdiag.results.base import Displayed, Result, heading_of, view_of

FORMATS = {
    ".txt": "text",
    ".md": "markdown",
    ".json": "json",
    ".csv": "csv",
    ".html": "html",
    ".htm": "html",
    ".xml": "junit",
}
IMAGES = (".png", ".svg", ".pdf")


def document_of(result: Displayed, all_classes: bool = False) -> Document:
    document: Document = _writer(view_of(result)).document(result, all_classes)
    return document


@cache
def _writer(view: str) -> ModuleType:
    return import_module(f"offdiag.render.documents.{view}")


def text(result: Displayed, all_classes: bool = False) -> str:
    return to_text(_titled_blocks(result, all_classes))


def conclusion(report: Any) -> list[str]:
    from offdiag.render.documents.conclusion import sentences

    return sentences(report)


def _titled_blocks(result: Displayed, all_classes: bool = False) -> list[Block]:
    title, blocks = heading_of(result).title, document_of(result, all_classes).blocks
    return blocks if title is None else [Paragraph([title], lead=True), *blocks]


def render(result: Result, format: str, *, all_classes: bool = False) -> str:
    match format:
        case "text":
            return text(result, all_classes)
        case "markdown":
            from offdiag.render.documents.grids import see_all
            from offdiag.render.markdown import to_comment, to_markdown

            blocks = _titled_blocks(result, all_classes)
            return to_markdown(blocks) if all_classes else to_comment(blocks, see_all())
        case "json":
            import json

            title = heading_of(result).title
            return json.dumps(result.to_dict() | ({} if title is None else {"title": title}), allow_nan=False)
        case "csv":
            from offdiag.render.spreadsheet import to_csv

            return to_csv(result.to_records())
        case "html":
            from offdiag.render.html import page

            return page(result, document_of(result, all_classes), all_classes=all_classes)
        case "junit":
            from offdiag.render.junit import to_junit
            from offdiag.results.verdict import Verdict

            if not isinstance(result, Verdict):
                raise InputError("JUnit XML is for the verdict of a check.")
            return to_junit(result)
    raise InputError(f"There is no format {format!r}. The formats are {listed(dict.fromkeys(FORMATS.values()))}.")


def save(result: Result, path: str | os.PathLike[str], *, kind: str | None, all_classes: bool, **options: Any) -> None:
    suffix = Path(path).suffix.lower()
    if suffix in IMAGES:
        from offdiag.render.plots import image

        write_atomically(path, image(result, kind, suffix[1:], **options))
        return
    if suffix not in FORMATS:
        raise InputError(
            f"The extension of {os.fspath(path)} names no format. Use one of {listed([*FORMATS, *IMAGES], 12)}."
        )
    if kind is not None or options:
        raise InputError(f"Plot options need an image file: one of {listed(IMAGES)}.")
    content = render(result, FORMATS[suffix], all_classes=all_classes)
    write_atomically(path, f"{content}\n".encode(errors="backslashreplace"))


def notebook(result: Displayed) -> str:
    from offdiag.render.html import fragment

    return fragment(_titled_blocks(result))
