"""The networks of the stopping benchmark, and how each is trained."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from stopping_data import MINILM, RESNET, Split, coloured
from torch import Tensor, nn
from transformers import AutoModel, ResNetModel


@dataclass(frozen=True)
class Recipe:
    build: Callable[[Split], nn.Module]
    optimizer: Callable[..., torch.optim.Optimizer]
    epochs: int
    batch: int = 64


def adam(rate: float) -> Callable[..., torch.optim.Optimizer]:
    return partial(torch.optim.Adam, lr=rate, fused=True)


def adamw(rate: float) -> Callable[..., torch.optim.Optimizer]:
    return partial(torch.optim.AdamW, lr=rate, fused=True)


def momentum(rate: float) -> Callable[..., torch.optim.Optimizer]:
    return partial(torch.optim.SGD, lr=rate, momentum=0.9, fused=True)


def mlp(
    *widths: int, unit: type[nn.Module] = nn.ReLU, dropout: float = 0.0, norm: bool = False
) -> Callable[[Split], nn.Module]:
    def build(split: Split) -> nn.Module:
        layers, inputs = [nn.Flatten()], split.x[0].numel()
        for width in widths:
            layers.append(nn.Linear(inputs, width))
            layers += [nn.BatchNorm1d(width), unit()] if norm else [unit()]
            layers += [nn.Dropout(dropout)] if dropout else []
            inputs = width
        return nn.Sequential(*layers, nn.Linear(inputs, split.outputs))

    return build


def cnn_for_8_pixels(split: Split) -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(1, 16, 3, padding=1), nn.ReLU()),
        *(nn.Conv2d(16, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(16 * 4 * 4, split.outputs)),
    )


def cnn_for_28_pixels(split: Split) -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(1, 16, 5, stride=2), nn.ReLU()),
        *(nn.Conv2d(16, 32, 3, stride=2), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(32 * 5 * 5, 64), nn.ReLU(), nn.Linear(64, split.outputs)),
    )


class ResNet(nn.Module):
    """A pretrained ResNet-18 with a new head. All its 11 million parameters train."""

    def __init__(self, split: Split) -> None:
        super().__init__()
        self.body = ResNetModel.from_pretrained(RESNET).train()
        self.head = nn.Linear(512, split.outputs)

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.body(coloured(images)).pooler_output.flatten(1))


class MiniLM(nn.Module):
    """A pretrained text encoder with a new head. Its last two layers of six train."""

    def __init__(self, split: Split) -> None:
        super().__init__()
        self.body = AutoModel.from_pretrained(MINILM).requires_grad_(False).train()
        self.body.encoder.layer[-2:].requires_grad_(True)
        self.head = nn.Linear(384, split.outputs)

    def forward(self, tokens: Tensor) -> Tensor:
        mask = tokens != self.body.config.pad_token_id
        states = self.body(tokens, attention_mask=mask).last_hidden_state
        return self.head((states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True))
