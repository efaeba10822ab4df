"""Judges EarlyStop against a validation split, by the regret of each.

Regret is the test loss above that of the best epoch of the run on all rows.
"""

import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import stopping_models as models
import torch
from stopping_data import PUBLISHED, TUNING, Embedded, Images, Reviews, Split, Table
from stopping_models import Recipe, adam, adamw, mlp, momentum
from torch import Tensor, nn

from eigenflow.torch import EarlyStop

VALIDATION_SHARE = 0.2


@dataclass(frozen=True)
class Case:
    name: str
    network: str
    data: Table | Images | Embedded | Reviews
    recipe: Recipe
    seeds: int


def on_tables(tables: list[Table], recipes: dict[str, Recipe], seeds: int) -> list[Case]:
    return [
        Case(table.source, network, table, recipe, seeds)
        for table in tables
        for network, recipe in recipes.items()
    ]


def published() -> list[Case]:
    recipes = {
        "Adam": Recipe(mlp(64, 64, 64), adam(1e-3), 150),
        "momentum": Recipe(mlp(256), momentum(0.01), 150),
        "dropout": Recipe(mlp(128, 64, unit=nn.SiLU, dropout=0.3), adamw(3e-3), 150),
        "batch norm": Recipe(mlp(64, 64, unit=nn.LeakyReLU, norm=True), momentum(0.01), 150),
    }
    cnn = Recipe(models.cnn_for_28_pixels, adam(1e-3), 40)
    head = Recipe(mlp(), adam(1e-3), 300)
    resnet = Recipe(models.ResNet, adam(3e-4), 20, batch=50)
    minilm = Recipe(models.MiniLM, adamw(1e-4), 12, batch=32)
    cases = on_tables(PUBLISHED, recipes, seeds=2)
    for name, noise in [("MNIST", 0.0), ("MNIST, 20% noise", 0.2)]:
        cases += [
            Case(name, "CNN", Images("MNIST", 1000, noise), cnn, seeds=3),
            Case(name, "linear head", Embedded(Images("MNIST", 1000, noise)), head, seeds=2),
            Case(name, "ResNet-18", Images("MNIST", 300, noise, test_rows=500), resnet, seeds=1),
        ]
    return [*cases, Case("food reviews", "MiniLM", Reviews(300, 500, tokens=32), minilm, seeds=1)]


def tuning() -> list[Case]:
    recipes = {
        "Adam": Recipe(mlp(128, 128), adam(1e-3), 120),
        "momentum": Recipe(mlp(96, 96), momentum(0.02), 120),
        "dropout": Recipe(mlp(96, 96, dropout=0.25), adamw(2e-3), 120),
        "one layer": Recipe(mlp(128, unit=nn.GELU), adam(3e-3), 120),
        "batch norm": Recipe(mlp(96, 96, norm=True), adam(1e-3), 80),
    }
    cnn, head = Recipe(models.cnn_for_8_pixels, adam(2e-3), 60), Recipe(mlp(), adam(3e-3), 200)
    cases = on_tables(TUNING, recipes, seeds=1)
    for name, noise in [("digits", 0.0), ("digits, 20% noise", 0.2)]:
        cases += [
            Case(name, "CNN", Images("digits", 400, noise), cnn, seeds=1),
            Case(name, "linear head", Embedded(Images("digits", 600, noise)), head, seeds=1),
        ]
    images, resnet = Images("digits", 200, 0.1, 400), Recipe(models.ResNet, adam(1e-4), 14)
    return [*cases, Case("digits, 10% noise", "ResNet-18", images, resnet, seeds=1)]


def loss(outputs: Tensor, y: Tensor) -> Tensor:
    criterion = nn.functional.mse_loss if y.is_floating_point() else nn.functional.cross_entropy
    return criterion(outputs, y)


def epochs(model: nn.Module, recipe: Recipe, x: Tensor, y: Tensor) -> Iterator[None]:
    """Trains, and pauses after each epoch."""
    optimizer = recipe.optimizer([p for p in model.parameters() if p.requires_grad])
    for _ in range(recipe.epochs):
        model.train()
        for rows in torch.randperm(len(x)).tensor_split(-(-len(x) // recipe.batch)):
            optimizer.zero_grad()
            loss(model(x[rows]), y[rows]).backward()
            optimizer.step()
        yield


@torch.no_grad()
def score(model: nn.Module, x: Tensor, y: Tensor) -> tuple[float, float]:
    """The loss, and for classes the accuracy."""
    outputs = model.eval()(x)
    accuracy = np.nan if y.is_floating_point() else (outputs.argmax(1) == y).float().mean().item()
    return loss(outputs, y).item(), accuracy


def by_validation(case: Case, split: Split, seed: int) -> tuple[float, float]:
    """The test score of the checkpoint that is best on the rows held back, out of all epochs."""
    torch.manual_seed(seed)
    model, kept = case.recipe.build(split), round((1 - VALIDATION_SHARE) * len(split.y))
    lowest, result = np.inf, (np.nan, np.nan)
    for _ in epochs(model, case.recipe, split.x[:kept], split.y[:kept]):
        held_back, _ = score(model, split.x[kept:], split.y[kept:])
        if held_back < lowest:
            lowest, result = held_back, score(model, split.test_x, split.test_y)
    return result


def run(case: Case, seed: int) -> dict[str, str | float]:
    split = case.data.split(seed)
    torch.manual_seed(seed)
    model = case.recipe.build(split)
    stop = EarlyStop(model, split.x, split.y)
    scores, at_stop = [], None
    for _ in epochs(model, case.recipe, split.x, split.y):
        scores.append(score(model, split.test_x, split.test_y))
        if at_stop is None and stop.reached():
            at_stop = scores[-1]
    # A run that never stopped counts at its last epoch.
    at_stop = at_stop or scores[-1]
    best, validated = min(scores), by_validation(case, split, seed)
    return {
        "data": case.name,
        "network": case.network,
        "kind": "regression" if split.y.is_floating_point() else "classes",
        "group": "tables" if isinstance(case.data, Table) else "images and text",
        "status": stop.status,
        "best loss": best[0],
        "EarlyStop": 100 * (at_stop[0] / best[0] - 1),
        "split": 100 * (validated[0] / best[0] - 1),
        "last epoch": 100 * (scores[-1][0] / best[0] - 1),
        "accuracy, EarlyStop": 100 * at_stop[1],
        "accuracy, split": 100 * validated[1],
        "accuracy, best loss": 100 * best[1],
    }


def print_table(header: list[str], rows: list[list[str]]) -> None:
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |")


def report(runs: pd.DataFrame) -> None:
    """Prints the tables of docs/networks.md. Regrets and accuracies are in percent."""
    rules = ["EarlyStop", "split", "last epoch"]
    tables, others = runs[runs.group == "tables"], runs[runs.group != "tables"]
    groups = [
        ("all", runs),
        *((f"tables, {kind}", part) for kind, part in tables.groupby("kind", sort=False)),
        *((f"tables, {name}", part) for name, part in tables.groupby("network", sort=False)),
        ("images and text", others),
    ]
    rows = [
        [name, str(len(part))]
        + [f"{part[rule].mean():.1f} ({part[rule].median():.1f})" for rule in rules]
        + [str((part.EarlyStop < part.split).sum())]
        for name, part in groups
    ]
    print_table(["Runs", "Count", *rules, "EarlyStop wins"], rows)

    def cell(part: pd.DataFrame) -> str:
        ours, theirs = part.EarlyStop.mean(), part.split.mean()
        return f"**{ours:.1f}** / {theirs:.1f}" if ours > theirs else f"{ours:.1f} / {theirs:.1f}"

    rows = [
        [name, part.kind.iloc[0], *(cell(one) for _, one in part.groupby("network", sort=False))]
        for name, part in tables.groupby("data", sort=False)
    ]
    print_table(["Table", "Target", *tables.network.unique()], rows)

    accuracies = ["accuracy, EarlyStop", "accuracy, split", "accuracy, best loss"]
    rows = [
        [*key, cell(part), *(f"{part[column].mean():.1f}" for column in accuracies)]
        for key, part in others.groupby(["network", "data"])
    ]
    print_table(["Network", "Data", "Regret", "Accuracy: EarlyStop", "split", "best epoch"], rows)
    print("\nStatus at the end:", runs.status.value_counts().to_dict())
    print("Mean accuracy on tables:", tables[accuracies].mean().round(1).to_dict())


def judge(cases: list[Case]) -> None:
    torch.set_num_threads(1)
    # Late in training, denormal numbers would take most of the time.
    torch.set_flush_denormal(True)
    with warnings.catch_warnings():
        # The report counts the runs that stalled.
        warnings.simplefilter("ignore", UserWarning)
        report(pd.DataFrame(run(case, seed) for case in cases for seed in range(case.seeds)))


if __name__ == "__main__":
    judge({"published": published, "tuning": tuning}[sys.argv[1]]())
