"""Stacks of masks in .npy and .npz files. They are no table, so they are counted as the arrays that they are."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from tokenize import TokenError
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, listed, option, quoted, suggestion
from offdiag.inputs.batch import Batch, Outputs
from offdiag.read.binding import EXTRAS
from offdiag.read.bins import settle_for_arrays
from offdiag.read.fields import names_in
from offdiag.read.formats.paths import ModelFiles, Shard, Shards, model_files
from offdiag.read.labels import Spelling
from offdiag.read.names import parse_name
from offdiag.read.opening import refuse_file_options
from offdiag.read.reading import Counted, Request
from offdiag.tally.counting import count

# The name of the one array of a .npy file.
ONLY_ARRAY = "values"
_UNREADABLE = (OSError, EOFError, ValueError, TypeError, RuntimeError, SyntaxError, TokenError, BadZipFile, zlib.error)
# The roles that an array's name may have, the surest first.
_ROLES = {"y_true": ("truth", "label"), "y_pred": ("pred",)}
_MASK_WORDS = {"mask", "masks", "seg", "segmentation"}


@dataclass(frozen=True)
class Stack:
    """One array of a file, or of each of its shards."""

    shards: Shards
    name: str

    def load(self) -> Array:
        parts = [_load(shard, self.name) for shard in self.shards.each]
        if len(shapes := {part.shape[1:] for part in parts}) > 1:
            raise InputError(
                f"The files hold masks of several sizes ({listed(shapes)}). Count each into a tally, and merge those."
            )
        return parts[0] if len(parts) == 1 else np.concatenate(parts)


def count_masks(data: Any, request: Request) -> Counted | None:
    """None unless `data` names NumPy files whose truth is a stack of masks."""
    files = model_files(data, request.given.models, request.reading.truth_file)
    if files is None:
        return None
    home = files.truth or next(iter(files.models.values()))
    axes = _axes(home.each[0])
    if max(axes.values(), default=0) < 3:
        return None
    if files.truth is None and list(axes) == [ONLY_ARRAY]:
        raise InputError(f"{home.each[0].name} holds one stack of masks. Give the true ones as {option('truth_file')}.")
    name = _chosen(axes, request.given.truth, "y_true", alone=files.truth is not None)
    # Beside labels, an array of three axes is the pictures that they belong to.
    if name is None or axes[name] < 3:
        return None
    refuse_file_options(replace(request.reading, truth_file=None, row_order=False))
    read = partial(_batch, files, Stack(home, name), request.given)
    options = Spelling.of_labels([0]).respelled(request.options) if request.options_are_text else request.options
    batch = read()
    if options.by_bins is not None:
        options = settle_for_arrays(batch, options, streaming=request.streaming)
    state = count(batch, options, streaming=request.streaming)
    files.check_unchanged("while it was read")

    def rows() -> list[Batch]:
        files.check_rereadable()
        return [read()]

    origin = f"Masks: truth {quoted(name)} in {home.each[0].name}"
    return Counted(state, options, origin=origin, source=rows)


def _batch(files: ModelFiles, truth: Stack, given: Batch) -> Batch:
    true_masks, models = truth.load(), {}
    for model, shards in files.models.items():
        outputs, shard = given.models[model], shards.each[0]
        if outputs.kind:
            raise InputError(f"Masks in files are read without scores. Drop {option(outputs.kind)}, or pass arrays.")
        name = _chosen(_axes(shard), outputs.pred, "y_pred", alone=shards is not truth.shards)
        if name is None:
            raise InputError(
                f"The truth is a stack of masks, and it is not clear which array in {shard.name} holds the predicted "
                f"ones. Save them as .npy, or in an .npz and name them with {option('y_pred')}."
            )
        models[model] = Outputs(Stack(shards, name).load())
        if files.truth is None and not np.array_equal(replace(truth, shards=shards).load(), true_masks):
            raise InputError(
                f"The true masks in {shard.name} differ from the first file's, so they cannot be compared."
            )

    def named(what: str) -> dict[str, Array]:
        return {str(name): _beside(files, str(name)) for name in names_in(getattr(given, what), what)}

    return Batch(true_masks, models, **{what: named(what) for what in EXTRAS if getattr(given, what) is not None})


def _beside(files: ModelFiles, name: str) -> Array:
    """The array of this name in the first file that has one."""
    holders = [shards for shards in files.distinct() if name in _axes(shards.each[0])]
    return Stack((holders or files.distinct())[0], name).load()


def _chosen(axes: Mapping[str, int], given: Any, what: str, *, alone: bool) -> str | None:
    """The array that was named; else the one with a usual name; else, if the file holds one side, its only array."""
    if given is not None:
        names = [str(name) for name in names_in(given, what)]
        return names[0] if len(names) == 1 and names[0] in axes else None
    roles = {name: parsed.role for name in axes if _MASK_WORDS.issuperset((parsed := parse_name(name)).rest)}
    for role in _ROLES[what]:
        if found := [name for name in roles if roles[name] == role]:
            return found[0] if len(found) == 1 else None
    return next(iter(axes)) if alone and len(axes) == 1 else None


def _axes(shard: Shard) -> dict[str, int]:
    """How many axes each array has, from the headers alone. Empty for any other kind of file."""
    if shard.is_pipe:
        return {}
    # What is wrong with a damaged file is left to the reader of tables to say.
    with suppress(*_UNREADABLE), shard.path.open("rb") as stream:
        if stream.peek(2)[:2] != b"PK":
            return {ONLY_ARRAY: _header_axes(stream)}
        with ZipFile(stream) as archive:
            return {name.removesuffix(".npy"): _header_axes(archive.open(name)) for name in archive.namelist()}
    return {}


def _header_axes(stream: Any) -> int:
    major, _ = np.lib.format.read_magic(stream)
    read_header = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
    return len(read_header(stream)[0])


def _load(shard: Shard, name: str) -> Array:
    from offdiag.read.formats.opening import reading_errors

    if name not in (axes := _axes(shard)):
        raise InputError(f"There is no array {quoted(name)} in {shard.name}. {suggestion(name, axes)}")
    with reading_errors(shard.name):
        try:
            loaded = np.load(shard.path, mmap_mode="r", allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                return np.asarray(loaded)
            with loaded:
                return np.asarray(loaded[name])
        except ValueError as error:
            raise InputError(f"{shard.name} cannot be read as masks: {error}") from None
