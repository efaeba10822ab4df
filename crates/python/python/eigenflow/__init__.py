"""Test for signal, choose a stopping time and predict learning curves, from a spectrum."""

from ._classifier import FlowClassifier
from ._curves import DataCurve, Forecast, LearningCurve, data_learning_curve, learning_curve
from ._eigenflow import __version__
from ._estimator import FlowRegressor
from ._filters import Filters, filters
from ._inference import RemlFit, reml, score_test
from ._results import Estimate, Path, ScoreTest

__all__ = [
    "DataCurve",
    "Estimate",
    "Filters",
    "FlowClassifier",
    "FlowRegressor",
    "Forecast",
    "LearningCurve",
    "Path",
    "RemlFit",
    "ScoreTest",
    "__version__",
    "data_learning_curve",
    "filters",
    "learning_curve",
    "reml",
    "score_test",
]
