import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from eigenflow import FlowRegressor


@pytest.mark.parametrize(
    "estimator",
    [
        FlowRegressor(),
        FlowRegressor("rbf"),
        FlowRegressor("ntk"),
        FlowRegressor("precomputed"),
        FlowRegressor(filter="ridge"),
    ],
    ids=repr,
)
def test_it_passes_the_checks_of_scikit_learn(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    failed = {one["check_name"]: one["exception"] for one in results if one["status"] == "failed"}
    assert results
    # These two pass off as a kernel a matrix that is not square, and one that is indefinite.
    no_kernel = {"check_estimators_nan_inf", "check_estimators_dtypes"}
    assert set(failed) <= (no_kernel if estimator.kernel == "precomputed" else set()), failed


def test_a_pipeline_that_scales_changes_nothing(sample):
    X, y = sample
    pipeline = make_pipeline(StandardScaler(), FlowRegressor("rbf", standardize=False))
    assert_allclose(pipeline.fit(X, y).predict(X), FlowRegressor("rbf").fit(X, y).predict(X))


def test_cross_validation_slices_a_precomputed_kernel(sample):
    X, y = sample
    supplied = cross_val_score(FlowRegressor("precomputed"), rbf_kernel(X, gamma=0.01), y)
    formed = cross_val_score(FlowRegressor("rbf", gamma=0.01, standardize=False), X, y)
    assert_allclose(supplied, formed, rtol=1e-6)


def test_a_search_can_vary_the_kernel(sample):
    grid = {"kernel": ["rbf", "linear"], "gamma": [5.0]}
    assert GridSearchCV(FlowRegressor(), grid).fit(*sample).best_params_["kernel"] == "linear"


@pytest.mark.parametrize("kernel", ["linear", "rbf", "ntk"])
def test_pickle_keeps_the_fit_and_clone_drops_it(sample, kernel):
    X, y = sample
    model = FlowRegressor(kernel).fit(X, y)
    restored = pickle.loads(pickle.dumps(model))
    assert_array_equal(restored.predict_interval(X, 0.8), model.predict_interval(X, 0.8))
    assert restored.stop_ == model.stop_ == clone(model).fit(X, y).stop_
    with pytest.raises(NotFittedError):
        clone(model).predict(X)


def test_ridge_is_that_of_scikit_learn(sample):
    X, y = sample
    ours = FlowRegressor(filter="ridge", stop=0.3, standardize=False).fit(X, y)
    theirs = Ridge(alpha=0.3 * len(y)).fit(X, y)
    assert_allclose(ours.coef_, theirs.coef_)
    assert_allclose(ours.intercept_, theirs.intercept_)
    assert (ours.stop_rule_, ours.cv_mse_, ours.path_) == ("fixed", None, None)


def test_coefficients_line_up_past_a_constant_column(sample):
    X, y = np.insert(sample[0], 1, 7.0, axis=1), sample[1]
    model = FlowRegressor().fit(X, y)
    assert model.constant_features_ == ["x2"]
    assert_allclose(X @ model.coef_ + model.intercept_, model.predict(X))
    assert not hasattr(model.set_params(kernel="rbf").fit(X, y), "coef_")


def test_each_target_is_fitted_as_it_would_be_alone(sample):
    X, y = sample
    both = FlowRegressor().fit(X, np.column_stack([y, y**2]))
    alone = FlowRegressor().fit(X, y**2)
    assert_allclose(both.stop_[1], alone.stop_)
    assert_allclose(both.coef_[1], alone.coef_)
    assert_allclose(both.predict_interval(X, 0.9)[0][:, 1], alone.predict_interval(X, 0.9)[0])


def test_covariates_and_an_offset_enter_the_prediction(sample):
    X, y = sample
    features, extra = X[:, :3], {"covariates": X[:, 3], "offset": X[:, 4]}
    model = FlowRegressor().fit(features, y, **extra)
    unpenalized = model.intercept_ + model.covariate_coef_["covariate1"] * X[:, 3] + X[:, 4]
    assert_allclose(model.predict(features, **extra), features @ model.coef_ + unpenalized)
    with pytest.raises(ValueError, match="1 covariate"):
        model.predict(features, offset=X[:, 4])
    with pytest.raises(ValueError, match="offset"):
        model.predict(features, covariates=X[:, 3])


def test_intervals_cover_new_rows(diabetes):
    X, y = diabetes
    lower, upper = FlowRegressor().fit(X[:250], y[:250]).predict_interval(X[250:], 0.8)
    assert np.mean((lower <= y[250:]) & (y[250:] <= upper)) == pytest.approx(0.8, abs=0.08)
    with pytest.raises(ValueError, match="left-out residuals"):
        FlowRegressor(stop="reml").fit(X, y).predict_interval(X, 0.8)


def test_a_failed_fit_leaves_the_earlier_one(sample):
    X, y = sample
    model = FlowRegressor().fit(X, y)
    before = model.predict(X)
    with pytest.raises(ValueError, match="the target is constant"):
        model.fit(X[:, :2], np.ones(len(y)))
    assert_array_equal(model.predict(X), before)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "poly"}, 'kernel must be one of "linear"'),
        ({"kernel": "rbf", "gamma": np.nan}, "gamma must be finite"),
        ({"kernel": "ntk", "depth": -1}, "depth must be an integer"),
        ({"stop": -1}, "the time must be at least 0"),
        ({"stop": "soon"}, "stop must be one of"),
        ({"filter": "descent", "learning_rate": 50}, "rate"),
        ({"standardize": "no"}, "True or False"),
    ],
)
def test_a_bad_option_is_named(sample, options, message):
    with pytest.raises(ValueError, match=message):
        FlowRegressor(**options).fit(*sample)
