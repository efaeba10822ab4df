"""The results that several calls share."""

from dataclasses import dataclass, field
from typing import Literal

from ._arrays import Floats
from ._eigenflow import Figure


@dataclass(frozen=True, eq=False, kw_only=True)
class Drawn:
    """A result that a notebook shows as its figure."""

    _figure: Figure | None = field(default=None, repr=False)

    def svg(self) -> str | None:
        """The figure that the command's `--plot` writes."""
        return None if self._figure is None else self._figure.svg()

    def _repr_svg_(self) -> str | None:
        return self.svg()


@dataclass(frozen=True)
class ScoreTest:
    """Is there anything to learn?

    Attributes:
        p_value: The probability, if there is nothing, of a statistic this large.
        log10_p_value: Its logarithm, which stays finite where it underflows.
        statistic: r'Kr/(n r'r) of the residuals.
        method: The law that gave the larger p-value.
        gaussian_log10_p_value: The logarithm under Gaussian noise, whichever law that was.
    """

    p_value: float
    log10_p_value: float
    statistic: float
    method: Literal["gaussian", "sign-flips"]
    gaussian_log10_p_value: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimate:
    """REML's choice of how long to train.

    Attributes:
        status: How the search ended. Unless it is "interior", the value is an end of the path.
        value: The filter's own parameter: a time, a step count or lambda.
        time: The same on flow's clock: t, rate x steps or 1/lambda.
        std_error: The asymptotic standard error of an interior value. It is not an interval.
        noise_variance: The noise's variance in the filter's own model. Only ridge's is the
            classical mixed model.
        log_likelihood: The restricted log-likelihood.
        signal_variance: For ridge, the variance that multiplies K in the mixed model.
        heritability: For ridge, the share h² of the variance that the kernel explains.
        heritability_std_error: Its standard error, unless it is 0 or 1.
        heritability_scale: "observed" if an estimator's target is binary.
    """

    status: Literal["interior", "no-signal", "unbounded", "unidentifiable"]
    value: float
    time: float
    std_error: float | None
    noise_variance: float
    log_likelihood: float | None = None
    signal_variance: float | None = None
    heritability: float | None = None
    heritability_std_error: float | None = None
    heritability_scale: Literal["observed"] | None = None


@dataclass(frozen=True, eq=False)
class Path:
    """The cross-validated error along the training path.

    Attributes:
        folds: The number of folds, which is the number of rows for leave-one-out.
        times: Increasing times on flow's clock: t, rate x steps or 1/lambda.
        mse: The mean squared error at each.
        best_value: The filter's own parameter where the error is lowest.
        best_mse: That error.
        cut_short: Whether the Lanczos solver's search ended before it had passed a minimum.
    """

    folds: int
    times: Floats
    mse: Floats
    best_value: float
    best_mse: float
    cut_short: bool
