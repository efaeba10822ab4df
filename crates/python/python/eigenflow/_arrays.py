"""Anything array-like as the contiguous float64 that the compiled half borrows."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]


class WrongTypeError(ValueError, TypeError):
    """Bad input is a `ValueError` here, and scikit-learn expects a `TypeError` for some of it."""


@contextmanager
def converting(name: str) -> Iterator[None]:
    """Turn the other errors of a conversion into a `ValueError` that names the input."""
    try:
        yield
    except WrongTypeError:
        raise
    except (TypeError, OverflowError) as error:
        raise WrongTypeError(f"cannot use {name}: {error}") from error


def without_na(array: NDArray[Any]) -> NDArray[Any]:
    """The array with `None` in place of pandas' NA, which is neither a number nor comparable."""
    pandas = sys.modules.get("pandas")
    if array.dtype != object or pandas is None:
        return array
    return np.where(pandas.isna(array), np.array(None), array)


def floats(values: Any, name: str) -> Floats:
    """Convert `values`, copying only for another dtype or a layout with gaps."""
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.nan, floats(values.data, name))
    array = np.asarray(values)
    if array.dtype.kind in "cmM":
        # scikit-learn's checks look for these words.
        kind = "Complex data not supported: " if array.dtype.kind == "c" else ""
        raise ValueError(f"{kind}{name} must hold real numbers, but its dtype is {array.dtype}")
    if array.dtype != np.float64:
        with converting(name):
            array = without_na(array).astype(np.float64)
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
