"""Numbering the distinct labels."""

from __future__ import annotations

from typing import Any

import numpy as np

from offdiag.arrays import Array


def encode_fixed(items: Array) -> tuple[Array, Array]:
    """Number the distinct rows of a byte matrix as they first appear. Gives the codes and the first rows."""
    # A dict is several times faster than sorting the rows.
    codes, _ = encode_objects(items.view(np.uint64 if items.shape[1] == 8 else f"S{items.shape[1]}").ravel().tolist())
    return codes, np.diff(np.maximum.accumulate(codes), prepend=-1).nonzero()[0]


def encode_objects(items: list[Any] | Array) -> tuple[Array, list[Any]]:
    """Number the distinct objects as they first appear. Gives the codes and the objects."""
    known = {item: code for code, item in enumerate(dict.fromkeys(items))}
    return np.fromiter(map(known.__getitem__, items), np.int32, len(items)), list(known)
