"""A baseline's file: JSON Lines, a header and then one line a row, so that a diff shows the rows that changed."""

from __future__ import annotations

import base64
import hashlib
import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from offdiag.arrays import Array
from offdiag.baselines.predictions import Predictions
from offdiag.errors import InputError
from offdiag.inputs.batch import SCORE_KINDS
from offdiag.output import write_atomically

FOLDER = "__baselines__"
FORMAT, VERSION = "offdiag baseline", 1
# Wider rows of scores are too long to read in a diff, so they are stored as base64, in under half the room.
MOST_READABLE_COLUMNS = 20
UPDATE = "To save a new baseline, run this test with --offdiag-update."


def path_for(test_file: Path, test: str, name: str | None) -> Path:
    """The hash keeps apart names that differ only in case, in punctuation or past the 80th character."""
    digest = hashlib.sha256(json.dumps([test, name]).encode()).hexdigest()[:8]
    readable = re.sub(r"[^A-Za-z0-9_]+", "-", f"{test}-{name or ''}")[:80].strip("-")
    return test_file.parent / FOLDER / test_file.stem / f"{readable}-{digest}.jsonl"


def save(path: Path, model: Predictions) -> bool:
    """Whether the file had to change."""
    fields = {"id": model.ids, "true": model.truth, "pred": model.pred, "question": model.questions}
    fields["unknown"] = model.unknown
    columns = {name: column for name, column in fields.items() if column is not None}
    header: dict[str, Any] = {"format": FORMAT, "version": VERSION, "rows": len(model.truth)}
    if model.scores is not None:
        header |= {"kind": model.kind, "classes": model.columns, "dtype": model.scores.dtype.name}
        columns["scores"] = _written(model.scores)
    encode = json.JSONEncoder(ensure_ascii=False).encode
    lines = [encode(header | {"fields": list(columns)}), *map(encode, zip(*columns.values(), strict=True)), ""]
    data = "\n".join(lines).encode(errors="backslashreplace")
    # A checkout on Windows may have changed the line ends.
    if path.is_file() and path.read_bytes().replace(b"\r\n", b"\n") == data:
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, data)
    return True


def load(path: Path) -> Predictions:
    try:
        header, *rows = json.loads(b"[" + b",".join(path.read_bytes().strip().split(b"\n")) + b"]")
        if (header["format"], header["version"]) != (FORMAT, VERSION):
            raise ValueError(f"it has version {header['version']}, and this offdiag reads version {VERSION}")
        if len(rows) != header["rows"]:
            raise ValueError(f"it has {len(rows):,} of its {header['rows']:,} rows")
        columns = dict(zip(header["fields"], map(list, zip(*rows, strict=True)), strict=True))
        model = Predictions(
            columns["true"], columns.get("pred"), ids=columns.get("id"), questions=columns.get("question")
        )
        model = replace(model, unknown=columns.get("unknown"))
        if "scores" not in columns:
            return model
        if header["kind"] not in SCORE_KINDS or header["dtype"] not in ("float32", "float64"):
            raise ValueError("its scores are of no known kind")
        scores = _read(columns["scores"], np.dtype(header["dtype"]))
        width = len(header["classes"])
        if scores.shape[1:] != ((width,) if width > 1 else ()):
            raise ValueError("its scores do not fit its classes")
        return replace(model, kind=header["kind"], columns=tuple(header["classes"]), scores=scores)
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        cause = "a line is not JSON, as after a merge conflict" if isinstance(error, json.JSONDecodeError) else error
        raise InputError(f"The baseline cannot be read. In {path}: {cause}. {UPDATE}") from error


def _written(scores: Array) -> list[Any]:
    if scores.ndim == 2 and scores.shape[1] > MOST_READABLE_COLUMNS:
        return [base64.b64encode(row.tobytes()).decode() for row in scores.astype(scores.dtype.newbyteorder("<"))]
    # Through text, a float32 keeps only the digits that it needs to come back the same.
    return list((scores.astype(str).astype(np.float64) if scores.dtype == np.float32 else scores).tolist())


def _read(rows: list[Any], dtype: np.dtype[Any]) -> Array:
    if isinstance(rows[0], str):
        rows = [np.frombuffer(base64.b64decode(row, validate=True), dtype.newbyteorder("<")) for row in rows]
    return np.array(rows, dtype)
