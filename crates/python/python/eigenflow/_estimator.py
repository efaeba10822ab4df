"""The scikit-learn regressor."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score

from . import _tables
from ._arrays import Floats, converting, floats
from ._base import FlowEstimator
from ._genotypes import Effects


class FlowRegressor(MultiOutputMixin, RegressorMixin, FlowEstimator):  # type: ignore[misc]
    """Regression by gradient flow, descent or ridge, which chooses its own stopping point.

    Once fitted it prints its three verdicts, and in a notebook it shows the report's figures.

    Args:
        kernel: "linear", "rbf", "ntk", "auto" for the one of lowest cross-validated error, or
            "precomputed" for which X is K, not K/n.
        filter: "flow", "descent" or "ridge".
        stop: "auto", "reml", "cv", or a time, a step count or lambda.
        gamma: Of the rbf kernel, by default one over the number of features, or "auto".
        depth: The hidden layers of the ntk kernel.
        learning_rate: Of descent on half the mean squared error.
        fit_intercept: Whether to fit an unpenalized intercept.
        standardize: Whether to scale numeric features to mean 0 and s.d. 1.
        missing: "drop" the rows that have a missing cell, or put in the "mean".
        cross_validate: Whether to cross-validate even where `stop` does not need it.
        tails: Whether the test is "checked" by sign flips, or takes the noise as "gaussian".
        solver: "auto", "dense" or "lanczos".
        seed: Selects the Lanczos solver's folds and probes.
        check_columns: Whether to leave out a saved index, and to refuse a column that looks like
            ids, a row counter, dates or amounts with units, or that seems to use -99 for missing.
        verbose: Whether a long fit shows its progress on standard error.

    Attributes:
        summary_: The fields of the command's JSON but for the coefficients, with the verdicts.
        kernel_: The kernel that was taken, with its parameter.
        p_value_, log10_p_value_, p_value_method_, gaussian_log10_p_value_: The test for signal.
        stop_, stop_rule_: The stopping point taken, and "reml", "cv" or "fixed".
        reml_, estimate_: REML's value, and its whole `Estimate`.
        df_: The degrees of freedom, without the unpenalized columns.
        cv_mse_, cv_mse_std_error_, path_: The cross-validated error at `stop_`, and along the
            whole `Path`. They are `None` if there was no cross-validation.
        coef_, coef_names_: For the linear kernel, in X's own units: one for each numeric
            column and one for each level of a categorical one.
        intercept_, covariate_coef_: The unpenalized part, the covariates by name.
        heritability_, heritability_std_error_, covariate_std_error_: For ridge, the share h² of
            the variance that the kernel explains, and the standard errors of it and the covariates.
        n_samples_fit_, solver_: What was used.
        constant_features_: The columns left out: constant ones, and those that name the rows.

    With a two-dimensional y, each result has one entry for each target.
    """

    # Under metadata routing these reach every method that takes them, without being requested.
    __metadata_request__fit: ClassVar = {"covariates": True, "offset": True, "groups": True}
    __metadata_request__predict: ClassVar = {"covariates": True, "offset": True}
    __metadata_request__score: ClassVar = {"covariates": True, "offset": True}

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        covariates: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> "FlowRegressor":
        """Test for signal, choose the stopping point and fit.

        Args:
            X: The features, in which NaN is a missing cell, the kernel, or `Genotypes`.
            y: One target or a column for each. A row whose target is NaN is left out.
            covariates: Unpenalized columns.
            offset: The prediction before training.
            groups: A label for each row. Rows that share one are left out, and tested, together.

        Raises:
            ValueError: For bad input, a constant target, or an unidentifiable stopping point.
        """
        if y is None:
            raise ValueError("FlowRegressor requires y to be passed, but the target y is None")
        targets, single = _tables.targets(y)
        self._fit(X, targets, single, y=y, covariates=covariates, offset=offset, groups=groups)
        return self

    def fit_effects(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        covariates: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Effects:
        """`fit` by ridge, and return the `Effects` of all rows, also those whose target is NaN."""
        targets, single = _tables.targets(y)
        each: list[Any] = []
        others = {"covariates": covariates, "offset": offset, "groups": groups}
        self._fit(X, targets, single, each, y=y, **others)
        predictions, effects, reliabilities = map(list, zip(*each, strict=True))
        is_dense = all(one is not None for one in reliabilities)
        return Effects(
            self._joined(predictions),
            self._joined(effects),
            self._joined(reliabilities) if is_dense else None,
        )

    def _joined(self, columns: list[Floats]) -> Floats:
        return columns[0] if self._single else np.column_stack(columns)

    def predict(
        self,
        X: ArrayLike,
        *,
        covariates: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> Floats:
        """Predict each row. For "precomputed", X is the kernel of new rows by training rows.

        A missing cell takes the training mean, and an unseen category has no effect of its own.
        Either is reported in a warning.
        """
        return self._joined(self._predict(X, covariates, offset))

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        covariates: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> float:
        """R² of the predictions for these rows."""
        _tables.check_order(X, precomputed=False, y=y, covariates=covariates, offset=offset)
        predictions = self.predict(X, covariates=covariates, offset=offset)
        return float(r2_score(floats(y, "y"), predictions, sample_weight=sample_weight))

    def predict_interval(
        self,
        X: ArrayLike,
        level: float,
        *,
        covariates: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> tuple[Floats, Floats]:
        """The lower and upper ends of intervals that hold a new target with probability `level`.

        The width follows the left-out residuals of the training rows that had a like prediction.
        So with `stop="reml"` or a number, fit with `cross_validate=True`.
        """
        columns = self._predict(X, covariates, offset)
        with converting("level"):
            half_widths = self._joined(self._models.half_widths(columns, level))
        return self._joined(columns) - half_widths, self._joined(columns) + half_widths
