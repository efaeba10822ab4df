"""Arrays and data frames as blocks of named columns."""

import warnings
from collections.abc import Collection, Hashable, Sequence
from typing import Any, NamedTuple, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite, check_array
from sklearn.utils.multiclass import check_classification_targets

from . import _eigenflow, _frames
from ._arrays import Floats, Integers, converting, floats, matrix, vector, without_na
from ._frames import Labels
from ._genotypes import Genotypes, People

Block: TypeAlias = tuple[list[str], Floats] | tuple[str, list[str], Integers]


class Rows(NamedTuple):
    """Everything known about some rows, except their targets."""

    features: list[Block]
    covariates: list[Block]
    offset: list[Block]
    gram: Floats | None
    genotypes: _eigenflow.Genotypes | None
    groups: list[Block]
    row_labels: list[str]


class Table:
    """The columns of an array or a data frame, in order.

    `labelled` names the columns of a frame that hold labels. Those of a training table can be
    passed in for new rows, whose own few cells may not show it.
    """

    def __init__(
        self, data: Any, name: str, least_rows: int = 1, labelled: Collection[Hashable] = ()
    ) -> None:
        self.parts: list[Floats | Labels]
        self.width: int
        self.names: list[str] | None = None
        self.labelled: set[Hashable] = set()
        # The positions of the columns whose type says that they are categories.
        self.categorical: list[int] = []
        self.genotypes = data.packed if isinstance(data, Genotypes) else None
        if self.genotypes is not None:
            self.parts, self.width, self.is_frame = [], 0, False
            return
        with converting(name):
            frame = _frames.as_frame(data) if len(getattr(data, "shape", ())) != 1 else None
            self.is_frame = frame is not None
            if frame is not None and all(frame.shape):
                self._read_frame(frame, labelled)
            else:
                self._read_array(data, name, least_rows)

    def _read_frame(self, frame: nw.DataFrame[Any], labelled: Collection[Hashable]) -> None:
        keys, self.width = frame.columns, frame.shape[1]
        named = [isinstance(key, str) for key in keys]
        if any(named) and not all(named):
            raise TypeError("some column names are text and some are not; make them all text")
        if all(named) and keys != [""]:
            self.names = keys
        if not labelled and (numbers := _frames.plain_numbers(frame)) is not None:
            self.parts = [numbers]
            return
        columns = [frame.get_column(key) for key in keys]
        self.parts = [_frames.column(one, one.name in labelled) for one in columns]
        pairs = zip(keys, self.parts, strict=True)
        self.labelled = {key for key, part in pairs if isinstance(part, Labels)}
        self.categorical = [at for at, one in enumerate(columns) if _frames.is_categorical(one)]

    def _read_array(self, data: Any, name: str, least_rows: int) -> None:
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

    def gram(self) -> Floats:
        numbers = [part for part in self.parts if not isinstance(part, Labels)]
        if len(numbers) < len(self.parts):
            raise ValueError("a precomputed kernel must hold numbers")
        return np.hstack(numbers) if len(numbers) > 1 else numbers[0]


def covariate_table(covariates: Any, labelled: Collection[Hashable] = ()) -> Table | None:
    if covariates is None:
        return None
    frame = _frames.as_frame(covariates)
    data = matrix(covariates, "covariates") if frame is None else frame.to_native()
    return Table(data, "covariates", labelled=labelled)


def group_labels(groups: Any) -> Labels:
    with converting("groups"):
        frame = _frames.as_frame(groups)
        shape = np.shape(groups) if frame is None else frame.shape
        if not shape or shape[1:] not in ((), (1,)):
            raise ValueError(f"groups must be one column, but its shape is {shape}")
        if frame is None:
            values = without_na(np.asarray(groups, dtype=object)).ravel().tolist()
        else:
            values = _frames.cells(frame.get_column(frame.columns[0]))
        return _frames.labels(values)


def rows(
    table: Table,
    names: Sequence[str],
    precomputed: bool,
    covariates: Table | None,
    offset: Any,
    groups: Any = None,
) -> Rows:
    return Rows(
        features=[] if precomputed else table.blocks(names),
        covariates=covariates.blocks(covariates.numbered("covariate")) if covariates else [],
        offset=[] if offset is None else [(["offset"], vector(offset, "offset")[:, None])],
        gram=table.gram() if precomputed and table.genotypes is None else None,
        genotypes=table.genotypes,
        groups=[] if groups is None else [("groups", *group_labels(groups))],
        row_labels=[],
    )


def check_order(X: Any, precomputed: bool, name: str = "X", **others: Any) -> None:
    """Refuse inputs whose pandas indexes say that their rows are in different orders."""
    indexes = {role: _frames.index(data) for role, data in {name: X, **others}.items()}
    if isinstance(X, People):
        indexes[name] = X.iid
    if precomputed:
        indexes[f"the header of {name}"] = kernel_header(X)
    _frames.check_order(indexes)


def kernel_header(X: Any) -> list[Any] | None:
    frame = _frames.as_frame(X)
    return None if frame is None else frame.columns


def check_codes(rows: Rows, targets: Sequence[Block] = ()) -> None:
    """Refuse a number such as -99 that seems to stand for a missing value."""
    _eigenflow.check_codes([*targets, *rows.features, *rows.covariates, *rows.offset])


def reviewed(rows: Rows, targets: list[Block], table: Table, covariates: Table | None) -> Rows:
    """The training rows under the library's rules on columns, with their row labels marked."""
    check_codes(rows, targets)
    stated = [table.numbered("x")[at] for at in table.categorical]
    if covariates:
        stated += [covariates.numbered("covariate")[at] for at in covariates.categorical]
    # Whoever builds an array has chosen its columns, and they have no names to go by.
    named = rows if table.is_frame else rows._replace(features=[])
    return rows._replace(row_labels=_eigenflow.row_labels(named, stated))


def targets(y: Any) -> tuple[list[Block], bool]:
    """The targets, and whether `y` has one dimension."""
    response = floats(y, "y")
    values, single = matrix(response, "y"), response.ndim == 1
    if values.size == 0:
        raise ValueError(f"y is empty: its shape is {response.shape}")
    frame = None if single else _frames.as_frame(y)
    numbered = ["y"] if single else [f"y{at + 1}" for at in range(values.shape[1])]
    return [(numbered if frame is None else [str(key) for key in frame.columns], values)], single


def holds_text(y: Any) -> bool:
    values = np.asarray(y)
    return values.dtype.kind in "OSU" and any(isinstance(one, str) for one in values.flat)


def classes(y: NDArray[Any]) -> tuple[NDArray[Any], tuple[str, list[str], Integers]]:
    """The distinct classes of a target in order, and the target as labels."""
    with converting("y"):
        y = without_na(y)
        may_lack = y.dtype.kind in "fO"
        known = _frames.labels(y.tolist()).codes >= 0 if may_lack else np.ones(len(y), dtype=bool)
        # Among missing values, whole numbers may have been kept as objects.
        present = np.array(y[known].tolist()) if y.dtype == object and not known.all() else y[known]
        assert_all_finite(present, input_name="y")
        check_classification_targets(present)
        distinct, positions = np.unique(present, return_inverse=True)
    codes = np.full(len(y), -1, dtype=np.int64)
    codes[known] = positions
    names = [_frames.labels([one]).levels[0] for one in distinct.tolist()]
    return distinct, ("y", names, codes)


def warn_of_lost_rows(summary: dict[str, Any], stacklevel: int) -> None:
    done = summary["preprocessing"]
    if done["rows_without_target"] or done["rows_dropped"]:
        warnings.warn(
            f"left out {done['rows_without_target']} row(s) without a target and "
            f"{done['rows_dropped']} with a missing cell; {summary['n']} remain",
            stacklevel=stacklevel,
        )
