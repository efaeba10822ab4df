"""The columns of a pandas, polars or pyarrow frame, as numbers or labels."""

from collections.abc import Iterable
from itertools import combinations
from numbers import Number
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from . import _eigenflow
from ._arrays import Floats, Integers, matrix


class Labels(NamedTuple):
    """A categorical column. A negative code marks a missing cell."""

    levels: list[str]
    codes: Integers


def as_frame(data: Any) -> nw.DataFrame[Any] | None:
    """A frame or a series of any library as a frame, and anything else as `None`."""
    if data is None or isinstance(data, np.ndarray):
        return None
    wrapped = nw.from_native(data, allow_series=True, pass_through=True)
    if isinstance(wrapped, nw.LazyFrame):
        raise ValueError("a lazy frame has no rows yet; collect it first")
    if isinstance(wrapped, nw.Series):
        return wrapped.to_frame()
    return wrapped if isinstance(wrapped, nw.DataFrame) else None


def plain_numbers(frame: nw.DataFrame[Any]) -> Floats | None:
    """A pandas frame of NumPy's own numbers as one array, which often needs no copy."""
    native = frame.to_native()
    if frame.implementation.is_pandas() and all(
        isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in native.dtypes
    ):
        return matrix(native.to_numpy(dtype=np.float64), "the frame")
    return None


def is_categorical(series: nw.Series[Any]) -> bool:
    return series.dtype in (nw.Categorical, nw.Enum)


def cells(series: nw.Series[Any]) -> list[Any]:
    """The values as Python objects, with `None` for a missing one."""
    pairs = zip(series.to_list(), series.is_null().to_list(), strict=True)
    return [None if missing else value for value, missing in pairs]


def _text(value: Any) -> str:
    # One missing cell turns a column of integer codes into floats.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def labels(values: list[Any], order: Iterable[Any] = ()) -> Labels:
    """The values as labels. The levels that `order` lists come first, and the rest are sorted."""
    present = [value for value in set(values) if value is not None and value == value]
    texts = {value: _text(value) for value in present}
    listed = [texts[value] for value in order if value in texts]
    levels = list(dict.fromkeys(listed + sorted(texts.values())))
    positions = {level: at for at, level in enumerate(levels)}
    codes = {value: positions[text] for value, text in texts.items()}
    return Labels(levels, np.array([codes.get(value, -1) for value in values], dtype=np.int64))


def column(series: nw.Series[Any], as_labels: bool) -> Floats | Labels:
    """One column as labels, or as a matrix of one column."""
    name, kind = f"column {series.name!r}", series.dtype
    if is_categorical(series):
        # Only pandas keeps an order of levels that belongs to this column alone.
        ordered = series.implementation.is_pandas()
        return labels(cells(series), series.to_native().cat.categories if ordered else ())
    if as_labels:
        return labels(cells(series))
    if kind.is_numeric() or kind == nw.Boolean:
        return matrix(series.cast(nw.Float64).to_numpy(), name)
    if kind.is_temporal() or kind.is_nested():
        raise ValueError(f"{name} must hold real numbers, but its dtype is {kind}")
    values = cells(series)
    if all(value is None or isinstance(value, Number) for value in values):
        return matrix(np.array([np.nan if value is None else value for value in values]), name)
    levels, codes = found = labels(values)
    repeats = np.count_nonzero(codes >= 0) > len(levels)
    numbers = _eigenflow.read_text(str(series.name), levels, bool(repeats))
    return found if numbers is None else np.where(codes < 0, np.nan, numbers[codes])[:, None]


def index(data: Any) -> Any:
    """The index of a pandas frame or series. Nothing else has one."""
    is_pandas = nw.dependencies.is_pandas_dataframe(data) or nw.dependencies.is_pandas_series(data)
    return data.index if is_pandas else None


def check_order(indexes: dict[str, Any]) -> None:
    """Refuse two of these indexes if they hold the same labels in different orders."""
    given = [(name, labels) for name, labels in indexes.items() if labels is not None]
    for (first, ours), (second, theirs) in combinations(given, 2):
        if ours is theirs or np.array_equal(ours, theirs):
            continue
        if _eigenflow.out_of_order([_text(at) for at in ours], [_text(at) for at in theirs]):
            raise ValueError(
                f"{second} has the labels of {first} in another order, and rows are paired by "
                "position; align the two with .loc, or pass an array"
            )
