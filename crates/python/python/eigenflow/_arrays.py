"""Anything array-like as the contiguous float64 that the compiled half borrows."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]


def floats(values: Any, name: str) -> Floats:
    """Convert `values`, copying only for another dtype or a layout with gaps."""
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.nan, floats(values.data, name))
    array = np.asarray(values)
    if array.dtype.kind in "cmM":
        raise ValueError(f"{name} must hold real numbers, but its dtype is {array.dtype}")
    array = array.astype(np.float64, copy=False)
    return array if array.flags.forc and array.flags.aligned else array.copy()


def matrix(values: Any, name: str) -> Floats:
    """A two-dimensional array, in which a vector becomes one column."""
    array = floats(values, name)
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} must have one or two dimensions, but its shape is {array.shape}")
    return array[:, None] if array.ndim == 1 else array


def vector(values: Any, name: str) -> Floats:
    """A one-dimensional array, which may arrive as one column."""
    array = matrix(values, name)
    if array.shape[1] != 1:
        raise ValueError(f"{name} must be one column, but its shape is {array.shape}")
    return array[:, 0]
