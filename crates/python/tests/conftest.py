import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def root():
    return Path(__file__).resolve().parents[3]


@pytest.fixture(scope="session")
def data(root):
    return root / "checks" / "data"


@pytest.fixture
def diabetes(data):
    table = pd.read_csv(data / "diabetes.csv")
    return table.drop(columns="progression"), table["progression"]


@pytest.fixture
def sample():
    """Whole-numbered features, which every dtype holds exactly, and a noisy target."""
    rng = np.random.default_rng(0)
    X = rng.integers(0, 9, (80, 5)).astype(float)
    return X, X @ [1.0, -0.5, 0.0, 0.3, 0.0] + rng.normal(size=80)


@pytest.fixture
def problem():
    """An rbf kernel and a noisy target."""
    rng = np.random.default_rng(1)
    X = rng.normal(size=(150, 4))
    K = np.exp(-np.square(X[:, None] - X).sum(axis=2) / 4)
    return K, np.sin(X[:, 0]) + 0.5 * rng.normal(size=150)


@pytest.fixture(scope="session")
def command(root):
    """Runs the eigenflow command, and returns its JSON."""
    program = os.environ.get("EIGENFLOW_COMMAND", root / "target" / "debug" / "eigenflow")

    def run(*arguments):
        line = [program, *map(str, arguments), "--json"]
        return json.loads(subprocess.run(line, stdout=subprocess.PIPE, check=True).stdout)

    return run
