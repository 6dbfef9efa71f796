"""A page is passed around, so it shows each input's path without the local folders."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextvars import ContextVar

# Each path with its short name, for the page that is being written. The longest paths come first.
SHORT_NAMES: ContextVar[Sequence[tuple[str, str]]] = ContextVar("short_names", default=())


def without_folders(text: str) -> str:
    if "/" in text or "\\" in text:
        for path, name in SHORT_NAMES.get():
            if path in text:
                text = re.sub(rf"(?<![\w/]){re.escape(path)}(?![\w/])", name.replace("\\", "\\\\"), text)
    return text
