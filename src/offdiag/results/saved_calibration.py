"""Reads a saved calibration. The file is plain JSON, and all of it is checked before any is used."""

from __future__ import annotations

import json
import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from offdiag.errors import InputError, listed, quoted, worded
from offdiag.intervals.estimate import Estimate
from offdiag.maps import METHODS, ScoreMap
from offdiag.results.calibration import FORMAT, METRICS, VERSION
from offdiag.results.curves import Curve

_NUMBER, _NOTHING = (int, float), type(None)
_CURVE_COLUMNS = ("stated", "observed", "low", "high", "rows")


def saved_fields(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The fields of the `CalibrationResult` that the file holds."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"A saved calibration is loaded from a path, but this is {quoted(path)}.")
    name, remedy = os.fspath(path), worded("Calibration.save", "`offdiag calibrate FILE -o fit.json`")
    try:
        saved = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise InputError(
            f"{name} is not whole JSON, so it is damaged or no calibration. {remedy} writes one."
        ) from None
    if not isinstance(saved, dict) or saved.get("format") != FORMAT:
        raise InputError(f"{name} is JSON, but not a saved calibration. {remedy} writes one.")
    try:
        version = _entry(saved, "version", int)
        if version <= VERSION:
            _require(version == VERSION, "version")
            return _fields(saved)
    except (InputError, OverflowError) as error:
        raise InputError(f"{name} is damaged: {error}. Fit and save the calibration again.") from None
    raise InputError(
        f"{name} is in version {version} of the format, and this offdiag reads {VERSION}. Upgrade offdiag."
    )


def _fields(saved: dict[str, Any]) -> dict[str, Any]:
    score_map = ScoreMap.from_dict(saved.get("map"))
    names, candidates = _list(saved, "names", str), _entry(saved, "candidates", dict)
    _require(len(names) == len(score_map.classes), "names")
    _require(set(candidates) <= set(METHODS), "candidates")
    before, after, change = (_estimates(saved, side) for side in ("before", "after", "change"))
    _require(bool(after), "after")
    _require(bool(before) == bool(change), "change")
    curves = _entry(saved, "curves", dict)
    _require(set(curves) == ({"before", "after"} if before else {"after"}), "curves")
    n, changed = _entry(saved, "n", int), _entry(saved, "changed", int, _NOTHING)
    _require(n > 0, "n")
    _require(0 <= (changed or 0) <= n, "changed")
    _require(0 < _number(saved, "level") < 1, "level")
    return {
        "map": score_map,
        "names": tuple(names),
        "in_order": _entry(saved, "in_order", bool),
        "chosen": _entry(saved, "chosen", bool),
        "candidates": {method: _number(candidates, method) for method in METHODS if method in candidates},
        "n": n,
        "folds": _entry(saved, "folds", int),
        "level": saved["level"],
        "before": before,
        "after": after,
        "change": change,
        "curves": {side: _curve(_entry(curves, side, dict)) for side in ("before", "after") if side in curves},
        "changed": changed,
        "origin": _entry(saved, "origin", str, _NOTHING),
        "notes": tuple(_list(saved, "notes", str)),
    }


def _estimates(saved: dict[str, Any], side: str) -> dict[str, Estimate]:
    found = _entry(saved, side, dict)
    if found and set(found) != set(METRICS):
        raise InputError(f"its {side!r} must hold {listed(METRICS)}")
    return {name: _estimate(_entry(found, name, dict)) for name in METRICS if found}


def _estimate(saved: dict[str, Any]) -> Estimate:
    value, low, high = (_number(saved, key) for key in ("value", "low", "high"))
    method, reason = (_entry(saved, key, str, _NOTHING) for key in ("method", "reason"))
    p_value = _number(saved, "p_value") if "p_value" in saved else None
    return Estimate(value, low, high, method, reason, _entry(saved, "reliable", bool), p_value)


def _curve(saved: dict[str, Any]) -> Curve:
    columns = {name: np.array(_list(saved, name, *_NUMBER, _NOTHING), float) for name in _CURVE_COLUMNS}
    _require(len(set(map(len, columns.values()))) == 1 and np.isfinite(columns["rows"]).all(), "curves")
    return Curve(**columns | {"rows": np.array(saved["rows"], np.int64)})


def _require(holds: object, key: str) -> None:
    if not holds:
        raise InputError(f"its {quoted(key)} is missing or makes no sense")


def _entry(saved: dict[str, Any], key: str, *kinds: type) -> Any:
    _require(key in saved and type(saved[key]) in kinds, key)
    return saved[key]


def _list(saved: dict[str, Any], key: str, *kinds: type) -> list[Any]:
    values: list[Any] = _entry(saved, key, list)
    _require(all(type(value) in kinds for value in values), key)
    return values


def _number(saved: dict[str, Any], key: str) -> float:
    """JSON has null for what is undefined."""
    value = _entry(saved, key, *_NUMBER, _NOTHING)
    _require(value is None or math.isfinite(value), key)
    return math.nan if value is None else float(value)
