import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from eigenflow import FlowRegressor, reml, score_test


def operator(K, multiply):
    return LinearOperator(K.shape, matvec=multiply, matmat=multiply, dtype=float)


def test_the_fit_is_gradient_flow(problem):
    K, y = problem
    start = np.linspace(0, 1, len(y))
    fit = reml(K, y, start, fit_intercept=False, checkpoints=2)
    left = [expm(-time * K / len(y)) @ (y - start) for time in (fit.time / 2, fit.time)]
    assert_allclose(fit.fitted, y - left[1])
    assert_allclose(fit.fitted, start + K @ fit.weights)
    assert_allclose(fit.checkpoint_mse, np.mean(np.square(left), axis=1))


@pytest.mark.parametrize("filter", ["flow", "descent", "ridge"])
def test_the_functions_agree_with_the_estimator(problem, filter):
    K, y = problem
    covariates = np.cos(np.arange(300.0)).reshape(150, 2)
    options = {"filter": filter, "learning_rate": 0.1}
    model = FlowRegressor("precomputed", stop="reml", cross_validate=True, **options)
    model.fit(K, y, covariates=covariates)
    fit = reml(K, y, covariates=covariates, df=True, **options)
    assert_allclose([fit.value, fit.df], [model.stop_, model.df_])
    assert_allclose(fit.fitted, model.predict(K, covariates=covariates))
    validated = reml(K, y, covariates=covariates, cross_validate=True, **options)
    assert_allclose(validated.cv_mse, model.cv_mse_)
    assert_allclose(score_test(K, y, covariates=covariates).p_value, model.p_value_)


def test_an_operator_agrees_with_its_matrix(problem):
    K, y = problem
    exact = reml(K, y)
    for fit in [reml(aslinearoperator(K), y, trace=np.trace(K)), reml(csr_array(K), y)]:
        assert (fit.solver, fit.status) == ("lanczos", "interior")
        assert_allclose(fit.time, exact.time, rtol=1e-7)
        assert_allclose(fit.fitted, exact.fitted, atol=1e-6)
    test = score_test(aslinearoperator(K), y, diagonal=np.diag(K))
    assert_allclose(test.log10_p_value, score_test(K, y).log10_p_value, rtol=0.02)


def test_reml_alone_multiplies_one_vector_at_a_time_on_the_callers_thread(problem):
    K, y = problem
    calls = []

    def multiply(block):
        calls.append((block.shape[1], threading.get_ident()))
        return K @ block

    fit = reml(operator(K, multiply), y, trace=np.trace(K), trace_of_square=np.sum(K * K))
    assert set(calls) == {(1, threading.get_ident())}
    assert len(calls) < 40
    assert (fit.df, fit.cv_mse) == (None, None)
    assert_allclose(fit.std_error, reml(K, y).std_error, rtol=1e-6)


@pytest.mark.parametrize("call", [reml, score_test])
@pytest.mark.parametrize("solver", ["lanczos", "dense"])
@pytest.mark.parametrize("kind", [ZeroDivisionError, KeyboardInterrupt])
def test_an_exception_in_the_callback_reaches_the_caller(problem, call, solver, kind):
    K, y = problem
    error, calls = kind("mine"), []

    def multiply(block):
        calls.append(block)
        if len(calls) == 2:
            raise error
        return K @ block

    with pytest.raises(kind) as caught:
        call(operator(K, multiply), y, trace=np.trace(K), solver=solver)
    assert caught.value is error
    assert len(calls) == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda K, y: reml(K[:, 1:], y), "square"),
        (lambda K, y: reml(K, y[1:]), "expected 150, found 149"),
        (lambda K, y: reml(K, y, y[1:]), "offset"),
        (lambda K, y: reml(K, y, covariates=y[1:]), "covariates"),
        (lambda K, y: reml(K, np.column_stack([y, y])), "one column"),
        (lambda K, y: reml(K * np.nan, y), "the kernel holds NaN"),
        (lambda K, y: reml(K, y * np.nan), "the response holds NaN"),
        (lambda K, y: reml(np.triu(K), y), "not symmetric"),
        (lambda K, y: reml(-K, y), "not positive semi-definite"),
        (lambda K, y: reml(K, np.ones(150)), "constant"),
        (lambda K, y: reml(K[:0, :0], y[:0]), "at least 1"),
        (lambda K, y: reml(K[:1, :1], y[:1]), "at least 2"),
        (lambda K, y: reml(K, y, trace=150), "for an operator"),
        (lambda K, y: reml(aslinearoperator(K), y), "needs its trace"),
        (lambda K, y: reml(aslinearoperator(K), y, trace=np.nan), "trace must be finite"),
        (lambda K, y: reml(aslinearoperator(K), y, diagonal=y[1:]), "diagonal"),
        (lambda K, y: reml(operator(K, lambda v: v * np.nan), y, trace=1), "product holds NaN"),
        (lambda K, y: reml(operator(K, lambda v: v[1:]), y, trace=1), "149"),
    ],
)
def test_bad_input_is_refused(problem, call, message):
    with pytest.raises(ValueError, match=message):
        call(*problem)


@pytest.mark.parametrize(
    ("loss", "slope"), [("mean", 2 / 150), ("half-mean", 1 / 150), ("sum", 2), ("half-sum", 1)]
)
def test_descent_on_each_loss_reaches_the_fit(problem, loss, slope):
    K, y = problem
    fit, rate, values = reml(K, y, fit_intercept=False), 1e-4 / slope, np.zeros(150)
    for _ in range(fit.sgd_steps(rate, loss=loss)):
        values -= rate * slope * K @ (values - y)
    assert_allclose(values, fit.fitted, atol=1e-3)


def test_a_step_count_is_refused_where_it_would_mislead(problem):
    K, y = problem
    with pytest.raises(TypeError, match="loss"):
        reml(K, y, fit_intercept=False).sgd_steps(0.1)
    for fit, message in [
        (reml(K, y), "fit_intercept=False"),
        (reml(K, y, fit_intercept=False, filter="ridge"), "flow or descent"),
        (reml(np.eye(150), y, fit_intercept=False), "unidentifiable"),
        (reml(np.diag([2.0, 0.0]), [1.0, 0.0], fit_intercept=False), "must be finite"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit.sgd_steps(0.1, loss="mean")


def test_a_rate_is_refused_just_where_sgd_diverges(problem):
    K, y = problem
    fit, limit = reml(K, y, fit_intercept=False), len(y) / np.linalg.eigvalsh(K)[-1]
    assert fit.sgd_steps(0.99 * limit, loss="mean") >= 0
    with pytest.raises(ValueError, match="the largest that a stable descent can use"):
        fit.sgd_steps(1.01 * limit, loss="mean")
