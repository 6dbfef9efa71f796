"""Finds masks in .npy and .npz files, and in mappings. They are no table, so they are read as the arrays they are."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Mapping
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
from offdiag.inputs.mask_shapes import are_masks
from offdiag.inputs.options import Options
from offdiag.read.binding import EXTRAS
from offdiag.read.fields import names_in
from offdiag.read.formats.paths import ModelFiles, Shard, Shards, model_files
from offdiag.read.names import parse_name
from offdiag.read.opening import refuse_file_options
from offdiag.read.reading import Reading

# The name of the one array of a .npy file.
ONLY_ARRAY = "values"
_UNREADABLE = (OSError, EOFError, ValueError, TypeError, RuntimeError, SyntaxError, TokenError, BadZipFile, zlib.error)
# The roles that an array's name may have, the surest first.
_ROLES = {"y_true": ("truth", "label"), "y_pred": ("pred",)}
_MASK_WORDS = {"mask", "masks", "seg", "segmentation"}
# Each file that is mapped into memory stays open, so more than these are read instead.
MOST_MAPPED = 100


@dataclass(frozen=True)
class Found:
    read: Callable[[], Batch]
    files: ModelFiles | None = None
    origin: str | None = None


@dataclass(frozen=True)
class Stack:
    """One array of a file, or of each of its shards."""

    shards: Shards
    name: str
    # Whether each file is one image. Otherwise each is a stack of them.
    file_an_image: bool

    def load(self) -> Array | list[Array]:
        each = self.shards.each
        parts = [_load(shard, self.name, mapped=len(each) <= MOST_MAPPED) for shard in each]
        if self.file_an_image:
            return parts if parts[0].ndim > 1 else np.concatenate([part.reshape(-1) for part in parts])
        if len({part.shape[1:] for part in parts}) > 1:
            return [image for part in parts for image in part]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)


def find_masks(given: Batch, data: Any, options: Options, reading: Reading) -> Found | None:
    """None unless `data` is a mapping, or names NumPy files, whose truth is masks."""
    if given.marked:
        return None
    files = model_files(data, given.models, reading.truth_file)
    if files is None:
        return _in_mapping(given, data, reading) if isinstance(data, Mapping) else None
    home = files.truth or next(iter(files.models.values()))
    axes = _axes(home.each[0])
    if max(axes.values(), default=0) < 2:
        return None
    if files.truth is None and axes.get(ONLY_ARRAY, 0) > 2 and len(axes) == 1:
        raise InputError(f"{home.each[0].name} holds one stack of masks. Give the true ones as {option('truth_file')}.")
    name = _chosen(axes, given.truth, "y_true", alone=files.truth is not None)
    # Beside labels, an array of three axes is the pictures that they belong to.
    if name is None or axes[name] < 2:
        return None
    file_an_image = _has_file_for_each_image(files, Stack(home, name, True), options)
    if axes[name] < 3 and not file_an_image:
        return None
    refuse_file_options(replace(reading, truth_file=None, row_order=False))
    if file_an_image and not reading.row_order:
        _check_same_names(files, home)
    more = f" and {len(home.each) - 1:,} more, an image in each" * file_an_image
    origin = f"Masks: truth {quoted(name)} in {home.each[0].name}{more}"
    return Found(partial(_batch, files, Stack(home, name, file_an_image), given), files, origin)


def _has_file_for_each_image(files: ModelFiles, truth: Stack, options: Options) -> bool:
    """Files of two axes could also be shards of a matrix of 0 and 1, with a column for each class."""
    if len(truth.shards.each) < 2 or options.task == "multilabel":
        return False
    axes = _axes(truth.shards.each[0])[truth.name]
    if options.class_axis is not None:
        # A stack with an axis of classes would have four.
        return max(max(_axes(shards.each[0]).values(), default=0) for shards in files.distinct()) == 3
    if axes != 2:
        return False
    widths, one_hot = set(), True
    for shard in truth.shards.each:
        mask = _load(shard, truth.name)
        if mask.ndim != 2 or mask.shape[1] < 2 or mask.dtype.kind not in "biuf":
            return False
        widths.add(mask.shape[1])
        if len(widths) > 1 or mask.max(initial=0) > 1:
            return True
        one_hot = one_hot and bool((mask.sum(axis=1) == 1).all())
    return options.task is not None and not one_hot


def _image_names(shards: Shards) -> list[str]:
    return ["/".join([*shard.folders, shard.path.stem]) for shard in shards.each]


def _check_same_names(files: ModelFiles, truth: Shards) -> None:
    true = _image_names(truth)
    for shards in files.models.values():
        if (own := _image_names(shards)) != true:
            odd = sorted(set(own) ^ set(true))
            found = f"only one side has {listed(odd)}" if odd else "they come in different orders"
            raise InputError(
                f"True and predicted masks pair up by the names of their files, but {found}. Name them alike, or "
                f"pass {option('row_order', True)} to pair them in order."
            )


def _in_mapping(given: Batch, data: Mapping[Any, Any], reading: Reading) -> Found | None:
    arrays = {str(name): column for name, column in data.items()}
    masks = {name: 3 for name in arrays if are_masks(arrays[name])}
    if not masks or (truth := _chosen(masks, given.truth, "y_true", alone=False)) is None:
        return None
    refuse_file_options(reading)

    def array(name: str) -> Any:
        if name not in arrays:
            raise InputError(f"There is no array {quoted(name)} in the data. {suggestion(name, arrays)}")
        return arrays[name]

    models = {model: _outputs(outputs, masks, array, "the data", False) for model, outputs in given.models.items()}
    return Found(partial(Batch, arrays[truth], models, **_extras(given, array)))


def _batch(files: ModelFiles, truth: Stack, given: Batch) -> Batch:
    def array(shards: Shards, name: str) -> Any:
        return replace(truth, shards=shards, name=name).load()

    def beside(name: str) -> Any:
        """The array of this name in the first file that has one."""
        holders = [shards for shards in files.distinct() if name in _axes(shards.each[0])]
        return array((holders or files.distinct())[0], name)

    true_masks, models = truth.load(), {}
    for model, shards in files.models.items():
        shard, alone = shards.each[0], shards is not truth.shards
        models[model] = _outputs(given.models[model], _axes(shard), partial(array, shards), shard.name, alone)
        if files.truth is None and alone and not _equal(array(shards, truth.name), true_masks):
            raise InputError(
                f"The true masks in {shard.name} differ from the first file's, so they cannot be compared."
            )
    named: dict[str, Any] = {"id": _image_names(truth.shards)} if truth.file_an_image else {}
    return Batch(true_masks, models, **named | _extras(given, beside))


def _equal(first: Any, second: Any) -> bool:
    return len(first) == len(second) and all(map(np.array_equal, first, second))


def _extras(given: Batch, array: Callable[[str], Any]) -> dict[str, Any]:
    found = {}
    for what in (what for what in EXTRAS if getattr(given, what) is not None):
        columns = {str(name): array(str(name)) for name in names_in(getattr(given, what), what)}
        found[what] = columns if what in ("by", "show") or len(columns) != 1 else next(iter(columns.values()))
    return found


def _outputs(given: Outputs, axes: Mapping[str, int], array: Callable[[str], Any], place: str, alone: bool) -> Outputs:
    """One model's predicted masks, its scores, or both."""
    scores = None
    if given.kind:
        if len(names := names_in(given.scores, given.kind)) != 1:
            raise InputError(f"For masks, {option(given.kind)} names one array, which holds every class's scores.")
        scores = array(str(names[0]))
        if given.pred is None and given.kind != "confidence":
            return Outputs(None, scores, given.kind)
    if (name := _chosen(axes, given.pred, "y_pred", alone=alone)) is None:
        raise InputError(
            f"The truth is a stack of masks, and it is not clear which array in {place} holds the predicted ones. "
            f"Name them with {option('y_pred')}, or name their scores with {option('logits')} or {option('proba')}."
        )
    return Outputs(array(name), scores, given.kind)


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


def _load(shard: Shard, name: str, *, mapped: bool = True) -> Array:
    from offdiag.read.formats.opening import reading_errors

    if name not in (axes := _axes(shard)):
        raise InputError(f"There is no array {quoted(name)} in {shard.name}. {suggestion(name, axes)}")
    with reading_errors(shard.name):
        try:
            loaded = np.load(shard.path, mmap_mode="r" if mapped else None, allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                return np.asarray(loaded)
            with loaded:
                return np.asarray(loaded[name])
        except ValueError as error:
            raise InputError(f"{shard.name} cannot be read as masks: {error}") from None
