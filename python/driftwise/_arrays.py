"""Users' array-likes as float arrays."""

from __future__ import annotations

from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

Floats: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]


def real_array(name: str, value: object) -> np.ndarray[Any, np.dtype[np.floating[Any]]]:
    """Return an aligned float64 or float32 array, without a copy if `value` is one already."""
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} must have rows of equal length") from error
    if array.dtype.kind not in "biuf":
        for entry in array.flat:
            if not isinstance(entry, Real | Decimal) or array.dtype.kind != "O":
                raise TypeError(f"{name} must be made of real numbers, got {type(entry).__name__}")
    try:
        with np.errstate(over="ignore"):
            array = np.require(array, np.float32 if array.dtype == np.float32 else np.float64, "A")
    except OverflowError as error:
        raise ValueError(f"{name} holds a number too large for a float") from error
    mask = getattr(value, "mask", None)
    # What lies under a mask is not data. As NaN it is refused like any other gap.
    return np.where(mask, np.nan, array) if isinstance(mask, np.ndarray) else array


def finite_array(name: str, value: object, *dimensions: int) -> Floats:
    """Return a float64 array with one of these numbers of dimensions and no huge entry."""
    array = real_array(name, value).astype(np.float64, copy=False)
    if array.ndim not in dimensions:
        allowed = " or ".join(map(str, dimensions))
        raise ValueError(f"{name} must have {allowed} dimensions, got shape {array.shape}")
    if not (np.abs(array) <= 1e150).all():
        raise ValueError(f"{name} must be finite, and at most 1e150 in size")
    return array


def as_vector(action: Any) -> Floats:
    """A copy of an action, which may be a number or a dict of named knobs."""
    return np.array(list(action.values()) if isinstance(action, dict) else action, float, ndmin=1)
