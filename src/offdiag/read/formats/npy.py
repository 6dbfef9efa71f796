"""NumPy's .npy and .npz. Pickled arrays are never loaded."""

from __future__ import annotations

import shutil
import zipfile
from itertools import chain, islice
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offdiag.errors import InputError, listed, option
from offdiag.read.formats.file import CLASS_LISTS, MAX_COLUMNS, Asked, File, Scan, by_row, check_width
from offdiag.read.formats.matrix import read_matrix
from offdiag.read.names import parse_name
from offdiag.read.source import HEAD_ROWS, Column
from offdiag.read.workspace import Workspace

# The name of the one column of a .npy file.
VALUES = "values"


def read_npy(name: str, path: Path, asked: Asked, space: Workspace) -> File:
    array = _mapped(name, path)
    if array.dtype.names:
        return _file(name, {field: array[field] for field in array.dtype.names}, space)
    if array.ndim == 2 and asked.alone and len(array) == array.shape[1] <= MAX_COLUMNS:
        rows = ((at, list(map(str, row.tolist()))) for at, row in enumerate(array, 1))
        head = list(islice(rows, 2))
        if matrix := read_matrix(name, head, chain(head, rows), "row", asked, space):
            return matrix
    if array.ndim == 2 and array.shape[1] > 1 and not _is_matrix(array):
        check_width(name, array.shape[1])
        return _file(name, {str(at + 1): array[:, at] for at in range(array.shape[1])}, space)
    return _file(name, {VALUES: array}, space)


def read_npz(name: str, archive: zipfile.ZipFile, asked: Asked, space: Workspace) -> File:
    arrays = {}
    for member in archive.namelist():
        # Unpacked to disk and mapped, so that memory follows the arrays that are used.
        path = space.new_file()
        with archive.open(member) as packed, path.open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
        arrays[member.removesuffix(".npy")] = _mapped(f"{member} in {name}", path)
    named = [array for key, array in arrays.items() if key in asked.names and array.ndim]
    rows = max((len(array) for array in named or arrays.values() if array.ndim), default=0)
    # The longest set is usually that of the training rows.
    predicted = [key for key, array in arrays.items() if parse_name(key).role == "pred" and array.ndim in (1, 2)]
    if not named and len({len(arrays[key]) for key in predicted}) > 1:
        raise InputError(
            f"{name} holds predictions for several sets of rows: {listed(predicted)}. "
            f"Choose with {option('y_true')} and {option('y_pred')}."
        )
    unfit = [key for key, array in arrays.items() if array.ndim not in (1, 2) or len(array) != rows]
    roles = {key: parse_name(key) for key in unfit if key not in CLASS_LISTS}
    if short := [
        key for key, role in roles.items() if key in asked.names or (role.role and not role.rest and not named)
    ]:
        shapes = ", ".join(f"{key!r} is {arrays[key].shape}" for key in short[:6])
        raise InputError(f"The arrays in {name} do not line up: others have {rows:,} rows, but {shapes}.")
    details = (f"{listed(roles)} left out for their shape",) if roles else ()
    file = _file(name, {key: array for key, array in arrays.items() if key not in unfit}, space, details)
    return file.with_classes({key: _scannable(arrays[key].ravel()).tolist() for key in CLASS_LISTS if key in unfit})


def _mapped(name: str, path: Path) -> NDArray[Any]:
    try:
        return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
    except (ValueError, EOFError, OverflowError, SyntaxError, TypeError, TokenError) as error:
        if "Python objects" in str(error):
            raise InputError(
                f"{name} holds pickled Python objects, which are never loaded since they can run code. "
                "Save numbers, or text with .astype(str)."
            ) from None
        raise InputError(f"{name} is a damaged or cut-off NumPy file: {error}") from None


def _is_matrix(array: NDArray[Any]) -> bool:
    """Scores or indicators, rather than columns of labels side by side."""
    return array.dtype.kind in "fb" or (
        array.dtype.kind in "iu" and array.min(initial=0) >= 0 and array.max(initial=0) <= 1
    )


def _file(name: str, arrays: dict[str, NDArray[Any]], space: Workspace, details: tuple[str, ...] = ()) -> File:
    columns, stored = [], {}
    for at, (key, array) in enumerate(arrays.items()):
        if array.ndim == 2 and array.shape[1] == 1:
            array = array[:, 0]
        if array.dtype.kind not in ("biufUS" if array.ndim == 1 else "biuf") or array.ndim not in (1, 2):
            raise InputError(
                f"{name} holds an array of {array.dtype} with shape {array.shape}. "
                "It needs one label, or one row of numbers, for each example."
            )
        if not array.size:
            raise InputError(f"{name} is empty.")
        if array.ndim == 2:
            head = array[: max(2, 20_000 // array.shape[1])]
            columns.append(Column(key, [str(row) for row in head.tolist()], storage="list", matrix=array))
            stored[f"c{at}"] = np.arange(len(array))
            continue
        stored[f"c{at}"] = values = _scannable(array)
        head_cells = list(map(str, values[:HEAD_ROWS].tolist()))
        columns.append(Column(key, head_cells, not key.isdigit(), "number" if array.dtype.kind in "iuf" else "typed"))
    if not columns:
        raise InputError(f"{name} is empty.")
    view = space.new_name()
    space.connection.register(view, stored)
    return File(name, columns, Scan(f"FROM {view}"), by_row(name), details)


def _scannable(array: NDArray[Any]) -> NDArray[Any]:
    """The array in a type that DuckDB scans without pandas."""
    if array.dtype.kind == "S":
        array = np.strings.decode(array, "utf-8", "replace")
    if array.dtype.kind == "U":
        return array.astype(object)
    if array.dtype.kind == "f" and array.itemsize not in (4, 8):
        return array.astype(np.float32 if array.itemsize < 4 else np.float64)
    return np.ascontiguousarray(array, array.dtype.newbyteorder("="))
