"""The hot loops: compiled where a compiler was at hand, else their NumPy twins."""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

COMPILED = os.environ.get("OFFDIAG_KERNELS") != "numpy" and find_spec(f"{__name__}._compiled") is not None

if TYPE_CHECKING:
    from offdiag.kernels import twins as kernel
else:
    kernel = import_module(f"{__name__}._compiled" if COMPILED else f"{__name__}.twins")

__all__ = ["COMPILED", "kernel"]
