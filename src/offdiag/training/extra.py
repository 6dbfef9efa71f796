"""Imports what the `[sklearn]` extra provides."""

from importlib import import_module
from typing import Any

_PACKAGES = {"sklearn": "scikit-learn", "joblib": "scikit-learn", "imblearn": "imbalanced-learn"}


def optional(module: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        package = _PACKAGES[module.partition(".")[0]]
        raise ModuleNotFoundError(f'This needs {package}: pip install "offdiag[sklearn]"') from error
