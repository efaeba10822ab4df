"""Fits a linear model whose rows are spread over the workers of a Dask cluster.

The solver needs only products with K = X Xᵀ. For those, each worker multiplies its own block of
rows, so the features never travel. A product sends n + p numbers for each vector there and back.
"""

from typing import Any

import numpy as np
from dask.distributed import Client, Future, LocalCluster
from numpy.typing import NDArray
from scipy.sparse.linalg import LinearOperator

import eigenflow

Array = NDArray[np.float64]
BLOCKS, ROWS_IN_BLOCK, FEATURES = 4, 1000, 200


def load(block: int) -> tuple[Array, Array]:
    """One block of features and targets. A real job would read its own file here."""
    rng = np.random.default_rng(block)
    x = rng.normal(size=(ROWS_IN_BLOCK, FEATURES)) / np.sqrt(np.arange(1, FEATURES + 1))
    return x, x[:, :20].sum(axis=1) + rng.normal(size=ROWS_IN_BLOCK)


class SpreadKernel(LinearOperator):
    """X Xᵀ, for `blocks` of X and y that stay on their workers."""

    def __init__(self, client: Client, blocks: list[Future]) -> None:
        self.client, self.blocks = client, blocks
        targets = self.on_blocks(lambda block: block[1])
        self.ends = np.cumsum([len(part) for part in targets])
        self.targets = np.concatenate(targets)
        self.diagonal = np.concatenate(self.on_blocks(lambda block: (block[0] ** 2).sum(axis=1)))
        super().__init__(float, (len(self.targets), len(self.targets)))

    def on_blocks(self, work: Any, *arguments: list[Array], **shared: Array) -> list[Array]:
        return self.client.gather(
            self.client.map(work, self.blocks, *arguments, pure=False, **shared)
        )

    def coefficients(self, vectors: Array) -> Array:
        """Xᵀ times `vectors`, which for a fit's weights gives the features' coefficients."""
        parts = np.split(vectors, self.ends[:-1])
        return sum(self.on_blocks(lambda block, part: block[0].T @ part, parts))

    def _matmat(self, vectors: Array) -> Array:
        inner = self.coefficients(vectors)
        return np.concatenate(self.on_blocks(lambda block, inner: block[0] @ inner, inner=inner))


def main() -> tuple[eigenflow.RemlFit, Array]:
    with LocalCluster(n_workers=2, dashboard_address=None) as cluster, Client(cluster) as client:
        kernel = SpreadKernel(client, client.map(load, range(BLOCKS)))
        fit = eigenflow.reml(kernel, kernel.targets, diagonal=kernel.diagonal)
        print(f"stop at t = {fit.time:.4f}")
        return fit, kernel.coefficients(fit.weights)


if __name__ == "__main__":
    main()
