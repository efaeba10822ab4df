"""The scikit-learn estimator."""

import warnings
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _eigenflow, _frames, _tables
from ._arrays import Floats, converting, floats
from ._results import Estimate, Path


class FlowRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Regression by gradient flow, descent or ridge, which chooses its own stopping point.

    `None` selects the library's default, which is the command's too and is named first below.

    Args:
        kernel: "linear", "rbf", "ntk", or "precomputed" for which X is K, not K/n.
        filter: "flow", "descent" or "ridge".
        stop: "auto", "reml", "cv", or a time, a step count or lambda.
        gamma: Of the rbf kernel, by default one over the number of features.
        depth: The hidden layers of the ntk kernel.
        learning_rate: Of descent on half the mean squared error.
        fit_intercept: Whether to fit an unpenalized intercept, as by default.
        standardize: Whether to scale numeric features to mean 0 and s.d. 1, as by default.
        missing: "drop" the rows that have a missing cell, or put in the "mean".
        cross_validate: Whether to cross-validate even where `stop` does not need it.
        tails: Whether the test has the noise's tails "checked", or takes them as "gaussian".
        solver: "auto", "dense" or "lanczos".
        seed: Selects the Lanczos solver's folds and probes.
        check_columns: Whether to leave out a saved index, and to refuse a column that looks like
            ids, a row counter, dates or amounts with units, or that seems to use -99 for missing.

    Attributes:
        p_value_, log10_p_value_, p_value_method_: The test for signal.
        stop_, stop_rule_: The stopping point taken, and "reml", "cv" or "fixed".
        reml_, estimate_: REML's value, and its whole `Estimate`.
        df_: The degrees of freedom, without the unpenalized columns.
        cv_mse_, path_: The cross-validated error at `stop_`, and along the whole `Path`.
            They are `None` if there was no cross-validation.
        coef_, coef_names_: For the linear kernel, in X's own units: one for each numeric
            column and one for each level of a categorical one.
        intercept_, covariate_coef_: The unpenalized part, the covariates by name.
        n_samples_fit_, solver_: What was used.
        constant_features_: The columns left out: constant ones, and those that name the rows.

    With a two-dimensional y, each result has one entry for each target.
    """

    # Under metadata routing these reach every method that takes them, without being requested.
    __metadata_request__fit: ClassVar = {"covariates": True, "offset": True, "groups": True}
    __metadata_request__predict: ClassVar = {"covariates": True, "offset": True}
    __metadata_request__score: ClassVar = {"covariates": True, "offset": True}

    # What an estimator that was pickled without these attributes goes by.
    check_columns = False
    _kernel_header: list[Any] | None = None

    def __init__(
        self,
        kernel: Literal["linear", "rbf", "ntk", "precomputed"] | None = None,
        *,
        filter: Literal["flow", "descent", "ridge"] | None = None,
        stop: Literal["auto", "reml", "cv"] | float | None = None,
        gamma: float | None = None,
        depth: int | None = None,
        learning_rate: float | None = None,
        fit_intercept: bool | None = None,
        standardize: bool | None = None,
        missing: Literal["drop", "mean"] | None = None,
        cross_validate: bool | None = None,
        tails: Literal["checked", "gaussian"] | None = None,
        solver: Literal["auto", "dense", "lanczos"] | None = None,
        seed: int | None = None,
        check_columns: bool = True,
    ) -> None:
        self.kernel = kernel
        self.filter = filter
        self.stop = stop
        self.gamma = gamma
        self.depth = depth
        self.learning_rate = learning_rate
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.missing = missing
        self.cross_validate = cross_validate
        self.tails = tails
        self.solver = solver
        self.seed = seed
        self.check_columns = check_columns

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.allow_nan = not tags.input_tags.pairwise
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_models")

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
            X: The features, in which NaN is a missing cell, or the kernel.
            y: One target or a column for each. A row whose target is NaN is left out.
            covariates: Unpenalized columns.
            offset: The prediction before training.
            groups: A label for each row. Rows that share one are left out, and tested, together.

        Raises:
            ValueError: For bad input, a constant target, or an unidentifiable stopping point.
        """
        if y is None:
            raise ValueError("FlowRegressor requires y to be passed, but the target y is None")
        table, (targets, single) = _tables.Table(X, "X", least_rows=2), _tables.targets(y)
        names, unpenalized = table.numbered("x"), _tables.covariate_table(covariates)
        precomputed = self.kernel == "precomputed"
        _tables.check_order(
            X, precomputed, y=y, covariates=covariates, offset=offset, groups=groups
        )
        rows = _tables.rows(table, names, precomputed, unpenalized, offset, groups)
        if self.check_columns:
            rows = _tables.reviewed(rows, targets, table, unpenalized)
        terms = [] if precomputed else table.terms(names)
        extra = unpenalized.terms(unpenalized.numbered("covariate")) if unpenalized else []
        if shared := set(extra).intersection(terms):
            raise ValueError(f"{sorted(shared)} cannot be both features and covariates")
        models, fits = _eigenflow.fit(rows, targets, self.__dict__)
        for fit in fits:
            _tables.warn_of_lost_rows(fit["usage"])

        # Nothing is stored until the fit has succeeded, so a failure leaves an earlier one whole.
        validate_data(self, X, skip_check_array=True)
        self._models, self._names, self._precomputed = models, names, precomputed
        self._single, self._with_offset = single, offset is not None
        self._covariates = unpenalized.numbered("covariate") if unpenalized else []
        self._labelled = table.labelled, unpenalized.labelled if unpenalized else set()
        self._kernel_header = _tables.kernel_header(X) if precomputed else None
        self._keep_analysis(fits, rows.row_labels)
        self._keep_coefficients(fits, terms, extra)
        return self

    def _each(self, values: list[Any]) -> Any:
        if self._single:
            return values[0]
        return np.array(values) if all(isinstance(one, int | float) for one in values) else values

    def _keep_analysis(self, fits: list[dict[str, Any]], row_labels: list[str]) -> None:
        each = self._each
        estimates = [fit["estimate"] and Estimate(**fit["estimate"]) for fit in fits]
        self.p_value_ = each([fit["test"]["p_value"] for fit in fits])
        self.log10_p_value_ = each([fit["test"]["log10_p_value"] for fit in fits])
        self.p_value_method_ = each([fit["test"]["method"] for fit in fits])
        self.estimate_ = each(estimates)
        self.reml_ = each([estimate and estimate.value for estimate in estimates])
        self.stop_ = each([fit["stop"] for fit in fits])
        self.stop_rule_ = each([fit["rule"] for fit in fits])
        self.df_ = each([fit["df"] for fit in fits])
        self.cv_mse_ = each([fit["cv_mse"] for fit in fits])
        self.path_ = each([fit["path"] and Path(**fit["path"]) for fit in fits])
        self.solver_ = each([fit["solver"] for fit in fits])
        self.n_samples_fit_ = each([fit["usage"]["rows"] for fit in fits])
        self.constant_features_ = each([row_labels + fit["usage"]["constant"] for fit in fits])

    def _keep_coefficients(
        self, fits: list[dict[str, Any]], terms: list[str], extra: list[str]
    ) -> None:
        found = [dict(fit["coefficients"]) for fit in fits]
        self.intercept_ = self._each([fit["intercept"] for fit in fits])
        self.covariate_coef_ = self._each(
            [{term: one.get(term, 0.0) for term in extra} for one in found]
        )
        if all(fit["linear"] for fit in fits):
            # A constant column is left out of the fit, and so has no effect.
            coef = np.array([[one.get(term, 0.0) for term in terms] for one in found])
            self.coef_: Floats = coef[0] if self._single else coef
            self.coef_names_ = terms
        elif hasattr(self, "coef_"):
            del self.coef_, self.coef_names_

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
        check_is_fitted(self)
        table = _tables.Table(X, "X", labelled=self._labelled[0])
        unpenalized = _tables.covariate_table(covariates, self._labelled[1])
        validate_data(self, X, skip_check_array=True, reset=False)
        if (unpenalized.width if unpenalized else 0) != len(self._covariates):
            raise ValueError(f"the model was fitted with {len(self._covariates)} covariate(s)")
        if offset is not None and not self._with_offset:
            raise ValueError("the model was fitted without an offset")
        if unpenalized and not unpenalized.names:
            unpenalized.names = self._covariates
        _tables.check_order(X, precomputed=False, covariates=covariates, offset=offset)
        if self._precomputed:
            header = _tables.kernel_header(X)
            _frames.check_order(
                {"the training kernel": self._kernel_header, "the header of X": header}
            )
        rows = _tables.rows(table, self._names, self._precomputed, unpenalized, offset)
        if self.check_columns:
            _tables.check_codes(rows)
        predicted = self._models.predict(rows)
        counts = [count for _, counts in predicted for count in counts]
        for notice in _eigenflow.substitution_notices(counts):
            warnings.warn(notice, stacklevel=2)
        columns = [values for values, _ in predicted]
        return columns[0] if self._single else np.column_stack(columns)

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

        The coverage is on average over rows like the training rows. It rests on left-out
        residuals, so with `stop="reml"` or a number, fit with `cross_validate=True`.
        """
        predictions = self.predict(X, covariates=covariates, offset=offset)
        with converting("level"):
            half_widths = self._models.half_widths(level)
        return predictions - half_widths, predictions + half_widths
