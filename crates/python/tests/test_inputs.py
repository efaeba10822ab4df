import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from eigenflow import FlowRegressor, reml


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), offset=1).reshape(array.shape)


FORMS = {
    "fortran": np.asfortranarray,
    "strided": lambda array: np.repeat(array, 2, axis=1)[:, ::2],
    "reversed": lambda array: array[::-1].copy()[::-1],
    "unaligned": unaligned,
    "big-endian": lambda array: array.astype(">f8"),
    "float16": lambda array: array.astype(np.float16),
    "float32": lambda array: array.astype(np.float32),
    "int16": lambda array: array.astype(np.int16),
    "object": lambda array: array.astype(object),
    "list": np.ndarray.tolist,
    "frame": pd.DataFrame,
    "nullable": lambda array: pd.DataFrame(array).astype("Int64"),
    "object frame": lambda array: pd.DataFrame(array).astype(object),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_dtype_and_order_change_nothing(sample, form):
    X, y = sample
    K = X @ X.T
    for kernel, inputs in [("linear", X), ("precomputed", K)]:
        expected = FlowRegressor(kernel).fit(inputs, y).predict(inputs[:7])
        assert_allclose(
            FlowRegressor(kernel).fit(form(inputs), y).predict(form(inputs[:7])), expected
        )
    assert_allclose(reml(form(K), y).fitted, reml(K, y).fitted)


@pytest.mark.parametrize("order", "CF")
def test_numpy_makes_no_copy_of_a_kernel(order):
    X = np.random.default_rng(0).normal(size=(600, 3))
    K, y = np.asarray(X @ X.T, order=order), X[:, 0] + np.cos(np.arange(600))
    tracemalloc.start()
    reml(K, y)
    FlowRegressor("precomputed").fit(K, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < K.nbytes / 10


@pytest.mark.parametrize("dtype", ["category", "string", object])
def test_labels_become_indicators(sample, dtype):
    X, y = sample
    site = pd.Series(np.where(X[:, 0] > 4, "north", "south"), dtype=dtype)
    frame = pd.DataFrame({"dose": X[:, 1], "site": site, "age": X[:, 3]})
    model = FlowRegressor().fit(frame, y)
    indicators = pd.get_dummies(frame, prefix_sep="=")[model.coef_names_].to_numpy(float)
    assert_allclose(indicators @ model.coef_ + model.intercept_, model.predict(frame))
    with pytest.warns(UserWarning, match='80 cell.s. in "site" hold a category unseen'):
        model.predict(frame.assign(site="east"))


def test_a_column_of_row_labels_is_no_feature(diabetes):
    X, y = diabetes
    named = X.assign(patient=[f"p{row}" for row in range(len(X))])
    model = FlowRegressor("rbf").fit(named, y)
    assert model.constant_features_ == ["patient"]
    assert_allclose(model.predict(named), FlowRegressor("rbf").fit(X, y).predict(X))


@pytest.mark.parametrize("dtype", ["string", object])
def test_numbers_among_text_are_refused(diabetes, dtype):
    X, y = diabetes
    as_text = X["bmi"].astype(str).astype(dtype)
    with pytest.raises(ValueError, match="'bmi' holds numbers as text"):
        FlowRegressor().fit(X.assign(bmi=as_text), y)
    as_text.iloc[7] = "?"
    with pytest.raises(ValueError, match=r"'bmi' holds numbers and '\?'"):
        FlowRegressor().fit(X.assign(bmi=as_text), y)


def test_new_rows_have_the_categories_of_training(diabetes):
    X, y = diabetes
    coded = X.assign(sex=X["sex"].astype(int).astype("category"))
    model = FlowRegressor().fit(coded, y)
    for plain in (X.astype({"sex": int}), X.astype({"sex": float})):
        assert_allclose(model.predict(plain), model.predict(coded))
    with pytest.warns(UserWarning, match='442 missing cell.s. in "sex"'):
        unknown = model.predict(X.assign(sex=np.nan))
    assert_allclose(unknown.mean(), y.mean())
    with pytest.raises(ValueError, match="target flat: "):
        model.fit(X, pd.DataFrame({"real": y, "flat": 1.0}))


def test_a_frame_must_keep_its_columns(diabetes):
    X, y = diabetes
    model = FlowRegressor().fit(X, y)
    assert list(model.feature_names_in_) == model.coef_names_ == list(X)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(X[X.columns[::-1]])
    with pytest.raises(ValueError, match="both features and covariates"):
        model.fit(X, y, covariates=X["age"])


@pytest.mark.parametrize(
    "form", [np.asarray, np.ma.masked_invalid, lambda X: pd.DataFrame(X).astype("Float64")]
)
def test_incomplete_rows_are_dropped_aloud(sample, form):
    X, y = sample
    X[0, 2], y[1] = np.nan, np.nan
    with pytest.warns(UserWarning, match="1 row.s. without a target and 1 with a missing cell"):
        model = FlowRegressor().fit(form(X), y)
    assert model.n_samples_fit_ == 78
    assert_allclose(model.coef_, FlowRegressor().fit(X[2:], y[2:]).coef_)


def test_the_na_of_pandas_is_missing_among_targets_and_groups(sample):
    X, y = sample
    targets = pd.DataFrame({"whole": y, "part": [pd.NA, *y[1:]]}, dtype="Float64")
    groups = [pd.NA, pd.NA, *(f"g{row // 2}" for row in range(2, 80))]
    with pytest.warns(UserWarning, match="1 row.s. without a target"):
        model = FlowRegressor().fit(X, targets, groups=groups)
    assert model.n_samples_fit_.tolist() == [80, 79]
    assert model.summary_[0]["preprocessing"]["groups"] == 41


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (np.where(X == 3, np.inf, X), y), "infinite"),
        (lambda X, y: (X, y[1:]), "79 rows"),
        (lambda X, y: (X, y + 1j), "real numbers"),
        (lambda X, y: (X, X[:, :0]), "y is empty"),
        (lambda X, y: (X[:0], y[:0]), "y is empty"),
        (lambda X, y: (pd.DataFrame({"day": pd.to_datetime(X[:, 0])}), y), "'day' must hold real"),
    ],
)
def test_bad_data_is_refused(sample, spoil, message):
    with pytest.raises(ValueError, match=message):
        FlowRegressor().fit(*spoil(*sample))
