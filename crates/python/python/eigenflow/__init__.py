"""Test for signal, choose a stopping time and predict learning curves, from a spectrum."""

from importlib import import_module
from types import ModuleType

from ._classifier import FlowClassifier
from ._curves import DataCurve, Forecast, LearningCurve, data_learning_curve, learning_curve
from ._eigenflow import __version__
from ._estimator import FlowRegressor
from ._filters import Filters, filters
from ._genotypes import Effects, Genotypes, Kinship, read_genotypes, read_kinship
from ._inference import RemlFit, reml, score_test
from ._results import Estimate, Path, ScoreTest

__all__ = [
    "DataCurve",
    "Effects",
    "Estimate",
    "Filters",
    "FlowClassifier",
    "FlowRegressor",
    "Forecast",
    "Genotypes",
    "Kinship",
    "LearningCurve",
    "Path",
    "RemlFit",
    "ScoreTest",
    "__version__",
    "data_learning_curve",
    "filters",
    "learning_curve",
    "read_genotypes",
    "read_kinship",
    "reml",
    "score_test",
]


def __getattr__(name: str) -> ModuleType:
    # PyTorch is optional and slow to import, so `eigenflow.torch` is loaded on first use.
    if name == "torch":
        return import_module(".torch", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
