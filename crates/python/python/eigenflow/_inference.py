"""REML and the score test on a kernel matrix or an operator."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

from numpy.typing import ArrayLike
from scipy.sparse import issparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from . import _eigenflow, _tables
from ._arrays import Floats, Integers, matrix, vector
from ._eigenflow import DEFAULTS
from ._genotypes import Genotypes
from ._results import Estimate, Path, ScoreTest

Kernel: TypeAlias = "ArrayLike | LinearOperator | Genotypes"


class Products(NamedTuple):
    """A kernel that is known through its products."""

    size: int
    multiply: Callable[[Floats], Floats]
    trace: float | None
    diagonal: Floats | None
    trace_of_square: float | None


class Question(NamedTuple):
    """A kernel, a response and what is not penalized."""

    kernel: Floats | Products | _eigenflow.Genotypes
    y: Floats
    offset: Floats | None
    covariates: Floats | None
    groups: Integers | None


def _kernel(
    kernel: Any, trace: float | None, diagonal: ArrayLike | None, trace_of_square: float | None
) -> Floats | Products | _eigenflow.Genotypes:
    if issparse(kernel):
        diagonal = kernel.diagonal() if diagonal is None else diagonal
        kernel = aslinearoperator(kernel)
    if not isinstance(kernel, LinearOperator):
        if not (trace is None and diagonal is None and trace_of_square is None):
            raise ValueError("trace, diagonal and trace_of_square are for an operator alone")
        return kernel.packed if isinstance(kernel, Genotypes) else matrix(kernel, "the kernel")
    if kernel.shape[0] != kernel.shape[1]:
        raise ValueError(f"the operator must be square, but its shape is {kernel.shape}")
    if trace is None and diagonal is None:
        raise ValueError("an operator needs its trace or its diagonal, of K and not of K/n")
    return Products(
        size=kernel.shape[0],
        multiply=lambda block: matrix(kernel.matmat(block), "the operator's product"),
        trace=None if trace is None else float(trace),
        diagonal=None if diagonal is None else vector(diagonal, "the diagonal"),
        trace_of_square=None if trace_of_square is None else float(trace_of_square),
    )


def _question(
    kernel: Kernel,
    y: ArrayLike,
    offset: ArrayLike | None,
    covariates: ArrayLike | None,
    groups: ArrayLike | None,
    trace: float | None,
    diagonal: ArrayLike | None,
    trace_of_square: float | None,
) -> Question:
    others = {"y": y, "offset": offset, "covariates": covariates, "groups": groups}
    _tables.check_order(kernel, precomputed=False, name="the kernel", **others)
    return Question(
        _kernel(kernel, trace, diagonal, trace_of_square),
        vector(y, "y"),
        None if offset is None else vector(offset, "offset"),
        None if covariates is None else matrix(covariates, "covariates"),
        None if groups is None else _tables.group_labels(groups).codes,
    )


@dataclass(frozen=True, eq=False)
class RemlFit(Estimate):
    """REML's `Estimate`, with the fit there.

    Attributes:
        solver: "dense" or "lanczos".
        fitted: The fitted values, with the offset and the unpenalized part.
        weights: The weight of each training row in K(x, X), for predicting at new rows.
        unpenalized: The intercept, if any, and then the coefficients of the covariates.
        df: The degrees of freedom without the unpenalized columns, if asked for.
        cv_mse, path: The cross-validated error here and along the `Path`, if asked for.
        checkpoint_times, checkpoint_mse: The training error on the way, if asked for.
    """

    solver: str
    fitted: Floats = field(repr=False)
    weights: Floats = field(repr=False)
    unpenalized: Floats = field(repr=False)
    df: float | None
    cv_mse: float | None
    path: Path | None = field(repr=False)
    checkpoint_times: Floats = field(repr=False)
    checkpoint_mse: Floats = field(repr=False)
    _follows_sgd: bool = field(repr=False)
    _strongest: float = field(repr=False)

    def sgd_steps(
        self,
        learning_rate: float,
        *,
        loss: Literal["mean", "half-mean", "sum", "half-sum"],
        time: float | None = None,
    ) -> int:
        """The full-batch steps of plain SGD that reach REML's time, or another `time`.

        `loss` has no default, because a wrong guess doubles or halves the training. It says how
        the squared errors are combined: "mean" is PyTorch's `nn.MSELoss()`, "half-mean" is half
        of that, "sum" is `nn.MSELoss(reduction="sum")` and "half-sum" is half of that.

        Raises:
            ValueError: For ridge, a fit with an intercept or covariates, no finite time, or a
                rate at which SGD diverges.
        """
        if not self._follows_sgd:
            raise ValueError(
                "SGD follows flow or descent with nothing unpenalized: "
                "call reml with fit_intercept=False and no covariates"
            )
        if time is None and self.status == "unidentifiable":
            raise ValueError("the stopping point is unidentifiable, so there is no step count")
        time = self.time if time is None else time
        return int(
            _eigenflow.sgd_steps(time, learning_rate, loss, len(self.fitted), self._strongest)
        )


def reml(
    kernel: Kernel,
    y: ArrayLike,
    offset: ArrayLike | None = None,
    *,
    covariates: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    fit_intercept: bool = DEFAULTS["fit_intercept"],
    filter: Literal["flow", "descent", "ridge"] = DEFAULTS["filter"],
    learning_rate: float = DEFAULTS["learning_rate"],
    df: bool = False,
    cross_validate: bool = False,
    checkpoints: int = 0,
    trace: float | None = None,
    diagonal: ArrayLike | None = None,
    trace_of_square: float | None = None,
    solver: Literal["auto", "dense", "lanczos"] = DEFAULTS["solver"],
    seed: int = DEFAULTS["seed"],
) -> RemlFit:
    """Choose how long to train by restricted maximum likelihood, and fit.

    Args:
        kernel: K, not K/n: a matrix, `Genotypes`, or a `LinearOperator` with its `trace` or
            `diagonal`.
        y: The response.
        offset: The prediction before training.
        covariates: Unpenalized columns.
        groups: A label for each row. Rows that share one are left out, and tested, together.
        fit_intercept: Whether there is an unpenalized intercept. A network has none.
        filter: "flow", "descent" or "ridge". Descent always decomposes the whole kernel.
        learning_rate: Of descent on half the mean squared error.
        df: Whether to find the degrees of freedom too, which takes more products.
        cross_validate: Whether to cross-validate too, and find df, which takes more still.
        checkpoints: How many evenly spaced times up to REML's to give the training error at.
        trace: tr K of an operator.
        diagonal: The diagonal of an operator.
        trace_of_square: tr K² of an operator. Without it, random probes estimate it.
        solver: "auto", "dense" or "lanczos". On an operator, "auto" is Lanczos but for descent.
        seed: Selects the Lanczos solver's folds and probes.

    Raises:
        ValueError: For bad input, a kernel that is not positive semi-definite, or a constant y.
            An exception from the operator passes through as it is.
    """
    question = _question(kernel, y, offset, covariates, groups, trace, diagonal, trace_of_square)
    options = {
        "fit_intercept": fit_intercept,
        "filter": filter,
        "learning_rate": learning_rate,
        "df": df,
        "cross_validate": cross_validate,
        "checkpoints": checkpoints,
        "solver": solver,
        "seed": seed,
    }
    record = _eigenflow.reml(question, options)
    estimate, path = record.pop("estimate"), record.pop("path")
    strongest = record.pop("strongest")
    private = {"_follows_sgd": strongest is not None, "_strongest": strongest}
    return RemlFit(**estimate, **record, **private, path=path and Path(**path))


def score_test(
    kernel: Kernel,
    y: ArrayLike,
    offset: ArrayLike | None = None,
    *,
    covariates: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    fit_intercept: bool = DEFAULTS["fit_intercept"],
    tails: Literal["checked", "gaussian"] = DEFAULTS["tails"],
    trace: float | None = None,
    diagonal: ArrayLike | None = None,
    trace_of_square: float | None = None,
    solver: Literal["auto", "dense", "lanczos"] = DEFAULTS["solver"],
    seed: int = DEFAULTS["seed"],
) -> ScoreTest:
    """Test whether y leans towards the strong directions of the kernel more than noise would.

    Neither a mean (with the intercept) nor a multiple of the offset counts as signal. By default
    the `tails` are "checked" by sign flips, so that the test holds its level under skewed or
    unequal noise; an operator's `diagonal` saves that check 64 products. The other arguments and
    the errors are those of `reml`.
    """
    question = _question(kernel, y, offset, covariates, groups, trace, diagonal, trace_of_square)
    options = {"fit_intercept": fit_intercept, "tails": tails, "solver": solver, "seed": seed}
    record = _eigenflow.score_test(question, options)
    return ScoreTest(method=record.pop("p_value_method"), **record)
