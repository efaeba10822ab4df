"""Stop a classifier that trains by Adam on noisy labels, without holding any row back."""

import torch
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from eigenflow.torch import EarlyStop

EPOCHS = 150


def main() -> tuple[float, float]:
    """Print and return the accuracy on new images at the stop, and after training on regardless."""
    torch.manual_seed(0)
    pixels, digits = load_digits(return_X_y=True)
    images, truth = torch.tensor(pixels / 8 - 1).float(), torch.tensor(digits)
    train, test = torch.randperm(len(truth)).tensor_split([600])
    labels = torch.where(torch.rand(600) < 0.3, torch.randint(10, (600,)), truth[train])
    loader = DataLoader(TensorDataset(images[train], labels), batch_size=64, shuffle=True)
    model = nn.Sequential(nn.Linear(64, 256), nn.BatchNorm1d(256), nn.ReLU(), nn.Linear(256, 10))
    optimizer = torch.optim.Adam(model.parameters())

    def train_one_epoch() -> None:
        model.train()
        for x, y in loader:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(x), y).backward()
            optimizer.step()

    def accuracy() -> float:
        return (model.eval()(images[test]).argmax(1) == truth[test]).float().mean().item()

    stop = EarlyStop(model, loader)
    for _ in range(EPOCHS):
        train_one_epoch()
        if stop.reached():
            break
    at_stop, epochs = accuracy(), len(stop.errors)
    print(f"{stop}\nstopped after {epochs} epochs, at {at_stop:.1%} accuracy")

    for _ in range(epochs, EPOCHS):
        train_one_epoch()
    print(f"all {EPOCHS} epochs would have left {accuracy():.1%}")
    return at_stop, accuracy()


if __name__ == "__main__":
    main()
