"""The scikit-learn classifier."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import column_or_1d

from . import _eigenflow, _tables
from ._arrays import Floats
from ._base import FlowEstimator


class FlowClassifier(ClassifierMixin, FlowEstimator):  # type: ignore[misc]
    """Classification by fitting the classes' indicators, which are stopped together.

    It has the options of `FlowRegressor`. With `stop="auto"` it stops where the summed left-out
    error is lowest. Probabilities are a softmax of the scores, calibrated on the left-out ones.

    Attributes:
        classes_: The classes, in the order of the columns of `predict_proba`.
        cv_accuracy_: The share of rows that the fits which left them out classify rightly.
        coef_, intercept_: For the linear kernel, a row and a constant for each class's score.

    The others are those of `FlowRegressor`, with errors summed over the indicators.
    """

    __metadata_request__fit: ClassVar = {"covariates": True, "groups": True}
    __metadata_request__predict: ClassVar = {"covariates": True}
    __metadata_request__predict_proba: ClassVar = {"covariates": True}
    __metadata_request__score: ClassVar = {"covariates": True}

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        covariates: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> "FlowClassifier":
        """Test for signal, choose the stopping point, fit and calibrate.

        Args:
            X: The features, in which NaN is a missing cell, or the kernel.
            y: Each row's class. A row whose class is None or NaN is left out.
            covariates: Unpenalized columns.
            groups: A label for each row. Rows that share one are left out, and tested, together.

        Raises:
            ValueError: For bad input, or a target with one class or with fractions.
        """
        if y is None:
            raise ValueError("FlowClassifier requires y to be passed, but the target y is None")
        classes, block = _tables.classes(column_or_1d(y, warn=True))
        [summary] = self._fit(X, [block], True, y=y, covariates=covariates, groups=groups)
        # The fit knows "1.0" as "1", and a class may have gone with the rows that were dropped.
        positions = {_eigenflow.canonical(name): at for at, name in enumerate(block[1])}
        self.classes_ = classes[[positions[name] for name in summary["classes"]]]
        self.cv_accuracy_: float = summary["stop"]["cv_accuracy"]
        return self

    def predict_proba(self, X: ArrayLike, *, covariates: ArrayLike | None = None) -> Floats:
        """A column of probabilities for each of `classes_`."""
        [probabilities] = self._predict(X, covariates)
        return probabilities.reshape(len(self.classes_), -1).T

    def predict(self, X: ArrayLike, *, covariates: ArrayLike | None = None) -> NDArray[Any]:
        """The likeliest class of each row."""
        likeliest = self.predict_proba(X, covariates=covariates).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        covariates: ArrayLike | None = None,
    ) -> float:
        """The share of these rows that get their own class."""
        _tables.check_order(X, precomputed=False, y=y, covariates=covariates)
        predictions = self.predict(X, covariates=covariates)
        return float(accuracy_score(y, predictions, sample_weight=sample_weight))
