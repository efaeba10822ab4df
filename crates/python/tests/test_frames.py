"""Frames of every library, their indexes, and the rules on columns."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import sklearn
from numpy.testing import assert_allclose
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score

from eigenflow import FlowRegressor, data_learning_curve, reml, score_test

LIBRARIES = {
    "polars": pl.from_pandas,
    "pyarrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
    "arrow-backed": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
}


@pytest.mark.filterwarnings("ignore:.*missing cell")
@pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)
def test_every_library_keeps_names_and_types(diabetes, convert):
    table, y = diabetes
    X = table[["bmi", "bp"]].assign(
        site=np.where(table["s1"] > 190, "north", "south"),
        grade=table["s4"].round().astype(int).astype(str).astype("category"),
        high=table["s5"] > 4.6,
    )
    X.loc[3, "bp"], X.loc[4, "site"] = np.nan, None
    W, Y = table[["age", "sex"]], y.to_frame().assign(root=y**0.5)
    expected = FlowRegressor().fit(X, Y, covariates=W)
    model = FlowRegressor().fit(convert(X), convert(Y), covariates=convert(W))
    assert sorted(model.coef_names_) == sorted(expected.coef_names_)
    assert_allclose(
        model.predict(convert(X), covariates=convert(W[["sex", "age"]])),
        expected.predict(X, covariates=W),
    )
    with pytest.raises(ValueError, match="feature names"):
        model.predict(convert(X[X.columns[::-1]]), covariates=convert(W))
    one = FlowRegressor().fit(convert(X), convert(Y)["root"], covariates=convert(W)["age"])
    assert_allclose(one.stop_, FlowRegressor().fit(X, Y["root"], covariates=W["age"]).stop_)


@pytest.mark.parametrize("role", ["y", "covariates", "offset", "groups"])
def test_the_same_labels_in_another_order_are_refused(diabetes, role):
    table, y = (part.set_axis([f"p{row}" for row in range(442)]) for part in diabetes)
    X, given = table[["bmi", "bp"]], {"y": y, role: table["age"].sort_values()}
    for call in (FlowRegressor().fit, data_learning_curve):
        with pytest.raises(ValueError, match=f"{role} has the labels of X in another order"):
            call(X, **given)


def test_an_index_that_counts_says_nothing(diabetes):
    X, y = (part.sample(frac=1, random_state=0) for part in diabetes)
    expected = FlowRegressor().fit(X, y).stop_
    assert FlowRegressor().fit(X.reset_index(drop=True), y).stop_ == expected
    assert FlowRegressor().fit(X, y.reset_index(drop=True)).stop_ == expected


def test_a_kernel_must_keep_the_order_of_its_columns(problem):
    K, y = problem
    ids = np.arange(1001, 1151)
    frame = pd.DataFrame(K, ids, ids)
    with pytest.raises(ValueError, match="another order"):
        FlowRegressor("precomputed").fit(frame, y).predict(frame[ids[::-1]])


@pytest.mark.parametrize("call", [reml, score_test])
def test_a_supplied_kernel_must_have_the_order_of_y(problem, call):
    K, y = problem
    ids = np.arange(1001, 1151)
    frame, target = pd.DataFrame(K, ids, ids), pd.Series(y, ids)
    call(frame, target)
    with pytest.raises(ValueError, match="y has the labels of the kernel in another order"):
        call(frame, target.sort_values())


def test_a_row_counter_is_never_a_feature_unasked(diabetes):
    X, y = diabetes
    expected, count = FlowRegressor("rbf").fit(X, y).predict(X), np.arange(len(X))
    saved = X.assign(**{"Unnamed: 0": count})
    model = FlowRegressor("rbf").fit(saved, y)
    assert model.constant_features_ == ["Unnamed: 0"]
    assert_allclose(model.predict(saved), expected)
    for name, values in [("visit", count), ("patient_id", count * 37 % 1009)]:
        with pytest.raises(ValueError, match=f"'{name}' .* is it an id"):
            FlowRegressor().fit(X.assign(**{name: values}), y)
    assert "visit" in FlowRegressor(check_columns=False).fit(X.assign(visit=count), y).coef_names_


def test_text_is_read_as_the_command_reads_it(diabetes):
    X, y = diabetes
    plain = X.assign(bp=(X["bp"] * 100).round(2))
    written = X.assign(bp=plain["bp"].map("${:,.2f}".format), bmi=X["bmi"].map("{}%".format))
    assert_allclose(FlowRegressor().fit(written, y).coef_, FlowRegressor().fit(plain, y).coef_)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(X["s1"], "D")
    for values in (days.astype(str), days.dt.date, X["bmi"].map("{} kg".format)):
        with pytest.raises(ValueError, match="'extra' holds dates or numbers with units"):
            FlowRegressor().fit(X.assign(extra=values), y)
    FlowRegressor().fit(X.assign(day=days.astype(str).astype("category")), y)


def test_a_code_for_missing_is_refused(sample):
    X, y = sample
    X[:3, 1] = -99
    with pytest.raises(ValueError, match="'x2' repeats -99"):
        FlowRegressor().fit(X, y)
    assert FlowRegressor(check_columns=False).fit(X, y).n_samples_fit_ == len(y)


def test_many_imputed_columns_take_one_warning(diabetes):
    X, y = diabetes
    with pytest.warns(UserWarning, match="and 7 more column") as caught:
        FlowRegressor().fit(X, y).predict(X[:1] * np.nan)
    assert len(caught) == 1


def test_metadata_reaches_every_fold(diabetes):
    table, y = diabetes
    X, groups = table[["bmi", "bp"]], np.arange(len(y)) // 2
    extra = {"covariates": table[["age", "sex"]], "offset": table["s6"]}
    expected = []
    for train, test in GroupKFold(3).split(X, y, groups):
        known, new = ({key: one.iloc[at] for key, one in extra.items()} for at in (train, test))
        model = FlowRegressor().fit(X.iloc[train], y[train], groups=groups[train], **known)
        expected.append(r2_score(y[test], model.predict(X.iloc[test], **new)))
    with sklearn.config_context(enable_metadata_routing=True):
        given = {**extra, "groups": groups}
        scores = cross_val_score(FlowRegressor(), X, y, cv=GroupKFold(3), params=given)
        search = GridSearchCV(FlowRegressor(), {"kernel": ["linear"]}, cv=GroupKFold(3))
        search.fit(X, y, **given)
    assert_allclose(scores, expected)
    assert_allclose(search.best_score_, np.mean(expected))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda X, y: {"X": scipy.sparse.csr_matrix(X)},
        lambda X, y: {"X": {"a": 1}},
        lambda X, y: {"X": pl.DataFrame(X).lazy()},
        lambda X, y: {"X": pl.DataFrame({"a": X.tolist()})},
        lambda X, y: {"X": pd.DataFrame({"a": X.tolist()})},
        lambda X, y: {"X": pd.DataFrame(X, columns=["a", 1, 2, 3, 4])},
        lambda X, y: {"X": pd.DataFrame(X, columns=list("aabcd"))},
        lambda X, y: {"X": pd.DataFrame(X + 1j)},
        lambda X, y: {"y": [{}] * len(y)},
        lambda X, y: {"y": [10**400] * len(y)},
        lambda X, y: {"covariates": object()},
        lambda X, y: {"offset": {1, 2}},
        lambda X, y: {"groups": X},
        lambda X, y: {"groups": 3},
        lambda X, y: {"groups": y[1:]},
    ],
)
def test_every_bad_input_is_a_value_error(sample, spoil):
    X, y = sample
    with pytest.raises(ValueError, match=r"\w"):
        FlowRegressor().fit(**{"X": X, "y": y, **spoil(X, y)})


@pytest.mark.filterwarnings("ignore:Trying to unpickle")
def test_a_pickle_of_the_first_release_predicts_as_it_did(diabetes):
    """It is an rbf fit to the first 40 rows, and the numbers are that release's own."""
    stored = Path(__file__).parent / "data" / "release-0.1.0.pickle"
    model = pickle.loads(stored.read_bytes())
    table = diabetes[0][:3]
    X, extra = table[["bmi", "bp", "sex"]], {"covariates": table[["age"]], "offset": table["s5"]}
    predictions = [190.5627979426489, 109.05067204810287, 161.37379757707794]
    lower = [94.10017007540705, 12.588044180861019, 64.91116970983609]
    assert_allclose(model.predict(X, **extra), predictions, rtol=1e-10)
    assert_allclose(model.predict_interval(X, 0.8, **extra)[0], lower, rtol=1e-10)
    assert model.stop_ == 11.147178697569158
    assert sklearn.clone(model).kernel == "rbf"
