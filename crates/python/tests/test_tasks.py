"""Classes, the automatic kernel, the forecast, and what a notebook shows."""

import inspect
import pickle
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from eigenflow import FlowClassifier, FlowRegressor, data_learning_curve, filters, learning_curve


@pytest.fixture
def wine():
    X, y = load_wine(return_X_y=True, as_frame=True)
    order = np.random.default_rng(0).permutation(len(y))
    return X.iloc[order], y.map(dict(enumerate("cba"))).iloc[order]


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_classifier_passes_the_checks_of_scikit_learn(kernel):
    results = check_estimator(FlowClassifier(kernel), on_fail=None, on_skip=None)
    failed = {one["check_name"]: one["exception"] for one in results if one["status"] == "failed"}
    assert results
    assert not failed


def test_the_promised_accuracy_is_that_of_refits(wine):
    model = FlowClassifier().fit(*wine)
    refits = cross_val_score(FlowClassifier(), *wine, cv=LeaveOneOut())
    assert model.cv_accuracy_ == pytest.approx(refits.mean(), abs=0.02)
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert model.coef_.shape == (3, 13)
    restored = pickle.loads(pickle.dumps(model))
    assert_array_equal(restored.predict_proba(wine[0]), model.predict_proba(wine[0]))


def test_classes_equal_the_commands(command, wine, tmp_path):
    X, y = wine
    X.assign(kind=y).to_csv(tmp_path / "wine.csv", index=False)
    [fit] = command("fit", tmp_path / "wine.csv", "--target=kind", "--kernel=auto")["fits"]
    model = FlowClassifier("auto").fit(X, y)
    assert model.kernel_ == fit["kernel"]
    assert model.summary_["stop"] == pytest.approx(fit["stop"])


@pytest.mark.parametrize("names", [["1.0", "2.0", "3.0"], ["1.0", "1.5", "2.0"]], ids=str)
def test_classes_may_be_numbers_written_as_text(wine, names):
    X, y = wine
    renamed = dict(zip("abc", names, strict=True))
    model = FlowClassifier().fit(X, y.map(renamed))
    assert model.classes_.tolist() == names
    expected = FlowClassifier().fit(X, y).predict(X)
    assert model.predict(X).tolist() == [renamed[label] for label in expected]


@pytest.mark.parametrize("dtype", [object, "category", "string"])
def test_a_row_without_a_class_is_left_out(wine, dtype):
    X, y = wine[0], wine[1].astype(dtype)
    with pytest.warns(UserWarning, match="1 row"):
        model = FlowClassifier().fit(X, y.mask(np.arange(len(y)) == 5))
    assert (model.n_samples_fit_, len(model.classes_)) == (177, 3)


def test_the_automatic_kernel_finds_a_product():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2))
    y = X[:, 0] * X[:, 1] + 0.3 * rng.normal(size=600)
    for model in FlowRegressor("auto"), FlowRegressor("rbf", gamma="auto"):
        assert model.fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.8
        assert not hasattr(model, "coef_")


def test_intervals_widen_with_the_noise():
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 10, (2000, 1))
    model = FlowRegressor().fit(X, X[:, 0] * (1 + 0.2 * rng.normal(size=2000)))
    lower, upper = model.predict_interval([[2.0], [9.0]], 0.9)
    assert_allclose((upper - lower) / 2, 1.645 * 0.2 * np.array([2, 9]), rtol=0.25)


def test_a_fit_prints_its_verdicts_and_shows_its_figures(diabetes):
    X, y = diabetes
    model = FlowRegressor()
    assert "something to learn" not in str(model)
    model.fit(X.rename(columns={"age": "<b>age"}), y.rename("<i>y"))
    assert "something to learn" in str(model)
    html = model._repr_mimebundle_()["text/html"]
    assert "<svg" in html
    assert "<b>age" not in html
    assert "<i>y" not in html


def test_curves_and_filters_draw_themselves(diabetes):
    curves = [
        learning_curve([1e2, 1e4], alpha=1.5, alpha_prime=2),
        data_learning_curve(*diabetes),
        filters(0.01),
    ]
    assert curves[0].n.tolist() == [100, 10_000]
    for curve in curves:
        assert ElementTree.fromstring(curve._repr_svg_()).tag.endswith("svg")


def test_filters_are_their_formulas():
    h = np.array([0.001, 0.01, 0.5])
    pair = filters(0.01)
    assert_allclose(pair.kept(h), [h / (h + 0.01), 1 - 2 ** (-h / 0.01)])
    assert pair.half_points == pytest.approx((0.01, 0.01))


def test_the_forecast_equals_the_commands(command, data, diabetes):
    document = command("curve", data / "diabetes.csv", "--target=progression")
    outlook = pd.json_normalize(document["outlook"])
    forecast = data_learning_curve(*diabetes).forecast
    assert_allclose(forecast.test_mse, outlook["test_mse"])
    assert_allclose(forecast.upper, outlook["forecast.upper"])
    with pytest.raises(ValueError, match="1769"):
        data_learning_curve(*diabetes, n=1769)


def test_signatures_show_the_real_defaults():
    parameters = inspect.signature(FlowRegressor).parameters
    defaults = {name: parameters[name].default for name in ("kernel", "stop", "depth")}
    assert defaults == {"kernel": "linear", "stop": "auto", "depth": 2}
