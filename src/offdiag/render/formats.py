"""Picks the renderer for a format or a file's extension. Heavy ones are imported only when used."""

from __future__ import annotations

import os
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from offdiag.errors import InputError, listed
from offdiag.output import write_atomically
from offdiag.render.blocks import Block
from offdiag.render.text import to_text
from offdiag.results.base import Result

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


def document_of(result: Result, *, all_classes: bool = False) -> Sequence[Block]:
    blocks: Sequence[Block] = import_module(f"offdiag.render.documents.{result.view}").document(result, all_classes)
    return blocks


def render(result: Result, format: str, *, all_classes: bool = False) -> str:
    match format:
        case "text":
            return to_text(document_of(result, all_classes=all_classes))
        case "markdown":
            from offdiag.render.markdown import to_markdown

            return to_markdown(document_of(result, all_classes=all_classes))
        case "json":
            import json

            return json.dumps(result.to_dict(), allow_nan=False)
        case "csv":
            from offdiag.render.spreadsheet import to_csv

            return to_csv(result.to_records())
        case "html":
            from offdiag.render.html import page

            return page(result, document_of(result, all_classes=all_classes), all_classes=all_classes)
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
    text = render(result, FORMATS[suffix], all_classes=all_classes)
    write_atomically(path, f"{text}\n".encode(errors="backslashreplace"))


def plot(result: Result, kind: str | None, ax: Any, **options: Any) -> Any:
    from offdiag.render.plots import draw

    return draw(result, kind, ax, **options)


def notebook(result: Result) -> str:
    from offdiag.render.html import fragment

    return fragment(document_of(result))
