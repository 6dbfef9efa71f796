"""Writes files whole or not at all."""

from __future__ import annotations

import os
from pathlib import Path

from offdiag.errors import InputError


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace the file in one step, so that a failed write leaves what was there."""
    target = Path(path).resolve()
    draft = target.with_name(f".offdiag-{os.urandom(6).hex()}.tmp")
    try:
        if target.exists() and not target.is_file():
            # A device or a pipe must be written to, never replaced.
            target.write_bytes(data)
            return
        try:
            with draft.open("xb") as file:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {os.fspath(path)}: {error.strerror}.") from error
