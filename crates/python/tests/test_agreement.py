"""The package against independently computed values, and against the command."""

import pandas as pd
import pytest

from eigenflow import FlowRegressor, data_learning_curve, learning_curve


@pytest.mark.parametrize("name", ["diabetes", "digits_odd"])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "ntk"])
def test_fits_have_their_expected_values(data, name, kernel):
    expected = pd.read_csv(data / "expected" / "fits.csv", index_col=[0, 1]).loc[name, kernel]
    table = pd.read_csv(data / f"{name}.csv")
    # Those values scale every column by its standard deviation, the thin ones of the digits too.
    X = table.iloc[:, :-1].loc[:, lambda frame: frame.std() > 0]
    options = {"stop": "reml", "cross_validate": True, "tails": "gaussian", "standardize": False}
    # They leave one row out, where the Lanczos solver would take ten folds of the digits.
    model = FlowRegressor(kernel, solver="dense", **options)
    model.fit((X - X.mean()) / X.std(ddof=0), table.iloc[:, -1])
    assert model.path_.best_mse == pytest.approx(expected.pop("best_loo_mse"), rel=1e-4)
    found = {
        "reml_time": model.reml_,
        "noise_variance": model.estimate_.noise_variance,
        "df": model.df_,
        "log10_p_value": model.log10_p_value_,
        "loo_mse_at_reml_time": model.cv_mse_,
    }
    assert found == pytest.approx(expected.to_dict(), rel=1e-6)


def flags(options):
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"kernel": "rbf", "gamma": 0.05, "stop": "cv"},
        {"kernel": "ntk", "depth": 3, "filter": "ridge"},
        {"filter": "descent"},
        {"filter": "descent", "learning_rate": 0.1},
        {"kernel": "rbf", "solver": "lanczos", "seed": 3},
    ],
    ids=str,
)
def test_a_fit_equals_the_commands(command, data, diabetes, options):
    [fit] = command("fit", data / "diabetes.csv", "--target=progression", *flags(options))["fits"]
    model = FlowRegressor(**options).fit(*diabetes)
    stop = {"rule": model.stop_rule_, "value": model.stop_, "df": model.df_}
    assert {name: fit["stop"][name] for name in stop} == pytest.approx(stop)
    assert fit["stop"]["cv_mse"] == pytest.approx(model.cv_mse_)
    assert fit["log10_p_value"] == pytest.approx(model.log10_p_value_)
    assert (fit["reml"]["value"], fit["solver"]) == (pytest.approx(model.reml_), model.solver_)
    assert (fit["cv"]["folds"], fit["cv"]["value"]) == pytest.approx(
        (model.path_.folds, model.path_.best_value)
    )
    if "kernel" not in options:
        assert fit["coefficients"] == pytest.approx(
            dict(zip(model.coef_names_, model.coef_, strict=True))
        )
        assert fit["intercept"] == pytest.approx(model.intercept_)


def test_a_curve_equals_the_commands(command):
    options = {"alpha": 1.5, "alpha_prime": 2, "noise_variance": 0.01, "modes": 500, "draws": 4}
    points = pd.json_normalize(command("curve", "--n=16,64", *flags(options))["points"], sep="_")
    curve = learning_curve([16, 64], **options)
    for name in ["n", "excess_risk", "heuristic", "kappa", "df2", "monte_carlo_mean"]:
        assert getattr(curve, name) == pytest.approx(points[name].to_numpy())


def test_the_curve_of_a_data_set_equals_the_commands(command, data, diabetes):
    points = command("curve", data / "diabetes.csv", "--target=progression")["points"]
    curve = data_learning_curve(*diabetes)
    assert curve.test_mse == pytest.approx([point["test_mse"] for point in points])
