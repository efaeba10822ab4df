"""Learning curves, from a spectrum or from a data set."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import column_or_1d

from . import _eigenflow, _tables
from ._arrays import Floats, Integers, vector
from ._base import KernelName
from ._eigenflow import DEFAULTS
from ._results import Drawn

Counts: TypeAlias = float | Sequence[float] | NDArray[np.number[Any]]


@dataclass(frozen=True, eq=False)
class LearningCurve(Drawn):
    """A learning curve, with one entry in each array for each sample size.

    Attributes:
        n: The sample sizes.
        value: Ridge's lambda or flow's time.
        excess_risk, bias, variance: The predicted excess risk, and its two parts.
        heuristic: The mode-counting heuristic.
        kappa, df1, df2: For ridge, the effective penalty and both degrees of freedom.
        monte_carlo_mean, monte_carlo_std_error, monte_carlo_draws: The simulation, if one was
            run. A size of infinite risk has no draws, and infinity for the other two.
        simulated_modes: The number of modes that were drawn.
        exponent, heuristic_exponent: The s in risk ~ n^-s, where the theory gives one.
        logarithm: Whether a logarithm of n multiplies that power.
    """

    n: Integers
    value: Floats
    excess_risk: Floats
    bias: Floats
    variance: Floats
    heuristic: Floats
    kappa: Floats | None
    df1: Floats | None
    df2: Floats | None
    monte_carlo_mean: Floats | None
    monte_carlo_std_error: Floats | None
    monte_carlo_draws: Integers | None
    simulated_modes: int | None
    exponent: float | None
    heuristic_exponent: float | None
    logarithm: bool = False


@dataclass(frozen=True, eq=False)
class Forecast:
    """The test error past the rows in hand, with one entry in each array for each size.

    Attributes:
        n: The sample sizes.
        test_mse: The error to expect.
        lower, upper: A band that holds the error of a table of that size about nine times in ten.
    """

    n: Integers
    test_mse: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True, eq=False)
class DataCurve(Drawn):
    """Ridge on random subsets of a data set, with one entry in each array for each size.

    Attributes:
        n: The sample sizes.
        value: Ridge's lambda.
        test_mse: The expected squared error at a new row.
        kappa, df1, df2: The effective penalty and both degrees of freedom.
        local_exponent: At the full size, 1% more data lowers the error by this many percent.
        forecast: The sizes past the table's: those asked for, or else twice and four times its own.
        verdict: What more rows would buy, in a sentence.
    """

    n: Integers
    value: Floats
    test_mse: Floats
    kappa: Floats
    df1: Floats
    df2: Floats
    local_exponent: float
    forecast: Forecast | None = None
    verdict: str = ""


def _listed(counts: Counts | None) -> Any:
    return None if counts is None else np.atleast_1d(counts).tolist()


def _with_arrays(record: dict[str, Any]) -> dict[str, Any]:
    return {
        name: np.array(value, dtype=np.int64) if isinstance(value, list) else value
        for name, value in record.items()
    }


def learning_curve(
    n: Counts | None = None,
    *,
    alpha: float | None = None,
    alpha_prime: float | None = None,
    modes: int | None = None,
    eigenvalues: ArrayLike | None = None,
    powers: ArrayLike | None = None,
    multiplicities: Counts | None = None,
    noise_variance: float = DEFAULTS["noise_variance"],
    filter: Literal["ridge", "flow"] = DEFAULTS["curve_filter"],
    lambda_: float | None = None,
    time: float | None = None,
    draws: int | None = None,
    precision: float | None = None,
    estimator: Literal["averaged", "plain"] = DEFAULTS["estimator"],
    simulated_modes: int | None = None,
    seed: int = DEFAULTS["seed"],
    verbose: bool = False,
) -> LearningCurve:
    """Predict the excess risk at each sample size, for a power law or a tabulated spectrum.

    Args:
        n: The sample sizes, by default doubling from 16.
        alpha, alpha_prime: The eigenvalues fall as k^-alpha and the target's powers as
            k^-alpha_prime.
        modes: Where the power law ends, by default never.
        eigenvalues, powers, multiplicities: A spectrum in place of the power law.
        noise_variance: Of the labels.
        filter: "ridge" or "flow".
        lambda_, time: How far ridge or flow trains, by default the best at each size.
        draws: Simulate too, with this many draws at each size.
        precision: Simulate too, until each standard error is this share of its mean.
        estimator: A draw is "averaged" over the noise, or "plain".
        simulated_modes: Where the power law ends in the simulation alone, by default never.
        seed: Selects the draws.
        verbose: Whether a long simulation shows its progress on standard error.

    Raises:
        ValueError: For an argument out of range, or ones that do not go together.
    """
    options = {
        "n": _listed(n),
        "alpha": alpha,
        "alpha_prime": alpha_prime,
        "modes": modes,
        "eigenvalues": None if eigenvalues is None else vector(eigenvalues, "eigenvalues").tolist(),
        "powers": None if powers is None else vector(powers, "powers").tolist(),
        "multiplicities": _listed(multiplicities),
        "noise_variance": noise_variance,
        "filter": filter,
        "lambda_": lambda_,
        "time": time,
        "draws": draws,
        "precision": precision,
        "estimator": estimator,
        "simulated_modes": simulated_modes,
        "seed": seed,
        "verbose": verbose,
    }
    return LearningCurve(**_with_arrays(_eigenflow.learning_curve(options)))


def data_learning_curve(
    X: ArrayLike,
    y: ArrayLike,
    n: Counts | None = None,
    *,
    lambda_: float | None = None,
    covariates: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    kernel: KernelName = DEFAULTS["kernel"],
    gamma: Literal["auto"] | float | None = None,
    depth: int = DEFAULTS["depth"],
    fit_intercept: bool = DEFAULTS["fit_intercept"],
    standardize: bool = DEFAULTS["standardize"],
    missing: Literal["drop", "mean"] = DEFAULTS["missing"],
    classify: bool = False,
    check_columns: bool = True,
    verbose: bool = False,
) -> DataCurve:
    """Predict ridge's test error on `n` of the rows, from one decomposition and no refits.

    By default the sizes halve from all the rows, and each has its best `lambda_`. Sizes up
    to four times the rows are forecast. Ridge's curve stands in for flow's. A target of text, or
    any with `classify`, holds classes, and the error is summed over their indicators. The other
    arguments are those of `FlowRegressor` and its `fit`.

    Raises:
        ValueError: For bad input, or a size beyond four times the rows.
    """
    table, unpenalized = _tables.Table(X, "X"), _tables.covariate_table(covariates)
    precomputed = kernel == "precomputed"
    if classify or _tables.holds_text(y):
        targets: list[_tables.Block] = [_tables.classes(column_or_1d(y))[1]]
    else:
        targets, _ = _tables.targets(y)
    _tables.check_order(X, precomputed, y=y, covariates=covariates, offset=offset, groups=groups)
    rows = _tables.rows(table, table.numbered("x"), precomputed, unpenalized, offset, groups)
    if check_columns:
        rows = _tables.reviewed(rows, targets, table, unpenalized)
    options = {
        "n": _listed(n),
        "lambda_": lambda_,
        "kernel": kernel,
        "gamma": gamma,
        "depth": depth,
        "fit_intercept": fit_intercept,
        "standardize": standardize,
        "missing": missing,
        "verbose": verbose,
    }
    record = _eigenflow.data_learning_curve(rows, targets, options)
    _tables.warn_of_lost_rows(record.pop("table"), stacklevel=3)
    sizes, *errors = np.reshape(record.pop("forecasts"), (-1, 4)).T
    return DataCurve(**_with_arrays(record), forecast=Forecast(sizes.astype(np.int64), *errors))
