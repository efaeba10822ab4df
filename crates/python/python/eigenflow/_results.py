"""The results that several calls share."""

from dataclasses import dataclass
from typing import Literal

from ._arrays import Floats


@dataclass(frozen=True)
class ScoreTest:
    """Is there anything to learn?

    Attributes:
        p_value: The probability, if there is nothing, of a statistic this large.
        log10_p_value: Its logarithm, which stays finite where it underflows.
        statistic: r'Kr/(n r'r), of the residuals or of their normal scores.
        method: Which of those two was tested.
    """

    p_value: float
    log10_p_value: float
    statistic: float
    method: Literal["gaussian", "normal-scores"]


@dataclass(frozen=True, eq=False)
class Estimate:
    """REML's choice of how long to train.

    Attributes:
        status: How the search ended. Unless it is "interior", the value is an end of the path.
        value: The filter's own parameter: a time, a step count or lambda.
        time: The same on flow's clock: t, rate x steps or 1/lambda.
        std_error: The asymptotic standard error of an interior value. It is not an interval.
        noise_variance: The estimated variance of the noise.
        signal_variance: For ridge, the variance that multiplies K in the mixed model.
    """

    status: Literal["interior", "no-signal", "unbounded", "unidentifiable"]
    value: float
    time: float
    std_error: float | None
    noise_variance: float
    signal_variance: float | None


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
