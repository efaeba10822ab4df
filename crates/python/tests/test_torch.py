"""EarlyStop as a user calls it: where it stops, and what it refuses."""

import itertools
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from sklearn.datasets import load_diabetes, load_digits
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, mse_loss
from torch.utils.data import DataLoader, TensorDataset

from eigenflow.torch import EarlyStop

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def mlp(inputs=4, outputs=1, width=32):
    return nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, outputs))


def noisy(rows=80):
    x = torch.randn(rows, 4)
    return x, x[:, :1] + x[:, 1:2].abs() + 0.5 * torch.randn(rows, 1)


def epochs(model, optimizer, loss, x, y, count):
    for epoch in range(count):
        for rows in torch.randperm(len(x)).split(32):
            optimizer.zero_grad()
            loss(model(x[rows]), y[rows]).backward()
            optimizer.step()
        yield epoch


def diabetes():
    x, y = (torch.tensor(part).float() for part in load_diabetes(return_X_y=True))
    return x / x.std(0), ((y - y.mean()) / y.std())[:, None], 1, mse_loss


def noisy_digits():
    x, y = map(torch.tensor, load_digits(return_X_y=True))
    y = torch.where(torch.rand(len(y)) < 0.3, torch.randint(10, y.shape), y)
    return x.float() / 8 - 1, y, 10, cross_entropy


@pytest.mark.parametrize("data", [diabetes, noisy_digits])
@pytest.mark.parametrize(
    "optimizer",
    [lambda p: torch.optim.Adam(p, 1e-3), lambda p: torch.optim.SGD(p, 0.01, momentum=0.9)],
    ids=["adam", "momentum"],
)
def test_it_stops_near_the_best_epoch_where_training_on_overfits(data, optimizer):
    x, y, outputs, loss = data()
    train, test = torch.randperm(len(y)).tensor_split([250])
    model = nn.Sequential(mlp(x.shape[1], 128, 128), nn.ReLU(), nn.Linear(128, outputs))
    stop = EarlyStop(model, x[train], y[train])
    losses, reached = [], []
    for _ in epochs(model, optimizer(model.parameters()), loss, x[train], y[train], 150):
        losses.append(loss(model(x[test]), y[test]).item())
        reached.append(stop.reached())
    first = reached.index(True)
    assert stop.p_value < 1e-6
    assert stop.status == "reached"
    assert stop.errors[first] <= stop.target_error < min(stop.errors[:first])
    assert stop.errors[-1] == pytest.approx(loss(model(x[train]), y[train]).item(), rel=1e-4)
    assert losses[first] < 1.15 * min(losses)
    assert losses[-1] > 1.3 * min(losses)


def test_a_head_for_ten_classes_gets_nearly_its_best_accuracy():
    x, y = map(torch.tensor, load_digits(return_X_y=True))
    x, (train, test) = x.float() / 8 - 1, torch.randperm(len(y)).tensor_split([400])
    model = nn.Linear(64, 10)
    stop = EarlyStop(model, x[train], y[train])
    optimizer, accuracies, reached = torch.optim.Adam(model.parameters(), 3e-3), [], []
    for _ in epochs(model, optimizer, cross_entropy, x[train], y[train], 150):
        accuracies.append((model(x[test]).argmax(1) == y[test]).float().mean().item())
        reached.append(stop.reached())
    assert accuracies[reached.index(True)] > max(accuracies) - 0.03


def test_the_level_of_a_linear_model_equals_that_from_refits():
    x, noise = torch.randn(40, 20).double(), torch.randn(40, 2).double()
    y = x[:, :2] + x[:, 2:4] + noise
    stop = EarlyStop(nn.Linear(20, 2).double(), x, y)

    x, y, times = x.numpy(), y.numpy(), np.geomspace(0.1, 100, 2000)

    def flow(rows, new):
        centre, mean = x[rows].mean(0), y[rows].mean(0)
        u, s, vt = np.linalg.svd(x[rows] - centre, full_matrices=False)
        gains = -np.expm1(-np.outer(times, s**2) / len(x)) / s
        return mean + np.einsum("ik,tk,kc->tic", (new - centre) @ vt.T, gains, u.T @ y[rows])

    everyone = np.arange(len(x))
    left_out = np.hstack([flow(everyone != row, x[[row]]) for row in everyone])
    left_out, training = (((fit - y) ** 2).mean((1, 2)) for fit in (left_out, flow(everyone, x)))
    best = left_out.argmin()
    assert stop.kernel_cv_error == pytest.approx(left_out[best], rel=1e-5)
    assert stop.target_error == pytest.approx(0.95 * training[best] + 0.05 * left_out[best], 2e-3)


def test_one_logit_serves_two_classes():
    x, y = noisy(200)
    y, model = (y > 1).float(), mlp()
    with pytest.warns(UserWarning, match="classes=True"):
        EarlyStop(model, x, y)
    stop = EarlyStop(model, x, y, classes=True)
    assert stop.target_error == EarlyStop(model, x, y.bool().flatten()).target_error
    stop.reached()
    assert stop.errors == [pytest.approx(binary_cross_entropy_with_logits(model(x), y).item())]


def test_log_probabilities_count_as_logits():
    x, y = noisy(200)
    y, model = y.flatten().round().clamp(0, 2).long(), mlp(outputs=3)
    expected = EarlyStop(model, x, y).target_error
    found = EarlyStop(nn.Sequential(model, nn.LogSoftmax(1)), x, y).target_error
    assert found == pytest.approx(expected, rel=1e-4)


class TwoInputs(nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def forward(self, left, right):
        return SimpleNamespace(logits=self.inner(torch.cat([left, right], 1)).squeeze())


def test_every_form_of_the_rows_gives_one_level():
    (x, y), model = noisy(81), mlp()
    left, right, pair = x[:, :1], x[:, 1:], TwoInputs(model)
    records = [{"right": b, "left": a, "labels": c} for a, b, c in zip(left, right, y, strict=True)]
    stops = [
        EarlyStop(model, x, y.flatten()),
        EarlyStop(model, DataLoader(TensorDataset(x, y), batch_size=16, shuffle=True)),
        EarlyStop(pair, (left, right), y),
        EarlyStop(pair, {"right": right, "left": left}, y),
        EarlyStop(pair, DataLoader(TensorDataset(left, right, y), batch_size=16)),
        EarlyStop(pair, DataLoader(records, batch_size=16)),
    ]
    with torch.no_grad():
        stops.append(EarlyStop(model, x, y))
    with torch.inference_mode():
        stops.append(EarlyStop(model, x.clone(), y))
    expected = EarlyStop(model, x, y).target_error
    for stop in stops:
        assert stop.target_error == pytest.approx(expected, rel=1e-4)
        assert not stop.reached()
        assert stop.errors == [pytest.approx(mse_loss(model(x), y).item())]


def test_copies_of_rows_do_not_lower_the_level():
    (x, y), model = noisy(), mlp()
    once, twice = EarlyStop(model, x, y), EarlyStop(model, x.repeat(2, 1), y.repeat(2, 1))
    assert twice.target_error == pytest.approx(once.target_error, rel=1e-3)


def test_near_copies_do_not_lower_it_once_they_are_named_as_groups():
    (x, y), model = noisy(), mlp()
    expected = EarlyStop(model, x, y).target_error
    x, y = x.repeat(4, 1) + 0.001 * torch.randn(320, 4), y.repeat(4, 1)
    groups = [f"patient {row % 80}" for row in range(320)]
    assert EarlyStop(model, x, y).target_error < 0.2 * expected
    assert EarlyStop(model, x, y, groups=groups).target_error == pytest.approx(expected, rel=0.05)
    with pytest.raises(ValueError, match="groups"):
        EarlyStop(model, x, y, groups=groups[1:])
    with pytest.raises(ValueError, match="may shuffle"):
        EarlyStop(model, DataLoader(TensorDataset(x, y)), groups=groups)


@pytest.mark.parametrize("missing", [np.nan, None])
def test_rows_without_a_group_stand_alone(missing):
    (x, y), model = noisy(), mlp()
    named = torch.tensor([row // 2 if row < 20 else row for row in range(80)])
    expected = EarlyStop(model, x, y, groups=named).target_error
    groups = named[:20].tolist() + [missing] * 60
    assert EarlyStop(model, x, y, groups=groups).target_error == pytest.approx(expected)


def test_what_a_model_already_knows_lowers_the_level():
    class Informed(nn.Linear):
        def forward(self, x):
            return 0.01 * super().forward(x) + torch.sin(5 * x[:, :1])

    x = torch.randn(200, 4)
    y = torch.sin(5 * x[:, :1]) + 0.3 * x[:, 1:2] + 0.1 * torch.randn(200, 1)
    assert EarlyStop(Informed(4, 1), x, y).target_error == pytest.approx(0.01, rel=0.3)


@pytest.mark.parametrize("weight", [-1.0, 0.0, 0.6, 1.0])
def test_a_lucky_start_hides_no_signal(weight):
    x, model = torch.randn(150, 1), nn.Linear(1, 1)
    nn.init.constant_(model.weight, weight)
    stop = EarlyStop(model, x, x + 0.5 * torch.randn(150, 1))
    assert stop.p_value < 1e-6
    assert stop.target_error == pytest.approx(0.25, rel=0.3)


def test_noise_is_called_nothing_to_learn_and_stops_at_a_constant():
    x, y, model = torch.randn(100, 4), torch.randn(100, 1), mlp()
    with pytest.warns(UserWarning, match="nothing to learn"):
        stop = EarlyStop(model, x, y)
    assert not stop.has_signal
    assert stop.target_error == pytest.approx(y.var(correction=0).item())
    optimizer = torch.optim.Adam(model.parameters(), 1e-2)
    assert any(stop.reached() for _ in epochs(model, optimizer, mse_loss, x, y, 10))


@pytest.mark.parametrize("hindrance", [{"weight_decay": 1.0}, {"lr": 0.0}])
def test_it_gives_up_on_a_level_out_of_reach(hindrance):
    (x, y), model = noisy(), mlp()
    stop = EarlyStop(model, x, y)
    optimizer = torch.optim.SGD(model.parameters(), **{"lr": 0.05, **hindrance})
    with pytest.warns(UserWarning, match="levelled off"):
        assert any(stop.reached() for _ in epochs(model, optimizer, mse_loss, x, y, 100))
    assert stop.status == "stalled"
    assert min(stop.errors) > stop.target_error


def test_slow_training_is_not_taken_for_a_stall():
    (x, y), model = noisy(), mlp()
    stop, optimizer = EarlyStop(model, x, y), torch.optim.SGD(model.parameters(), 1e-5)
    assert not any(stop.reached() for _ in epochs(model, optimizer, mse_loss, x, y, 100))


def test_divergence_is_an_error():
    (x, y), model = noisy(), mlp()
    stop = EarlyStop(model, x, y)
    nn.init.constant_(model[2].bias, torch.nan)
    with pytest.raises(ValueError, match="outputs.*finite"):
        stop.reached()


X, Y = torch.linspace(-1, 1, 40).reshape(10, 4).cos(), torch.arange(10.0)
LABELS = torch.arange(10) % 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((mlp(), X), "y is missing"),
        ((mlp(), X, Y[:9]), "y has 9 rows"),
        ((mlp(), X.numpy(), Y), "x must be a tensor"),
        ((mlp(), X, Y.numpy()), "y must be a tensor"),
        ((mlp(), X[:2], Y[2:4]), "at least 3"),
        ((mlp(), X, Y * 0 + 2), "constant"),
        ((mlp(), X, Y / Y), "targets.*finite"),
        ((mlp(), X * torch.nan, Y), "outputs.*finite"),
        ((mlp(outputs=2), X, Y), "one for each target"),
        ((mlp(outputs=2), X, LABELS), "class label"),
        ((mlp(), X, Y.long()), "classes=False"),
        ((mlp(outputs=3), X, LABELS - 100), "class label"),
        ((mlp(outputs=3), X, nn.functional.one_hot(LABELS)), "one label for each row"),
        ((nn.Sequential(mlp(outputs=3), nn.Softmax(1)), X, LABELS), "probabilities"),
        ((mlp().requires_grad_(False), X, Y), "no trainable"),
        ((nn.LazyLinear(1), X, Y), "lazy"),
        ((nn.LSTM(4, 1), X, Y), "must return a tensor"),
        ((torch.sin, X, Y), "nn.Module"),
        ((mlp(), DataLoader([])), "empty"),
        ((mlp(), DataLoader(X, batch_size=5)), "each batch"),
        ((mlp(), itertools.repeat((X, Y))), "up to 20000 rows"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        EarlyStop(*arguments)


def test_pytorch_is_imported_only_on_request():
    script = """
import sys, eigenflow
assert "torch" not in sys.modules
assert eigenflow.torch.EarlyStop
"""
    subprocess.run([sys.executable, "-c", script], check=True)
