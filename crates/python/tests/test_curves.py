import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from eigenflow import FlowRegressor, data_learning_curve, learning_curve

LAW = {"alpha": 1.5, "alpha_prime": 2.0}


@pytest.mark.parametrize("filter", ["ridge", "flow"])
def test_the_simulation_follows_the_theory(filter):
    options = {**LAW, "modes": 400, "noise_variance": 0.05, "filter": filter, "draws": 32}
    curve = learning_curve(np.array([64, 32]), **options, seed=1)
    assert_array_equal(curve.n, [64, 32])
    assert_array_equal(curve.monte_carlo_draws, [32, 32])
    assert_allclose(curve.monte_carlo_mean, curve.excess_risk, rtol=0.1)
    assert (curve.kappa is None) == (filter == "flow")
    assert learning_curve([64, 32], **options, seed=2).monte_carlo_mean[0] not in (
        curve.monte_carlo_mean
    )


def test_a_precision_is_reached():
    curve = learning_curve(32, **LAW, precision=0.02, simulated_modes=300, estimator="plain")
    assert curve.monte_carlo_std_error <= 0.02 * curve.monte_carlo_mean
    assert (curve.simulated_modes, curve.exponent) == (300, 1.0)


def test_an_isotropic_spectrum_has_the_risk_of_least_squares():
    spectrum = {"eigenvalues": [1.0], "powers": [0.01], "multiplicities": [100]}
    curve = learning_curve([200, 500], **spectrum, noise_variance=0.5, lambda_=0)
    assert_allclose(curve.excess_risk, 0.5 * 100 / (curve.n - 100))
    assert curve.monte_carlo_mean is None


def test_the_curve_of_a_data_set_ends_at_its_leave_one_out_error(diabetes):
    curve = data_learning_curve(*diabetes, lambda_=0.1)
    model = FlowRegressor(filter="ridge", stop=0.1, cross_validate=True).fit(*diabetes)
    assert curve.n[-1] == 442
    assert_allclose(curve.test_mse[-1], model.cv_mse_, rtol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 1.5}, "give either"),
        ({**LAW, "eigenvalues": [1], "powers": [1]}, "give either"),
        ({**LAW, "alpha": 1}, "alpha must be"),
        ({**LAW, "n": 0}, "the sample size"),
        ({**LAW, "n": [2.5]}, "n must be a sequence of integers"),
        ({**LAW, "time": 1}, "time with filter"),
        ({**LAW, "noise_variance": np.nan}, "the noise variance"),
        ({"eigenvalues": [1, 2], "powers": [1]}, "powers: expected 2"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        learning_curve(**options)
