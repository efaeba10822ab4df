"""Borrowing a model and the random generators, and handing them back as they were."""

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm

from ._torch_batches import Batch


@contextmanager
def random_state_kept(model: nn.Module, loader: Any = None) -> Iterator[None]:
    """Restores every generator that a forward pass, a shuffle or an augmentation may draw from."""
    with ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        undo.callback(torch.set_rng_state, torch.get_rng_state())
        for device in {parameter.device for parameter in model.parameters()}:
            if device.type != "cpu":
                backend = torch.get_device_module(device)
                undo.callback(backend.set_rng_state, backend.get_rng_state(device), device)
        batch_sampler = getattr(loader, "batch_sampler", None)
        samplers = [getattr(owner, "sampler", None) for owner in (loader, batch_sampler)]
        for owner in (loader, batch_sampler, *samplers):
            generator = getattr(owner, "generator", None)
            if isinstance(generator, torch.Generator):
                undo.callback(generator.set_state, generator.get_state())
        yield


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """Evaluation mode, on copies of the buffers."""
    with random_state_kept(model), ExitStack() as undo:
        for module in model.modules():
            # Not eval(): a module may override it to do more, and train() would not undo a mixture
            # of modes.
            _replace(undo, module, "training", False)
            for name, buffer in list(module.named_buffers(recurse=False)):
                _replace(undo, module, name, buffer.clone())
        yield


@contextmanager
def as_in_training(model: nn.Module, batches: list[Batch]) -> Iterator[None]:
    """Evaluation mode, with batch norm held at the statistics that training will see.

    The running statistics of an untrained layer are 0 and 1, which normalize nothing. A layer in
    evaluation mode that has seen data keeps its own.
    """
    layers = [
        module
        for module in model.modules()
        if isinstance(module, _BatchNorm) and (module.training or not module.num_batches_tracked)
    ]
    with evaluating(model), ExitStack() as undo:
        for layer in layers:
            like = next(layer.parameters(), next(model.parameters())).detach()
            _replace(undo, layer, "running_mean", like.new_zeros(layer.num_features))
            _replace(undo, layer, "running_var", like.new_ones(layer.num_features))
            _replace(undo, layer, "num_batches_tracked", like.new_zeros((), dtype=torch.long))
            _replace(undo, layer, "track_running_stats", True)
            # Without momentum, the running statistics are the mean over all batches.
            _replace(undo, layer, "momentum", None)
            layer.training = True
        if layers:
            with torch.no_grad():
                for batch in batches:
                    # A single row has no variance.
                    if batch.rows > 1:
                        batch.outputs(model)
        for layer in layers:
            layer.training = False
        yield


def _replace(undo: ExitStack, module: nn.Module, name: str, value: Any) -> None:
    undo.callback(setattr, module, name, getattr(module, name))
    setattr(module, name, value)
