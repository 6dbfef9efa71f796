"""Private copies of a batch's columns, which the caller may overwrite once `update` has returned."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from offdiag.arrays import Array
from offdiag.inputs.batch import Batch, Outputs
from offdiag.inputs.containers import library_of

# The types for which a GPU has every operation that is needed. The wider unsigned ones lack several.
INTEGERS = (torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
_NUMPY_TYPES = tuple(map(np.dtype, ("bool", "uint8", "int8", "int16", "int32", "int64", "float32", "float64")))
_UNCHANGING = (str, bytes, int, float, np.generic, range, type(None))


class CannotCopyError(Exception):
    """A column, such as an iterator, that must be read in the call that brings it."""


def as_tensor(column: Any) -> Any:
    """A tensor or a NumPy array as a tensor that needs no gradient. None for anything else."""
    if type(column) is np.ndarray and column.dtype in _NUMPY_TYPES:
        return torch.from_numpy(column.copy())
    if not isinstance(column, torch.Tensor) or column.layout != torch.strided or column.is_nested:
        return None
    return column.detach() if column.dtype in INTEGERS + FLOATS and column.numel() else None


def copied(value: Any) -> Any:
    """A batch, or any part of one. Each tensor stays on its device."""
    if isinstance(value, _UNCHANGING):
        return value
    if isinstance(value, torch.Tensor):
        return value.detach().clone()
    if isinstance(value, Batch | Outputs):
        return replace(value, **copied(vars(value)))
    if type(value) is dict:
        return {name: copied(part) for name, part in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(copied, value))
    if library_of(value) in ("numpy", "pandas", "polars"):
        return deepcopy(value)
    raise CannotCopyError


def tensors_in(value: Any) -> Iterator[Any]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, Batch | Outputs):
        yield from tensors_in(vars(value))
    elif isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(part)


def bytes_in(tensors: Iterable[Any]) -> int:
    return sum(tensor.numel() * tensor.element_size() for tensor in tensors)


def wait_for(tensors: Iterable[Any]) -> None:
    """For every stream, since the thread that counts may use another than the one that made the copies."""
    for device in {tensor.device for tensor in tensors}:
        if device.type == "cuda":
            torch.cuda.synchronize(device)


def widened(tensor: Any) -> Any:
    """Half precision as single, which is how the host reads it."""
    return tensor.float() if tensor.dtype in (torch.float16, torch.bfloat16) else tensor


def to_host(tensor: Any) -> Array:
    array: Array = widened(tensor.cpu()).numpy()
    return array
