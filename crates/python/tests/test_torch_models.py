"""What EarlyStop asks of a model: its tangent kernel, and to leave it as it was."""

import random

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.datasets import load_digits
from torch import nn
from torch.func import functional_call, jacrev
from torch.utils.data import DataLoader, TensorDataset

from eigenflow import _torch_kernel
from eigenflow._torch_batches import read
from eigenflow._torch_state import as_in_training
from eigenflow.torch import EarlyStop


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def kernel_of(model, x, direction):
    batches, _ = read(x, torch.zeros(len(x)))
    with as_in_training(model, batches):
        return _torch_kernel.tangent_kernel(model, batches, direction)


def exact_kernel(model, x, direction):
    """From the whole Jacobian of one pass over all rows."""
    weights = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    parts = jacrev(lambda weights: functional_call(model, weights, (x,)) @ direction)(weights)
    jacobian = torch.cat([part.flatten(1) for part in parts.values()], 1).detach().double()
    return (jacobian @ jacobian.T).numpy()


def digits(rows):
    x, y = load_digits(return_X_y=True)
    return torch.tensor(x[:rows] / 8 - 1).float().reshape(-1, 1, 8, 8), torch.tensor(y[:rows])


def wide_mlp():
    layers = nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 10)
    return nn.Sequential(nn.Flatten(), *layers)


def wide_cnn():
    layers = nn.Conv2d(1, 64, 3), nn.ReLU(), nn.Conv2d(64, 64, 3), nn.ReLU(), nn.Flatten()
    return nn.Sequential(*layers, nn.Linear(64 * 4 * 4, 10))


def test_a_small_model_has_its_exact_kernel_in_the_parameters_that_train():
    shared = nn.Linear(6, 6)
    layers = nn.Linear(3, 6), nn.Tanh(), shared, nn.Tanh(), shared, nn.Linear(6, 2)
    model = nn.Sequential(*layers).double()
    model[0].weight.requires_grad_(False)
    model.unused = nn.Parameter(torch.ones(3).double())
    x, direction = torch.randn(20, 3).double(), torch.tensor([0.6, -0.8]).double()
    assert_allclose(kernel_of(model, x, direction), exact_kernel(model, x, direction), atol=1e-12)


@pytest.mark.parametrize("build", [wide_mlp, wide_cnn])
def test_the_sketch_is_close_to_the_exact_kernel_in_every_direction(build):
    (x, _), model, direction = digits(100), build(), torch.ones(10) / 10**0.5
    sketched, exact = kernel_of(model, x, direction), exact_kernel(model, x, direction)
    assert 1e-4 < np.linalg.norm(sketched - exact) / np.linalg.norm(exact) < 0.03
    # A Gaussian sketch would spread these by 2 sqrt(rows/width), which is 0.16.
    assert_allclose(np.linalg.eigvals(np.linalg.solve(exact, sketched)).real, 1, atol=0.2)


@pytest.mark.parametrize("build", [wide_mlp, wide_cnn])
def test_the_sketch_gives_the_level_of_the_exact_kernel(build, monkeypatch):
    (x, y), model = digits(300), build()
    y = torch.where(torch.rand(300) < 0.3, torch.randint(10, y.shape), y)
    sketched = EarlyStop(model, x, y)
    monkeypatch.setattr(_torch_kernel, "LEAST_WIDTH", 10**6)
    monkeypatch.setattr(_torch_kernel, "MOST_WIDTH", 10**6)
    exact = EarlyStop(model, x, y)
    assert sketched.target_error != exact.target_error
    assert sketched.target_error == pytest.approx(exact.target_error, rel=0.05)
    assert sketched.kernel_cv_error == pytest.approx(exact.kernel_cv_error, rel=0.02)


def test_noisy_gradients_below_the_head_do_not_hide_its_features():
    class Shattered(nn.Module):
        """Passes its input on unchanged, with large gradients that are unrelated between rows."""

        def __init__(self):
            super().__init__()
            self.weight = nn.Parameter(torch.zeros(500, 1))
            self.register_buffer("frequencies", 100 * torch.randn(4, 500))

        def forward(self, x):
            return x + 30 * torch.sin(x @ self.frequencies) @ self.weight

    x, head = torch.randn(100, 4), nn.Linear(4, 1)
    y = x[:, 0] + 0.3 * torch.randn(100)
    stop = EarlyStop(nn.Sequential(Shattered(), head), x, y)
    assert stop.kernel_cv_error < 1.5 * EarlyStop(head, x, y).kernel_cv_error


@pytest.mark.parametrize("tracked", [True, False])
def test_batch_norm_is_held_at_the_statistics_of_the_rows(tracked):
    x, direction = 5 + 3 * torch.randn(50, 3).double(), torch.ones(1).double()
    norm = nn.BatchNorm1d(3, affine=False, track_running_stats=tracked)
    layers = nn.Sequential(nn.Linear(3, 8), nn.Tanh(), nn.Dropout(), nn.Linear(8, 1)).double()
    found = kernel_of(nn.Sequential(norm, layers).double(), x, direction)
    expected = exact_kernel(layers.eval(), (x - x.mean(0)) / x.std(0), direction)
    assert_allclose(found, expected, atol=1e-4)
    assert (norm.running_mean is not None) == norm.track_running_stats == tracked


def test_a_frozen_batch_norm_keeps_its_own_statistics():
    x, direction = torch.randn(50, 3).double(), torch.ones(1).double()
    model = nn.Sequential(nn.BatchNorm1d(3), nn.Linear(3, 1)).double()
    model(10 + x)
    model.eval()
    assert_allclose(kernel_of(model, x, direction), exact_kernel(model, x, direction), atol=1e-12)


class Reader(nn.Module):
    """Sparse gradients, attention, a recurrent layer and a branch on the data."""

    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(6, 8, sparse=True)
        self.attention = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
        self.recurrent = nn.LSTM(8, 8, batch_first=True)
        self.head = nn.Linear(8, 2)

    def forward(self, tokens):
        if tokens.max() >= 6:
            raise IndexError
        return self.head(self.recurrent(self.attention(self.words(tokens)))[0][:, -1])


def test_a_model_of_sequences_is_stopped():
    x, model = torch.randint(6, (120, 5)), Reader()
    y = (x[:, -1] > 2).long() ^ (torch.rand(120) < 0.1)
    stop, optimizer = EarlyStop(model, x, y), torch.optim.SGD(model.parameters(), 0.5)
    while not stop.reached():
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
    assert stop.p_value < 1e-6
    assert stop.status == "reached"


def test_half_precision_gives_nearly_the_same_level():
    x, model = torch.randn(100, 4), nn.Sequential(nn.Linear(4, 16), nn.Tanh(), nn.Linear(16, 1))
    y = x[:, 0] + torch.randn(100)
    expected = EarlyStop(model, x, y).target_error
    found = EarlyStop(model.bfloat16(), x.bfloat16(), y.bfloat16()).target_error
    assert found == pytest.approx(expected, rel=0.02)


class Restless(nn.Module):
    """Draws from every generator, counts its calls and writes to its input, in any mode."""

    def __init__(self):
        super().__init__()
        self.register_buffer("calls", torch.zeros(()))
        self.fails = False

    def forward(self, x):
        self.calls += 1
        draws = random.random() + np.random.rand() + torch.rand(())  # noqa: NPY002
        if self.fails:
            raise KeyError
        return x.add_(1e-6 * draws)


def state_of(model, generator, x):
    return {
        "modes": [module.training for module in model.modules()],
        "momentum": model[2].momentum,
        "identities": [id(buffer) for buffer in model.buffers()],
        "values": {name: value.tolist() for name, value in model.state_dict().items()},
        "gradients": [p.grad if p.grad is None else p.grad.tolist() for p in model.parameters()],
        "frozen": [parameter.requires_grad for parameter in model.parameters()],
        "torch": [torch.get_rng_state().tolist(), generator.get_state().tolist()],
        "python": random.getstate(),
        "numpy": [np.asarray(part).tolist() for part in np.random.get_state()],  # noqa: NPY002
        "x": x.tolist(),
    }


@pytest.mark.parametrize("source", ["tensors", "loader", "seeded loader"])
def test_everything_is_left_as_it_was_even_after_an_exception(source):
    layers = nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Dropout().eval(), nn.Linear(8, 1)
    model, x, generator = nn.Sequential(Restless(), *layers), torch.randn(65, 4), torch.Generator()
    model[1].bias.requires_grad_(False)
    model(x).sum().backward()
    y, own = x.sum(1), generator if source == "seeded loader" else None
    loader = DataLoader(TensorDataset(x, y), batch_size=16, shuffle=True, generator=own)
    rows = (x, y) if source == "tensors" else (loader,)

    before = state_of(model, generator, x)
    EarlyStop(model, *rows).reached()
    assert state_of(model, generator, x) == before
    model[0].fails = True
    with pytest.raises(KeyError):
        EarlyStop(model, *rows)
    assert state_of(model, generator, x) == before


def test_rows_go_to_the_device_of_the_model():
    (batch,), _ = read(torch.randn(5, 3), torch.randn(5))
    assert batch.outputs(nn.Linear(3, 2, device="meta")).device.type == "meta"


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_gpu_gives_the_level_of_the_cpu():
    (x, y), model = digits(100), wide_mlp()
    expected = EarlyStop(model, x, y).target_error
    assert EarlyStop(model.cuda(), x, y).target_error == pytest.approx(expected, rel=0.05)
