import runpy

import numpy as np
from numpy.testing import assert_allclose

from eigenflow import FlowRegressor


def test_a_fit_across_workers_equals_the_local_one(root):
    example = runpy.run_path(str(root / "crates" / "python" / "examples" / "across_workers.py"))
    fit, coefficients = example["main"]()
    X, y = map(np.concatenate, zip(*map(example["load"], range(example["BLOCKS"])), strict=True))
    local = FlowRegressor(stop="reml", standardize=False).fit(X, y)
    assert (fit.solver, local.solver_) == ("lanczos", "dense")
    assert_allclose(fit.time, local.reml_, rtol=1e-7)
    assert_allclose(coefficients, local.coef_, atol=1e-6)
    assert_allclose(fit.fitted, local.predict(X), atol=1e-6)
