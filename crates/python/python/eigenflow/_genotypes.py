"""PLINK's genotypes and kinships."""

import os
from dataclasses import dataclass, field
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from . import _eigenflow, _frames
from ._arrays import Floats, Integers


class People:
    """Rows that PLINK's ids name."""

    _ids: list[list[str]]

    @property
    def fid(self) -> list[str] | None:
        """Each row's family, if the file gives families."""
        return self._ids[0] if len(self._ids) > 1 else None

    @property
    def iid(self) -> list[str]:
        """Each row's id within its family."""
        return self._ids[-1]

    def __len__(self) -> int:
        return len(self.iid)

    def align(self, table: Any) -> Any:
        """A data frame with its rows in the order of these people, matched by its FID and IID.

        A person whom it lacks gets a row of missing values, which a fit leaves out.

        Raises:
            ValueError: If it has no column IID, repeats a person, or has none of these.
        """
        frame = _frames.as_frame(table)
        names = {} if frame is None else {str(key).lstrip("#"): key for key in frame.columns}
        if frame is None or "IID" not in names:
            raise ValueError("align takes a data frame with the columns FID and IID, or with IID")
        columns = [frame.get_column(names[name]) for name in ("FID", "IID") if name in names]
        ids = [[str(cell) for cell in column.to_list()] for column in columns]
        rows = [-1 if row is None else row for row in _eigenflow.rows_of_people(self._ids, ids)]
        place, row = (nw.generate_temporary_column_name(8, list(names)) for _ in range(2))
        backend = frame.implementation
        wanted = nw.from_dict({place: list(range(len(rows))), row: rows}, backend=backend)
        numbered = frame.with_row_index(row).with_columns(nw.col(row).cast(nw.Int64))
        return wanted.join(numbered, on=row, how="left").sort(place).drop(place, row).to_native()


class Genotypes(People):
    """Calls that stay at two bits each. `read_genotypes` makes them.

    The estimators take them as X, and `reml` and `score_test` as the kernel. `genotypes[rows]`
    selects people without a copy, and keeps the allele frequencies of the whole file. A pickle
    holds the file's path, and not its calls.

    Attributes:
        shape: The numbers of people and of markers.
        columns: SEX and PHENOTYPE from the file, where it has any values, with NaN for missing.
    """

    def __init__(self, path: str, file: _eigenflow.Genotypes, rows: Integers) -> None:
        self._path, self._file, self._rows = path, file, rows
        self.packed = file.select(rows.tolist())
        self.shape = self.packed.shape()
        self._ids, columns = self.packed.people()
        self.columns: dict[str, Floats] = dict(columns)

    @property
    def markers(self) -> list[str]:
        """The names of all the file's markers."""
        return self.packed.markers()

    def __getitem__(self, rows: Any) -> "Genotypes":
        # scikit-learn asks for rows as [rows, ...].
        selected = np.atleast_1d(self._rows[rows])
        if selected.ndim != 1:
            raise IndexError("genotypes take one index, for their people")
        return Genotypes(self._path, self._file, selected)

    def __array__(self, *_: Any, **__: Any) -> Floats:
        raise TypeError("genotypes stay packed, so only eigenflow's own fits take them")

    def __reduce__(self) -> tuple[Any, ...]:
        return _read_rows, (self._path, self._rows, self._ids)

    def __repr__(self) -> str:
        return f"Genotypes({self.shape[0]} people, {self.shape[1]} markers, {self._path!r})"


def read_genotypes(path: str | os.PathLike[str]) -> Genotypes:
    """Read PLINK's .bed file with the .bim and the .fam beside it, or a .raw file.

    Raises:
        ValueError: For a file that is absent, truncated, or at odds with its companions.
    """
    file = _eigenflow.Genotypes(os.fspath(path))
    return Genotypes(os.path.abspath(path), file, np.arange(file.shape()[0]))


def _read_rows(path: str, rows: Integers, ids: list[list[str]]) -> Genotypes:
    everyone = read_genotypes(path)
    if rows.max(initial=0) < len(everyone) and (genotypes := everyone[rows])._ids == ids:
        return genotypes
    raise ValueError(f"{path} has other people than when these genotypes were pickled")


class Kinship(People):
    """A kinship matrix with its ids. As an array it is a kernel for `kernel="precomputed"`.

    Attributes:
        values: The whole matrix.
    """

    def __init__(self, values: Floats, ids: list[list[str]]) -> None:
        self.values, self._ids, self.shape = values, ids, values.shape

    def __getitem__(self, entries: Any) -> Any:
        return self.values[entries]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        values: Floats = np.asarray(self.values, dtype=dtype)
        return values.copy() if copy else values

    def __repr__(self) -> str:
        return f"Kinship({len(self)} people)"


def read_kinship(path: str | os.PathLike[str]) -> Kinship:
    """Read a .grm.bin file, or a .rel file of either shape, with the ids beside it.

    Raises:
        ValueError: For a file that is absent, truncated, or at odds with its ids.
    """
    values, ids = _eigenflow.read_kinship(os.fspath(path))
    return Kinship(values.reshape(len(ids[0]), -1), ids)


@dataclass(frozen=True, eq=False)
class Effects:
    """The mixed model's random effect for every row of X, with a target or not.

    Attributes:
        prediction: The effect, with the intercept, the covariates and the offset.
        effect: The genetic value: its best linear unbiased predictor.
        reliability: One less the prediction error variance over that of the genetic value. Only
            the dense solver gives it, and otherwise it is `None`.
    """

    prediction: Floats = field(repr=False)
    effect: Floats = field(repr=False)
    reliability: Floats | None = field(repr=False)
