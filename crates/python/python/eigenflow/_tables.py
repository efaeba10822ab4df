"""Arrays and data frames as blocks of named columns."""

import sys
import warnings
from collections.abc import Collection, Hashable, Sequence
from numbers import Number
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from sklearn.utils import check_array

from ._arrays import Floats, Integers, floats, matrix, vector

Block: TypeAlias = tuple[list[str], Floats] | tuple[str, list[str], Integers]


class Labels(NamedTuple):
    """A categorical column. A negative code marks a missing cell."""

    levels: list[str]
    codes: Integers


class Rows(NamedTuple):
    """Everything known about some rows, except their targets."""

    features: list[Block]
    covariates: list[Block]
    offset: list[Block]
    gram: Floats | None


def is_frame(data: Any) -> bool:
    # Whoever holds a data frame has imported pandas, and nobody else needs it installed.
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame)


def _labels(series: Any) -> Labels:
    codes, levels = series.factorize(sort=series.dtype != object)
    # One missing cell turns a column of integer codes into floats.
    whole = (int(at) if isinstance(at, float) and at.is_integer() else at for at in levels)
    return Labels([str(level) for level in whole], codes.astype(np.int64))


def _column(series: Any) -> Floats | Labels:
    name = f"column {series.name!r}"
    if series.dtype.name == "category":
        return _labels(series)
    if series.dtype.kind in "OSU":
        levels = series.dropna().drop_duplicates().astype(object)
        if not all(isinstance(level, Number) for level in levels):
            is_text = sys.modules["pandas"].to_numeric(levels, errors="coerce").isna()
            if is_text.all():
                return _labels(series)
            found = (
                f"numbers and {levels[is_text].iloc[0]!r}" if is_text.any() else "numbers as text"
            )
            raise ValueError(f'{name} holds {found}; make it numeric, or use astype("category")')
    if series.dtype.kind in "biufO":
        series = series.to_numpy(dtype=np.float64, na_value=np.nan)
    return matrix(series, name)


class Table:
    """The columns of an array or a data frame, in order.

    `labelled` names the columns of a frame that hold labels. Those of a training table can be
    passed in for new rows, whose own few cells may not show it.
    """

    def __init__(
        self, data: Any, name: str, least_rows: int = 1, labelled: Collection[Hashable] = ()
    ) -> None:
        self.parts: list[Floats | Labels]
        self.names: list[str] | None = None
        self.labelled: set[Hashable] = set()
        if is_frame(data) and not data.empty:
            if all(isinstance(label, str) for label in data.columns):
                self.names = list(data.columns)
            if labelled or not all(
                isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in data.dtypes
            ):
                self.parts = [
                    _labels(series) if key in labelled else _column(series)
                    for key, series in data.items()
                ]
                keys = zip(data.columns, self.parts, strict=True)
                self.labelled = {key for key, part in keys if isinstance(part, Labels)}
                self.width: int = data.shape[1]
                return
            data = data.to_numpy(dtype=np.float64)
        if isinstance(data, np.ma.MaskedArray):
            data = floats(data, name)
        ready = type(data) is np.ndarray and data.dtype == np.float64 and data.ndim == 2
        # This check takes as long as a small fit, so it is kept for what needs it.
        if not (ready and data.size and len(data) >= least_rows):
            data = check_array(
                data, ensure_all_finite=False, ensure_min_samples=least_rows, input_name=name
            )
        self.parts = [floats(data, name)]
        self.width = data.shape[1]

    def numbered(self, prefix: str) -> list[str]:
        """Its own names, or else the prefix with 1, 2, and so on."""
        return self.names or [f"{prefix}{at + 1}" for at in range(self.width)]

    def blocks(self, names: Sequence[str]) -> list[Block]:
        blocks: list[Block] = []
        at = 0
        for part in self.parts:
            if isinstance(part, Labels):
                blocks.append((names[at], part.levels, part.codes))
                at += 1
            else:
                blocks.append((list(names[at : at + part.shape[1]]), part))
                at += part.shape[1]
        return blocks

    def terms(self, names: Sequence[str]) -> list[str]:
        """The name of each numeric column and of each level of a categorical one."""
        terms: list[str] = []
        for block in self.blocks(names):
            terms += block[0] if len(block) == 2 else [f"{block[0]}={at}" for at in block[1]]
        return terms

    def gram(self) -> Floats:
        numbers = [part for part in self.parts if not isinstance(part, Labels)]
        if len(numbers) < len(self.parts):
            raise ValueError("a precomputed kernel must hold numbers")
        return np.hstack(numbers) if len(numbers) > 1 else numbers[0]


def covariate_table(covariates: Any, labelled: Collection[Hashable] = ()) -> Table | None:
    if covariates is None:
        return None
    if hasattr(covariates, "to_frame"):
        covariates = covariates.to_frame()
    data = covariates if is_frame(covariates) else matrix(covariates, "covariates")
    return Table(data, "covariates", labelled=labelled)


def rows(
    table: Table, names: Sequence[str], precomputed: bool, covariates: Table | None, offset: Any
) -> Rows:
    return Rows(
        features=[] if precomputed else table.blocks(names),
        covariates=covariates.blocks(covariates.numbered("covariate")) if covariates else [],
        offset=[] if offset is None else [(["offset"], vector(offset, "offset")[:, None])],
        gram=table.gram() if precomputed else None,
    )


def targets(y: Floats, names: Sequence[Any] = ()) -> list[Block]:
    values = matrix(y, "y")
    if values.size == 0:
        raise ValueError(f"y is empty: its shape is {y.shape}")
    numbered = ["y"] if y.ndim == 1 else [f"y{at + 1}" for at in range(y.shape[1])]
    return [([str(name) for name in names] or numbered, values)]


def warn_of_lost_rows(usage: dict[str, Any]) -> None:
    if usage["without_target"] or usage["dropped"]:
        warnings.warn(
            f"left out {usage['without_target']} row(s) without a target and "
            f"{usage['dropped']} with a missing cell; {usage['rows']} remain",
            stacklevel=3,
        )
