"""Stop the training of a PyTorch model without a validation set."""

import warnings
from typing import Any, Literal

try:
    import torch
except ModuleNotFoundError as missing:
    raise ModuleNotFoundError(
        "eigenflow.torch needs PyTorch, which the extra eigenflow[torch] installs", name="torch"
    ) from missing
from numpy.typing import ArrayLike
from torch import Tensor, nn

from . import _eigenflow
from ._arrays import Floats
from ._tables import group_labels
from ._torch_batches import read
from ._torch_kernel import tangent_kernel
from ._torch_state import as_in_training, evaluating, random_state_kept

__all__ = ["EarlyStop"]


class EarlyStop:
    """Says when a model has fitted its training rows as closely as is good for it.

    Make it before training, and ask `reached()` after each epoch::

        stop = EarlyStop(model, x, y)
        for epoch in range(1000):
            train_one_epoch(model)
            if stop.reached():
                break

    It cross-validates the model's tangent kernel, and takes the training error that the kernel has
    where its left-out error is lowest. The error is the mean squared error, or for classes the
    cross-entropy, whatever loss and optimizer do the training. Neither call changes the model's
    modes, buffers or gradients, or the state of a random generator.

    Args:
        model: A module that returns a tensor with a row for each example, or an object with
            `logits`. Only parameters that require a gradient count.
        x: The inputs: a tensor, a tuple of positional arguments or a dict of named ones. Or a
            DataLoader of `(x, y)`, `(x1, x2, ..., y)` or dicts with "labels", which is read once
            and kept in memory.
        y: The targets, unless `x` is a DataLoader.
        classes: Whether y holds class numbers and the model returns logits: one for each class, or
            a single one for two classes. By default, whether y has an integer or boolean type.
        groups: A label for each row. Rows with one label, such as the images of one patient, are
            left out and tested together. A row whose label is None or NaN stands alone. It needs
            x and y, since a DataLoader may shuffle.
        patience: The calls of `reached()` before it may give up on a level that is out of reach.

    Attributes:
        p_value: The probability of so much apparent signal if there were nothing to learn.
        has_signal: Whether the test or cross-validation found anything to learn. If not, the
            target is the error of a constant.
        target_error: The training error at which it stops.
        kernel_cv_error: The kernel's left-out error there. The model's own may be lower or higher.
        errors: The model's training error at each call of `reached()`.
        status: "training", "reached", or "stalled" if the error levelled off above the target.

    Raises:
        ValueError: Inputs, targets and outputs whose shapes disagree, values that are not finite, a
            constant target, no trainable parameter, or over 20,000 rows.

    Warns:
        UserWarning: If there is nothing to learn, and if training stalls.
    """

    def __init__(
        self,
        model: nn.Module,
        x: Any,
        y: Tensor | None = None,
        *,
        classes: bool | None = None,
        groups: ArrayLike | None = None,
        patience: int = _eigenflow.EarlyStop.PATIENCE,
    ) -> None:
        _require_trainable(model)
        if patience < 1:
            raise ValueError(f"patience must be at least 1, not {patience}")
        if groups is not None and y is None:
            raise ValueError("groups need x and y as tensors, since a DataLoader may shuffle")
        codes = None if groups is None else group_labels(groups).codes
        self._model = model
        with torch.inference_mode(False):
            with random_state_kept(model, x):
                self._batches, targets = read(x, y)
            if classes is None:
                classes = _holds_classes(targets)
            with as_in_training(model, self._batches):
                outputs = self._outputs()
                if classes:
                    _require_logits(outputs)
                # Bad targets are refused here, before the gradients are paid for.
                self._targets = _eigenflow.Targets(
                    targets.double().numpy(), classes, codes, outputs
                )
                kernel = tangent_kernel(model, self._batches, _direction(outputs.shape[1], classes))
        self._rule = _eigenflow.EarlyStop(kernel, self._targets, outputs, patience)

        self.p_value: float = self._rule.p_value
        self.has_signal: bool = self._rule.has_signal
        self.target_error: float = self._rule.target_error
        self.kernel_cv_error: float = self._rule.kernel_cv_error
        self.errors: list[float] = []
        self.status: Literal["training", "reached", "stalled"] = "training"
        if not self.has_signal:
            warnings.warn(
                f"the model's tangent kernel finds nothing to learn (p = {self.p_value:.2g}), "
                "so training stops once the model is as good as a constant",
                stacklevel=2,
            )

    def reached(self) -> bool:
        """Whether to stop now. It costs one forward pass over the rows, in evaluation mode.

        Raises:
            ValueError: The model's outputs are not finite, as when training has diverged.
        """
        with evaluating(self._model):
            self.errors.append(self._targets.error(self._outputs()))
        before, self.status = self.status, self._rule.observe(self.errors[-1])
        if self.status == "stalled" and before != "stalled":
            warnings.warn(
                f"the training error has levelled off at {min(self.errors):.4g}, "
                f"above the target of {self.target_error:.4g}",
                stacklevel=2,
            )
        return self.status != "training"

    def __repr__(self) -> str:
        return (
            f"EarlyStop(p_value={self.p_value:.2g}, target_error={self.target_error:.4g}, "
            f"status={self.status!r})"
        )

    def _outputs(self) -> Floats:
        with torch.no_grad():
            outputs = [batch.outputs(self._model).cpu() for batch in self._batches]
        return torch.cat(outputs).double().numpy()


def _require_trainable(model: nn.Module) -> None:
    if not isinstance(model, nn.Module):
        raise ValueError(f"the model must be an nn.Module, not {type(model).__name__}")
    if any(map(nn.parameter.is_lazy, [*model.parameters(), *model.buffers()])):
        raise ValueError("the model has lazy layers: call it once on a batch to give them shapes")
    if not any(parameter.requires_grad for parameter in model.parameters()):
        raise ValueError("the model has no trainable parameter")


def _holds_classes(targets: Tensor) -> bool:
    if not targets.is_floating_point():
        return True
    if targets.shape[1] == 1 and ((targets == 0) | (targets == 1)).all():
        warnings.warn(
            "y holds 0 and 1 as floats, which are fitted by squared error: pass classes=True if "
            "the model returns a logit, or classes=False if it returns y itself",
            stacklevel=3,
        )
    return False


def _require_logits(outputs: Floats) -> None:
    # Half precision rounds a sum of probabilities by this much.
    if outputs.shape[1] > 1 and (outputs >= 0).all() and (abs(outputs.sum(1) - 1) < 1e-2).all():
        raise ValueError("the model returns probabilities, not logits: drop its last softmax")


def _direction(outputs: int, classes: bool) -> Tensor:
    """The unit combination of the outputs whose kernel stands for all of them."""
    direction = torch.ones(outputs, dtype=torch.float64, device="cpu")
    if classes and outputs > 1:
        # A softmax ignores the logits' sum, and after log_softmax that sum has almost no gradient.
        direction[1::2] = -1
        direction -= direction.mean()
    return direction / direction.square().sum().sqrt()
