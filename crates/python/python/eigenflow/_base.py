"""What the regressor and the classifier share: their options, their fit and their display."""

import warnings
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _eigenflow, _frames, _tables
from ._arrays import Floats
from ._eigenflow import DEFAULTS
from ._results import Estimate, Path

KernelName: TypeAlias = Literal["linear", "rbf", "ntk", "auto", "precomputed"]
_Record: TypeAlias = dict[str, Any]

# The verdicts of this many targets are printed.
_SHOWN = 10


class FlowEstimator(BaseEstimator):  # type: ignore[misc]
    """A fit by gradient flow, descent or ridge, which chooses its own stopping point."""

    # An estimator that was pickled by 0.1.0 lacks these attributes, and gets these values.
    check_columns = False
    verbose = False
    _kernel_header: list[Any] | None = None
    _verdicts: tuple[str, ...] = ()
    _on_genotypes = False

    def __init__(
        self,
        kernel: KernelName = DEFAULTS["kernel"],
        *,
        filter: Literal["flow", "descent", "ridge"] = DEFAULTS["filter"],
        stop: Literal["auto", "reml", "cv"] | float = DEFAULTS["stop"],
        gamma: Literal["auto"] | float | None = None,
        depth: int = DEFAULTS["depth"],
        learning_rate: float = DEFAULTS["learning_rate"],
        fit_intercept: bool = DEFAULTS["fit_intercept"],
        standardize: bool = DEFAULTS["standardize"],
        missing: Literal["drop", "mean"] = DEFAULTS["missing"],
        cross_validate: bool = DEFAULTS["cross_validate"],
        tails: Literal["checked", "gaussian"] = DEFAULTS["tails"],
        solver: Literal["auto", "dense", "lanczos"] = DEFAULTS["solver"],
        seed: int = DEFAULTS["seed"],
        check_columns: bool = True,
        verbose: bool = False,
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
        self.verbose = verbose

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.allow_nan = not tags.input_tags.pairwise
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_models")

    def __str__(self) -> str:
        return "\n".join([repr(self), *self._verdicts])

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """In a notebook, the verdicts and the figures of the report."""
        if not self.__sklearn_is_fitted__():
            return dict(super()._repr_mimebundle_(**options))
        html = self._models.html()
        return {"text/plain": str(self)} | ({"text/html": html} if html else {})

    def _fit(
        self,
        X: ArrayLike,
        targets: list[_tables.Block],
        single: bool,
        effects: list[Any] | None = None,
        **others: Any,
    ) -> list[_Record]:
        """Fit the `targets`, and return their summaries.

        `single` says whether y had one dimension. `others` holds y, the covariates, the groups and
        any offset, as the caller gave them. If `effects` is a list, each target's are added to it.
        """
        table = _tables.Table(X, "X", least_rows=2)
        names, unpenalized = table.numbered("x"), _tables.covariate_table(others["covariates"])
        precomputed = self.kernel == "precomputed"
        _tables.check_order(X, precomputed, **others)
        offset, groups = others.get("offset"), others["groups"]
        rows = _tables.rows(table, names, precomputed, unpenalized, offset, groups)
        if self.check_columns:
            rows = _tables.reviewed(rows, targets, table, unpenalized)
        covariates = unpenalized.numbered("covariate") if unpenalized else []
        if shared := set(covariates).intersection([] if precomputed else names):
            raise ValueError(f"{sorted(shared)} cannot be both features and covariates")
        models, fits = _eigenflow.fit(rows, targets, vars(self) | {"effects": effects is not None})
        if effects is not None:
            effects.extend(fit["effects"] for fit in fits)
        summaries = [fit["summary"] for fit in fits]
        for summary in summaries:
            _tables.warn_of_lost_rows(summary, stacklevel=4)

        # Nothing is stored until the fit has succeeded, so a failure leaves an earlier one whole.
        validate_data(self, X, skip_check_array=True)
        self._models, self._names, self._precomputed = models, names, precomputed
        self._single, self._with_offset, self._covariates = single, offset is not None, covariates
        self._labelled = table.labelled, unpenalized.labelled if unpenalized else set()
        self._kernel_header = _tables.kernel_header(X) if precomputed else None
        self._on_genotypes = table.genotypes is not None
        self._keep_summaries(summaries)
        self.covariate_std_error_ = self._each([dict(fit["std_errors"]) for fit in fits])
        self.path_ = self._each([fit["path"] and Path(**fit["path"]) for fit in fits])
        self._keep_coefficients(fits)
        return summaries

    def _each(self, values: list[Any]) -> Any:
        """An attribute from its value for each target: the only one, or an array or list."""
        if self._single:
            return values[0]
        return np.array(values) if all(isinstance(one, int | float) for one in values) else values

    def _keep_summaries(self, summaries: list[_Record]) -> None:
        def field(name: str) -> Any:
            return self._each([summary[name] for summary in summaries])

        def of_stop(name: str) -> Any:
            return self._each([summary["stop"][name] for summary in summaries])

        self.summary_ = self._each(summaries)
        self.kernel_, self.solver_ = field("kernel"), field("solver")
        self.p_value_, self.log10_p_value_ = field("p_value"), field("log10_p_value")
        self.p_value_method_, self.n_samples_fit_ = field("p_value_method"), field("n")
        self.gaussian_log10_p_value_ = field("gaussian_log10_p_value")
        self.stop_, self.stop_rule_, self.df_ = of_stop("value"), of_stop("rule"), of_stop("df")
        self.cv_mse_, self.cv_mse_std_error_ = of_stop("cv_mse"), of_stop("cv_mse_std_error")
        estimates = [one["reml"] and Estimate(**one["reml"]) for one in summaries]
        self.estimate_ = self._each(estimates)
        self.reml_ = self._each([estimate and estimate.value for estimate in estimates])
        self.heritability_ = self._each([one and one.heritability for one in estimates])
        errors = [one and one.heritability_std_error for one in estimates]
        self.heritability_std_error_ = self._each(errors)
        done = [summary["preprocessing"] for summary in summaries]
        self.constant_features_ = self._each([one["row_labels"] + one["constant"] for one in done])
        lines = []
        for summary in summaries[:_SHOWN]:
            lines += [] if self._single else [f"{summary['target']}:"]
            lines += [f"  {name.title():<7} {text}" for name, text in summary["verdicts"].items()]
        self._verdicts = tuple(lines)

    def _keep_coefficients(self, fits: list[_Record]) -> None:
        """Line the coefficients up over all targets. A column that was left out has a zero."""
        terms: dict[str, dict[str, None]] = {name: {} for name in self._names + self._covariates}
        for fit in fits:
            for column, term in fit["terms"] or ():
                terms[column][term] = None
        features = [term for name in self._names for term in terms[name] or [name]]
        extra = [term for name in self._covariates for term in terms[name] or [name]]
        positions = {term: at for at, term in enumerate(features + extra)}
        intercepts = [intercept for fit in fits for intercept in fit["intercepts"]]
        values, first = np.zeros((len(intercepts), len(features + extra))), 0
        places = np.empty(0, dtype=np.intp)
        for fit in fits:
            # A fit without terms has those of the fit before it.
            if fit["terms"] is not None:
                places = np.array([positions[term] for _, term in fit["terms"]], dtype=np.intp)
            count = len(fit["intercepts"])
            values[first : first + count, places] = fit["coefficients"].reshape(count, len(places))
            first += count

        one = self._single and len(intercepts) == 1
        named = [dict(zip(extra, row[len(features) :].tolist(), strict=True)) for row in values]
        self.intercept_ = intercepts[0] if one else np.array(intercepts)
        self.covariate_coef_ = named[0] if one else named
        if all(fit["summary"]["kernel"]["name"] == "linear" for fit in fits):
            self.coef_: Floats = values[0, : len(features)] if one else values[:, : len(features)]
            self.coef_names_ = features
        elif hasattr(self, "coef_"):
            del self.coef_, self.coef_names_

    def _predict(
        self, X: ArrayLike, covariates: ArrayLike | None, offset: ArrayLike | None = None
    ) -> list[Floats]:
        """Each target's predictions, or its probabilities for one class after another."""
        check_is_fitted(self)
        table = _tables.Table(X, "X", labelled=self._labelled[0])
        unpenalized = _tables.covariate_table(covariates, self._labelled[1])
        if self._on_genotypes != (table.genotypes is not None):
            raise ValueError("X must be genotypes if, and only if, the model was fitted on them")
        # Markers are found by name, so their number may differ.
        if not self._on_genotypes:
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
        predictions, notices = self._models.predict(rows)
        for notice in notices:
            warnings.warn(notice, stacklevel=3)
        return predictions
