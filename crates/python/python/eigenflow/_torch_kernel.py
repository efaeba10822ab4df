"""The tangent kernel of any module, from one row's gradient at a time."""

from collections import deque
from collections.abc import Sequence
from contextlib import nullcontext
from itertools import count
from math import isqrt

import numpy as np
import torch
from torch import Tensor, nn

from ._arrays import Floats
from ._torch_batches import Batch

# A sketch of width w gives each entry of the kernel to about 1/sqrt(w) of the diagonal. It must be
# some times wider than there are rows, or it would also change the kernel's weak directions.
LEAST_WIDTH = 16_384
MOST_WIDTH = 32_768
WIDTH_PER_ROW = 4
# Columns of the sketch that are in double precision at one time.
BLOCK = 4096
# The last weights hold a fifth or more of the kernel of a shallow network. Through a deep one with
# batch norm, the gradients of a random head are close to noise, and drown the pretrained features
# several hundred times over. If their share is below this, it is therefore raised to half.
DROWNED = 0.1


class Sketch:
    """A linear map from a gradient to `width` numbers, which keeps inner products on average.

    Each parameter gets a random sign, and parameters that lie a multiple of the width apart are
    added: a count sketch whose hash is a reshape. The width is prime, so that it lines up with the
    shape of no layer. With no more parameters than the width nothing is added, and it is exact.
    """

    def __init__(self, parameters: Sequence[Tensor], least_width: int, like: Tensor) -> None:
        sizes = [parameter.numel() for parameter in parameters]
        total = sum(sizes)
        self.width = min(max(total, 1), _next_prime(least_width))
        self.dtype = torch.promote_types(like.dtype, torch.float32)
        self._signed = like.new_zeros(-(-total // self.width) * self.width, dtype=self.dtype)
        self._parts = self._signed[:total].split_with_sizes(sizes)
        coins = np.random.default_rng(0).integers(2, size=total, dtype=np.int8)
        self._signs = torch.from_numpy(2 * coins - 1).to(self._signed).split_with_sizes(sizes)

    def __call__(self, gradients: Sequence[Tensor | None]) -> Tensor:
        for gradient, signs, part in zip(gradients, self._signs, self._parts, strict=True):
            if gradient is None:
                part.zero_()
            else:
                torch.mul(gradient.to_dense().to(part.device).flatten(), signs, out=part)
        return self._signed.view(-1, self.width).sum(0)


def tangent_kernel(model: nn.Module, batches: list[Batch], direction: Tensor) -> Floats:
    """The kernel J J' of the outputs' component along `direction`, in the trainable parameters.

    The rows must not interact, so the model has to be in evaluation mode.
    """
    # cuDNN differentiates a recurrent layer in training mode only.
    recurrent = any(isinstance(module, nn.RNNBase) for module in model.modules())
    with torch.enable_grad(), torch.backends.cudnn.flags(False) if recurrent else nullcontext():
        body, head = _sketched_gradients(model, batches, direction)

    body_spread, head_spread = _spread(body), _spread(head)
    if 0 < head_spread < DROWNED * (body_spread + head_spread):
        head *= (body_spread / head_spread) ** 0.5

    # Single precision would add weak directions of its own, which late training would then fit.
    kernel = np.zeros((len(head), len(head)))
    for columns in (*torch.split(body, BLOCK, dim=1), *torch.split(head, BLOCK, dim=1)):
        block = columns.double().contiguous().numpy()
        kernel += block @ block.T
    return kernel


def _sketched_gradients(
    model: nn.Module, batches: list[Batch], direction: Tensor
) -> tuple[Tensor, Tensor]:
    """For each row, sketches of its gradient in all but the last weights, and in those.

    Plain autograd on single rows works for every module, where vmap refuses control flow and some
    recurrent layers.
    """
    rows = [row for batch in batches for row in batch.split(1)]
    trainable = [parameter for parameter in model.parameters() if parameter.requires_grad]
    last = _last_weights(_differentiable_outputs(model, rows[0]), trainable)
    others = [parameter for parameter in trainable if parameter is not last]
    width = min(max(LEAST_WIDTH, WIDTH_PER_ROW * len(rows)), MOST_WIDTH)
    of_body, of_head = Sketch(others, width, like=last), Sketch([last], width, like=last)
    body = torch.empty(len(rows), of_body.width, dtype=of_body.dtype, device="cpu")
    head = torch.empty(len(rows), of_head.width, dtype=of_head.dtype, device="cpu")
    for index, row in enumerate(rows):
        outputs = _differentiable_outputs(model, row)
        gradients = torch.autograd.grad(
            outputs, [*others, last], direction.to(outputs), allow_unused=True
        )
        body[index], head[index] = of_body(gradients[:-1]), of_head(gradients[-1:])
        if not (body[index].sum() + head[index].sum()).isfinite():
            raise ValueError(f"the model's gradient is not finite at row {index}")
    return body, head


def _differentiable_outputs(model: nn.Module, row: Batch) -> Tensor:
    outputs = row.outputs(model)[0]
    if not outputs.requires_grad:
        raise ValueError("the model's outputs depend on no trainable parameter")
    return outputs


def _last_weights(outputs: Tensor, trainable: Sequence[Tensor]) -> Tensor:
    """The matrix of weights that is nearest to the outputs in their graph."""
    matrices = {id(parameter): parameter for parameter in trainable if parameter.ndim > 1}
    waiting, seen = deque([outputs.grad_fn]), set()
    while waiting:
        node = waiting.popleft()
        if node is None or node in seen:
            continue
        seen.add(node)
        leaf = id(getattr(node, "variable", None))
        if leaf in matrices:
            return matrices[leaf]
        waiting.extend(earlier for earlier, _ in node.next_functions)
    return trainable[-1]


def _spread(sketched: Tensor) -> float:
    """The trace of the rows' centred kernel."""
    blocks = (columns.double() for columns in torch.split(sketched, BLOCK, dim=1))
    return sum(float((block - block.mean(0)).square_().sum()) for block in blocks)


def _next_prime(least: int) -> int:
    return next(n for n in count(least) if all(n % factor for factor in range(2, isqrt(n) + 1)))
