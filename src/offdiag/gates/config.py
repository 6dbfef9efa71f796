"""Rules from `[tool.offdiag]` in pyproject.toml."""

from __future__ import annotations

import tomllib
from pathlib import Path

from offdiag.errors import InputError, quoted


def configured_rules(start: Path | None = None) -> list[str]:
    """The rules in the nearest pyproject.toml, looking up from `start` or the working directory."""
    folder = (start or Path.cwd()).resolve()
    path = next((file for parent in (folder, *folder.parents) if (file := parent / "pyproject.toml").is_file()), None)
    if path is None:
        return []
    try:
        table = tomllib.loads(path.read_text("utf-8-sig")).get("tool", {}).get("offdiag", {})
    except (OSError, ValueError, AttributeError, RecursionError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    rules = table.get("require", []) if isinstance(table, dict) and table.keys() <= {"require"} else None
    rules = [rules] if isinstance(rules, str) else rules
    if not isinstance(rules, list) or not all(isinstance(rule, str) for rule in rules):
        raise InputError(
            f'[tool.offdiag] in {path} is {quoted(table)}. It takes one key, as in require = ["f1_macro >= 0.8"].'
        )
    return rules
