"""Choose the stopping step of a convolutional network before training it, then train it.

The tangent kernel K = J J' is never formed: each product is one backward and one forward pass.
"""

import numpy as np
import torch
from scipy.sparse.linalg import LinearOperator
from torch import Tensor, nn
from torch.func import functional_call, grad, jvp, vjp, vmap

import eigenflow

LEARNING_RATE = 0.002


def make_problem(rows: int = 200) -> tuple[nn.Module, Tensor, Tensor]:
    """A fresh network, and noisy labels that say how much brighter an image's top half is."""
    torch.manual_seed(0)
    images = torch.randn(rows, 1, 6, 6, dtype=torch.float64)
    contrast = images[:, 0, :3].sum((1, 2)) - images[:, 0, 3:].sum((1, 2))
    labels = contrast / 6 + 0.5 * torch.randn(rows, dtype=torch.float64)
    network = nn.Sequential(
        nn.Conv2d(1, 64, 3), nn.Tanh(), nn.Flatten(), nn.Linear(64 * 4 * 4, 1), nn.Flatten(0)
    )
    return network.double(), images, labels


def tangent_kernel(network: nn.Module, inputs: Tensor) -> tuple[LinearOperator, np.ndarray]:
    """K, not K/n, as an operator, and its diagonal."""
    weights = {name: weight.detach() for name, weight in network.named_parameters()}

    def outputs(weights: dict[str, Tensor], inputs: Tensor = inputs) -> Tensor:
        return functional_call(network, weights, (inputs,))

    _, pull_back = vjp(outputs, weights)

    def product(vector: Tensor) -> Tensor:
        return jvp(outputs, (weights,), pull_back(vector))[1]

    def squared_gradient(row: Tensor) -> Tensor:
        gradient = grad(lambda weights: outputs(weights, row[None])[0])(weights)
        return sum(part.square().sum() for part in gradient.values())

    def multiply(block: np.ndarray) -> np.ndarray:
        vectors = torch.as_tensor(block.reshape(len(inputs), -1)).to(inputs)
        return vmap(product, in_dims=1, out_dims=1)(vectors).cpu().numpy()

    shape = (len(inputs), len(inputs))
    operator = LinearOperator(shape, matvec=multiply, matmat=multiply, dtype=float)
    return operator, vmap(squared_gradient, chunk_size=64)(inputs).cpu().numpy()


def train(network: nn.Module, inputs: Tensor, labels: Tensor, steps: int) -> list[float]:
    """The loss after 0, 1, ..., `steps` steps of plain full-batch SGD."""
    optimizer = torch.optim.SGD(network.parameters(), lr=LEARNING_RATE)
    criterion, losses = nn.MSELoss(), []
    for _ in range(steps):
        optimizer.zero_grad()
        loss = criterion(network(inputs), labels)
        losses.append(loss.item())
        loss.backward()
        optimizer.step()
    return [*losses, criterion(network(inputs), labels).item()]


def main() -> list[tuple[int, float, float]]:
    """Print and return the step, the predicted loss and the real loss at each checkpoint."""
    network, images, labels = make_problem()
    kernel, diagonal = tangent_kernel(network, images)
    y, start = labels.numpy(), network(images).detach().numpy()

    test = eigenflow.score_test(kernel, y, start, diagonal=diagonal)
    fit = eigenflow.reml(kernel, y, start, diagonal=diagonal, fit_intercept=False, checkpoints=5)
    # nn.MSELoss is the mean without the ½, so it gets there in half the steps.
    steps = fit.sgd_steps(LEARNING_RATE, loss="mean")
    print(f"p = {test.p_value:.1e}; stop at time {fit.time:.3f}, which is step {steps}")

    losses = train(network, images, labels, steps)
    table = []
    for time, predicted in zip(fit.checkpoint_times, fit.checkpoint_mse, strict=True):
        step = fit.sgd_steps(LEARNING_RATE, loss="mean", time=time)
        print(f"step {step:4}: predicted loss {predicted:.4f}, real loss {losses[step]:.4f}")
        table.append((step, predicted, losses[step]))
    return table


if __name__ == "__main__":
    main()
