"""The saved form of a tally. docs/tally.md describes the format."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError
from offdiag.inputs.coding import NO_VALUES, Unranked, is_text, vocabulary
from offdiag.inputs.label_sets import LabelSets
from offdiag.inputs.layout import Layout, ModelLayout
from offdiag.inputs.options import Options, SavedName
from offdiag.inputs.spelling import natural_key
from offdiag.output import write_atomically
from offdiag.tally.integrity import check_state
from offdiag.tally.span_sets import SpanSets
from offdiag.tally.state import State
from offdiag.tally.table import Table

MAGIC = b"offdiag-tally "
VERSION = 3
DIGEST_SIZE = 32
DTYPES = {"|b1", "|i1", "<i2", "<i4", "<i8", "<f4", "<f8"}

FilePath = str | os.PathLike[str]


def is_tally(path: FilePath) -> bool:
    """Whether the file is named, or begins, as a saved tally."""
    file = Path(path)
    if file.suffix.lower() == ".tally" or not file.is_file():
        return file.suffix.lower() == ".tally"
    with file.open("rb") as stream:
        return stream.read(len(MAGIC)) == MAGIC


def save(path: FilePath, state: State, options: Options) -> None:
    write_atomically(path, to_bytes(state, options))


def load(path: FilePath) -> tuple[State, Options]:
    try:
        with Path(path).open("rb") as stream:
            data = stream.read(len(MAGIC))
            data += stream.read() if data == MAGIC else b""
    except OSError as error:
        raise InputError(f"Cannot read {os.fspath(path)}: {error.strerror}.") from error
    return from_bytes(data, os.fspath(path))


def to_bytes(state: State, options: Options) -> bytes:
    from hashlib import sha256

    chunks: list[bytes] = []

    def put(array: Array | None) -> Any:
        if array is None or array.dtype == object:
            return array if array is None else {"values": array.tolist()}
        stored = array.astype(array.dtype.newbyteorder("<"), copy=False)
        chunks.append(stored.tobytes())
        return {"dtype": stored.dtype.str, "shape": stored.shape, "chunk": len(chunks) - 1}

    def put_all(arrays: Mapping[str, Array]) -> dict[str, Any]:
        return {name: put(array) for name, array in arrays.items()}

    def put_sets(sets: LabelSets | None) -> list[Any] | None:
        """The offsets and the members; and after them those of the unknown labels, if there are any."""
        return None if sets is None else [put(sets.offsets), put(sets.members), *(put_sets(sets.unknown) or ())]

    header = {
        "options": asdict(options),
        "layout": state.layout and asdict(state.layout),
        "vocab": put_all(state.vocab),
        "tables": {
            name: {"keys": put_all(table.keys), "values": put_all(table.values)} for name, table in state.tables.items()
        },
        "sets": put_sets(state.sets),
        "ids": put(state.ids),
        "dropped": state.dropped,
        "orders": sorted(state.orders, key=repr),
        "unranked": sorted((order for order in state.orders if isinstance(order, Unranked)), key=repr),
        "slice_orders": sorted(state.slice_orders, key=repr),
        "marks": sorted(state.assumptions),
        "tagging": dict(sorted(state.tagging.items())),
    }
    header["chunks"] = [len(chunk) for chunk in chunks]
    parts = [MAGIC, b"%d\n" % VERSION, json.dumps(header).encode(), b"\n", *chunks]
    digest = sha256()
    for part in parts:
        digest.update(part)
    return b"".join([*parts, digest.digest()])


def from_bytes(data: bytes, source: str) -> tuple[State, Options]:
    from hashlib import sha256

    first = data[:64].partition(b"\n")[0]
    version = first.removeprefix(MAGIC)
    if not first.startswith(MAGIC) or not version.isdigit():
        raise InputError(f"{source} is not a saved tally. Tally.save and `offdiag tally` write those.")
    if int(version) > VERSION:
        raise InputError(
            f"{source} is a tally in format {int(version)}, from a newer offdiag; this one reads up to format "
            f"{VERSION}. Upgrade offdiag."
        )
    damaged = f"{source} is damaged or cut short, so its counts cannot be trusted. Save or copy it again."
    body = memoryview(data)[:-DIGEST_SIZE]
    if sha256(body).digest() != data[-DIGEST_SIZE:]:
        raise InputError(damaged)
    try:
        end = data.index(b"\n", len(first) + 1)
        state, options = _parse(json.loads(data[len(first) + 1 : end]), body[end + 1 :])
        check_state(state, options)
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(damaged) from error
    return _with_stated_order(state, options) if int(version) == 1 else state, options


def _with_stated_order(state: State, options: Options) -> State:
    """Format 1 ranked text classes in natural order for a weighted kappa, where now the order must be stated."""
    ordinal = not {"kappa_linear", "kappa_quadratic"}.isdisjoint(options.metrics or ())
    if not ordinal or options.labels or state.orders or not is_text(state.vocab.get("class", NO_VALUES)):
        return state
    return replace(state, orders=frozenset([tuple(sorted(state.vocab["class"].tolist(), key=natural_key))]))


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


def _parse(header: dict[str, Any], body: memoryview) -> tuple[State, Options]:
    ends = np.cumsum([0, *header["chunks"]]).tolist()

    def get(entry: dict[str, Any]) -> Array:
        if "values" in entry:
            return vocabulary(entry["values"], "labels")
        if entry["dtype"] not in DTYPES:
            raise ValueError("unknown type")
        chunk = body[ends[entry["chunk"]] : ends[entry["chunk"] + 1]]
        stored = np.frombuffer(chunk, entry["dtype"]).reshape(entry["shape"])
        return stored.astype(stored.dtype.newbyteorder("="))

    def get_all(entries: dict[str, Any]) -> dict[str, Array]:
        return {name: get(entry) for name, entry in entries.items()}

    def get_sets(entries: list[Any] | None) -> LabelSets | None:
        return LabelSets(get(entries[0]), get(entries[1]), get_sets(entries[2:])) if entries else None

    given = {name: _tuples(value) for name, value in header["options"].items()}
    for name in ("names", "threshold", "class_weight", "prevalence", "costs"):
        if isinstance(given[name], tuple) and given[name] and isinstance(given[name][0], tuple):
            given[name] = dict(given[name])
    if isinstance(given["threshold"], dict):
        given["threshold"] = {key: dict(x) if np.ndim(x) == 2 else x for key, x in given["threshold"].items()}
    if given["metrics"] is not None:
        given["metrics"] = [SavedName(name) if isinstance(name, str) else name for name in given["metrics"]]
    layout = header["layout"]
    if layout is not None:
        models = tuple(ModelLayout(**{key: _tuples(x) for key, x in model.items()}) for model in layout["models"])
        layout = Layout(**{**layout, "models": models, "by": _tuples(layout["by"])})
    unranked = _tuples(header.get("unranked", []))
    sets = get_sets(header["sets"])
    state = State(
        layout,
        get_all(header["vocab"]),
        {name: Table(**{part: get_all(x) for part, x in table.items()}) for name, table in header["tables"].items()},
        SpanSets(sets.offsets, sets.members) if sets is not None and layout.spans else sets,
        None if header["ids"] is None else get(header["ids"]),
        {str(reason): int(rows) for reason, rows in header["dropped"].items()},
        frozenset(Unranked(order) if order in unranked else order for order in _tuples(header["orders"])),
        frozenset(header["marks"]),
        frozenset(_tuples(header.get("slice_orders", []))),
        tagging={str(fact): int(number) for fact, number in header.get("tagging", {}).items()},
    )
    return state, Options.of(**given).among([model.name for model in layout.models] if layout else [])
