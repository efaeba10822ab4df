"""Training rows, from tensors or from a DataLoader, as batches that can be read again."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

# Rows in one forward pass, where the caller's own batches do not say what fits.
BATCH_ROWS = 128
# Their kernel takes 3.2 GB, and the sketch of their gradients 2.6 GB.
MOST_ROWS = 20_000


@dataclass(frozen=True)
class Batch:
    """The arguments of one call of the model. The first axis of each tensor is the row."""

    positional: tuple[Any, ...]
    named: dict[str, Any]
    rows: int

    @staticmethod
    def of(inputs: Any, rows: int) -> "Batch":
        """A tensor is the only argument, a sequence holds several, and a mapping names them."""
        if isinstance(inputs, Mapping):
            batch = Batch((), dict(inputs), rows)
        else:
            batch = Batch(tuple(inputs) if isinstance(inputs, Sequence) else (inputs,), {}, rows)
        arguments = [*batch.positional, *batch.named.values()]
        tensors = [argument for argument in arguments if isinstance(argument, Tensor)]
        if not tensors:
            raise ValueError(
                f"x must be a tensor, or a tuple or dict of tensors, not {type(inputs).__name__}"
            )
        for tensor in tensors:
            if tensor.shape[:1] != (rows,):
                raise ValueError(f"y has {rows} rows, but x has the shape {tuple(tensor.shape)}")
        return batch.map(Tensor.detach, rows)

    def map(self, change: Callable[[Tensor], Tensor], rows: int) -> "Batch":
        def changed(argument: Any) -> Any:
            return change(argument) if isinstance(argument, Tensor) else argument

        named = {name: changed(argument) for name, argument in self.named.items()}
        return Batch(tuple(map(changed, self.positional)), named, rows)

    def split(self, size: int) -> Iterator["Batch"]:
        """Parts of at most `size` rows, which differ in size by one row at most."""
        count = -(-self.rows // size)
        for part in range(count):
            yield self.between(part * self.rows // count, (part + 1) * self.rows // count)

    def between(self, start: int, end: int) -> "Batch":
        return self.map(lambda tensor: tensor[start:end], end - start)

    def outputs(self, model: nn.Module) -> Tensor:
        """The model's outputs on its own device, with one row for each row of the batch."""
        device = next(model.parameters()).device
        # A copy, since a first layer may work in place.
        moved = self.map(lambda tensor: tensor.to(device, copy=True), self.rows)
        result = model(*moved.positional, **moved.named)
        outputs = getattr(result, "logits", result)
        if not isinstance(outputs, Tensor):
            raise ValueError(
                "the model must return a tensor, or an object with `logits`, "
                f"not {type(outputs).__name__}: wrap it in a module that does"
            )
        # A model that ends in squeeze() drops the axis of a single row.
        if self.rows > 1 and outputs.shape[:1] != (self.rows,):
            raise ValueError(
                f"the model returned the shape {tuple(outputs.shape)} for {self.rows} rows"
            )
        return outputs.reshape(self.rows, -1)


def read(x: Any, y: Any) -> tuple[list[Batch], Tensor]:
    """The batches, and all their targets on the CPU. A loader is read once."""
    if y is not None:
        targets = _targets(y)
        _require_room(len(targets))
        return list(Batch.of(x, len(targets)).split(BATCH_ROWS)), targets
    if isinstance(x, Tensor | Mapping) or not isinstance(x, Iterable):
        raise ValueError("y is missing: pass x and y, or a DataLoader that yields both")

    batches, parts, rows = [], [], 0
    for item in x:
        inputs, labels = _inputs_and_labels(item)
        parts.append(_targets(labels))
        batches.append(Batch.of(inputs, len(labels)))
        rows += len(labels)
        _require_room(rows)
    if not batches:
        raise ValueError("the DataLoader is empty")
    return batches, torch.cat(parts)


def _inputs_and_labels(item: Any) -> tuple[Any, Any]:
    if isinstance(item, Mapping) and "labels" in item:
        return {name: value for name, value in item.items() if name != "labels"}, item["labels"]
    if isinstance(item, Sequence) and len(item) >= 2:
        return item[0] if len(item) == 2 else item[:-1], item[-1]
    raise ValueError('each batch must be (x, y), (x1, x2, ..., y) or a dict with "labels"')


def _targets(y: Any) -> Tensor:
    if not isinstance(y, Tensor):
        raise ValueError(f"y must be a tensor, not {type(y).__name__}")
    if y.ndim == 0 or y.numel() == 0:
        raise ValueError(f"y needs a row for each example, but has the shape {tuple(y.shape)}")
    return y.detach().to("cpu", copy=True).reshape(len(y), -1)


def _require_room(rows: int) -> None:
    if rows > MOST_ROWS:
        raise ValueError(
            f"EarlyStop takes up to {MOST_ROWS} rows, since it stores their kernel; "
            "with more, a validation set costs little"
        )
